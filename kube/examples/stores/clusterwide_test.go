package stores_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/stores/clusterwide"
	"github.com/upgradekit/upgradekit/migrate"
)

const (
	patience = 30 * time.Second
	tick     = 20 * time.Millisecond

	finalMarker = `{"version":"1.6.0","steps":["copy-key","delete-old-key"]}`
)

var migratedKeys = map[string]string{"widget-signing-key": "old"}

func createKey(t *testing.T, ns, name, key string) {
	t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name}, StringData: map[string]string{"key": key}}
	require.NoError(t, cluster.API.Client.Create(t.Context(), secret))
}

// oldInstall returns a namespace as release 1.4.0 left it.
func oldInstall(t *testing.T) string {
	t.Helper()
	ns := namespace(t)
	createKey(t, ns, "signing-key", "old")
	return ns
}

// keys returns the key in each Secret, by its name.
func keys(t *testing.T, ns string) map[string]string {
	t.Helper()
	var list corev1.SecretList
	require.NoError(t, cluster.API.Reader.List(t.Context(), &list, client.InNamespace(ns)))
	keys := map[string]string{}
	for _, secret := range list.Items {
		keys[secret.Name] = string(secret.Data["key"])
	}
	return keys
}

func record(ns string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: clusterwide.Name}}
}

func createRecord(t *testing.T, ns string, annotations map[string]string) {
	t.Helper()
	cm := record(ns)
	cm.Annotations = annotations
	require.NoError(t, cluster.API.Client.Create(t.Context(), cm))
}

func markerIn(t *testing.T, ns string) string {
	t.Helper()
	cm := record(ns)
	require.NoError(t, cluster.API.Reader.Get(t.Context(), client.ObjectKeyFromObject(cm), cm))
	return cm.Annotations[clusterwide.Marker]
}

// aroundWrites returns an API that hands each write to around.
func aroundWrites(around func(write func() error) error) kube.API {
	api := cluster.API
	api.Client = interceptor.NewClient(api.Client.(client.WithWatch), interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return around(func() error { return c.Create(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return around(func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return around(func() error { return c.Delete(ctx, obj, opts...) })
		},
	})
	return api
}

// countedRun migrates, and returns the outcome and the number of writes.
func countedRun(t *testing.T, ns string) (outcome migrate.Outcome, writes int) {
	t.Helper()
	api := aroundWrites(func(write func() error) error {
		writes++
		return write()
	})
	result, err := clusterwide.Migrate(t.Context(), api, ns)
	require.NoError(t, err)
	return result.Outcome, writes
}

func TestFirstInstall(t *testing.T) {
	ns := namespace(t)
	result, err := clusterwide.Migrate(t.Context(), cluster.API, ns)
	require.NoError(t, err)
	assert.Equal(t, migrate.OutcomeCurrent, result.Outcome)
	assert.Empty(t, result.Applied)
	assert.JSONEq(t, finalMarker, markerIn(t, ns))
	assert.Empty(t, keys(t, ns))
}

func TestUpgradeAndSecondRun(t *testing.T) {
	ns := oldInstall(t)
	outcome, _ := countedRun(t, ns)
	assert.Equal(t, migrate.OutcomeMigrated, outcome)
	assert.JSONEq(t, finalMarker, markerIn(t, ns))
	assert.Equal(t, migratedKeys, keys(t, ns))

	// From now on the marker decides, and not what lies in the namespace.
	createKey(t, ns, "signing-key", "someone else's")
	outcome, writes := countedRun(t, ns)
	assert.Equal(t, migrate.OutcomeCurrent, outcome)
	assert.Zero(t, writes)
}

func TestCrashAtEachWrite(t *testing.T) {
	_, writes := countedRun(t, oldInstall(t))
	require.GreaterOrEqual(t, writes, 5)
	for n := 1; n <= writes; n++ {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d lands %t", n, lands), func(t *testing.T) {
				ns := oldInstall(t)
				ctx, crash := context.WithCancel(t.Context())
				defer crash()
				seen := 0
				api := aroundWrites(func(write func() error) error {
					seen++
					if seen != n {
						return write()
					}
					if lands {
						assert.NoError(t, write())
					}
					crash()
					return ctx.Err()
				})
				_, err := clusterwide.Migrate(ctx, api, ns)
				require.ErrorIs(t, err, context.Canceled)

				countedRun(t, ns)
				assert.JSONEq(t, finalMarker, markerIn(t, ns))
				assert.Equal(t, migratedKeys, keys(t, ns))
			})
		}
	}
}

