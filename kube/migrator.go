package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/migrate"
)

// recheckAfter is how soon to look again at something that is stuck. Its cure,
// such as a newer CRD, may come without an event on the object.
const recheckAfter = time.Minute

// Migrator migrates objects on an API server. It is safe for concurrent use.
//
// RBAC: get and patch on the resource, and with SetStatus patch on its status.
type Migrator[T client.Object] struct {
	API API
	// Registry is usually made from [MigrationConfig].
	Registry *migrate.Registry[T]
	// SetStatus is optional. It copies into obj's status the version that obj has
	// been fully migrated to, and a [ConditionMigrated] for [SetProgress]. Status
	// is only a mirror of the marker, and is written when it differs.
	SetStatus func(obj T, version string, migrated metav1.Condition)
}

// Reconcile migrates obj and updates it in place. Unless proceed is true, return
// the other two results from your own Reconcile.
//
// An object that is current, migrated or skipped proceeds. A step that waits, and
// an object that is blocked, give a RequeueAfter and no error. An object that a
// later version has handled is left alone, with an event.
func (m Migrator[T]) Reconcile(ctx context.Context, obj T) (proceed bool, result reconcile.Result, err error) {
	res, err := m.Migrate(ctx, obj)
	overwrite(obj, res.Object)
	switch {
	case res.Outcome == migrate.OutcomeBlocked:
		return false, reconcile.Result{RequeueAfter: recheckAfter}, nil
	case err != nil:
		return false, reconcile.Result{}, err
	}
	proceed = res.Outcome == migrate.OutcomeCurrent || res.Outcome == migrate.OutcomeMigrated || res.Outcome == migrate.OutcomeSkipped
	return proceed, reconcile.Result{RequeueAfter: res.RetryAfter}, nil
}

// Migrate runs the registry on obj, which it does not change. It then mirrors the
// status, records events and logs. If only the status cannot be written, the
// outcome is [migrate.OutcomeFailed].
func (m Migrator[T]) Migrate(ctx context.Context, obj T) (migrate.Result[T], error) {
	if err := m.validate(); err != nil {
		return migrate.Result[T]{Object: obj, Outcome: migrate.OutcomeFailed, Why: err.Error()}, err
	}
	res, err := m.Registry.Run(ctx, Store[T]{m.API}, obj)
	m.announce(ctx, res, err)
	if m.SetStatus == nil || untouchable(res.Outcome) {
		return res, err
	}
	switch statusErr := m.mirror(ctx, &res, migratedCondition(res, err)); {
	case errors.Is(statusErr, migrate.ErrGone):
		res.Outcome, res.Why, err = migrate.OutcomeGone, migrate.ErrGone.Error(), nil
	case errors.Is(statusErr, errMovedOn) && err == nil:
		res.Outcome, res.Why, res.RetryAfter = migrate.OutcomeWaiting, statusErr.Error(), time.Second
	case statusErr != nil && !errors.Is(statusErr, errMovedOn):
		err = errors.Join(err, fmt.Errorf("writing the status: %w", statusErr))
		res.Outcome, res.Why = migrate.OutcomeFailed, err.Error()
	}
	return res, err
}

func (m Migrator[T]) validate() error {
	if m.Registry == nil {
		return invalid("Migrator needs a Registry")
	}
	return m.API.validate()
}

func untouchable(o migrate.Outcome) bool {
	return o == migrate.OutcomeSkipped || o == migrate.OutcomeAhead || o == migrate.OutcomeGone
}

var errMovedOn = errors.New("someone else has changed the spec or the marker since")

// mirror writes the status, and puts the stored object in res.
func (m Migrator[T]) mirror(ctx context.Context, res *migrate.Result[T], c metav1.Condition) error {
	cfg := m.Registry.Config()
	marker := cfg.GetMarker(res.Object)
	return onConflict(func() error {
		// An unreadable or missing marker leaves the mirror as it is.
		version, _ := cfg.Unmarked(res.Object)
		if parsed, err := migrate.ParseMarker(marker); err == nil {
			version = parsed.Version().String()
		}
		obj := clone(res.Object)
		err := classify(m.API.PatchStatus(ctx, obj, func() { m.SetStatus(obj, version, c) }))
		if err == nil {
			res.Object = obj
		}
		// A missing status subresource is a NotFound too, so only a read can say that it is gone.
		if !errors.Is(err, migrate.ErrConflict) && !errors.Is(err, migrate.ErrGone) {
			return err
		}
		stored, reloadErr := Store[T]{m.API}.Reload(ctx, res.Object)
		switch {
		case reloadErr != nil:
			return reloadErr
		case errors.Is(err, migrate.ErrGone):
			return invalid("the resource has no status subresource")
		case cfg.GetMarker(stored) != marker || stored.GetGeneration() != res.Object.GetGeneration():
			return errMovedOn
		}
		res.Object = stored
		return err
	})
}

func migratedCondition[T any](res migrate.Result[T], err error) metav1.Condition {
	c := metav1.Condition{Type: ConditionMigrated, Status: metav1.ConditionUnknown, Reason: upgradekit.Reason(err), Message: res.Why}
	switch res.Outcome {
	case migrate.OutcomeCurrent, migrate.OutcomeMigrated:
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, string(migrate.OutcomeCurrent), "at version "+res.To.String()
	case migrate.OutcomeWaiting:
		c.Reason = string(res.Outcome)
	case migrate.OutcomeBlocked:
		c.Status = metav1.ConditionFalse
	}
	return c
}

func (m Migrator[T]) announce(ctx context.Context, res migrate.Result[T], err error) {
	// One event a step and kind, as the recorder would merge several into the first.
	var notes []Event
	for _, n := range res.Notes {
		notes = appendNote(notes, Event{Warning: n.Warning, Reason: "MigrationNote", Action: n.Step, Note: n.Message})
	}
	for _, e := range notes {
		m.API.Event(res.Object, e)
	}

	e := Event{Warning: true, Reason: upgradekit.Reason(err), Action: "Migrate", Note: res.Why}
	switch res.Outcome {
	case migrate.OutcomeMigrated:
		var ids []string
		for _, s := range res.Applied {
			ids = append(ids, s.ID)
		}
		e.Warning, e.Reason, e.Note = false, string(res.Outcome), "now at version "+res.To.String()
		if len(ids) > 0 {
			e.Note += ", after " + strings.Join(ids, ", ")
		}
	case migrate.OutcomeAhead:
		e.Reason = string(res.Outcome)
	case migrate.OutcomeBlocked, migrate.OutcomeFailed:
	default:
		return
	}
	m.API.Event(res.Object, e)
	log.FromContext(ctx).Info("Migration", "object", client.ObjectKeyFromObject(res.Object), "outcome", res.Outcome, "detail", e.Note)
}

func appendNote(notes []Event, e Event) []Event {
	for i, earlier := range notes {
		if earlier.Action == e.Action && earlier.Warning == e.Warning {
			notes[i].Note += "; " + e.Note
			return notes
		}
	}
	return append(notes, e)
}
