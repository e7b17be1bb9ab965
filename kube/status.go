package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/save"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/migrate"
)

// mirror writes the status, and puts the stored object in res.
func (m Migrator[T]) mirror(ctx context.Context, res *migrate.Result[T], runErr error) error {
	version := m.versionOf(*res)
	c := migratedCondition(*res, version, runErr)
	if c.Status != metav1.ConditionTrue {
		c.Message = steady.Message(m.API.inner(), res.Object, fmt.Sprint(version, " ", c.Reason, " ", subjectOf(c.Message)), c.Message)
	}
	return m.followUp(ctx, res, func(obj T) (T, error) {
		obj = apiclient.Clone(obj)
		err := m.API.PatchStatus(ctx, obj, func() { m.SetStatus(obj, version, c) })
		return obj, apiclient.Classify(err)
	})
}

// versionOf returns the version that the object has been fully migrated to.
func (m Migrator[T]) versionOf(res migrate.Result[T]) string {
	cfg := m.Registry.Config()
	marker, err := migrate.ParseMarker(cfg.GetMarker(res.Object))
	switch {
	case isCurrent(res.Outcome) && marker.Version().Compare(res.To) < 0:
		// The marker was refused. Without a version the next release would take the object for new.
		return res.To.String()
	case err == nil:
		return marker.Version().String()
	}
	// An unreadable or missing marker leaves the mirror as it is.
	version, _ := cfg.Unmarked(res.Object)
	return version
}

// subjectOf returns the start of one of migrate's messages, such as `step "backup" waits`.
func subjectOf(message string) string {
	subject, _, _ := strings.Cut(message, ": ")
	return subject
}

func migratedCondition[T any](res migrate.Result[T], version string, err error) metav1.Condition {
	c := metav1.Condition{Type: ConditionMigrated, Status: metav1.ConditionUnknown, Reason: upgradekit.Reason(err), Message: res.Why}
	switch res.Outcome {
	case migrate.OutcomeCurrent, migrate.OutcomeMigrated:
		c.Status = metav1.ConditionTrue
		c.Reason = string(migrate.OutcomeCurrent)
		c.Message = "at version " + version
	case migrate.OutcomeWaiting:
		c.Reason = string(res.Outcome)
		c.Message = fmt.Sprintf("step %q waits: %s", res.Step, res.Why)
	case migrate.OutcomeBlocked:
		c.Status = metav1.ConditionFalse
	}
	return c
}

// followUp makes a write that goes with res, and puts the stored object there.
// It tries again after a conflict, unless res no longer describes the object.
func (m Migrator[T]) followUp(ctx context.Context, res *migrate.Result[T], write func(T) (T, error)) error {
	getMarker := m.Registry.Config().GetMarker
	return apiclient.OnConflict(func() error {
		written, err := write(res.Object)
		if err == nil {
			res.Object = written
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
			return fmt.Errorf("%w: the resource has no status subresource", migrate.ErrRejected)
		case getMarker(stored) != getMarker(res.Object) || stored.GetGeneration() != res.Object.GetGeneration():
			return save.ErrMovedOn
		}
		res.Object = stored
		return err
	})
}
