package kube_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/internal/podtest"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
)

// put gives a pod a revision and a status. The statuses of podtest have the names "db" and "sidecar".
func (s *fakeSet) put(ordinal int, revision string, status corev1.PodStatus) {
	pod := kubetest.UpdatedPod(s.set, ordinal)
	require.NoError(s.t, client.IgnoreNotFound(s.c.Delete(s.t.Context(), pod)))
	pod.Labels[appsv1.StatefulSetRevisionLabel] = "db-" + revision
	pod.Spec.Containers = []corev1.Container{{Name: "db"}, {Name: "sidecar"}}
	pod.Status = status
	require.NoError(s.t, s.c.Create(s.t.Context(), pod))
}

// clockedSet returns a set of three at the moment of podtest.
func clockedSet(t *testing.T) (*fakeSet, *clocktesting.FakeClock) {
	t.Helper()
	s := newFakeSet(t, 3)
	clock := clocktesting.NewFakeClock(podtest.Now)
	s.API.Clock = clock
	return s, clock
}

var (
	sidecarCrashes = podtest.Unready(time.Minute, podtest.Running(time.Hour), podtest.Waiting("CrashLoopBackOff"))
	mainCrashes    = podtest.Unready(time.Minute, podtest.Waiting("CrashLoopBackOff"), podtest.Running(time.Hour))
	errRefused     = errors.New("connection refused")
)

func TestFakeUnreadyPodsThatServeGoOneAtATime(t *testing.T) {
	for _, status := range []corev1.PodStatus{sidecarCrashes, podtest.Unready(time.Hour, podtest.Running(time.Hour))} {
		s, _ := clockedSet(t)
		for ordinal := range 3 {
			s.put(ordinal, "old", status)
		}
		for _, ordinal := range []int{2, 1, 0} {
			assert.Regexp(t, fmt.Sprintf(`^Progressing db-%d( db-.=\w+)*$`, ordinal), s.roll(budget(1)))
			assert.Regexp(t, "^Waiting", s.roll(budget(1)))
			s.comeBack(ordinal)
		}
		assert.Equal(t, "Done", s.roll(budget(1)))
	}
}

func TestFakeCrashedPodsAreRepairedAtOnce(t *testing.T) {
	s, _ := clockedSet(t)
	for ordinal := range 3 {
		s.put(ordinal, "old", mainCrashes)
	}
	assert.Equal(t, "Progressing db-2 db-1 db-0", s.roll(budget(1)))
}

func TestFakeBadRevisionDoesNotSpread(t *testing.T) {
	s, clock := clockedSet(t)
	s.put(2, "new", mainCrashes)
	s.put(1, "old", mainCrashes)
	assert.Equal(t, "Waiting db-0=BudgetExhausted db-1=MayRecover", s.roll(budget(1)))
	clock.Step(10 * time.Minute)
	assert.Equal(t, "Progressing db-1 db-0=BudgetExhausted", s.roll(budget(1)))
}

func TestFakeMissingVoterCounts(t *testing.T) {
	s := newFakeSet(t, 5)
	for ordinal := range 5 {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"role":"voter"}}}`))
		require.NoError(t, s.c.Patch(t.Context(), kubetest.UpdatedPod(s.set, ordinal), patch))
	}
	voters := rollout.Label("role", "voter")
	guards := []rollout.Guard{rollout.Budget("budget", rollout.Count(1), voters), rollout.Quorum("quorum", voters, rollout.None)}
	assert.Regexp(t, "^Progressing db-4 db-0=", s.roll(guards...))
	assert.Regexp(t, "^Waiting db-0=", s.roll(guards...))
}

func TestFakeChangesWhileObserveRuns(t *testing.T) {
	for want, change := range map[string]func(s *fakeSet, call int){
		"Waiting db-1=BudgetExhausted db-2=BudgetExhausted": func(s *fakeSet, call int) {
			if call == 2 { // The first is for the cache.
				s.lose(0)
			}
		},
		"Progressing db-2 db-0=BudgetExhausted db-1=BudgetExhausted": func(s *fakeSet, call int) {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"seen":"%d"}}}`, call))
			require.NoError(t, s.c.Patch(t.Context(), kubetest.UpdatedPod(s.set, 2), patch))
		},
		"Waiting db-1=BudgetExhausted db-2=BudgetExhausted ": func(s *fakeSet, call int) {
			if call == 2 { // Observe has not asked the replacement about its lag.
				s.lose(0)
				s.comeBack(0)
			}
		},
	} {
		s := newFakeSet(t, 3)
		calls := 0
		s.Observe = func(context.Context, client.Object, *kube.Observation) error {
			calls++
			change(s, calls)
			return nil
		}
		assert.Equal(t, strings.TrimSpace(want), s.roll(budget(1)))
	}
}

