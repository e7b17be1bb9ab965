package kube

import (
	"context"
	"errors"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/migrate"
)

// View is [migrate.Registry.View], with the notes as events, once for each generation.
// Call it after [Migrator.Reconcile], and read the spec from the result.
//
// The view has no resourceVersion, so that an Update of a custom resource with it fails.
// Pass the stored object, not the view, to [Roller.Roll] and to status writes.
func (m Migrator[T]) View(ctx context.Context, obj T) (view T, err error) {
	if err := m.validate(); err != nil {
		return view, err
	}
	view, notes, err := m.Registry.View(ctx, obj)
	if err != nil {
		if ctx.Err() == nil && steady.IsNews(obj, "View refused") {
			m.API.Event(obj, Event{Warning: true, Reason: upgradekit.Reason(err), Action: "View", Note: err.Error()})
		}
		return view, err
	}
	if m.API.Events != nil && len(notes) > 0 && steady.IsNews(obj, "View of "+notes[0].Step) {
		m.announceNotes(obj, notes)
	}
	view.SetResourceVersion("")
	return view, nil
}

// withView returns a visit's outcome, or the refusal of the view that the reconciler will ask for.
func (m Migrator[T]) withView(ctx context.Context, res migrate.Result[T], err error) visit {
	if !isCurrent(res.Outcome) {
		return visit{outcome: res.Outcome, err: err}
	}
	switch _, _, err := m.Registry.View(ctx, res.Object); {
	case err == nil:
		return visit{outcome: res.Outcome}
	case errors.Is(err, migrate.ErrManual), errors.Is(err, migrate.ErrLossy):
		return visit{outcome: migrate.OutcomeBlocked, err: err}
	default:
		return visit{outcome: migrate.OutcomeFailed, err: err}
	}
}
