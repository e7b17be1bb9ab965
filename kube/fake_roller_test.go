package kube_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
)

// fakeSet is a Parallel set on the fake client, with a Roller for it.
type fakeSet struct {
	kube.Roller
	t     *testing.T
	c     client.WithWatch
	owner *corev1.ConfigMap
	set   *appsv1.StatefulSet
}

func newFakeSet(t *testing.T, replicas int32) *fakeSet {
	t.Helper()
	set, objects := kubetest.OutdatedSet("shop", "db", replicas)
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "owner"}}
	c := fake.NewClientBuilder().WithObjects(objects...).WithObjects(owner).Build()
	return &fakeSet{Roller: kube.Roller{API: apiOf(c)}, t: t, c: c, owner: owner, set: set}
}

// spell gives a result as "Status deleted held=reason".
func spell(res kube.RolloutResult, err error) string {
	words := append([]string{string(res.Status)}, res.Deleted...)
	for _, id := range slices.Sorted(maps.Keys(res.Held)) {
		words = append(words, id+"="+upgradekit.Reason(res.Held[id][0].Err))
	}
	if err != nil {
		words = append(words, "error: "+err.Error())
	}
	return strings.Join(words, " ")
}

// roll reads the owner anew, so nothing carries over in memory.
func (s *fakeSet) roll(guards ...rollout.Guard) string {
	return spell(s.Roll(s.t.Context(), s.stored(), rollout.Policy{Guards: guards}, s.set))
}

func (s *fakeSet) stored() *corev1.ConfigMap {
	owner := &corev1.ConfigMap{}
	require.NoError(s.t, s.c.Get(s.t.Context(), client.ObjectKeyFromObject(s.owner), owner))
	return owner
}

func (s *fakeSet) annotate(key, value string) {
	owner := s.stored()
	metav1.SetMetaDataAnnotation(&owner.ObjectMeta, key, value)
	require.NoError(s.t, s.c.Update(s.t.Context(), owner))
}

func (s *fakeSet) comeBack(ordinal int) {
	require.NoError(s.t, s.c.Create(s.t.Context(), kubetest.UpdatedPod(s.set, ordinal)))
}

func (s *fakeSet) lose(ordinal int) {
	require.NoError(s.t, s.c.Delete(s.t.Context(), kubetest.UpdatedPod(s.set, ordinal)))
}

// drains gives the Roller hooks, and returns the pods that are drained at any moment.
func (s *fakeSet) drains() map[string]bool {
	drained := map[string]bool{}
	s.Prepare = func(_ context.Context, _ client.Object, pods []*corev1.Pod) error {
		for _, pod := range pods {
			assert.Contains(s.t, s.stored().Annotations[kube.PreparedAnnotation], pod.Name, "the record comes first")
			drained[pod.Name] = true
		}
		return nil
	}
	s.Release = func(_ context.Context, _ client.Object, pod *corev1.Pod) error {
		delete(drained, pod.Name)
		return nil
	}
	return drained
}

func stillDraining(context.Context, client.Object, *corev1.Pod) error {
	return upgradekit.Refuse("Draining", "draining")
}

func only(id string) rollout.Selector { return func(m rollout.Member) bool { return m.ID == id } }

func TestFakeObserveRunsAfterTheHooks(t *testing.T) {
	s := newFakeSet(t, 3)
	lagging := rollout.Selector(rollout.None)
	s.ReadyToGo = func(context.Context, client.Object, *corev1.Pod) error {
		lagging = only("db-0")
		return nil
	}
	s.Observe = func(_ context.Context, _ client.Object, o *kube.Observation) error {
		require.Len(t, o.Policy.Guards, 1, "each call starts from the policy that was passed in")
		assert.Empty(t, o.Policy.Disabled)
		o.Policy.Guards = append(o.Policy.Guards, rollout.Quorum("quorum", rollout.All, lagging))
		o.Members[0].Labels["role"] = "voter"
		assert.NotContains(t, o.Pods["db-0"].Labels, "role")
		return nil
	}
	assert.Equal(t, "Waiting db-0=NotPrepared db-1=QuorumAtRisk db-2=QuorumAtRisk", s.roll(budget(3)))

	s.annotate(kube.DisabledGuardsAnnotation, "quorum")
	assert.Equal(t, "Progressing db-2 db-1 db-0", s.roll(budget(3)))
}

func TestFakeObserveIsChecked(t *testing.T) {
	for want, change := range map[string]func(*kube.Observation){
		`changed the ID of member "db-0"`: func(o *kube.Observation) { o.Members[0].ID = "db-1" },
		"turned 3 members into 2":         func(o *kube.Observation) { o.Members = o.Members[:2] },
		`"db-2" "Up", but it has no pod`:  func(o *kube.Observation) { o.Members[2].State = rollout.StateUp },
		`the state "Fine"`:                func(o *kube.Observation) { o.Members[0].State = "Fine" },
	} {
		s := newFakeSet(t, 3)
		s.lose(2)
		s.Observe = func(_ context.Context, _ client.Object, o *kube.Observation) error {
			change(o)
			return nil
		}
		res, err := s.Roll(t.Context(), s.owner, rollout.Policy{Guards: []rollout.Guard{budget(3)}}, s.set)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "Invalid", upgradekit.Reason(err))
		assert.Empty(t, res.Deleted)
	}
}

