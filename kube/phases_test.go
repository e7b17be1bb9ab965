package kube_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/workflow"
)

// shop has data nodes in a StatefulSet and managers in a Deployment, under real controllers.
type shop struct {
	*testing.T
	api   kube.API
	owner *corev1.ConfigMap
	flow  *workflow.Workflow[*corev1.ConfigMap]
	// While these are set, a backup does not end and the data nodes are not rolled.
	backupHeld, rolloutHeld atomic.Bool
	crashes                 map[string]bool
}

func shopMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func shopTemplate(name, version string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: "db:" + version}}},
	}
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{T: t, owner: &corev1.ConfigMap{ObjectMeta: shopMeta("shop")}, crashes: map[string]bool{}}
	assets, err := binaries.Find(t.Context())
	require.NoError(t, err)
	cluster, err := kubetest.Start(t.Context(), kubetest.Options{Assets: assets, Run: s.run})
	if errors.Is(err, kubetest.ErrNoControllers) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	s.api = cluster.API
	require.NoError(t, s.api.Client.Create(t.Context(), s.owner))

	type phase = workflow.Phase[*corev1.ConfigMap]
	s.flow, err = workflow.New(workflow.Config[*corev1.ConfigMap]{Next: oneHop, Runs: s.runs},
		phase{Name: "backup", Do: s.backUp}, phase{Name: "data", Moves: "data"}, phase{Name: "managers", Moves: "managers"})
	require.NoError(t, err)
	return s
}

func (s *shop) run(ctx context.Context, _ *corev1.Pod, c corev1.Container, ready func(bool)) error {
	ready(true)
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		return c.Name == "backup" && !s.backupHeld.Load(), nil
	})
}

func (s *shop) runs(ctx context.Context, _ *corev1.ConfigMap, workload, version string) error {
	if workload == "data" {
		return s.api.Runs(ctx, &appsv1.StatefulSet{ObjectMeta: shopMeta(workload)}, "db:"+version)
	}
	return s.api.Runs(ctx, &appsv1.Deployment{ObjectMeta: shopMeta(workload)}, "db:"+version)
}

func (s *shop) backUp(ctx context.Context, owner *corev1.ConfigMap, hop workflow.Hop) error {
	job := &batchv1.Job{ObjectMeta: shopMeta(kube.JobName(owner, "backup", hop)), Spec: batchv1.JobSpec{Template: shopTemplate("backup", hop.From)}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	if err := ctrl.SetControllerReference(owner, job, s.api.Client.Scheme()); err != nil {
		return err
	}
	return s.api.RunJob(ctx, job)
}

// crashing dies before each save of a state, the next time after it.
func (s *shop) crashing() client.Client {
	return interceptor.NewClient(s.api.Client.(client.WithWatch), interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
			data, err := p.Data(obj)
			require.NoError(s, err)
			_, state, _ := strings.Cut(string(data), "annotations")
			if s.crashes[state] {
				require.NoError(s, c.Patch(ctx, obj, p, opts...))
			}
			s.crashes[state] = true
			return errors.New("the operator is killed")
		},
	})
}

func (s *shop) reconcile(wanted string) (kube.UpgradeResult, error) {
	ctx, c := s.Context(), s.api.Client
	require.NoError(s, c.Get(ctx, client.ObjectKeyFromObject(s.owner), s.owner))
	upgrader := kube.Upgrader[*corev1.ConfigMap]{
		API: kube.API{Client: s.crashing(), Reader: c}, Workflow: s.flow,
		Initial: func(context.Context, *corev1.ConfigMap) (workflow.State, error) { return workflow.Start("1"), nil },
	}
	r, err := upgrader.Reconcile(ctx, s.owner, wanted)
	if err != nil {
		return r, err
	}
	data, managers := &appsv1.StatefulSet{ObjectMeta: shopMeta("data")}, &appsv1.Deployment{ObjectMeta: shopMeta("managers")}
	_, errData := ctrl.CreateOrUpdate(ctx, c, data, func() error {
		data.Spec.Template = shopTemplate("data", r.State.Version("data"))
		data.Spec.Selector = &metav1.LabelSelector{MatchLabels: data.Spec.Template.Labels}
		data.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
		return nil
	})
	_, errManagers := ctrl.CreateOrUpdate(ctx, c, managers, func() error {
		managers.Spec.Template = shopTemplate("managers", r.State.Version("managers"))
		managers.Spec.Selector = &metav1.LabelSelector{MatchLabels: managers.Spec.Template.Labels}
		return nil
	})
	if err := errors.Join(errData, errManagers); err != nil || s.rolloutHeld.Load() {
		return r, err
	}
	_, err = kube.Roller{API: s.api}.Roll(ctx, s.owner, rollout.Policy{Guards: []rollout.Guard{budget(1)}}, data)
	return r, err
}

func (s *shop) await(done func() bool) {
	s.Helper()
	require.NoError(s, wait.PollUntilContextTimeout(s.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }))
}

func (s *shop) reconcileUntil(wanted, why string) {
	s.Helper()
	s.await(func() bool {
		r, err := s.reconcile(wanted)
		return err == nil && strings.Contains(r.Why, why)
	})
}

func (s *shop) pods(app string) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(s, s.api.Client.List(s.Context(), &pods, client.MatchingLabels{"app": app}))
	return pods.Items
}

// evict returns the image that a workload's pod comes back on.
func (s *shop) evict(app string) string {
	s.Helper()
	s.await(func() bool { return len(s.pods(app)) == 1 })
	old := s.pods(app)[0]
	require.NoError(s, s.api.Client.SubResource("eviction").Create(s.Context(), &old, &policyv1.Eviction{}))
	var now []corev1.Pod
	s.await(func() bool {
		now = s.pods(app)
		return len(now) == 1 && now[0].UID != old.UID
	})
	return now[0].Spec.Containers[0].Image
}

func TestUpgradeUnderRealControllers(t *testing.T) {
	s := newShop(t)
	s.reconcileUntil("1", "at version 1")

	s.backupHeld.Store(true)
	s.rolloutHeld.Store(true)
	s.reconcileUntil("2", "has not finished")
	assert.Equal(t, "db:1", s.evict("data"), "the backup comes first")

	s.backupHeld.Store(false)
	s.reconcileUntil("2", "StatefulSet data: of 1 pods, 0 are updated")
	assert.Equal(t, "db:1", s.evict("managers"), "the data nodes come first")

	s.rolloutHeld.Store(false)
	for hop, version := range []string{"2", "3"} {
		s.reconcileUntil(version, "at version "+version)
		for _, app := range []string{"data", "managers"} {
			require.Len(t, s.pods(app), 1)
			assert.Equal(t, "db:"+version, s.pods(app)[0].Spec.Containers[0].Image)
		}
		assert.Len(t, s.pods("backup"), hop+1, "one Job a hop, though the operator dies at every save")
	}
}
