package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/save"
	"github.com/upgradekit/upgradekit/migrate"
)

// Sweep migrates every object of a kind, a page at a time. One object's failure
// never stops the others. It is also a leader-elected manager.Runnable.
//
// That holds even if the object does not decode, your code panics or a conversion webhook fails
// on it. A sweep survives an expired page token, retries a failed list for six seconds, and
// takes turns with a reconciler in the same process.
//
// RBAC: that of [Migrator], and list on the resource.
type Sweep[T client.Object] struct {
	Migrator Migrator[T]
	// For is an empty object of the kind. An unstructured one needs its kind set.
	For T
	// Options narrow the list, such as to a namespace.
	Options []client.ListOption
	// PageSize bounds the objects in memory, and Workers those being migrated.
	// By default a page has up to 100 objects and about 2 MiB of JSON, and there are 8 workers.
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
	// Changes is set by [Sweep.DryRun]. It has the first 1,000 objects that would change.
	Changes []SweepChange
}

// SweepFailure is an object that could not be migrated.
type SweepFailure struct {
	Key client.ObjectKey
	Err error
}

const maxReported = 1000

// Run sweeps once. The error is for a cancelled context, or for a list that keeps
// failing for some seconds in every served version. What went wrong with single
// objects is in the report, and so is a view that is refused.
func (s Sweep[T]) Run(ctx context.Context) (SweepReport, error) {
	return s.visitAll(ctx, func(ctx context.Context, store *save.Writer[T], obj T) visit {
		res, err := s.Migrator.migrate(ctx, store, obj)
		return s.Migrator.withView(ctx, res, err)
	})
}

// visit is what became of one object.
type visit struct {
	outcome migrate.Outcome // empty if the context ended first
	change  *SweepChange
	err     error
}

type visitor[T client.Object] func(context.Context, *save.Writer[T], T) visit

func (s Sweep[T]) visitAll(ctx context.Context, f visitor[T]) (SweepReport, error) {
	report := SweepReport{Outcomes: map[migrate.Outcome]int{}}
	if err := s.validate(); err != nil {
		return report, err
	}
	gvk, err := s.Migrator.API.Client.GroupVersionKindFor(s.For)
	if err != nil {
		return report, refuse.Invalid("Sweep.For: %w", err)
	}
	pages := apiclient.Pager{API: s.Migrator.API.inner(), Kind: gvk, Options: s.Options, Size: cmp.Or(s.PageSize, firstPageSize)}
	for !pages.Done && ctx.Err() == nil {
		page, err := pages.Next(ctx)
		if err != nil {
			return report, fmt.Errorf("listing %s: %w", gvk.Kind, err)
		}
		if s.PageSize == 0 && len(page) > 0 {
			pages.Size = pageSizeAfter(page)
		}
		visits := make([]visit, len(page))
		workqueue.ParallelizeUntil(ctx, cmp.Or(s.Workers, apiclient.DefaultWorkers), len(page), func(i int) { visits[i] = s.visitOne(ctx, gvk, &page[i], f) })
		for i, v := range visits {
			report.add(client.ObjectKeyFromObject(&page[i]), v)
		}
		if len(page) > 0 && s.Progress != nil {
			s.Progress(SweepReport{Outcomes: maps.Clone(report.Outcomes), Failures: slices.Clone(report.Failures), Changes: slices.Clone(report.Changes)})
		}
	}
	return report, ctx.Err()
}

// firstPageSize is small, as nothing says yet how large the objects are.
const firstPageSize = 20

// pageSizeAfter keeps a page's memory well below an operator's usual limit. Decoded, an
// object takes ten times its JSON or more.
func pageSizeAfter(page []unstructured.Unstructured) int {
	const mostBytes, mostObjects = 2 << 20, 100
	largest := 1
	for _, u := range page {
		data, _ := json.Marshal(u.Object) // It came from JSON.
		largest = max(largest, len(data))
	}
	return min(max(mostBytes/largest, 1), mostObjects)
}