func TestFakeSlowDrainKeepsItsSlot(t *testing.T) {
	s := newFakeSet(t, 3)
	drained := s.drains()
	s.ReadyToGo = stillDraining
	s.roll(budget(1))

	// Lag would make a plan without the record pick db-0.
	assert.Equal(t, "Waiting db-0=BudgetExhausted db-1=BudgetExhausted db-2=QuorumAtRisk",
		s.roll(budget(1), rollout.Quorum("quorum", rollout.All, only("db-0"))))
	assert.Equal(t, map[string]bool{"db-2": true}, drained)
	assert.Equal(t, map[string]string{"upgradekit.github.io/prepared": "db-2"}, s.stored().Annotations, "a stored format")

	s.ReadyToGo = nil
	for _, ordinal := range []int{2, 1, 0} {
		assert.Contains(t, s.roll(budget(1)), "Progressing")
		assert.Len(t, drained, 1)
		s.comeBack(ordinal)
	}
	assert.Equal(t, "Done", s.roll(budget(1)))
	assert.Empty(t, drained)
	assert.Empty(t, s.stored().Annotations)
}

func TestFakeReleaseIsTriedUntilItSucceeds(t *testing.T) {
	s := newFakeSet(t, 2)
	drained := s.drains()
	s.roll(budget(1))
	s.comeBack(1)

	release := s.Release
	s.Release = func(context.Context, client.Object, *corev1.Pod) error { return errors.New("no leader") }
	assert.Equal(t, "Waiting db-0=BudgetExhausted error: releasing pod db-1: no leader", s.roll(budget(1)))
	s.Release = release
	assert.Equal(t, "Progressing db-0", s.roll(budget(1)))
	assert.Equal(t, map[string]bool{"db-0": true}, drained)
}

func TestFakeScaledAwayPodIsReleased(t *testing.T) {
	s := newFakeSet(t, 1)
	drained := s.drains()
	drained["db-7"] = true
	s.annotate(kube.PreparedAnnotation, "db-7,db-hot-7")
	s.roll(budget(0))
	assert.Empty(t, drained)
	assert.Equal(t, "db-hot-7", s.stored().Annotations[kube.PreparedAnnotation], "that is another call's")
}

func TestFakeNamesakeInAnotherNamespace(t *testing.T) {
	s := newFakeSet(t, 1)
	drained := s.drains()
	s.ReadyToGo = stillDraining
	other, objects := kubetest.OutdatedSet("other", "db", 1)
	for _, obj := range objects {
		require.NoError(t, s.c.Create(t.Context(), obj))
	}
	_, err := s.Roll(t.Context(), s.stored(), rollout.Policy{Guards: []rollout.Guard{budget(1)}}, other)
	require.NoError(t, err)

	s.lose(0)
	s.comeBack(0)
	assert.Equal(t, "Done", s.roll(budget(1)))
	assert.Len(t, drained, 1)
	assert.Equal(t, "other/db-0", s.stored().Annotations[kube.PreparedAnnotation], "a stored format")
}

// The operator dies at each write to the owner in turn, before or after it lands.
func TestFakeDrainSurvivesACrash(t *testing.T) {
	const writes = 2 * 2 // a record and its removal, for each pod
	for crashAt := range 2 * writes {
		s := newFakeSet(t, 2)
		drained := s.drains()
		moment := 0
		crash := func() error {
			moment++
			if moment == crashAt+1 {
				return errors.New("killed")
			}
			return nil
		}
		s.API.Client = interceptor.NewClient(s.c, interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
				if err := crash(); err != nil {
					return err
				}
				return errors.Join(c.Patch(ctx, obj, p, opts...), crash())
			},
		})
		var results []string
		for range 5 {
			results = append(results, s.roll(budget(1)))
			assert.LessOrEqual(t, len(drained), 1)
			for ordinal := range 2 {
				require.NoError(t, client.IgnoreAlreadyExists(s.c.Create(t.Context(), kubetest.UpdatedPod(s.set, ordinal))))
			}
		}
		assert.Contains(t, strings.Join(results, " "), "killed")
		assert.Equal(t, "Done", results[4])
		assert.Empty(t, drained)
	}
}

func TestFakeRecordKeepsTheCallersOwner(t *testing.T) {
	s := newFakeSet(t, 1)
	s.drains()
	policy := rollout.Policy{Guards: []rollout.Guard{budget(1)}}
	current, stale := s.stored(), s.stored()
	current.Data = map[string]string{"not": "written yet"}
	_, err := s.Roll(t.Context(), current, policy, s.set)
	require.NoError(t, err)
	assert.Empty(t, s.stored().Data)
	require.NoError(t, s.c.Update(t.Context(), current))
	assert.Equal(t, "db-0", s.stored().Annotations[kube.PreparedAnnotation])

	s.comeBack(0)
	stale.Annotations = map[string]string{kube.PreparedAnnotation: "db-0"}
	assert.Equal(t, "Done", spell(s.Roll(t.Context(), stale, policy, s.set)))
	assert.Error(t, s.c.Update(t.Context(), stale), "it must not pass for current")
}