func TestFakeDoneIsConfirmedByTheServer(t *testing.T) {
	s := newFakeSet(t, 1)
	s.lose(0)
	s.comeBack(0)
	require.Equal(t, "Done", s.roll(budget(1)))
	changed := s.set.DeepCopy()
	changed.Spec.Template.Spec.Containers[0].Image = "newer"
	require.NoError(t, s.c.Update(t.Context(), changed))
	assert.Equal(t, "Waiting", s.roll(budget(1)))
}

func TestFakeHookThatNeedsABrokenPodBlocks(t *testing.T) {
	for name, fail := range map[string]func(*fakeSet){
		"Observe": func(s *fakeSet) {
			s.Observe = func(context.Context, client.Object, *kube.Observation) error { return errRefused }
		},
		"Prepare": func(s *fakeSet) {
			s.Prepare = func(context.Context, client.Object, []*corev1.Pod) error { return errRefused }
		},
		"ReadyToGo": func(s *fakeSet) {
			s.ReadyToGo = func(context.Context, client.Object, *corev1.Pod) error { return errRefused }
		},
	} {
		s, clock := clockedSet(t)
		s.put(1, "old", mainCrashes)
		fail(s)
		assert.NotContains(t, s.roll(budget(1)), "Blocked", name)
		clock.Step(24 * time.Hour)
		res, _ := s.Roll(t.Context(), s.stored(), rollout.Policy{Guards: []rollout.Guard{budget(1)}}, s.set)
		assert.Equal(t, rollout.StatusBlocked, res.Status, name)
		assert.Contains(t, res.Why, "connection refused", name)
	}
}

// forbidPatches leaves the Roller only the permissions of one without Release.
func (s *fakeSet) forbidPatches() {
	s.API.Client = interceptor.NewClient(s.c, interceptor.Funcs{
		Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
			return errForbidden
		},
	})
}

func TestFakeDrainWithoutRelease(t *testing.T) {
	for _, mayPatch := range []bool{true, false} {
		s := newFakeSet(t, 3)
		if !mayPatch {
			s.forbidPatches()
		}
		drained := map[string]bool{}
		s.Prepare = func(_ context.Context, _ client.Object, pods []*corev1.Pod) error {
			for _, pod := range pods {
				drained[pod.Name] = true
			}
			return nil
		}
		s.ReadyToGo = stillDraining
		led := func(leader string) string {
			return s.roll(budget(1), rollout.After("leader-last", rollout.All, only(leader)))
		}
		assert.Regexp(t, "^Waiting .* db-2=Draining$", led("db-0"))
		assert.Regexp(t, "^Blocked .* db-2=NotItsTurn$", led("db-2"))
		assert.Equal(t, map[string]bool{"db-2": true}, drained)

		s.ReadyToGo = nil
		for _, ordinal := range []int{2, 1, 0} {
			assert.Contains(t, led("db-0"), fmt.Sprint("Progressing db-", ordinal))
			s.comeBack(ordinal)
		}
		assert.Equal(t, "Done", led("db-0"))
		assert.Empty(t, s.stored().Annotations)
	}
}