func TestAnotherKeyNeedsAPerson(t *testing.T) {
	ns := oldInstall(t)
	createKey(t, ns, "widget-signing-key", "other")
	_, err := clusterwide.Migrate(t.Context(), cluster.API, ns)
	assert.ErrorIs(t, err, migrate.ErrManual)
	assert.Equal(t, map[string]string{"signing-key": "old", "widget-signing-key": "other"}, keys(t, ns))
}

func TestLostMarkerIsNotAFirstInstall(t *testing.T) {
	ns := oldInstall(t)
	createRecord(t, ns, nil)
	_, err := clusterwide.Migrate(t.Context(), cluster.API, ns)
	assert.ErrorIs(t, err, migrate.ErrManual)
	assert.Empty(t, markerIn(t, ns))
}

// leaseReads counts the tries of all managers to become the leader, or to stay it.
var leaseReads atomic.Int32

type leaseCounter struct{ next http.RoundTripper }

func (c leaseCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/leases/leader") {
		leaseReads.Add(1)
	}
	return c.next.RoundTrip(req)
}

// startManager runs a manager with leader election. The channel gets what it returns.
func startManager(t *testing.T, ns string, addControllers func() error) <-chan error {
	t.Helper()
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return leaseCounter{next} })
	mgr, err := manager.New(config, manager.Options{
		LeaderElection:          true,
		LeaderElectionID:        "leader",
		LeaderElectionNamespace: ns,
		RetryPeriod:             ptr.To(tick),
		Metrics:                 metrics.Options{BindAddress: "0"},
	})
	require.NoError(t, err)
	require.NoError(t, clusterwide.Setup(mgr, ns, addControllers))
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		ended <- mgr.Start(t.Context())
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	return ended
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func TestOnlyTheLeaderMigrates(t *testing.T) {
	ns := oldInstall(t)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "leader"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: ptr.To("release-1.4.0"), LeaseDurationSeconds: ptr.To[int32](3600)},
	}
	require.NoError(t, cluster.API.Client.Create(t.Context(), lease))

	leaseReads.Store(0)
	atStart := make(chan *corev1.ConfigMap, 1)
	startManager(t, ns, func() error {
		cm := record(ns)
		err := cluster.API.Reader.Get(t.Context(), client.ObjectKeyFromObject(cm), cm)
		atStart <- cm
		return err
	})
	// A manager starts all that needs no lease before it first tries for one.
	require.Eventually(t, func() bool { return leaseReads.Load() >= 25 }, patience, tick)
	err := cluster.API.Reader.Get(t.Context(), client.ObjectKeyFromObject(record(ns)), record(ns))
	require.True(t, apierrors.IsNotFound(err), "before the election: %v", err)

	require.NoError(t, cluster.API.Client.Delete(t.Context(), lease))
	assert.JSONEq(t, finalMarker, receive(t, atStart).Annotations[clusterwide.Marker])
	assert.Equal(t, migratedKeys, keys(t, ns))
}

func TestControllersWaitForABlockedStep(t *testing.T) {
	ns := oldInstall(t)
	createKey(t, ns, "widget-signing-key", "other")
	started := make(chan struct{}, 1)
	startManager(t, ns, func() error {
		started <- struct{}{}
		return nil
	})
	require.Eventually(t, func() bool {
		var events corev1.EventList
		err := cluster.API.Reader.List(t.Context(), &events, client.InNamespace(ns), client.MatchingFields{"reason": "Manual"})
		return err == nil && len(events.Items) > 0
	}, patience, tick)
	assert.Empty(t, started)

	other := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "widget-signing-key"}}
	require.NoError(t, cluster.API.Client.Delete(t.Context(), other))
	receive(t, started)
	assert.Equal(t, migratedKeys, keys(t, ns))
}

func TestRollback(t *testing.T) {
	ns := namespace(t)
	createRecord(t, ns, map[string]string{clusterwide.Marker: `{"version":"1.6.1","steps":["copy-key","delete-old-key"]}`})
	outcome, writes := countedRun(t, ns)
	assert.Equal(t, migrate.OutcomeCurrent, outcome)
	assert.Zero(t, writes)

	ns = namespace(t)
	createRecord(t, ns, map[string]string{clusterwide.Marker: `{"version":"1.7.0","steps":["copy-key","delete-old-key","later"]}`})
	ended := startManager(t, ns, func() error {
		t.Error("the controllers were started")
		return nil
	})
	assert.ErrorContains(t, receive(t, ended), `has had step "later"`)
}
