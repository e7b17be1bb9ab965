package walkthrough

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	assets, err := binaries.Find(context.Background())
	if err == nil {
		// The shared scheme is written once, before any watch reads it.
		err = errors.Join(os.Setenv("KUBEBUILDER_ASSETS", assets), AddToScheme(scheme.Scheme))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func startCluster(t *testing.T) *kubetest.Cluster {
	t.Helper()
	cluster, err := kubetest.Start(t.Context(), kubetest.Options{CRDs: []string{"crd.yaml"}, Pods: true})
	if errors.Is(err, kubetest.ErrNoControllers) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	return cluster
}

func startOperator(t *testing.T, cluster *kubetest.Cluster) {
	t.Helper()
	mgr, err := ctrl.NewManager(cluster.Config, ctrl.Options{
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: ptr.To(true)},
	})
	require.NoError(t, err)
	require.NoError(t, (&CacheReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr))
	ended := make(chan error)
	go func() { ended <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
}

// installOld creates a cache of five ready pods, as release 1.0.0 left it.
func installOld(t *testing.T, c client.Client) (*Cache, *appsv1.StatefulSet) {
	t.Helper()
	name := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "old"}
	cache := &Cache{ObjectMeta: name, Spec: CacheSpec{Image: "cache:1", Size: 5}}
	require.NoError(t, c.Create(t.Context(), cache))
	cache.Status.ObservedGeneration = cache.Generation
	require.NoError(t, c.Status().Update(t.Context(), cache))

	set := &appsv1.StatefulSet{ObjectMeta: name, Spec: firstSpec(cache)}
	set.Spec.Replicas = ptr.To(cache.Spec.Size)
	set.Spec.Template.Spec.Containers[0].Image = cache.Spec.Image
	require.NoError(t, c.Create(t.Context(), set))
	require.EventuallyWithT(t, func(attempt *assert.CollectT) {
		require.NoError(attempt, c.Get(t.Context(), client.ObjectKeyFromObject(set), set))
		assert.EqualValues(attempt, 5, set.Status.ReadyReplicas)
	}, 2*time.Minute, 50*time.Millisecond)
	return cache, set
}

func TestAdoptionAndRollout(t *testing.T) {
	cluster := startCluster(t)
	c := cluster.API.Client.(client.WithWatch)
	cache, set := installOld(t, c)

	// during makes a change, waits for the conditions, and says what the pods went through.
	during := func(change func(), want string) kubetest.PodHistory {
		stop, err := kubetest.WatchPods(t.Context(), c, set.Namespace, set.Spec.Selector.MatchLabels)
		require.NoError(t, err)
		change()
		require.EventuallyWithT(t, func(attempt *assert.CollectT) {
			stored := &Cache{}
			require.NoError(attempt, c.Get(t.Context(), client.ObjectKeyFromObject(cache), stored))
			assert.Equal(attempt, stored.Generation, stored.Status.ObservedGeneration)
			var got []string
			for _, condition := range stored.Status.Conditions {
				got = append(got, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
			}
			assert.ElementsMatch(attempt, strings.Fields(want), got)
			cache = stored
		}, 2*time.Minute, 50*time.Millisecond)
		history, err := stop()
		require.NoError(t, err)
		return history
	}
	setImage := func(image string) func() {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"image":%q}}`, image))
		return func() { require.NoError(t, c.Patch(t.Context(), cache, patch)) }
	}
	const done = "Migrated=True/Current RolledOut=True/Done Reconciling=False/Idle Stalled=False/NotStalled"

	adopted := during(func() { startOperator(t, cluster) }, done)
	assert.Empty(t, adopted.Deleted)
	assert.Equal(t, CacheSpec{Image: "cache:1", Size: 5}, cache.Spec)
	assert.JSONEq(t, `{"version":"1.1.0","steps":[]}`, cache.Annotations["example.com/migrated"])

	rolled := during(setImage("cache:2"), done)
	assert.Len(t, rolled.Deleted, 5)
	assert.GreaterOrEqual(t, rolled.FewestReady, 3)

	broken := during(setImage("cache:broken"), "Migrated=True/Current RolledOut=False/Blocked Reconciling=False/Stalled Stalled=True/Blocked")
	assert.GreaterOrEqual(t, broken.FewestReady, 3)

	repaired := during(setImage("cache:3"), done)
	assert.GreaterOrEqual(t, repaired.FewestReady, 3)

	upgraded := during(func() {
		require.NoError(t, c.Patch(t.Context(), cache, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"version":"5.0.3"}}`))))
	}, done+" Upgraded=True/Current")
	assert.Len(t, upgraded.Deleted, 10, "each pod runs 4.2.1 first")
	assert.GreaterOrEqual(t, upgraded.FewestReady, 3)
	assert.JSONEq(t, `{"version":"5.0.3","hops":2}`, cache.Status.Upgrade)
}
