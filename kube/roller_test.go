package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
)

// frozenSet is a StatefulSet on a server that runs no controller, so that nothing
// moves but what a test moves. The example operator's tests have the real one.
type frozenSet struct {
	*appsv1.StatefulSet
	t     *testing.T
	owner *Widget
}

func ready(status corev1.ConditionStatus, ago time.Duration) corev1.PodStatus {
	return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(time.Now().Add(-ago))}}}
}

var up = ready(corev1.ConditionTrue, time.Hour)

// outdatedSet returns a set of n pods that are ready and outdated.
func outdatedSet(t *testing.T, n int32) frozenSet {
	t.Helper()
	ns, labels := namespace(t), map[string]string{"app": "db"}
	s := frozenSet{t: t, owner: oldWidget(t, ns), StatefulSet: &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas: &n, Selector: &metav1.LabelSelector{MatchLabels: labels}, MinReadySeconds: 600, PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:       corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db"}}}},
		},
	}}
	require.NoError(t, admin.Create(t.Context(), s.StatefulSet))
	s.Status.ObservedGeneration, s.Status.UpdateRevision = s.Generation, "new"
	require.NoError(t, admin.Status().Update(t.Context(), s.StatefulSet))
	for i := range int(n) {
		s.put(i, "old", up)
	}
	return s
}

func (s frozenSet) pod(i int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: fmt.Sprint("db-", i)}}
}

// put creates or replaces a pod.
func (s frozenSet) put(i int, revision string, status corev1.PodStatus) {
	pod, ctx := s.pod(i), s.t.Context()
	require.NoError(s.t, client.IgnoreNotFound(admin.Delete(ctx, pod)))
	pod.Labels, pod.Spec = map[string]string{"app": "db", appsv1.StatefulSetRevisionLabel: revision}, s.Spec.Template.Spec
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: s.Name, UID: s.UID, Controller: ptr.To(true)}}
	require.NoError(s.t, admin.Create(ctx, pod))
	pod.Status = status
	require.NoError(s.t, admin.Status().Update(ctx, pod))
}

type rollFunc func(context.Context, client.Object, rollout.Policy, ...*appsv1.StatefulSet) (kube.RolloutResult, error)

// try spells a result as "Status deleted held=reason".
func (s frozenSet) try(roll rollFunc, guards ...rollout.Guard) string {
	res, err := roll(s.t.Context(), s.owner, rollout.Policy{Guards: guards}, s.StatefulSet)
	if err == nil {
		assert.Equal(s.t, res.Status == rollout.StatusDone, res.RequeueAfter == 0)
	}
	return spell(res, err)
}

func budget(n int) rollout.Guard { return rollout.Budget("budget", rollout.Count(n), rollout.All) }

func onDelete(f func(name string, send func() error) error) kube.Roller {
	return kube.Roller{API: apiOf(interceptor.NewClient(admin, interceptor.Funcs{
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return f(obj.GetName(), func() error { return c.Delete(ctx, obj, opts...) })
		},
	}))}
}

func TestMembersComeFromTheServer(t *testing.T) {
	s := outdatedSet(t, 2)
	s.put(1, "new", ready(corev1.ConditionFalse, time.Minute))
	r := kube.Roller{API: apiOf(admin)}
	for later, want := range map[time.Duration]rollout.State{0: rollout.StateStarting, time.Hour: rollout.StateDown} {
		r.API.Clock = clocktesting.NewFakePassiveClock(time.Now().Add(later))
		members, err := r.Members(t.Context(), s.StatefulSet)
		require.NoError(t, err)
		assert.Equal(t, []rollout.State{rollout.StateUp, want}, []rollout.State{members[0].State, members[1].State})
	}
}

func TestRollWaitsForTheController(t *testing.T) {
	s := outdatedSet(t, 1)
	r := kube.Roller{API: apiOf(admin)}
	merge(t, s.StatefulSet, `{"spec":{"minReadySeconds":1}}`)
	assert.Equal(t, "Waiting", s.try(r.Roll, budget(1)))
	merge(t, s.StatefulSet, `{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`)
	assert.Contains(t, s.try(r.Roll, budget(1)), "want OnDelete")
}

