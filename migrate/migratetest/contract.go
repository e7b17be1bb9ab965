package migratetest

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
)

// Harness tells [TestStore] how to handle an object. Every field is required.
type Harness[T any] struct {
	// Create stores a new object and returns it as stored. It is called once.
	Create func(ctx context.Context) (T, error)
	// Edit changes the stored object as another client would, in a way that View
	// shows. It gets a copy of the object as stored.
	Edit func(ctx context.Context, obj T) error
	// Delete removes the stored object for good. It is also called after a failure.
	Delete func(ctx context.Context, obj T) error

	// Clone returns a deep copy.
	Clone func(T) T
	// Change alters obj in memory, as a migration would: it should touch both the
	// content and the marker. Each call must give a View that obj has not had.
	Change func(obj T)
	// View returns the parts of obj to compare, without those that a server sets.
	View func(obj T) string
}

// TestStore checks s against the contract of [migrate.Store], on one object that
// it creates and deletes. It returns the first rule that is broken. The store may
// be backed by a real API server.
//
// It compares only what [Harness.View] returns, and checks that:
//
//   - Reload returns all that Commit was given, and shows another client's edit at once;
//   - Commit leaves before alone, and returns an object that the next Commit accepts;
//   - a stale before gives [migrate.ErrConflict] and stores nothing;
//   - of concurrent writers, exactly one wins;
//   - the store shares no memory with its arguments or results;
//   - both methods give [migrate.ErrGone] once the object is deleted.
func TestStore[T any](ctx context.Context, s migrate.Store[T], h Harness[T]) error {
	if s == nil || h.Create == nil || h.Edit == nil || h.Delete == nil || h.Clone == nil || h.Change == nil || h.View == nil {
		return refuse.With(ErrInvalid, "TestStore needs a store and every field of Harness")
	}
	obj, err := h.Create(ctx)
	if err != nil {
		return refuse.With(ErrInvalid, "Harness.Create: %w", err)
	}
	c := contract[T]{Harness: h, store: s, current: h.Clone(obj)}
	for _, check := range []func(context.Context) error{c.reads, c.writes, c.refusesStale, c.sharesNothing, c.picksOneWriter} {
		if err = check(ctx); err != nil {
			break
		}
	}
	if deleteErr := h.Delete(ctx, h.Clone(c.current)); deleteErr != nil {
		return errors.Join(err, refuse.With(ErrInvalid, "Harness.Delete: %w", deleteErr))
	}
	if err != nil {
		return err
	}
	return c.staysGone(ctx)
}

type contract[T any] struct {
	Harness[T]
	store   migrate.Store[T]
	current T // as last seen in the store; only copies are handed out
}

// changed returns a copy of obj after n changes.
func (c *contract[T]) changed(obj T, n int) T {
	obj = c.Clone(obj)
	for range n {
		c.Change(obj)
	}
	return obj
}

// reload gives Reload a copy, as it may read into its argument.
func (c *contract[T]) reload(ctx context.Context) (T, error) {
	obj, err := c.store.Reload(ctx, c.Clone(c.current))
	if err != nil {
		return obj, refuse.With(ErrViolation, "Reload must return an object that exists: %w", err)
	}
	if isNil(obj) {
		return obj, refuse.With(ErrViolation, "Reload must return an object or an error")
	}
	c.current = c.Clone(obj)
	return obj, nil
}

// holds checks that the stored object has the view that rule demands.
func (c *contract[T]) holds(ctx context.Context, want, rule string) error {
	obj, err := c.reload(ctx)
	if err != nil {
		return err
	}
	return sameView(want, c.View(obj), rule)
}

func sameView(want, got, rule string) error {
	if want == got {
		return nil
	}
	return refuse.Lines(ErrViolation, "%s; want (-), got (+)\n%s", rule, strings.TrimSuffix(textDiff(want, got), "\n"))
}

// commit makes a write that must succeed, and returns the stored object.
func (c *contract[T]) commit(ctx context.Context, before, after T, what string) (T, error) {
	view, whole, want := c.View(before), jsonOf(before), c.View(after)
	if view == want {
		return before, refuse.With(ErrInvalid, "Harness.Change makes no difference to Harness.View")
	}
	stored, err := c.store.Commit(ctx, before, after)
	switch {
	case err != nil:
		return stored, refuse.With(ErrViolation, "Commit must accept %s as before: %w", what, err)
	case c.View(before) != view || !bytes.Equal(jsonOf(before), whole):
		return stored, refuse.With(ErrViolation, "Commit must not change before")
	case isNil(stored):
		return stored, refuse.With(ErrViolation, "Commit must return the object as stored, got nil")
	}
	if err := sameView(want, c.View(stored), "Commit must return the object as stored"); err != nil {
		return stored, err
	}
	return stored, c.holds(ctx, want, "Reload must return all that Commit was given")
}

