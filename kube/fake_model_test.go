package kube_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/internal/podtest"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// trial is a random scenario, with its policy as both the model and Observe need it.
type trial struct {
	rollouttest.Scenario
	replicas int32
	ordered  bool
	full     bool
	policy   func(leader rollout.Selector) rollout.Policy
	crashes  []rollouttest.Crash
}

func randomTrial(seed uint64) trial {
	rng := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return rng.IntN(n) == 0 }
	tr := trial{replicas: 2 + rng.Int32N(5), ordered: oneIn(2), full: oneIn(8)}
	states := []rollout.State{rollout.StateDown, rollout.StateStarting, rollout.StateGone}
	for i := range tr.replicas {
		m := rollout.Member{ID: fmt.Sprint("db-", i), State: rollout.StateUp, Outdated: i == 0 || !oneIn(5), Ordered: tr.ordered}
		m.Labels = map[string]string{"zone": fmt.Sprint("z", rng.IntN(3))}
		if oneIn(5) {
			m.State = states[rng.IntN(len(states))]
		}
		tr.Members = append(tr.Members, m)
	}
	if oneIn(4) {
		leaving := rollout.Member{ID: fmt.Sprint("db-", tr.replicas), State: rollout.StateGone, Leaving: true, Ordered: tr.ordered}
		tr.Members = append(tr.Members, leaving)
	}
	tr.Leads = rollout.All
	if oneIn(2) {
		tr.Drains = rollout.All
	}
	if oneIn(4) {
		tr.BadRevision = rollout.All
	}
	if oneIn(2) {
		tr.crashes = []rollouttest.Crash{{ID: fmt.Sprint("db-", rng.Int32N(tr.replicas)), Wave: 1 + rng.IntN(3)}}
	}

	fixed := []rollout.Guard{budget(1 + rng.IntN(3))}
	for _, guard := range []rollout.Guard{
		rollout.Quorum("quorum", rollout.All, rollout.None),
		rollout.OneDomain("zones", "zone"),
		rollout.Canary("canary", rollout.Count(2), errors.New("soaking"), rollout.All),
	} {
		if oneIn(3) {
			fixed = append(fixed, guard)
		}
	}
	leaderLast, maxRepairs := oneIn(2), rng.IntN(3)
	tr.policy = func(leader rollout.Selector) rollout.Policy {
		p := rollout.Policy{Guards: slices.Clone(fixed), MaxRepairs: maxRepairs}
		if leaderLast {
			p.Guards = append(p.Guards, rollout.After("leader-last", rollout.Not(leader), leader))
		}
		return p
	}
	tr.Plan = func(c rollouttest.Cluster) (rollout.Plan, error) {
		if tr.full {
			return tr.policy(c.IsLeader).PlanFullRestart(c.Members)
		}
		return tr.policy(c.IsLeader).Plan(c.Members)
	}
	return tr
}

func waitingFor(reason string, unready time.Duration) corev1.PodStatus {
	status := ready(corev1.ConditionFalse, unready)
	status.ContainerStatuses = []corev1.ContainerStatus{podtest.Waiting(reason)}
	return status
}

// become replaces the set's pods with ones that look like the model's members.
// One that is Gone is either missing or about to be evicted.
func (s *fakeSet) become(members []rollout.Member, missing bool) {
	ctx := s.t.Context()
	var old corev1.PodList
	require.NoError(s.t, s.c.List(ctx, &old))
	for i := range old.Items {
		require.NoError(s.t, s.c.Delete(ctx, &old.Items[i]))
	}
	for ordinal, m := range members {
		pod := kubetest.UpdatedPod(s.set, ordinal)
		if m.Outdated {
			pod.Labels[appsv1.StatefulSetRevisionLabel] = "old"
		}
		switch {
		case m.State == rollout.StateDown:
			pod.Status = waitingFor("CrashLoopBackOff", time.Hour)
		case m.State == rollout.StateStarting:
			pod.Status = waitingFor("ContainerCreating", time.Minute)
		case m.State == rollout.StateGone && !m.Leaving && missing:
			continue
		case m.State == rollout.StateGone && !m.Leaving:
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: "True"})
		}
		require.NoError(s.t, s.c.Create(ctx, pod))
	}
}

// The model moves the pods from wave to wave. Roller keeps its own records, and must
// delete in each wave what the model restarts.
func TestFakeRollerAgreesWithTheModel(t *testing.T) {
	compared := 0
	for seed := range uint64(150) {
		tr := randomTrial(seed)
		// A run that ends in a deadlock, or before its crash, still has waves to compare.
		waves, _ := rollouttest.Simulate(tr.Scenario, tr.crashes...)
		s := newFakeSet(t, tr.replicas)
		if tr.ordered {
			s.set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
			require.NoError(t, s.c.Update(t.Context(), s.set))
		}
		if tr.Drains != nil {
			s.drains()
		}
		for n, wave := range waves {
			if len(wave.Plan.Release) > 0 {
				continue // Roller releases and plans again in one call, as the next wave does.
			}
			missing := seed%2 == 0
			s.become(wave.Cluster.Members, missing)
			s.Observe = func(_ context.Context, _ client.Object, o *kube.Observation) error {
				for i := range o.Members {
					o.Members[i].Labels = wave.Cluster.Members[i].Labels
				}
				o.Policy = tr.policy(wave.Cluster.IsLeader)
				return nil
			}
			roll := s.Roll
			if tr.full {
				roll = s.RestartAll
			}
			res, err := roll(t.Context(), s.stored(), rollout.Policy{}, s.set)
			require.NoError(t, err)
			require.Equal(t, wave.Plan.Restart, res.Deleted, "seed %d, wave %d: %s", seed, n+1, res.Why)
			// A missing pod has no revision, so Roller can say Blocked a moment sooner.
			if !missing {
				require.Equal(t, wave.Plan.Status, res.Status, "seed %d, wave %d: %s", seed, n+1, res.Why)
			}
			compared++
		}
	}
	require.Greater(t, compared, 300)
}