func TestRollWithAFrozenCache(t *testing.T) {
	s := outdatedSet(t, 3)
	var snapshot corev1.PodList
	require.NoError(t, admin.List(t.Context(), &snapshot, client.InNamespace(s.Namespace)))
	r := kube.Roller{API: kube.API{Reader: admin, Client: interceptor.NewClient(admin, interceptor.Funcs{
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
			snapshot.DeepCopyInto(list.(*corev1.PodList))
			return nil
		},
	})}}
	assert.Equal(t, "Progressing db-2 db-0=BudgetExhausted db-1=BudgetExhausted", s.try(r.Roll, budget(1)))
	assert.Equal(t, "Waiting db-0=BudgetExhausted db-1=BudgetExhausted", s.try(r.Roll, budget(1)))

	s.owner.Annotations = map[string]string{"upgradekit.github.io/disabled-guards": "budget"}
	assert.Equal(t, "Waiting", s.try(r.Roll, budget(1)), "the server does not have that annotation")
	require.NoError(t, admin.Update(t.Context(), s.owner))
	assert.Equal(t, "Progressing db-1 db-0", s.try(r.Roll, budget(1)))
}

func TestRollWithAStaleSpec(t *testing.T) {
	s := outdatedSet(t, 1)
	merge(t, s.owner, `{"spec":{"size":1}}`)
	assert.Equal(t, "Waiting", s.try(kube.Roller{API: apiOf(admin)}.Roll, budget(1)))
}

func TestRecreatedPodIsNotDeleted(t *testing.T) {
	s := outdatedSet(t, 2)
	r := onDelete(func(name string, send func() error) error {
		if name == "db-1" {
			s.put(1, "new", up)
		}
		return send()
	})
	assert.Equal(t, "Progressing db-0 db-1=Changed", s.try(r.Roll, budget(2)))
	assert.Equal(t, "new", get(t, s.pod(1), &corev1.Pod{}).Labels[appsv1.StatefulSetRevisionLabel])
}

func TestHooks(t *testing.T) {
	s := outdatedSet(t, 3)
	prepare := func() error { return errors.New("no leader") }
	r := kube.Roller{
		API:     apiOf(admin),
		Prepare: func(context.Context, client.Object, []*corev1.Pod) error { return prepare() },
		ReadyToGo: func(_ context.Context, _ client.Object, pod *corev1.Pod) error {
			if pod.Name == "db-2" {
				return upgradekit.Refuse("Draining", "3 shards left")
			}
			return nil
		},
	}
	assert.Equal(t, "Waiting error: preparing the restart: no leader", s.try(r.Roll, budget(3)))

	merge(t, s.owner, `{"metadata":{"annotations":null}}`) // Nothing was drained.
	prepare = func() error { return admin.Delete(t.Context(), s.pod(0)) }
	assert.Equal(t, "Waiting db-1=BudgetExhausted db-2=BudgetExhausted", s.try(r.Roll, budget(2)), "a pod went away during the hook")

	prepare = func() error { return nil }
	assert.Equal(t, "Waiting db-1=AllOrNone db-2=Draining", s.try(r.RestartAll, budget(1)))
	assert.Equal(t, "Progressing db-1 db-2=Draining", s.try(r.Roll, budget(3)))
}

