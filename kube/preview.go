package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/save"
	"github.com/upgradekit/upgradekit/migrate"
)

// SweepChange is what a sweep would do to one object.
type SweepChange struct {
	Key client.ObjectKey
	// Steps has the IDs of the steps that would be applied, in order. Effects has those
	// of them that act outside the object, and were not run.
	Steps, Effects []string
	// Paths has the fields that would change, such as spec.ports[0].name. The marker is one.
	Paths []string
}

// DryRun says what [Sweep.Run] would do to each object, by asking the server. It
// writes nothing, records no event and runs no effect. The report also has, for the
// first 1,000 objects that would change, the steps and the paths. That includes one
// that would wait or fail after an effect, since the steps up to there are saved.
//
// An effect counts as if it succeeded and left the object alone. The server answers
// under the CRD and webhooks that it has now. A dry run needs the RBAC of a real one,
// so with [Migrator.SetStatus] also patch on the status. A status that the server would
// refuse is among the failures, though it does not change the outcome.
func (s Sweep[T]) DryRun(ctx context.Context) (SweepReport, error) {
	if err := s.validate(); err != nil {
		return SweepReport{}, err
	}
	registry, effects, err := withoutEffects(s.Migrator.Registry)
	if err != nil {
		return SweepReport{}, err
	}
	return s.visitAll(ctx, func(ctx context.Context, w *save.Writer[T], obj T) visit {
		store := save.NewDryStore(w, obj)
		res, err := registry.Run(ctx, store, obj)
		v := s.Migrator.withView(ctx, res, err)
		if len(store.Paths) > 0 {
			v.change = newSweepChange(client.ObjectKeyFromObject(obj), store.Paths, res.Applied, effects)
		}
		if statusErr := s.Migrator.tryStatus(ctx, res, err); statusErr != nil {
			v.err = errors.Join(v.err, statusErr)
			if !isRefused(statusErr) {
				v.outcome = migrate.OutcomeFailed
			}
		}
		return v
	})
}

func newSweepChange(key client.ObjectKey, paths []string, applied []migrate.StepInfo, effects []string) *SweepChange {
	change := &SweepChange{Key: key, Paths: paths}
	for _, step := range applied {
		if slices.Contains(change.Steps, step.ID) {
			continue // After a conflict the steps start over, as nothing was saved.
		}
		change.Steps = append(change.Steps, step.ID)
		if slices.Contains(effects, step.ID) {
			change.Effects = append(change.Effects, step.ID)
		}
	}
	return change
}

// tryStatus asks the server whether it would take the status that goes with res.
func (m Migrator[T]) tryStatus(ctx context.Context, res migrate.Result[T], runErr error) error {
	if m.SetStatus == nil || untouchable(res.Outcome) {
		return nil
	}
	m.API.Client = client.NewDryRunClient(m.API.Client)
	err := m.mirror(ctx, &res, runErr)
	if err == nil || errors.Is(err, save.ErrMovedOn) || errors.Is(err, migrate.ErrGone) {
		return nil
	}
	return fmt.Errorf("writing the status: %w", err)
}

// withoutEffects returns a registry whose effects do nothing, and their IDs. They keep
// their checkpoints, each of which the server may refuse.
func withoutEffects[T client.Object](r *migrate.Registry[T]) (*migrate.Registry[T], []string, error) {
	var effects []string
	steps := r.Steps()
	for i := range steps {
		if steps[i].Effect {
			effects = append(effects, steps[i].ID)
			steps[i].Up = func(context.Context, T, *migrate.Notes) error { return nil }
		}
	}
	harmless, err := migrate.New(r.Config(), steps...)
	return harmless, effects, err
}
