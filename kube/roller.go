package kube

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/roll"
	"github.com/upgradekit/upgradekit/rollout"
)

// Roller restarts pods as a [rollout.Policy] allows: those of OnDelete
// StatefulSets, or those that an operator creates itself. It reads, asks the
// policy and writes, so what rollouttest proves of a policy holds for it.
//
// It keeps its state on the owner, your custom resource, but only one process at a
// time may roll the same pods. It plans from the cache first. Before it changes
// anything, or says Done, it reads the owner, sets and pods from the server and plans
// again, so a stale cache never leads to a delete. Each delete names the pod's UID and
// resourceVersion, and each eviction its UID.
//
// RBAC: get on statefulsets; list, watch and delete on pods; get on the owner's
// resource. A full restart, Release and StalledAfter also need patch on that, as does
// Prepare to outlast a restart of the operator. Evict needs create on pods/eviction.
type Roller struct {
	API API
	// DownAfter is how long a pod may be unready before it counts as Down, beside the
	// time of a startupProbe that is under way. Until then it MayRecover. It is also
	// how long a pod may remain after its deletionTimestamp before the rollout is
	// Blocked, with a message that names its finalizers. The default is ten minutes.
	//
	// An updated pod that is unschedulable, or lacks its image or a Secret, is Down at once,
	// but the rollout is Waiting until DownAfter has passed. Such trouble often ends
	// by itself, and Flux fails a release as soon as it is Stalled.
	DownAfter time.Duration
	// Prepare is optional. It readies the cluster for the pods about to go: it
	// starts a drain, hands over leadership or changes the voters. It is called on
	// each try, so it must be safe to repeat. After an error nothing is deleted.
	// It gets Down pods too, as ReadyToGo does: let those go if they do not answer. If
	// a hook fails while a pod has been broken for DownAfter, the rollout is Blocked.
	//
	// A prepared pod is recorded in [PreparedAnnotation], and counts as unavailable. A
	// gate that takes a drained pod for ill health holds that pod too, which rollouttest
	// finds with Scenario.Drains.
	Prepare func(ctx context.Context, owner client.Object, pods []*corev1.Pod) error
	// ReadyToGo is optional. It says why a prepared pod must stay for now, or
	// returns nil. That does not hold up the rest of its batch, except in a full
	// restart. If the pod will never be ready, wrap [rollout.ErrBlocked].
	ReadyToGo func(ctx context.Context, owner client.Object, pod *corev1.Pod) error
	// Observe is optional. It is called before every plan, also the one after Prepare
	// and ReadyToGo. Without it, that plan has the policy that you passed, however
	// long those hooks took.
	//
	// It may change the members' State, Labels, Outdated, Running and MayRecover to what
	// the application says, and set the policy from fresh lag, shards and leader. Say that
	// a running member does not serve by calling it lagging, or not Running. A member that
	// is Gone stays so. To change an ID, or to revive a member that has no pod, is Invalid.
	//
	// The pods are read again afterwards. One whose state has changed meanwhile is neither
	// counted on nor restarted by that plan.
	Observe func(ctx context.Context, owner client.Object, o *Observation) error
	// Release is optional. It undoes Prepare for one pod, once that is updated and
	// Up, is in the way of the others or is scaled away, and before the rollout is
	// Blocked. It is called until it succeeds, also after a restart of the operator,
	// so it must be safe to repeat. A pod that was scaled away has only its
	// namespace and name.
	//
	// Without it, a pod stays prepared until it is restarted. If it is in the way
	// meanwhile, as one that has become the leader is, the rollout is Blocked.
	Release func(ctx context.Context, owner client.Object, pod *corev1.Pod) error
	// Evict removes Up pods through the Eviction API, so that a PodDisruptionBudget
	// orders them with node drains. A budget that allows nothing is a hold, and
	// several budgets on one pod are Blocked. Down pods, and those of a full
	// restart, are still deleted, since the budget could keep them forever.
	Evict bool
	// StalledAfter is how long a pod may be missing before the rollout is Blocked.
	// The time is recorded in [MissingSinceAnnotation]. Zero means DownAfter, with the
	// time kept in memory, so that it starts again with the operator.
	// Under OrderedReady, a pod counts as missing only once the lower ones are Up.
	StalledAfter time.Duration
	// DeleteTimeout bounds each delete or eviction, since client-go resends a
	// throttled one long after the plan that allowed it. The default is three
	// seconds. Raise it if an admission webhook takes longer to let a pod go.
	DeleteTimeout time.Duration
}

// Observation is what a plan is about to be made from. See [Roller.Observe].
type Observation struct {
	// Members are copies, labels included. See [Roller.Observe] for the changes that count.
	Members []rollout.Member
	// Pods has the pod of each member that has one, by ID. They are read only.
	Pods map[string]*corev1.Pod
	// Policy is as it was passed in, whatever an earlier call of Observe set.
	Policy rollout.Policy
}

