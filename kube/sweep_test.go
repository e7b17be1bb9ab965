package kube_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/migrate"
)

var _ manager.LeaderElectionRunnable = kube.Sweep[*Widget]{}

// fleet creates n widgets at version 1.0.0, of the sizes given.
func fleet(tb testing.TB, n int, size func(i int) int) string {
	tb.Helper()
	ns := namespace(tb)
	var workers sync.WaitGroup
	for first := range 8 {
		workers.Go(func() {
			for i := first; i < n; i += 8 {
				assert.NoError(tb, admin.Create(tb.Context(), &Widget{
					ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprintf("w-%04d", i), Annotations: map[string]string{markerKey: "1.0.0"}},
					Spec:       WidgetSpec{Size: size(i)},
				}))
			}
		})
	}
	workers.Wait()
	return ns
}

func one(int) int { return 1 }

// double makes a size above 50 invalid.
var double = change("double", func(w *Widget) error { w.Spec.Size *= 2; return nil })

func sweep(tb testing.TB, c client.Client, ns string) kube.Sweep[*Widget] {
	tb.Helper()
	return kube.Sweep[*Widget]{Migrator: migrator(tb, c, double), For: &Widget{}, Options: []client.ListOption{client.InNamespace(ns)}}
}

func TestSweepOfTwoThousand(t *testing.T) {
	ns := fleet(t, 2000, func(i int) int { return 1 + 60*(i%100/99) })
	var writes atomic.Int32
	listed, finished := 0, 0
	s := sweep(t, interceptor.NewClient(counting(&writes), interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			err := c.List(ctx, list, opts...)
			listed += meta.LenList(list)
			assert.LessOrEqual(t, listed-finished, 250, "more than a page is in memory")
			return err
		},
	}), ns)
	s.PageSize, s.Progress = 250, func(r kube.SweepReport) {
		finished = r.Outcomes[migrate.OutcomeMigrated] + r.Outcomes[migrate.OutcomeBlocked]
	}

	report, err := s.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeMigrated: 1980, migrate.OutcomeBlocked: 20}, report.Outcomes)
	require.Len(t, report.Failures, 20)
	assert.Equal(t, "w-0099", report.Failures[0].Key.Name)
	assert.ErrorIs(t, report.Failures[0].Err, migrate.ErrRejected)
	assert.EqualValues(t, 4*1980+2*20, writes.Load(), "a dry run, the write and the ownership patch unless that is rejected, and the status")

	var before, after WidgetList
	require.NoError(t, admin.List(t.Context(), &before, client.InNamespace(ns)))
	for i, w := range before.Items {
		require.Equal(t, []int{2, 61}[i%100/99], w.Spec.Size)
	}
	writes.Store(0)
	report, err = sweep(t, counting(&writes), ns).Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeCurrent: 1980, migrate.OutcomeBlocked: 20}, report.Outcomes)
	assert.EqualValues(t, 20, writes.Load(), "only the rejected are tried again")
	require.NoError(t, admin.List(t.Context(), &after, client.InNamespace(ns)))
	assert.Equal(t, before.Items, after.Items)
}

