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
// Invariant: each try plans from what the one before has saved or reloaded, never
// from a guess at whether a write landed.
//
// Consecutive pure steps share one write, all or none. An effect has a
// checkpoint before and after it, and starts from the object as s has just
// returned it, so obj may come from a cache. A write that would change nothing is
// left out. After a failed write Run reloads the object and plans again, which
// includes asking [Config.Skip]. It gives up at the tenth conflict or the third
// other failure, and at once on [ErrRejected].
//
// If no step is due and s rejects the marker alone, or would lose a value with it, the object is still fit for
// use: the outcome is [OutcomeCurrent], with a warning in the notes. A step whose
// When is false still counts as due.
//
// After an error the stored object is at its last checkpoint, and the result
// reports the steps and notes that were committed.
func (r *Registry[T]) Run(ctx context.Context, s Store[T], obj T) (Result[T], error) {
	result := Result[T]{Object: obj, To: r.target}
	if s == nil {
		return failed(result, refuse.With(ErrInvalid, "Run needs a Store; without one, use Apply"))
	}
	p := pass[T]{Registry: r, store: s, result: result}
	var failures tally
	for {
		err := p.run(ctx)
		if err == nil {
			return p.finished(), nil
		}
		failure, ok := err.(*storeError) //nolint:errorlint // A step's error may wrap one from a Run of its own.
		if !ok {
			return failed(p.result, err)
		}
		err = refuse.In(failure.cause, "%s", failure.doing)
		switch {
		case errors.Is(err, ErrGone):
			return p.gone(), nil
		case failure.optional && (errors.Is(err, ErrRejected) || errors.Is(err, ErrLossy)):
			return p.unrecorded(err), nil
		case outcomeOf(err) == OutcomeBlocked:
			return failed(p.result, err)
		}

		landed, reloadErr := p.reload(ctx, failure)
		switch {
		case errors.Is(reloadErr, ErrGone):
			return p.gone(), nil
		case reloadErr != nil:
			return failed(p.result, upgradekit.Refuse(upgradekit.Reason(reloadErr), "%w; then reloading: %w", err, reloadErr))
		case landed:
			failures.landed++
		case errors.Is(err, ErrConflict):
			failures.conflicts++
		default:
			failures.uncertain++
		}
		if failures.tooMany(len(r.steps)) {
			return failed(p.result, refuse.In(err, "giving up after %d tries", failures.total()))
		}
	}
}

// tally counts the failures of a store.
type tally struct {
	conflicts, uncertain int
	landed               int // writes that were stored although they failed
}

func (t tally) total() int { return t.conflicts + t.uncertain + t.landed }

// tooMany reports whether to give up. A write that landed is progress, of which
// there is only so much: two checkpoints a step, and the final write.
func (t tally) tooMany(steps int) bool {
	return t.conflicts >= maxConflicts || t.uncertain >= maxUncertain || t.landed > 2*steps+1
}

// storeError is a failure of the store, as opposed to a failed step.
type storeError struct {
	cause    error
	doing    string // for the message
	sent     bool   // it came from Commit, so the write may have happened
	marker   string // the marker that was in the write, if it was a new one
	optional bool   // the object is fit for use without the write
}

func (e *storeError) Error() string { return e.cause.Error() }

// write commits the working copy to the store.
func (p *pass[T]) write(ctx context.Context) error {
	doing := "saving " + p.batch.String()
	if err := interrupted(ctx); err != nil {
		return refuse.In(err, "before %s", doing)
	}
	markerOnly := p.onlyMarkerChanged()
	optional := markerOnly && !p.due
	staged, needed, err := p.stage(ctx, markerOnly)
	if err != nil {
		return &storeError{cause: err, doing: doing, optional: optional}
	}
	if !needed {
		p.dropWork()
		return nil
	}
	for _, note := range staged.Notes {
		p.batch.notes = append(p.batch.notes, Note{Message: note})
	}

	marker := p.cfg.GetMarker(p.work)
	stored, err := staged.Commit(ctx)
	if err != nil {
		failure := &storeError{cause: err, doing: doing, sent: true, optional: optional}
		if marker != p.cfg.GetMarker(p.result.Object) {
			failure.marker = marker
		}
		return failure
	}
	p.saved(stored)
	got := p.cfg.GetMarker(stored)
	if got != marker {
		return refuse.With(ErrLossy, "after %s the store has the marker %.100q, so steps would run again; "+
			"keep the marker where one write saves it with the rest", doing, got)
	}
	return nil
}

