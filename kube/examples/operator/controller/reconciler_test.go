package controller_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/internal/sandbox"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
	"github.com/upgradekit/upgradekit/kube/examples/operator/migrations"
)

func (f *fixture) statefulSet() *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{}
	require.NoError(f, cluster.Admin.Get(f.Context(), client.ObjectKeyFromObject(f.e), set))
	return set
}

// reconciler has no manager and no cache.
func (f *fixture) reconciler() *controller.Reconciler {
	c, err := client.New(f.operatorConfig(), client.Options{Scheme: cluster.Admin.Scheme()})
	require.NoError(f, err)
	r, err := controller.NewReconciler(kube.API{Client: c, Reader: c})
	require.NoError(f, err)
	return r
}

// reconcile runs one reconcile, and returns how often it wrote.
func (f *fixture) reconcile() int {
	require.NoError(f, cluster.Reload(f.Context(), f.e))
	before := f.writes.Load()
	_, err := f.reconciler().Reconcile(f.Context(), f.e)
	require.NoError(f, err)
	return int(f.writes.Load() - before)
}

func TestMigrationRestartsNoPod(t *testing.T) {
	f := oldFixture(t, "--snapshot-count=5000")
	before, seen := f.statefulSet(), f.watchPods()
	f.startOperator()
	f.awaitDone("3.4")

	assert.Equal(t, api.EnsembleSpec{Size: 5, Version: "3.4", Args: []string{"--snapshot-count=5000"}, MaxUnavailable: 1}, f.e.Spec)
	assert.Equal(t, migrations.Version, f.e.Status.OperatorVersion)
	assert.Contains(t, f.e.Annotations, migrations.Marker)
	f.awaitEvent(corev1.EventTypeNormal, "Migrated", "after refuse-v2-storage")
	f.awaitEvent(corev1.EventTypeWarning, "MigrationNote", "size is now replicas")
	assert.Equal(t, before.Spec, f.statefulSet().Spec)
	assert.Equal(t, history{fewestReady: 5}, seen())
}

func TestMigrationThatNeedsAPerson(t *testing.T) {
	f := oldFixture(t, "--storage=v2")
	before := f.statefulSet()
	f.startOperator()
	f.await(kube.ConditionStalled, "remove --storage=v2")
	f.awaitEvent(corev1.EventTypeWarning, "Manual", "remove --storage=v2")
	assert.Equal(t, "1.0.0", f.e.Status.OperatorVersion)
	assert.Equal(t, before.Spec, f.statefulSet().Spec)

	f.edit(func() { f.e.Spec.Args, f.e.Spec.MaxUnavailable = nil, 2 })
	f.awaitDone("3.4")
	assert.Empty(t, f.statefulSet().Spec.Template.Spec.Containers[0].Args)
	assert.Equal(t, migrations.Version, f.e.Status.OperatorVersion)
}

func TestErrorShowsInTheStatus(t *testing.T) {
	f := newFixture(t)
	f.e.Spec = api.EnsembleSpec{Replicas: 1, Image: sandbox.Repository + "3.4"}
	require.NoError(t, cluster.Admin.Create(t.Context(), f.e))
	labels := map[string]string{"app": "other"}
	require.NoError(t, cluster.Admin.Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.e.Namespace, Name: f.e.Name},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels}, // which cannot change
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "other", Image: "other"}}},
			},
		},
	}))
	f.startOperator()
	f.await(kube.ConditionStalled, "applying the StatefulSet")
}

func TestWritesOnlyWhatDiffers(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T) *fixture{
		"adopted": func(t *testing.T) *fixture { t.Helper(); return oldFixture(t, "--snapshot-count=5000") },
		"new": func(t *testing.T) *fixture {
			t.Helper()
			f := newFixture(t)
			f.e.Spec = api.EnsembleSpec{Replicas: 5, Image: sandbox.Repository + "3.4"}
			require.NoError(t, cluster.Admin.Create(t.Context(), f.e))
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := prepare(t)
			stop := f.startOperator()
			f.awaitDone("3.4")
			stop()
			assert.Zero(t, f.reconcile())

			set := f.statefulSet()
			assert.True(t, metav1.IsControlledBy(set, f.e))
			drift := client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`))
			require.NoError(t, cluster.Admin.Patch(t.Context(), set, drift))
			assert.Positive(t, f.reconcile())
			assert.Equal(t, appsv1.OnDeleteStatefulSetStrategyType, f.statefulSet().Spec.UpdateStrategy.Type)
		})
	}
}