func TestFakeMissingPodStalls(t *testing.T) {
	s := newFakeSet(t, 2)
	s.lose(1)
	assert.Equal(t, "Waiting db-0=BudgetExhausted", s.roll(budget(1)))
	assert.Empty(t, s.stored().Annotations, "without StalledAfter the owner is not written")

	s.StalledAfter = time.Hour
	assert.Equal(t, "Waiting db-0=BudgetExhausted", s.roll(budget(1)))
	first := s.stored()
	assert.Regexp(t, `^db-1=20\d\d-\S+Z$`, first.Annotations[kube.MissingSinceAnnotation])
	s.roll(budget(1))
	assert.Equal(t, first, s.stored())

	s.annotate("upgradekit.github.io/missing-since", "db-1=2020-01-02T03:04:05Z") // a stored format
	res, err := s.Roll(t.Context(), s.stored(), rollout.Policy{Guards: []rollout.Guard{budget(1)}}, s.set)
	assert.Equal(t, "Blocked db-0=BudgetExhausted", spell(res, err))
	assert.Contains(t, res.Why, "db-1 has been missing since 2020-01-02T03:04:05Z")

	s.comeBack(1)
	s.roll(budget(0))
	assert.Empty(t, s.stored().Annotations)
}

func TestFakeOrderedPodIsMissingOnlyInItsTurn(t *testing.T) {
	s := newFakeSet(t, 3)
	s.set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	require.NoError(t, s.c.Update(t.Context(), s.set))
	s.StalledAfter = time.Hour
	s.lose(1)
	s.lose(2)
	s.roll(budget(1))
	assert.Regexp(t, `^db-1=[^,]+$`, s.stored().Annotations[kube.MissingSinceAnnotation])
}

func TestFakeRollPods(t *testing.T) {
	s := newFakeSet(t, 0)
	put := func(name, owner, image string) {
		pod := kubetest.UpdatedPod(s.set, 0)
		pod.Name = name
		pod.UID = ""
		pod.OwnerReferences[0].Name = owner
		pod.OwnerReferences[0].UID = ""
		pod.Spec.Containers[0].Image = image
		require.NoError(t, s.c.Create(t.Context(), pod))
	}
	pods := kube.Pods{
		Selector: labels.SelectorFromSet(labels.Set{"app": "db"}),
		Want:     []rollout.Member{{ID: "pg-1"}, {ID: "pg-2"}, {ID: "pg-3", Labels: map[string]string{"role": "primary"}}},
		Outdated: func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == "old" },
	}
	primary := rollout.Label("role", "primary")
	policy := rollout.Policy{Guards: []rollout.Guard{budget(1), rollout.After("primary-last", rollout.Not(primary), primary)}}
	roll := func() string { return spell(s.RollPods(t.Context(), s.owner, policy, pods)) }

	put("pg-1", "owner", "new")
	put("pg-3", "owner", "old")
	put("pg-4", "someone-else", "old")
	assert.Equal(t, "Waiting pg-3=BudgetExhausted", roll(), "pg-2 is missing")
	put("pg-2", "owner", "old")
	assert.Equal(t, "Progressing pg-2 pg-3=NotItsTurn", roll())
	put("pg-2", "owner", "new")
	assert.Equal(t, "Progressing pg-3", roll())
	put("pg-3", "owner", "new")
	assert.Equal(t, "Done", roll())

	put("pg-5", "owner", "old")
	res, err := s.RollPods(t.Context(), s.owner, policy, pods)
	assert.Equal(t, "Waiting", spell(res, err))
	require.Len(t, res.Members, 4)
	assert.True(t, res.Members[3].Leaving)

	for want, bad := range map[string]kube.Pods{
		"a Selector and an Outdated": {Selector: pods.Selector},
		"twice":                      {Selector: pods.Selector, Outdated: pods.Outdated, Want: []rollout.Member{{ID: "a"}, {ID: "a"}}},
		"no pod's name":              {Selector: pods.Selector, Outdated: pods.Outdated, Want: []rollout.Member{{ID: "a,b"}}},
	} {
		_, err := s.RollPods(t.Context(), s.owner, policy, bad)
		assert.ErrorIs(t, err, kube.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}

func TestFakePodAnnotationsLeaveOutRecords(t *testing.T) {
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		"team":                         "shop",
		kube.PreparedAnnotation:        "db-0",
		kube.MissingSinceAnnotation:    "db-0=2020-01-02T03:04:05Z",
		kube.FullRestartPodsAnnotation: "db-0=1",
	}}}
	assert.Equal(t, map[string]string{"team": "shop"}, kube.PodAnnotations(owner, "marker"))
}