func (s Sweep[T]) validate() error {
	if v := reflect.ValueOf(s.For); !v.IsValid() || v.IsNil() || s.PageSize < 0 || s.Workers < 0 {
		return refuse.Invalid("Sweep needs For, and a PageSize and Workers that are not negative")
	}
	return s.Migrator.validate()
}

func (r *SweepReport) add(key client.ObjectKey, v visit) {
	if v.outcome != "" {
		r.Outcomes[v.outcome]++
	}
	if v.err != nil && len(r.Failures) < maxReported {
		r.Failures = append(r.Failures, SweepFailure{Key: key, Err: v.err})
	}
	if v.change != nil && len(r.Changes) < maxReported {
		r.Changes = append(r.Changes, *v.change)
	}
}

func (s Sweep[T]) visitOne(ctx context.Context, gvk schema.GroupVersionKind, u *unstructured.Unstructured, f visitor[T]) (v visit) {
	logger := log.FromContext(ctx).WithValues("object", client.ObjectKeyFromObject(u))
	// The caller's functions run here, on a goroutine that nothing else guards.
	defer func() {
		if cause := recover(); cause != nil {
			v = visit{outcome: migrate.OutcomeFailed, err: upgradekit.Refuse("Panicked", "panic: %v", cause)}
			logger.Error(v.err, "Migration", "stack", string(debug.Stack()))
		}
	}()
	store := s.Migrator.writer()
	obj, err := s.load(ctx, store, gvk, u)
	outcome := migrate.OutcomeFailed
	switch {
	case err == nil:
		return f(ctx, store, obj)
	case errors.Is(err, migrate.ErrGone):
		return visit{outcome: migrate.OutcomeGone}
	case errors.Is(err, migrate.ErrMalformed):
		outcome = migrate.OutcomeBlocked
	}
	logger.Info("Migration", "outcome", outcome, "detail", err.Error())
	return visit{outcome: outcome, err: err}
}

// load returns a listed object as a T. One that was listed in another version is
// read again.
func (s Sweep[T]) load(ctx context.Context, store *save.Writer[T], gvk schema.GroupVersionKind, listed *unstructured.Unstructured) (T, error) {
	like := apiclient.Blank(s.For)
	like.GetObjectKind().SetGroupVersionKind(gvk)
	like.SetNamespace(listed.GetNamespace())
	like.SetName(listed.GetName())
	like.SetUID(listed.GetUID())
	if listed.GroupVersionKind() != gvk {
		return store.Reload(ctx, like)
	}
	store.Last = listed
	return save.Decode(listed, like)
}

// Start sweeps until no object is waiting or has failed. Blocked objects are left
// to the reconciler. It returns an error, which stops the manager, only for an
// invalid Sweep.
//
// After a failure the pause grows from a second to a minute. While an object
// waits, it is a minute.
func (s Sweep[T]) Start(ctx context.Context) error {
	backoff := time.Second
	for round := 1; ; round++ {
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
			if report.settled(round) {
				return nil
			}
		}
		pause := backoff
		backoff = min(2*backoff, apiclient.RecheckAfter)
		if report.Outcomes[migrate.OutcomeWaiting] > 0 {
			pause = apiclient.RecheckAfter
		}
		if apiclient.Sleep(ctx, pause) != nil {
			return nil
		}
	}
}

// settled reports whether another round would be pointless. A 403 blocks an object,
// but gets a few more rounds: a role that comes with the release may be a moment late.
func (r SweepReport) settled(round int) bool {
	const roundsWhileForbidden = 4
	forbidden := slices.ContainsFunc(r.Failures, func(f SweepFailure) bool { return apierrors.IsForbidden(f.Err) })
	if forbidden && round < roundsWhileForbidden {
		return false
	}
	return r.Outcomes[migrate.OutcomeWaiting]+r.Outcomes[migrate.OutcomeFailed] == 0
}

// NeedLeaderElection makes a manager run the sweep only on its leader.
func (Sweep[T]) NeedLeaderElection() bool { return true }
