package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/migrate"
)

// Sweep migrates every object of a kind, a page at a time. One object's failure
// never stops the others. It is also a leader-elected manager.Runnable.
//
// RBAC: that of [Migrator], and list on the resource.
type Sweep[T client.Object] struct {
	Migrator Migrator[T]
	// For is an empty object of the kind. An unstructured one needs its kind set.
	For T
	// Options narrow the list, such as to a namespace.
	Options []client.ListOption
	// PageSize bounds the objects in memory, and Workers those being migrated.
	// The defaults are 500 and 8.
	PageSize, Workers int
	// Progress is optional. It is called after each page, with the report so far.
	Progress func(SweepReport)
}

// SweepReport says what a sweep has done.
type SweepReport struct {
	// Outcomes counts the objects.
	Outcomes map[migrate.Outcome]int
	// Failures has the first 1,000 objects that were blocked or failed, in the
	// server's order. All of them are logged.
	Failures []SweepFailure
}

// SweepFailure is an object that could not be migrated.
type SweepFailure struct {
	Key client.ObjectKey
	Err error
}

const maxFailures = 1000

// Run sweeps once. The error is for a list that failed or a cancelled context;
// what went wrong with single objects is in the report.
func (s Sweep[T]) Run(ctx context.Context) (SweepReport, error) {
	report := SweepReport{Outcomes: map[migrate.Outcome]int{}}
	if err := s.validate(); err != nil {
		return report, err
	}
	gvk, err := s.Migrator.API.Client.GroupVersionKindFor(s.For)
	if err != nil {
		return report, invalid("Sweep.For: %w", err)
	}
	// Unstructured, because in a typed list one undecodable object fails its page.
	newList := func() *unstructured.UnstructuredList {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		return list
	}
	last, token, startedOver := "", "", false
	for expired := 0; ; {
		list := newList()
		options := append(slices.Clip(s.Options), client.Limit(cmp.Or(s.PageSize, 500)), client.Continue(token))
		err := s.Migrator.API.Reader.List(ctx, list, options...)
		if status := (*apierrors.StatusError)(nil); errors.As(err, &status) && status.Status().Code == 410 && expired < 3 {
			// The server may offer a token that goes on from here. Else start over.
			token, expired = status.Status().Continue, expired+1
			startedOver = startedOver || token == ""
			continue
		} else if err != nil {
			return report, fmt.Errorf("listing %s: %w", gvk.Kind, err)
		}
		page := list.Items
		if startedOver { // The server lists in the order of keys.
			page = slices.DeleteFunc(page, func(u unstructured.Unstructured) bool { return client.ObjectKeyFromObject(&u).String() <= last })
		}
		if len(page) > 0 {
			last, expired = client.ObjectKeyFromObject(&page[len(page)-1]).String(), 0
			s.migratePage(ctx, page, &report)
		}
		if token = list.GetContinue(); token == "" || ctx.Err() != nil {
			return report, ctx.Err()
		}
	}
}

func (s Sweep[T]) validate() error {
	if v := reflect.ValueOf(s.For); !v.IsValid() || v.IsNil() || s.PageSize < 0 || s.Workers < 0 {
		return invalid("Sweep needs For, and a PageSize and Workers that are not negative")
	}
	return s.Migrator.validate()
}

func (s Sweep[T]) migratePage(ctx context.Context, page []unstructured.Unstructured, report *SweepReport) {
	outcomes, errs := make([]migrate.Outcome, len(page)), make([]error, len(page))
	slots := make(chan struct{}, cmp.Or(s.Workers, 8))
	var workers sync.WaitGroup
	for i := 0; i < len(page) && ctx.Err() == nil; i++ {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			outcomes[i], errs[i] = s.migrateOne(ctx, &page[i])
		})
	}
	workers.Wait()
	for i, outcome := range outcomes {
		if outcome != "" {
			report.Outcomes[outcome]++
		}
		if errs[i] != nil && len(report.Failures) < maxFailures {
			report.Failures = append(report.Failures, SweepFailure{client.ObjectKeyFromObject(&page[i]), errs[i]})
		}
	}
	if s.Progress != nil {
		s.Progress(SweepReport{maps.Clone(report.Outcomes), slices.Clone(report.Failures)})
	}
}

func (s Sweep[T]) migrateOne(ctx context.Context, u *unstructured.Unstructured) (outcome migrate.Outcome, err error) {
	// The caller's functions run here, on a goroutine that nothing else guards.
	defer func() {
		if v := recover(); v != nil {
			outcome, err = migrate.OutcomeFailed, upgradekit.Refuse("Panicked", "panic: %v", v)
			log.FromContext(ctx).Error(err, "Migration", "object", client.ObjectKeyFromObject(u), "stack", string(debug.Stack()))
		}
	}()
	obj, ok := client.Object(u).(T)
	if _, whole := client.Object(s.For).(*unstructured.Unstructured); !ok || !whole {
		obj = blank(s.For)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, obj); err != nil {
			log.FromContext(ctx).Info("Migration", "object", client.ObjectKeyFromObject(u), "outcome", migrate.OutcomeBlocked, "detail", err.Error())
			return migrate.OutcomeBlocked, fmt.Errorf("%w: it does not fit %T: %w", migrate.ErrMalformed, obj, err)
		}
	}
	res, err := s.Migrator.Migrate(ctx, obj)
	return res.Outcome, err
}

// Start sweeps until no object is waiting or has failed, once a minute. Blocked
// objects are left to the reconciler. It returns an error, which stops the manager,
// only for an invalid Sweep.
func (s Sweep[T]) Start(ctx context.Context) error {
	for {
		report, err := s.Run(ctx)
		switch {
		case errors.Is(err, ErrInvalid):
			return err
		case ctx.Err() != nil:
			return nil
		case err != nil:
			log.FromContext(ctx).Error(err, "Sweep failed")
		default:
			log.FromContext(ctx).Info("Sweep finished", "outcomes", report.Outcomes)
			if report.Outcomes[migrate.OutcomeWaiting]+report.Outcomes[migrate.OutcomeFailed] == 0 {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(recheckAfter):
		}
	}
}

// NeedLeaderElection makes a manager run the sweep only on its leader.
func (Sweep[T]) NeedLeaderElection() bool { return true }