// Pods are pods that the operator creates itself, as Strimzi and CloudNativePG do.
// Only those that the owner controls count. A nil Selector or Outdated is Invalid.
type Pods struct {
	// Namespace defaults to the owner's.
	Namespace string
	Selector  labels.Selector
	// Want has the ID, which is the name, and the labels of each pod that should
	// exist. A pod's own labels go before these. A pod that is not listed is Gone
	// and Leaving, and is left for the caller to delete.
	Want []rollout.Member
	// Outdated reports whether a pod must restart.
	Outdated func(*corev1.Pod) bool
}

// ErrNotObserved is for a StatefulSet whose controller has not yet seen its spec,
// so that nothing says which pods are outdated. Its reason is "NotObserved".
var ErrNotObserved = refuse.ErrNotObserved

// Roll deletes the pods that may restart now. Call it in each reconcile, with the
// sets as you last read or wrote them, and requeue as the result says. With an
// error, the result still tells what was deleted, and any Status that it has is true.
//
// Invariant: a pod is deleted only if a plan picks it that was made from the
// server's own state, after the last call of Prepare and ReadyToGo.
//
// The guards in the owner's [DisabledGuardsAnnotation] are added to
// policy.Disabled. If a full restart was cut short, Roll finishes it. What it
// records on the owner, it also sets in owner.
//
// It refuses a set whose strategy is not OnDelete. It waits while a set's
// observedGeneration lags, or the server's template or owner differs from the one
// that you passed. Behind a cache, an [API.PatchStatus] after it meets a conflict
// now and then. A newer object is then on its way, so you may ignore that.
func (r Roller) Roll(ctx context.Context, owner client.Object, policy rollout.Policy, sets ...*appsv1.StatefulSet) (RolloutResult, error) {
	result, err := roll.Call{Roller: r.inner(), Owner: owner, Policy: policy, Source: roll.StatefulSets(sets)}.Run(ctx)
	return RolloutResult(result), err
}

// RestartAll is like [Roller.Roll], but deletes all outdated pods or none.
//
// It first records those pods on the owner. If it is interrupted once one of them is
// gone, the next Roll or RestartAll deletes the rest without asking Prepare,
// ReadyToGo or any guard that is not Always, since a cluster that is half down would
// fail them. Nothing is skipped before that, or for any other pod.
func (r Roller) RestartAll(ctx context.Context, owner client.Object, policy rollout.Policy, sets ...*appsv1.StatefulSet) (RolloutResult, error) {
	result, err := roll.Call{Roller: r.inner(), Owner: owner, Policy: policy, Source: roll.StatefulSets(sets), Full: true}.Run(ctx)
	return RolloutResult(result), err
}

// RollPods is like [Roller.Roll], for pods that the operator creates itself. It
// only deletes: the caller creates each pod that is missing. It needs no access
// to StatefulSets.
func (r Roller) RollPods(ctx context.Context, owner client.Object, policy rollout.Policy, pods Pods) (RolloutResult, error) {
	result, err := roll.Call{Roller: r.inner(), Owner: owner, Policy: policy, Source: roll.Pods(pods)}.Run(ctx)
	return RolloutResult(result), err
}

// Members reads the sets and their pods from the server, and returns a member for
// each pod, with the pod's name and labels. It does not call Observe, and does not
// know which pods are prepared; [RolloutResult.Members] has both.
//
//   - A pod is Up once it has been ready for minReadySeconds. Set that if a
//     crashing container can be ready for a moment.
//   - It is Down if it has failed, cannot be scheduled, cannot pull, create or run
//     a container, has been unready for DownAfter, or is in a crash loop, also
//     between its attempts.
//   - Any other unready pod is Starting.
//   - It is Running if its main container is: the one that the annotation
//     kubectl.kubernetes.io/default-container names, or else the first.
//   - It is Gone if it is terminating, missing, marked DisruptionTarget or about to
//     be scaled away. The last kind is also Leaving.
//
// A missing pod has the template's labels, and is not outdated. The members of an
// OrderedReady set are Ordered. The error wraps [ErrNotObserved] or [ErrInvalid], or
// is the server's.
func (r Roller) Members(ctx context.Context, sets ...*appsv1.StatefulSet) ([]rollout.Member, error) {
	return r.inner().Members(ctx, sets)
}

func (r Roller) inner() roll.Roller {
	inner := roll.Roller{
		API: r.API.inner(), DownAfter: r.DownAfter, StalledAfter: r.StalledAfter, DeleteTimeout: r.DeleteTimeout,
		Prepare: r.Prepare, ReadyToGo: r.ReadyToGo, Release: r.Release, Evict: r.Evict,
	}
	if r.Observe != nil {
		inner.Observe = func(ctx context.Context, owner client.Object, o *roll.Observation) error {
			return r.Observe(ctx, owner, (*Observation)(o))
		}
	}
	return inner
}