// String says what saving the batch saves.
func (b batch[T]) String() string {
	switch len(b.applied) {
	case 0:
		return "the marker"
	case 1:
		return fmt.Sprintf("step %q", b.applied[0].ID)
	}
	return fmt.Sprintf("steps %q to %q", b.applied[0].ID, b.applied[len(b.applied)-1].ID)
}

func (p *pass[T]) onlyMarkerChanged() bool {
	if len(p.batch.applied) == 0 {
		return true
	}
	if p.marker.version.IsZero() {
		return false
	}
	marked := p.cfg.Clone(p.result.Object)
	p.cfg.SetMarker(marked, p.marker)
	return p.cfg.Equal(marked, p.work)
}

// read returns the object as it is stored now.
func (p *pass[T]) read(ctx context.Context) (T, error) {
	if err := interrupted(ctx); err != nil {
		return p.result.Object, err
	}
	// A Store built on a Kubernetes client is apt to read into its argument.
	return p.store.Reload(ctx, p.cfg.Clone(p.result.Object))
}

// refresh makes sure that the last checkpoint is what the store holds. A stale
// copy would repeat an effect that later ones have since undone, and no write
// would be there to notice. So it is a conflict, as it would be for a write.
func (p *pass[T]) refresh(ctx context.Context) error {
	const doing = "reading the object before an effect"
	stored, err := p.read(ctx)
	if err != nil {
		return &storeError{cause: err, doing: doing}
	}
	if p.cfg.GetMarker(stored) != p.cfg.GetMarker(p.result.Object) || !p.cfg.Equal(stored, p.result.Object) {
		return &storeError{cause: ErrConflict, doing: doing}
	}
	p.result.Object = stored // Equal may ignore what locks the next write.
	p.hasWork = false
	return nil
}

// reload fetches the object after a failure, and reports whether the write
// landed after all. It did if its new marker is there.
func (p *pass[T]) reload(ctx context.Context, failure *storeError) (landed bool, err error) {
	stored, err := p.read(ctx)
	if err != nil {
		return false, err
	}
	p.result.Object = stored
	p.fresh = true
	p.unsure = batch[T]{}
	switch {
	case !failure.sent || errors.Is(failure.cause, ErrConflict):
		return false, nil
	case failure.marker == "":
		p.unsure = p.batch // A repair leaves no trace in the marker. The next pass will tell.
		return false, nil
	case p.cfg.GetMarker(stored) != failure.marker:
		return false, nil
	}
	p.saved(stored)
	return true, nil
}

// finished returns the result. The last pass may have found an object current
// that an earlier one had migrated.
func (p *pass[T]) finished() Result[T] {
	if p.result.Outcome == OutcomeCurrent && len(p.unsure.applied) > 0 {
		p.batch = p.unsure // Nothing is left to repair, so it did land.
		p.saved(p.result.Object)
	}
	r := p.result
	moved := !r.From.IsZero() && r.From.Compare(r.To) < 0
	if r.Outcome == OutcomeCurrent && r.Changed && (moved || len(r.Applied) > 0) {
		r.Outcome = OutcomeMigrated
	}
	return r
}

// unrecorded returns the result for an object that lacks nothing but a new marker.
func (p *pass[T]) unrecorded(cause error) Result[T] {
	if p.result.Outcome == OutcomeMigrated {
		p.result.Outcome = OutcomeCurrent
	}
	message := fmt.Sprintf("no step was due, but version %s could not be recorded: %v", p.target, cause)
	p.result.Notes = append(p.result.Notes, Note{Message: message, Warning: true})
	return p.finished()
}

func (p *pass[T]) gone() Result[T] {
	p.result.Outcome = OutcomeGone
	p.result.Why = ErrGone.Error()
	return p.result
}
