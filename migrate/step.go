package migrate

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/waiting"
)

// Step changes an object in place. T is a pointer or a map.
//
// A step runs if its ID is not in the object's marker and its version is not above
// the target. A release candidate counts as its release: a step for 2.0.0 runs in
// 2.0.0-rc.1, and not again in 2.0.0. A backport with the same ID also runs once.
// A step whose own version is a prerelease is compared exactly: one for 2.2.0-2
// does not run in 2.2.0-1, and an unmarked object at 2.2.0-1 still needs it.
type Step[T any] struct {
	// ID is stored on every object, so it must never change once released.
	// Version is the first release that has the step.
	ID, Version, Description string
	// Up makes the change on a copy of the object, which it must not keep. It
	// may return [Wait] or [Manual]. After those or any other error its changes
	// are dropped, with those of the pure steps since the last checkpoint. A
	// panic becomes an error with the reason "Panicked" and the line.
	Up func(ctx context.Context, obj T, notes *Notes) error
	// When, if set, is asked just before Up. If it is false the step counts as
	// done. It must not change the object.
	When func(T) bool
	// Effect marks a step that acts outside the object. It may run more than
	// once, so it must be safe to repeat.
	Effect bool
	// Repeatable marks a step that is harmless on a current object. It runs every
	// time, also on a new object, so it repairs an old manifest that was applied
	// again. A step cannot be both Effect and Repeatable.
	Repeatable bool
	// InMemory marks a step that is never saved. [Registry.View] runs it on a copy each
	// time, so the stored object stays as its owner wrote it. Use it for any change to a
	// spec. It cannot also be Effect or Repeatable.
	//
	// A released Repeatable step may become InMemory under the same ID. It must then let
	// the old field win, since its earlier result is still stored.
	InMemory bool
}

// StepInfo describes a [Step].
type StepInfo struct{ ID, Version, Description string }

func (s *Step[T]) info() StepInfo { return StepInfo{s.ID, s.Version, s.Description} }

// Note is a step's message for the object's owner.
type Note struct {
	Step, Message string // Step is the ID, or "" for a note about the write
	Warning       bool
}

// Notes collects the notes of one run of a step. It is not safe for concurrent
// use. To call a step directly in a test, pass new(Notes) or nil.
type Notes struct {
	step   string
	notes  []Note
	config any // the registry's *Config[T], for Convert
}

// Infof adds a note.
func (n *Notes) Infof(format string, args ...any) { n.add(fmt.Sprintf(format, args...), false) }

// Warnf adds a note that is a warning.
func (n *Notes) Warnf(format string, args ...any) { n.add(fmt.Sprintf(format, args...), true) }

func (n *Notes) add(message string, warning bool) {
	if n != nil {
		n.notes = append(n.notes, Note{Step: n.step, Message: message, Warning: warning})
	}
}

// Wait is returned by a step that is not finished yet. The outcome is
// [OutcomeWaiting], without an error, and the step starts over next time. A
// retryAfter that is not positive becomes one second, since to a controller zero
// means never. The error matches [ErrWaiting].
func Wait(retryAfter time.Duration, why string) error {
	return waiting.New(ErrWaiting, retryAfter, why)
}

// Manual is returned by a step that needs a person to act; advice tells them
// how. The outcome is [OutcomeBlocked], and the error wraps [ErrManual].
func Manual(advice string) error { return refuse.With(ErrManual, "%s", advice) }

// wanted asks When.
func (s *Step[T]) wanted(obj T) (wanted bool, err error) {
	if s.When == nil {
		return true, nil
	}
	err = protect(func() error {
		wanted = s.When(obj)
		return nil
	})
	return wanted, err
}

// up runs a step on obj, and returns its notes.
func (r *Registry[T]) up(ctx context.Context, s *entry[T], obj T) ([]Note, error) {
	notes := Notes{step: s.ID, config: &r.cfg}
	err := protect(func() error { return s.Up(ctx, obj, &notes) })
	return notes.notes, err
}

// named puts the step's name before err.
func (s *Step[T]) named(err error) error { return refuse.In(err, "step %q of %s", s.ID, s.Version) }

// protect turns a panic in f into an error, so that one object cannot take the
// controller down.
func protect(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			cause, ok := v.(error)
			if !ok {
				cause = fmt.Errorf("%v", v)
			}
			err = upgradekit.Refuse("Panicked", "panic: %w, at %s", cause, panicSite())
		}
	}()
	return f()
}

// panicSite finds the line that panicked, from within protect's deferred call.
func panicSite() string {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf("%s:%d", frame.File[strings.LastIndexByte(frame.File, '/')+1:], frame.Line)
		}
	}
}