func TestSweepWithoutAMirror(t *testing.T) {
	ns := fleet(t, 10, one)
	misfit := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "w-0003"}}
	misfit.SetGroupVersionKind(widgetKind)
	merge(t, misfit, `{"spec":{"size":"large"}}`)
	var writes atomic.Int32
	s := sweep(t, counting(&writes), ns)
	s.Migrator.SetStatus = nil
	require.NoError(t, s.Start(t.Context()))
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 3*9, writes.Load(), "a dry run, the write and the ownership patch")
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0].Err, "does not fit")

	panics := s
	panics.Migrator.SetStatus = func(*Widget, string, metav1.Condition) { panic("nil status") }
	report, err = panics.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 9, report.Outcomes[migrate.OutcomeFailed])

	assert.ErrorIs(t, kube.Sweep[*Widget]{}.Start(t.Context()), kube.ErrInvalid)
	ctx, cancel := context.WithCancel(t.Context())
	s.PageSize, s.Progress = 2, func(kube.SweepReport) { cancel() }
	_, err = s.Run(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

// hastyServer returns a client of a server on which a token expires in seconds, and
// not in minutes. That takes flags, which kubetest does not offer.
func hastyServer(t *testing.T) client.WithWatch {
	t.Helper()
	require.NoError(t, start()) // It fills the scheme.
	assets, err := binaries.Find(t.Context())
	require.NoError(t, err)
	env := &envtest.Environment{
		BinaryAssetsDirectory:    assets,
		CRDDirectoryPaths:        []string{"testdata"},
		UseExistingCluster:       ptr.To(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
	}
	flags := env.ControlPlane.GetAPIServer().Configure()
	flags.Set("advertise-address", "127.0.0.1")
	flags.Set("etcd-compaction-interval", "500ms")
	flags.Set("watch-cache", "false")
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	config, err := env.Start()
	require.NoError(t, err)
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return c
}

func TestSweepSurvivesAnExpiredToken(t *testing.T) {
	c := hastyServer(t)

	// The 410 comes with a token to go on with, which some servers leave out.
	for ns, keepToken := range map[string]bool{"default": true, "kube-public": false} {
		for i := range 30 {
			require.NoError(t, c.Create(t.Context(), &Widget{
				ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprint("w-", i), Annotations: map[string]string{markerKey: "1.0.0"}},
			}))
		}
		lists := 0
		s := sweep(t, interceptor.NewClient(c, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
				if lists++; lists != 3 {
					return c.List(ctx, list, opts...)
				}
				var expired *apierrors.StatusError
				require.Eventually(t, func() bool { return errors.As(c.List(ctx, list, opts...), &expired) }, time.Minute, 100*time.Millisecond)
				require.True(t, apierrors.IsResourceExpired(expired), expired)
				if !keepToken {
					expired.ErrStatus.Continue = ""
				}
				return expired
			},
		}), ns)
		s.PageSize = 7
		report, err := s.Run(t.Context())
		require.NoError(t, err)
		assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeMigrated: 30}, report.Outcomes)
	}
}

// plainLoop is how operators do it by hand: an update and a status patch for each listed object.
func plainLoop(workers int) func(*testing.B, string) {
	return func(b *testing.B, ns string) {
		b.Helper()
		var list WidgetList
		require.NoError(b, admin.List(b.Context(), &list, client.InNamespace(ns)))
		workqueue.ParallelizeUntil(b.Context(), workers, len(list.Items), func(i int) {
			w := &list.Items[i]
			assert.NoError(b, double.Up(b.Context(), w, nil))
			assert.NoError(b, admin.Update(b.Context(), w))
			patch := client.MergeFrom(w.DeepCopyObject().(*Widget))
			w.Status.Version = "2.0.0"
			assert.NoError(b, admin.Status().Patch(b.Context(), w, patch))
		})
	}
}

// BenchmarkSweepMemory reports the most heap in use during a sweep of 20 kB objects.
func BenchmarkSweepMemory(b *testing.B) {
	ns := namespace(b)
	for i := range 600 {
		w := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprint("w-", i), Annotations: map[string]string{markerKey: "1.0.0"}}}
		w.Spec.Size = 1
		w.Spec.Ports = slices.Repeat([]Port{{Name: "some-port-name", Port: 8080}}, 540)
		require.NoError(b, admin.Create(b.Context(), w))
	}
	var peak uint64
	var sampling sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	sampling.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapInuse)
		}, 10*time.Millisecond)
	})
	for b.Loop() {
		report, err := sweep(b, admin, ns).Run(b.Context())
		require.NoError(b, err)
		require.Empty(b, report.Failures)
	}
	stop()
	sampling.Wait()
	b.ReportMetric(float64(peak>>20), "peak-MiB")
}

func BenchmarkSweep(b *testing.B) {
	const n = 500
	run := func(name string, f func(b *testing.B, ns string)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				ns := fleet(b, n, one)
				b.StartTimer()
				f(b, ns)
			}
			b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "objects/s")
		})
	}
	run("kube", func(b *testing.B, ns string) {
		b.Helper()
		s := sweep(b, admin, ns)
		s.Migrator.SetStatus = func(w *Widget, version string, _ metav1.Condition) { w.Status.Version = version }
		report, err := s.Run(b.Context())
		require.NoError(b, err)
		require.Equal(b, n, report.Outcomes[migrate.OutcomeMigrated])
	})
	run("in memory", func(b *testing.B, ns string) {
		b.Helper()
		s := sweep(b, admin, ns)
		s.Migrator = viewMigrator(b, admin)
		s.Migrator.SetStatus = func(w *Widget, version string, _ metav1.Condition) { w.Status.Version = version }
		report, err := s.Run(b.Context())
		require.NoError(b, err)
		require.Equal(b, n, report.Outcomes[migrate.OutcomeMigrated])
	})
	run("eight workers", plainLoop(8))
	run("serial", plainLoop(1))
}