func TestFullRestartResumes(t *testing.T) {
	s := outdatedSet(t, 3)
	red := rollout.Gate("health", upgradekit.Refuse("Red", "red"), rollout.All)
	r := kube.Roller{API: apiOf(admin)}
	assert.Equal(t, "Waiting db-0=Red db-1=Red db-2=Red", s.try(r.RestartAll, red))

	merge(t, s.owner, `{"metadata":{"annotations":{"upgradekit.github.io/full-restart":"other"}}}`)
	s.owner = get(t, s.owner, &Widget{})
	refused := onDelete(func(string, func() error) error { return errors.New("forbidden") })
	assert.Equal(t, "Waiting error: deleting pod db-2: forbidden", s.try(refused.RestartAll, budget(1)))
	assert.Equal(t, "Waiting db-0=Red db-1=Red db-2=Red", s.try(r.Roll, red), "nothing had begun")

	var pods []string
	for i := range 3 {
		pods = append(pods, fmt.Sprintf("db-%d=%s", i, get(t, s.pod(i), &corev1.Pod{}).UID))
	}
	cutShort := onDelete(func(name string, send func() error) error {
		if name == "db-1" {
			return errors.New("killed")
		}
		return send()
	})
	assert.Equal(t, "Progressing db-2 error: deleting pod db-1: killed", s.try(cutShort.RestartAll, budget(1)))

	// The annotations are a stored format.
	s.owner = get(t, s.owner, &Widget{})
	assert.Equal(t, map[string]string{
		"upgradekit.github.io/full-restart":      "db,other",
		"upgradekit.github.io/full-restart-pods": strings.Join(pods, ","),
	}, s.owner.Annotations)
	r.Prepare = func(context.Context, client.Object, []*corev1.Pod) error { return errors.New("the cluster is down") }
	assert.Equal(t, "Waiting db-0=Red db-1=Red", s.try(r.RestartAll, red.Always()))
	assert.Equal(t, "Progressing db-1 db-0", s.try(r.Roll, red))

	for i := range 3 {
		s.put(i, "new", up)
	}
	assert.Equal(t, "Done", s.try(r.RestartAll, red))
	assert.Equal(t, map[string]string{kube.FullRestartAnnotation: "other"}, get(t, s.owner, &Widget{}).Annotations)
}

func TestChangingHoldDoesNotLoop(t *testing.T) {
	s, tries := outdatedSet(t, 3), 0
	roller := kube.Roller{API: apiOf(admin), ReadyToGo: func(context.Context, client.Object, *corev1.Pod) error {
		tries++
		return fmt.Errorf("%d bytes to go", 1000-tries)
	}}
	reconcile := func() string {
		res, err := roller.Roll(t.Context(), s.owner, rollout.Policy{Guards: []rollout.Guard{budget(1)}}, s.StatefulSet)
		require.NoError(t, err)
		require.NoError(t, roller.API.PatchStatus(t.Context(), s.owner, func() {
			kube.SetProgress(&s.owner.Status.Conditions, s.owner.Generation, res.Condition())
		}))
		return s.owner.ResourceVersion
	}
	first := reconcile()
	assert.Equal(t, first, reconcile())
	assert.Contains(t, fmt.Sprint(s.owner.Status.Conditions), "999 bytes to go")
	s.put(0, "new", up)
	assert.NotEqual(t, first, reconcile(), "progress shows at once")
	assert.Contains(t, fmt.Sprint(s.owner.Status.Conditions), "997 bytes to go")

	roller.API.Clock = clocktesting.NewFakePassiveClock(time.Now().Add(time.Minute))
	renewed := reconcile()
	assert.Contains(t, fmt.Sprint(s.owner.Status.Conditions), "996 bytes to go")
	assert.Equal(t, renewed, reconcile())
}

func TestRollWaitsForAnotherTemplate(t *testing.T) {
	s := outdatedSet(t, 1)
	s.Spec.Template.Spec.Containers[0].Image = "not-written-yet"
	assert.Equal(t, "Waiting", s.try(kube.Roller{API: apiOf(admin)}.Roll, budget(1)))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestThrottledDeleteIsNotResent(t *testing.T) {
	s := outdatedSet(t, 2)
	var deletes atomic.Int32
	config := rest.CopyConfig(server.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodDelete && deletes.Add(1) == 1 {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"8"}}, Body: http.NoBody}, nil
			}
			return next.RoundTrip(req)
		})
	})
	throttled, err := client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	assert.Equal(t, "Waiting db-0=Throttled db-1=Throttled", s.try(kube.Roller{API: apiOf(throttled)}.Roll, budget(2)))
	assert.Nil(t, get(t, s.pod(1), &corev1.Pod{}).DeletionTimestamp)
}
