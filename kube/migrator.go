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
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/save"
	"github.com/upgradekit/upgradekit/migrate"
)

// Migrator migrates objects on an API server. If it says Migrated, the server
// holds what the steps produced; see [Store]. It is safe for concurrent use.
//
// An object that [migrate.Config.Skip] skips gets no step and no status, and is not
// written. The exception is a new object under [migrate.Config.MarkSkipped]: it gets
// its first marker, the annotation that lists the finished steps, and nothing else.
// An object that is being deleted does not get even that.
//
// RBAC: get and patch on the resource, and with SetStatus patch on its status.
type Migrator[T client.Object] struct {
	API API
	// Registry is usually made from [MigrationConfig].
	Registry *migrate.Registry[T]
	// SetStatus is optional. It copies into obj's status the version that obj has
	// been fully migrated to, and a [ConditionMigrated] for [SetProgress]. Status
	// is only a mirror of the marker, and is written when it differs. If only the
	// details of a message differ, that is at most twice a minute. If the server
	// refuses it, that is a warning event, and the outcome stands.
	SetStatus func(obj T, version string, migrated metav1.Condition)
	// AllowLoss lists the paths whose loss is intended, such as "spec.size" or
	// "spec.ports[*].weight". Each covers all below it. For one object there is also
	// [AllowLossAnnotation].
	AllowLoss []string
}

// Reconcile migrates obj and updates it in place. Unless proceed is true, return
// the other two results from your own Reconcile.
//
// An object that is current, migrated or skipped proceeds. A step that waits, and
// an object that is blocked, give a RequeueAfter and no error. An object that a
// later version has handled is left alone, with an event.
func (m Migrator[T]) Reconcile(ctx context.Context, obj T) (proceed bool, result reconcile.Result, err error) {
	res, err := m.Migrate(ctx, obj)
	apiclient.Overwrite(obj, res.Object)
	switch {
	case res.Outcome == migrate.OutcomeBlocked:
		return false, reconcile.Result{RequeueAfter: apiclient.RecheckAfter}, nil
	case err != nil:
		return false, reconcile.Result{}, err
	}
	proceed = isCurrent(res.Outcome) || res.Outcome == migrate.OutcomeSkipped
	return proceed, reconcile.Result{RequeueAfter: res.RetryAfter}, nil
}

// Migrate runs the registry on obj, which it does not change. It then mirrors the
// status, records events and logs. If only the status cannot be written, for another
// cause than a refusal, the outcome is [migrate.OutcomeFailed].
//
// Calls for one object take turns, in all Migrators of a process.
func (m Migrator[T]) Migrate(ctx context.Context, obj T) (migrate.Result[T], error) {
	return m.migrate(ctx, m.writer(), obj)
}

func (m Migrator[T]) writer() *save.Writer[T] {
	return &save.Writer[T]{API: m.API.inner(), AllowLoss: m.AllowLoss}
}

func (m Migrator[T]) migrate(ctx context.Context, store *save.Writer[T], obj T) (migrate.Result[T], error) {
	if err := m.validate(); err != nil {
		return migrate.Result[T]{Object: obj, Outcome: migrate.OutcomeFailed, Why: err.Error()}, err
	}
	ctx, unlock, err := save.Lock(ctx, m.API.inner(), obj)
	if err != nil {
		return migrate.Result[T]{Object: obj, Outcome: migrate.OutcomeFailed, Why: err.Error()}, err
	}
	defer unlock()

	res, err := m.Registry.Run(ctx, store, obj)
	if res.Outcome == migrate.OutcomeSkipped && res.Object.GetDeletionTimestamp() != nil {
		res.Notes = nil // That it got no marker is no news.
	}
	if !untouchable(res.Outcome) {
		finishErr := m.finish(ctx, store, &res, err)
		res, err = withFinish(res, err, finishErr)
	}
	m.announce(ctx, res, err)
	return res, err
}

// withFinish returns the final result, given how the writes after the migration went.
func withFinish[T any](res migrate.Result[T], err, finishErr error) (migrate.Result[T], error) {
	switch {
	case errors.Is(finishErr, migrate.ErrGone):
		res.Outcome = migrate.OutcomeGone
		res.Why = migrate.ErrGone.Error()
		err = nil
	case errors.Is(finishErr, save.ErrMovedOn) && err == nil:
		res.Outcome = migrate.OutcomeWaiting
		res.Why = save.ErrMovedOn.Error()
		res.RetryAfter = time.Second
	case finishErr != nil && !errors.Is(finishErr, save.ErrMovedOn):
		err = errors.Join(err, finishErr)
		res.Outcome = migrate.OutcomeFailed
		res.Why = err.Error()
	}
	return res, err
}

// finish makes the writes that follow a migration. Both are worked out from the
// stored object, so a later call makes up for a crash.
func (m Migrator[T]) finish(ctx context.Context, store *save.Writer[T], res *migrate.Result[T], runErr error) error {
	err := m.followUp(ctx, res, func(obj T) (T, error) { return store.Disown(ctx, obj) })
	if err := m.warnOfRefusal(res.Object, "ReleaseFields", err); err != nil {
		return fmt.Errorf("giving up the migrated fields: %w", err)
	}
	if m.SetStatus == nil {
		return nil
	}
	if err := m.warnOfRefusal(res.Object, "SetStatus", m.mirror(ctx, res, runErr)); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	return nil
}

// warnOfRefusal turns the refusal of a write that the object can do without into an event.
func (m Migrator[T]) warnOfRefusal(obj T, action string, err error) error {
	if !isRefused(err) {
		return err
	}
	m.API.Event(obj, Event{Warning: true, Reason: upgradekit.Reason(err), Action: action, Note: err.Error()})
	return nil
}

func isRefused(err error) bool {
	return errors.Is(err, migrate.ErrRejected) || errors.Is(err, migrate.ErrLossy)
}

func (m Migrator[T]) validate() error {
	if m.Registry == nil {
		return refuse.Invalid("Migrator needs a Registry")
	}
	return m.API.inner().Validate()
}

func isCurrent(o migrate.Outcome) bool {
	return o == migrate.OutcomeCurrent || o == migrate.OutcomeMigrated
}

func untouchable(o migrate.Outcome) bool {
	return o == migrate.OutcomeSkipped || o == migrate.OutcomeAhead || o == migrate.OutcomeGone
}

func (m Migrator[T]) announce(ctx context.Context, res migrate.Result[T], err error) {
	m.announceNotes(res.Object, res.Notes)
	e := Event{Warning: true, Reason: upgradekit.Reason(err), Action: "Migrate", Note: res.Why}
	switch res.Outcome {
	case migrate.OutcomeMigrated:
		var ids []string
		for _, s := range res.Applied {
			ids = append(ids, s.ID)
		}
		e.Warning = false
		e.Reason = string(res.Outcome)
		e.Note = "now at version " + m.versionOf(res)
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

// announceNotes records one event a step and kind, as the recorder would merge several into the first.
func (m Migrator[T]) announceNotes(obj T, notes []migrate.Note) {
	var events []Event
	for _, n := range notes {
		events = appendNote(events, Event{Warning: n.Warning, Reason: "MigrationNote", Action: n.Step, Note: n.Message})
	}
	for _, e := range events {
		m.API.Event(obj, e)
	}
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