func TestFakeDrainMakesThePodUnready(t *testing.T) {
	s, _ := clockedSet(t)
	s.drains()
	s.ReadyToGo = stillDraining
	s.roll(budget(1))
	s.put(2, "old", podtest.Unready(time.Second, podtest.Running(time.Hour)))
	assert.Contains(t, s.roll(budget(1)), "db-2=Draining")
	s.ReadyToGo = nil
	assert.Contains(t, s.roll(budget(1)), "Progressing db-2")
}

func TestFakeRefusedPodBlocksByDefault(t *testing.T) {
	s, clock := clockedSet(t)
	s.forbidPatches()
	s.lose(2)
	assert.Regexp(t, "^Waiting", s.roll(budget(1)))
	clock.Step(10 * time.Minute)
	assert.Equal(t, "Blocked db-0=BudgetExhausted db-1=BudgetExhausted", s.roll(budget(1)))

	s.comeBack(2)
	s.roll(budget(0))
	s.lose(2)
	assert.Regexp(t, "^Waiting", s.roll(budget(1)), "the time starts again")
}

func TestFakeDroppedSetLeavesAWarning(t *testing.T) {
	s := newFakeSet(t, 0)
	s.owner.Name = "of-a-dropped-set"
	s.owner.ResourceVersion = ""
	require.NoError(t, s.c.Create(t.Context(), s.owner))
	recorder := events.NewFakeRecorder(10)
	s.API.Events = recorder
	s.drains()
	s.ReadyToGo = stillDraining
	hot, objects := kubetest.OutdatedSet("shop", "hot", 1)
	for _, obj := range objects {
		require.NoError(t, s.c.Create(t.Context(), obj))
	}
	roll := func(sets ...*appsv1.StatefulSet) kube.RolloutResult {
		res, err := s.Roll(t.Context(), s.stored(), rollout.Policy{Guards: []rollout.Guard{budget(1)}}, sets...)
		require.NoError(t, err)
		return res
	}
	roll(hot)
	assert.Empty(t, roll(s.set).Warnings, "another call rolls it")

	roll(s.set, hot)
	res := roll(s.set)
	assert.Equal(t, rollout.StatusDone, res.Status)
	require.Len(t, res.Warnings, 1)
	assert.ErrorContains(t, res.Warnings[0].Err, "shop/hot-0")
	assert.Contains(t, <-recorder.Events, "hot-0")
}

func TestFakeEqualHoldsAreSaidOnce(t *testing.T) {
	s := newFakeSet(t, 1000)
	res, err := s.Roll(t.Context(), s.owner, rollout.Policy{Guards: []rollout.Guard{budget(0)}}, s.set)
	require.NoError(t, err)
	assert.Equal(t, "0 of 1000 pods are updated and up; db-999 is held by budget (the budget is 0, with 0 unavailable or restarting), "+
		"like db-998, db-997, db-996 and 996 more", res.Why)
}

func TestFakeDrainBehindACrashingSidecarWaits(t *testing.T) {
	s, clock := clockedSet(t)
	for i := range 3 {
		s.put(i, "old", sidecarCrashes)
	}
	clock.Step(time.Hour)
	s.drains()
	s.ReadyToGo = stillDraining
	assert.Regexp(t, "^Waiting", s.roll(budget(1)))
}

func TestFakeObserveFailsForAMissingPod(t *testing.T) {
	s, clock := clockedSet(t)
	s.lose(2)
	s.Observe = func(context.Context, client.Object, *kube.Observation) error { return errRefused }
	s.roll(budget(1))
	clock.Step(20 * time.Minute)
	assert.Regexp(t, "^Blocked", s.roll(budget(1)))
}

func TestFakeFixThatNeverJoinsBlocks(t *testing.T) {
	s, clock := clockedSet(t)
	for i := range 2 {
		s.put(i, "old", sidecarCrashes)
	}
	s.put(2, "new", podtest.Unready(time.Minute, podtest.Running(time.Minute), podtest.Running(time.Minute)))
	clock.Step(time.Hour)
	assert.Regexp(t, "^Blocked", s.roll(rollout.Quorum("quorum", rollout.All, only("db-2"))))
}
