package controller_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/internal/sandbox"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

const (
	quorum = 3
	// allFive is a budget that leaves the quorum to the quorum guard.
	allFive = 5
)

var pods = []string{"db-4", "db-3", "db-2", "db-1", "db-0"}

// runningFixture has five ready pods under an operator that has nothing to do.
func runningFixture(t *testing.T) (f *fixture, stopOperator func()) {
	t.Helper()
	f = oldFixture(t)
	stopOperator = f.startOperator()
	f.awaitDone("3.4")
	return f, stopOperator
}

// upgradeHalfway pauses the kubelet first, so the rollout stands still where the
// guard stops it, however fast or slow the machine is.
func (f *fixture) upgradeHalfway() (resumeKubelet func()) {
	resumeKubelet = f.pauseKubelet()
	f.upgrade("3.5", allFive)
	f.awaitHalfway()
	return resumeKubelet
}

func (f *fixture) awaitHalfway() {
	f.await(kube.ConditionReconciling, "db-4 is Starting, like db-3", "db-2 is held by quorum")
}

func (f *fixture) assertQuorumKept(h history) {
	f.Helper()
	assert.Equal(f, quorum, h.fewestReady)
	assert.ElementsMatch(f, pods, h.deleted, "each pod restarts once")
}

func TestRolloutKeepsQuorum(t *testing.T) {
	f, _ := runningFixture(t)
	seen := f.watchPods()
	resumeKubelet := f.upgradeHalfway()
	resumeKubelet()
	f.awaitDone("3.5")
	f.assertQuorumKept(seen())
	for _, pod := range pods {
		f.awaitEvent(corev1.EventTypeNormal, "Restarting", pod)
	}
}

// The control for the others: with the same budget and no guard, the watch sees the loss.
func TestWatchSeesQuorumLostWithoutGuard(t *testing.T) {
	f, _ := runningFixture(t)
	seen := f.watchPods()
	resumeKubelet := f.pauseKubelet()
	f.edit(func() { f.e.Annotations[kube.DisabledGuardsAnnotation] = "quorum" })
	f.upgrade("3.5", allFive)
	f.await(kube.ConditionReconciling, "db-4 is Starting, like db-3, db-2")
	resumeKubelet()
	f.awaitDone("3.5")
	assert.Less(t, seen().fewestReady, quorum)
}

func TestRolloutWithStaleCache(t *testing.T) {
	f, _ := runningFixture(t)
	seen := f.watchPods()

	// The cache shows five ready pods, and there are three. To trust it is to delete two of those.
	f.podWatch.Lock()
	thaw := sync.OnceFunc(f.podWatch.Unlock)
	defer thaw()
	f.setReady(corev1.ConditionFalse, "db-0", "db-1")
	f.upgrade("3.5", allFive)
	f.await(kube.ConditionReconciling, "db-4 is held by quorum")

	// From here on, news of every kind reaches the cache late and in bursts.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go wait.UntilWithContext(ctx, func(context.Context) {
		f.allWatches.Lock()
		defer f.allWatches.Unlock()
		time.Sleep(300 * time.Millisecond)
	}, 20*time.Millisecond)
	thaw()
	f.setReady(corev1.ConditionTrue, "db-0", "db-1")
	f.awaitDone("3.5")
	f.assertQuorumKept(seen())
}

func TestRolloutWithOperatorRestarted(t *testing.T) {
	f, stopOperator := runningFixture(t)
	seen := f.watchPods()
	resumeKubelet := f.upgradeHalfway()
	stopOperator()

	// A new generation tells the second operator's report from the first one's.
	f.upgrade("3.5", allFive+1)
	f.startOperator()
	f.awaitHalfway()
	resumeKubelet()
	f.awaitDone("3.5")
	f.assertQuorumKept(seen())
}

func TestBadRevisionStopsAtBudget(t *testing.T) {
	f, _ := runningFixture(t)
	seen := f.watchPods()
	f.upgrade("3.5-broken", 1) // The quorum would allow two.
	f.await(kube.ConditionStalled, "db-4 is Down", "db-3 is held by budget")
	assert.True(t, sandbox.Has(f.e, kube.ConditionRolledOut, metav1.ConditionFalse))
	assert.True(t, sandbox.Has(f.e, kube.ConditionReconciling, metav1.ConditionFalse))
	f.awaitEvent(corev1.EventTypeWarning, "Blocked", "db-4 is Down")
	assert.Equal(t, history{fewestReady: 4, deleted: []string{"db-4"}}, seen())

	seen = f.watchPods()
	f.upgrade("3.5", 1)
	f.awaitDone("3.5")
	assert.Equal(t, history{fewestReady: 4, deleted: pods}, seen())
}

func TestPolicyIsSafe(t *testing.T) {
	_, err := rollouttest.Check(rollouttest.Scenario{
		Members: rollouttest.Members("db", 3, nil),
		Lags:    rollout.All,
		Leads:   rollout.All,
		Drains:  rollout.All,
		Unready: rollout.All,
		Crashes: 1,
		Plan: func(c rollouttest.Cluster) (rollout.Plan, error) {
			return controller.Policy(allFive, c.IsLeader, c.IsLagging).Plan(c.Members)
		},
	}, rollouttest.Quorum(rollout.All), rollouttest.Finishes())
	assert.NoError(t, err)
}

func TestDrainedPodThatBecomesLeaderIsReleased(t *testing.T) {
	f, stopOperator := runningFixture(t)
	seen := f.watchPods()
	f.report("db-4", controller.ClientsAnnotation, "7")
	f.report("db-3", controller.ClientsAnnotation, "2")
	f.upgrade("3.5", 1)
	f.await(kube.ConditionReconciling, "db-4 is held by ReadyToGo")
	assert.Equal(t, []string{"db-4"}, f.e.Status.Draining)

	stopOperator()
	f.report("db-4", controller.RoleAnnotation, "leader")
	f.startOperator()
	f.await(kube.ConditionReconciling, "db-3 is held by ReadyToGo")
	assert.Equal(t, []string{"db-3"}, f.e.Status.Draining)

	f.report("db-4", controller.ClientsAnnotation, "0")
	f.report("db-3", controller.ClientsAnnotation, "0")
	f.awaitDone("3.5")
	assert.Equal(t, history{fewestReady: 4, deleted: []string{"db-3", "db-2", "db-1", "db-0", "db-4"}}, seen())
	assert.Empty(t, f.e.Status.Draining)
	assert.NotContains(t, f.e.Annotations, kube.PreparedAnnotation)
}
