package migratetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
)

// Fault is something that can go wrong with a write.
type Fault string

// The faults. After a crash every call fails until [Store.Restart].
const (
	// FaultConflict refuses the write with [migrate.ErrConflict].
	FaultConflict Fault = "Conflict"
	// FaultCrashBefore crashes without storing the write.
	FaultCrashBefore Fault = "CrashBefore"
	// FaultCrashAfter stores the write and then crashes.
	FaultCrashAfter Fault = "CrashAfter"
	// FaultLostReply stores the write and returns [ErrLostReply].
	FaultLostReply Fault = "LostReply"
)

func allFaults() []Fault {
	return []Fault{FaultCrashBefore, FaultCrashAfter, FaultLostReply, FaultConflict}
}

// Store is a [migrate.Store] that holds one object in memory. It needs no
// resource version: a write conflicts if its before differs from what is stored.
// It shares no memory with its callers, and is safe for concurrent use. Make one
// with [NewStore].
type Store[T any] struct {
	clone func(T) T
	equal func(a, b T) bool

	mu              sync.Mutex
	obj             T
	gone, crashed   bool
	commits, writes int           // tried and stored
	faults          map[int]Fault // by the value of commits
}

// NewStore returns a store that holds a copy of obj. Of cfg it uses Clone, and
// Equal if that is set.
func NewStore[T any](cfg migrate.Config[T], obj T) *Store[T] {
	s := &Store[T]{clone: cfg.Clone, equal: cfg.Equal, obj: cfg.Clone(obj), faults: map[int]Fault{}}
	if s.equal == nil {
		s.equal = func(a, b T) bool { return reflect.DeepEqual(a, b) }
	}
	return s
}

// Reload returns a copy of the stored object.
func (s *Store[T]) Reload(ctx context.Context, _ T) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var none T
	if err := s.reachable(ctx); err != nil {
		return none, err
	}
	if s.gone {
		return none, migrate.ErrGone
	}
	return s.clone(s.obj), nil
}

// Commit stores a copy of after, if before is what is stored.
func (s *Store[T]) Commit(ctx context.Context, before, after T) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var none T
	err := s.reachable(ctx)
	if err != nil {
		return none, err
	}
	s.commits++
	switch s.faults[s.commits] {
	case FaultConflict:
		err = refuse.With(migrate.ErrConflict, "injected")
	case FaultCrashBefore:
		s.crashed, err = true, ErrCrashed
	case FaultCrashAfter:
		_ = s.write(before, after) // The caller never learns the answer.
		s.crashed, err = true, ErrCrashed
	case FaultLostReply:
		_ = s.write(before, after)
		err = ErrLostReply
	default:
		err = s.write(before, after)
	}
	if err != nil {
		return none, err
	}
	return s.clone(s.obj), nil
}

func (s *Store[T]) reachable(ctx context.Context) error {
	if s.crashed {
		return ErrCrashed
	}
	return ctx.Err()
}

func (s *Store[T]) write(before, after T) error {
	if s.gone {
		return migrate.ErrGone
	}
	// Both are copies, in case Clone turns nil into empty. JSON is asked too, so
	// that an edit is not lost to an Equal that ignores its field.
	before = s.clone(before)
	if !s.equal(s.obj, before) || !bytes.Equal(jsonOf(s.obj), jsonOf(before)) {
		return migrate.ErrConflict
	}
	s.obj = s.clone(after)
	s.writes++
	return nil
}

// jsonOf returns nil for a value that JSON cannot show.
func jsonOf[T any](obj T) []byte {
	data, _ := json.Marshal(obj)
	return data
}

// Inject makes the nth Commit from now suffer f; the next one is 1. Calls made
// while the store is crashed do not count. It panics if n is not positive or f
// is not one of the constants.
func (s *Store[T]) Inject(n int, f Fault) {
	if n < 1 || !slices.Contains(allFaults(), f) {
		panic(fmt.Sprintf("migratetest: Inject(%d, %q): want a write from 1 on, and one of %v", n, f, allFaults()))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[s.commits+n] = f
}

// Restart ends a crash. Faults that have not struck yet remain.
func (s *Store[T]) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashed = false
}

// Edit changes the stored object as a user would, even during a crash. The
// function must not call the store.
func (s *Store[T]) Edit(change func(T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.gone {
		change(s.obj)
		s.obj = s.clone(s.obj)
	}
}

// Delete makes Reload and Commit return [migrate.ErrGone] from now on.
func (s *Store[T]) Delete() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gone = true
}

// Object returns a copy of the object as last stored, even during a crash or
// after Delete.
func (s *Store[T]) Object() T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clone(s.obj)
}

// Writes returns how many Commits were stored.
func (s *Store[T]) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}
