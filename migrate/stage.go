package migrate

import (
	"context"
	"slices"
)

// Stager is a [Store] whose dry run is the first half of its write, so that the work is
// not done twice. [Registry.Run] then calls Stage in place of Commit, and treats the
// prediction as that of a [DryRunner].
type Stager[T any] interface {
	Store[T]

	// Stage works out a write, and stores nothing. It returns the errors that Commit
	// would.
	Stage(ctx context.Context, write Write[T]) (Staged[T], error)
}

// Write is what steps have done to an object since it was last saved.
type Write[T any] struct {
	Change[T]
	// Repairs has the parts of the change that repeatable steps have made, in order.
	Repairs []Change[T]
	// Replay runs the same steps on another object, to show what depends on what. It is nil
	// if one of them is an effect.
	Replay func(ctx context.Context, obj T) error
}

// Change is an object before and after something has changed it.
type Change[T any] struct{ Before, After T }

// Staged is a write that is worked out, and not yet made.
type Staged[T any] struct {
	// Predicted is the object as it would be stored.
	Predicted T
	// Notes tell the object's owner what the store would add, such as a default.
	Notes []string
	// Excuse is optional. It returns nil if a loss at that path is intended, and
	// otherwise the loss, perhaps with advice.
	Excuse func(path string, loss error) error
	// Commit makes the write, with the results of a [Store]'s Commit.
	Commit func(context.Context) (T, error)
}

// stage works out the write of the working copy, and reports whether it is needed. It is
// not if the store's defaults would just undo it.
func (p *pass[T]) stage(ctx context.Context, markerOnly bool) (staged Staged[T], needed bool, err error) {
	store, before, after := p.store, p.result.Object, p.work
	staged.Commit = func(ctx context.Context) (T, error) { return store.Commit(ctx, before, after) }
	mayRepeat := len(p.repeatable) > 0 && p.result.Outcome != OutcomeSkipped
	switch store := store.(type) {
	case Stager[T]:
		staged, err = store.Stage(ctx, Write[T]{Change[T]{before, after}, p.batch.repairs, p.replay(p.batch.tried)})
	case DryRunner[T]:
		mayRepeat = mayRepeat && !markerOnly
		if mayRepeat {
			staged.Predicted, err = store.DryRun(ctx, before, after)
		}
	default:
		mayRepeat = false
	}
	if err != nil || !mayRepeat {
		return staged, true, err
	}
	sameMarker := p.cfg.GetMarker(after) == p.cfg.GetMarker(before)
	return staged, !sameMarker || !p.cfg.Equal(staged.Predicted, before), p.checkDefaults(ctx, before, after, staged)
}

// excused returns nil if the store allows a loss.
func (s Staged[T]) excused(path string, loss error) error {
	if s.Excuse == nil {
		return loss
	}
	return s.Excuse(path, loss)
}

func (r *Registry[T]) replay(steps []*entry[T]) func(context.Context, T) error {
	if slices.ContainsFunc(steps, func(s *entry[T]) bool { return s.Effect }) {
		return nil
	}
	return func(ctx context.Context, obj T) error {
		_, err := r.runAll(ctx, steps, obj)
		return err
	}
}