func (c *contract[T]) reads(ctx context.Context) error {
	return c.holds(ctx, c.View(c.current), "Reload must return the object that was created")
}

func (c *contract[T]) writes(ctx context.Context) error {
	first := c.Clone(c.current)
	stored, err := c.commit(ctx, c.Clone(first), c.changed(first, 1), "what Reload returned")
	if err == nil {
		_, err = c.commit(ctx, stored, c.changed(stored, 1), "what Commit returned")
	}
	if err != nil {
		return err
	}
	return c.conflicts(ctx, first, "an earlier Commit")
}

func (c *contract[T]) refusesStale(ctx context.Context) error {
	stale := c.Clone(c.current)
	if err := c.Edit(ctx, c.Clone(stale)); err != nil {
		return refuse.With(ErrInvalid, "Harness.Edit: %w", err)
	}
	if _, err := c.reload(ctx); err != nil {
		return err
	}
	if c.View(c.current) == c.View(stale) {
		return refuse.With(ErrViolation, "Reload must show another client's edit; either it reads a cache, or Harness.View does not show Harness.Edit")
	}
	return c.conflicts(ctx, stale, "another client's edit")
}

func (c *contract[T]) conflicts(ctx context.Context, stale T, cause string) error {
	want := c.View(c.current)
	if _, err := c.store.Commit(ctx, stale, c.changed(stale, 3)); !errors.Is(err, migrate.ErrConflict) {
		return wrongError(err, "Commit must return ErrConflict if before is older than "+cause)
	}
	return c.holds(ctx, want, "a Commit that conflicts must store nothing")
}

func (c *contract[T]) sharesNothing(ctx context.Context) error {
	after := c.changed(c.current, 1)
	stored, err := c.commit(ctx, c.Clone(c.current), after, "an object reloaded after a conflict")
	if err != nil {
		return err
	}
	reloaded, err := c.reload(ctx)
	if err != nil {
		return err
	}
	want := c.View(reloaded)
	for _, held := range []struct {
		obj  T
		what string
	}{{after, "after"}, {stored, "the result of Commit"}, {reloaded, "the result of Reload"}} {
		c.Change(held.obj)
		if err := c.holds(ctx, want, "the store must not share memory with "+held.what); err != nil {
			return err
		}
	}
	return nil
}

func (c *contract[T]) picksOneWriter(ctx context.Context) error {
	const writers = 4
	var (
		views [writers]string
		errs  [writers]error
		wg    sync.WaitGroup
	)
	start := make(chan struct{})
	for i := range writers {
		before, after := c.Clone(c.current), c.changed(c.current, i+1)
		views[i] = c.View(after)
		wg.Add(1)
		go func() {
			defer wg.Done()
			<-start
			_, errs[i] = c.store.Commit(ctx, before, after)
		}()
	}
	close(start)
	wg.Wait()
	var winners []string
	for i, err := range errs {
		if err == nil {
			winners = append(winners, views[i])
		} else if !errors.Is(err, migrate.ErrConflict) {
			return wrongError(err, "a Commit that loses a race must return ErrConflict")
		}
	}
	if len(winners) != 1 {
		return refuse.With(ErrViolation, "of %d concurrent Commits with the same before exactly one must succeed, but %d did", writers, len(winners))
	}
	return c.holds(ctx, winners[0], "the Commit that wins a race must be the one stored")
}

func (c *contract[T]) staysGone(ctx context.Context) error {
	if _, err := c.store.Commit(ctx, c.Clone(c.current), c.changed(c.current, 1)); !errors.Is(err, migrate.ErrGone) {
		return wrongError(err, "Commit must return ErrGone for a deleted object")
	}
	if _, err := c.store.Reload(ctx, c.Clone(c.current)); !errors.Is(err, migrate.ErrGone) {
		return wrongError(err, "Reload must return ErrGone for a deleted object")
	}
	return nil
}

func wrongError(err error, rule string) error {
	if err == nil {
		return refuse.With(ErrViolation, "%s, but it succeeded", rule)
	}
	return refuse.With(ErrViolation, "%s, got: %w", rule, err)
}
