package kubetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

// Migrations creates each of the suite's objects on the server, with its status,
// and migrates it there. It fails where the server refuses a step, or where the view there
// differs by a value from the one in memory, as after a default on either field of a rename.
// An object that needs a person must do so in both places.
//
// Pass your [kube.Migrator.SetStatus] too, and it also fails if the server refuses the status.
//
// An object without a name or a namespace is given one, and each is deleted
// afterwards. A step that waits is tried 100 times, at most 0.1 s apart.
//
// The error reports every object that fails. It wraps [migratetest.ErrViolation],
// or [migratetest.ErrInvalid] if the server does not take an object as it is.
func Migrations[T client.Object](ctx context.Context, api kube.API, s migratetest.Suite[T], setStatus ...func(obj T, version string, migrated metav1.Condition)) error {
	if api.Client == nil || api.Reader == nil || s.Setup == nil || len(s.Objects) == 0 {
		return fmt.Errorf("%w: Migrations needs an API, Suite.Setup and Suite.Objects", migratetest.ErrInvalid)
	}
	migrator := kube.Migrator[T]{API: api}
	if len(setStatus) > 0 {
		migrator.SetStatus = func(obj T, version string, migrated metav1.Condition) {
			for _, set := range setStatus {
				set(obj, version, migrated)
			}
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Objects)) {
		if err := migrateSample(ctx, migrator, s, s.Objects[name]); err != nil {
			errs = append(errs, fmt.Errorf("object %q: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func migrateSample[T client.Object](ctx context.Context, migrator kube.Migrator[T], s migratetest.Suite[T], obj T) (err error) {
	if v := reflect.ValueOf(obj); !v.IsValid() || v.IsNil() {
		return fmt.Errorf("%w: it is nil", migratetest.ErrInvalid)
	}
	// Each run has a world of its own for its effects.
	var registries [2]*migrate.Registry[T]
	for i := range registries {
		registries[i], _, err = s.Setup()
		if err != nil {
			return fmt.Errorf("%w: Suite.Setup: %w", migratetest.ErrInvalid, err)
		}
		if registries[i] == nil {
			return fmt.Errorf("%w: Suite.Setup returned no registry", migratetest.ErrInvalid)
		}
	}

	sample := newSample(migrator.API, obj)
	defer func() { err = errors.Join(err, sample.remove(ctx)) }()
	if err := sample.create(ctx); err != nil {
		return fmt.Errorf("%w: the server does not take it as it is: %w", migratetest.ErrInvalid, err)
	}

	memory := migratetest.NewStore(registries[0].Config(), sample.given)
	want, err := settle(ctx, registries[0], func() (migrate.Result[T], error) { return registries[0].Run(ctx, memory, memory.Object()) })
	if err != nil {
		return fmt.Errorf("%w: in memory: %w", migratetest.ErrViolation, err)
	}
	refused := &refusals{}
	migrator.API.Events = refused
	migrator.Registry = registries[1]
	got, err := settle(ctx, registries[1], func() (migrate.Result[T], error) {
		stored, err := sample.read(ctx)
		if err != nil {
			return migrate.Result[T]{}, err
		}
		return migrator.Migrate(ctx, stored)
	})
	if err == nil {
		err = cmp.Or(refused.status, compare(want, got))
	}
	if err != nil {
		return fmt.Errorf("%w: on the server: %w", migratetest.ErrViolation, err)
	}
	return nil
}

// refusals is an event recorder that keeps what a Migrator only warns of.
type refusals struct{ status error }

func (r *refusals) Eventf(_, _ runtime.Object, _, _, action, note string, args ...any) {
	if action == "SetStatus" {
		r.status = fmt.Errorf("its status is refused: %s", fmt.Sprintf(note, args...))
	}
}

// settle reconciles until no step waits, and returns the view as the result's object. To
// need a person is a legal end.
func settle[T client.Object](ctx context.Context, r *migrate.Registry[T], reconcile func() (migrate.Result[T], error)) (res migrate.Result[T], err error) {
	const tries = 100
	for range tries {
		res, err = reconcile()
		if err == nil && res.Outcome != migrate.OutcomeWaiting {
			var view T
			view, _, err = r.View(ctx, res.Object)
			if err == nil {
				res.Object = view
			}
		}
		if errors.Is(err, migrate.ErrManual) {
			res.Outcome = migrate.OutcomeBlocked
			res.Why = err.Error()
			return res, nil
		}
		if res.Outcome != migrate.OutcomeWaiting {
			return res, err
		}
		select {
		case <-ctx.Done():
			return res, ctx.Err()
		case <-time.After(min(res.RetryAfter, 100*time.Millisecond)):
		}
	}
	return res, fmt.Errorf("step %q is still waiting after %d tries: %q", res.Step, tries, res.Why)
}

// compare checks the end on the server against the end in memory.
func compare[T client.Object](want, got migrate.Result[T]) error {
	if (want.Outcome == migrate.OutcomeBlocked) != (got.Outcome == migrate.OutcomeBlocked) {
		return fmt.Errorf("it ends as %s, but in memory as %s: %q", got.Outcome, want.Outcome, want.Why+got.Why)
	}
	inMemory, errWant := fields.Of(want.Object)
	onServer, errGot := fields.Of(got.Object)
	if err := errors.Join(errWant, errGot); err != nil {
		return err
	}
	delete(inMemory, "apiVersion") // A typed object may lack these two.
	delete(inMemory, "kind")
	for _, d := range fields.Differences(fields.Content(inMemory), onServer) {
		switch {
		case fields.IsEmpty(d.Sent) && (d.Sent == nil || d.Got == nil || d.Path[0] == "metadata"): // The server may add defaults.
		case d.Got == nil:
			return fmt.Errorf("%w: it ends without %s, which it has in memory", migrate.ErrLossy, d.Field())
		default:
			return fmt.Errorf("%w: it ends with %s, and in memory with %s", migrate.ErrLossy, fields.Field{Path: d.Path.String(), Value: d.Got}, d.Field())
		}
	}
	return nil
}
