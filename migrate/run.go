package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Store saves objects for [Registry.Run]. Check one with migratetest.TestStore.
type Store[T any] interface {
	// Reload returns the stored object that obj is a state of, or [ErrGone]. It
	// must not read from a cache that can lag behind Commit.
	Reload(ctx context.Context, obj T) (T, error)

	// Commit stores after, with its marker, in one write, and returns the object
	// as stored. It must not change before. It returns [ErrConflict] if the stored
	// object is no longer before, [ErrGone] if there is none, and [ErrRejected]
	// if it will not take after. Any other error means that the write may or may
	// not have happened.
	Commit(ctx context.Context, before, after T) (T, error)
}

// How many writes may fail before Run leaves the next try to its caller, who
// can back off.
const (
	maxConflicts = 10
	maxUncertain = 3
)

// Run migrates obj and saves it to s. It never changes obj itself.
//
// Consecutive pure steps share one write, all or none. An effect has a
// checkpoint before and after it. A write that would change nothing is left out.
// After a failed write Run reloads the object and plans again, and gives up at
// the tenth conflict or the third other failure.
//
// After an error the stored object is at its last checkpoint, and the result
// reports the steps and notes that were committed.
func (r *Registry[T]) Run(ctx context.Context, s Store[T], obj T) (Result[T], error) {
	if s == nil {
		return failed(Result[T]{Object: obj, To: r.target}, refuse.With(ErrInvalid, "Run needs a Store; without one, use Apply"))
	}
	p := pass[T]{Registry: r, store: s, result: Result[T]{Object: obj, To: r.target}}
	for conflicts, uncertain, landings := 0, 0, 0; ; {
		err := p.run(ctx)
		if err == nil {
			return p.finished(), nil
		}
		w, ok := err.(*writeError) //nolint:errorlint // A step's error may wrap one from a Run of its own.
		if !ok {
			return failed(p.result, err)
		}
		switch err = refuse.In(w.cause, "saving %s", w.steps); {
		case errors.Is(err, ErrGone):
			return p.gone(), nil
		case outcomeOf(err) == OutcomeBlocked:
			return failed(p.result, err)
		case errors.Is(err, ErrConflict):
			conflicts++
		default:
			uncertain++
		}
		landed, reloadErr := p.reload(ctx, w)
		switch {
		case errors.Is(reloadErr, ErrGone):
			return p.gone(), nil
		case reloadErr != nil:
			return failed(p.result, upgradekit.Refuse(upgradekit.Reason(reloadErr), "%w; then reloading: %w", err, reloadErr))
		case landed:
			uncertain-- // It was progress, of which there is only so much.
			landings++
		}
		if conflicts >= maxConflicts || uncertain >= maxUncertain || landings > 2*len(r.steps)+1 {
			return failed(p.result, refuse.In(err, "giving up after %d tries", conflicts+uncertain+landings))
		}
	}
}

// writeError is a failed Commit, as opposed to a failed step.
type writeError struct {
	cause  error
	steps  string // which steps were in the write, for the message
	marker string // the marker that was in it, if it was a new one
}

func (w *writeError) Error() string { return w.cause.Error() }

// write commits the working copy.
func (p *pass[T]) write(ctx context.Context) error {
	marker := p.cfg.GetMarker(p.work)
	w := &writeError{steps: "the marker"}
	if marker != p.cfg.GetMarker(p.result.Object) {
		w.marker = marker
	}
	if applied := p.batch.applied; len(applied) == 1 {
		w.steps = fmt.Sprintf("step %q", applied[0].ID)
	} else if len(applied) > 1 {
		w.steps = fmt.Sprintf("steps %q to %q", applied[0].ID, applied[len(applied)-1].ID)
	}
	if err := interrupted(ctx); err != nil {
		return refuse.In(err, "before saving %s", w.steps)
	}
	stored, err := p.store.Commit(ctx, p.result.Object, p.work)
	if err != nil {
		w.cause = err
		return w
	}
	p.saved(stored)
	if got := p.cfg.GetMarker(stored); got != marker {
		return refuse.With(ErrLossy, "after saving %s the store has the marker %.100q, so steps would run again; "+
			"keep the marker where one write saves it with the rest", w.steps, got)
	}
	return nil
}

// reload fetches the object after a failed write, and reports whether that write
// landed after all.
func (p *pass[T]) reload(ctx context.Context, w *writeError) (landed bool, err error) {
	if err := interrupted(ctx); err != nil {
		return false, err
	}
	// A Store built on a Kubernetes client is apt to read into its argument.
	stored, err := p.store.Reload(ctx, p.cfg.Clone(p.result.Object))
	if err != nil {
		return false, err
	}
	possible := !errors.Is(w.cause, ErrConflict)
	if p.unsure = (batch{}); possible && w.marker == "" {
		p.unsure = p.batch // A repair leaves no trace in the marker. The next pass will tell.
	}
	landed = possible && w.marker != "" && p.cfg.GetMarker(stored) == w.marker
	if p.result.Object = stored; landed {
		p.saved(stored)
	}
	return landed, nil
}

// finished returns the result. The last pass may have found an object current
// that an earlier one had migrated.
func (p *pass[T]) finished() Result[T] {
	if p.result.Outcome == OutcomeCurrent && len(p.unsure.applied) > 0 {
		p.batch = p.unsure // Nothing is left to repair, so it did land.
		p.saved(p.result.Object)
	}
	r := p.result
	if moved := !r.From.IsZero() && r.From.Compare(r.To) < 0; r.Outcome == OutcomeCurrent && r.Changed && (moved || len(r.Applied) > 0) {
		r.Outcome = OutcomeMigrated
	}
	return r
}

func (p *pass[T]) gone() Result[T] {
	p.result.Outcome, p.result.Why = OutcomeGone, ErrGone.Error()
	return p.result
}
