package rollstate

import (
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/podstate"
	"github.com/upgradekit/upgradekit/rollout"
)

// Facts is all that a decision depends on.
type Facts struct {
	Settings
	Scope
	podstate.Snapshot
	// Annotations are the owner's.
	Annotations map[string]string
	Policy      rollout.Policy
	// Abandoned has the prepared pods that no call seems to roll any more.
	Abandoned []string
	Progress
}

// Settings is what a Roller was asked for.
type Settings struct {
	Full                                 bool // all outdated pods or none
	HasPrepare, HasReadyToGo, HasRelease bool
	Evict                                bool
	StalledAfter                         time.Duration
}

// Progress is what one call has done so far.
type Progress struct {
	// Stale says that something the caller passed is not what the server has.
	Stale error
	// Released says that the Release hook has had its turn.
	Released bool
	// Verdicts has what ReadyToGo said of each prepared pod. It is nil until the hooks have run.
	Verdicts map[PodKey]error
	// These are the failures of the hooks. After that of Observe there is no policy.
	ObserveErr, PrepareErr, ReleaseErr error
	Deleted                            []string
	// Refused has the deletes that did not happen, by pod.
	Refused map[string]rollout.Hold
}

// PodKey tells a pod from its replacement. It has the name too, since the fake client gives no UIDs.
type PodKey struct {
	Name string
	UID  types.UID
}

// KeyOf returns a pod's key.
func KeyOf(pod *corev1.Pod) PodKey { return PodKey{Name: pod.Name, UID: pod.UID} }

// Step is what to do next: make the edits, and then act on the one list that is not empty.
type Step struct {
	Edits            []Edit
	Release, Prepare []*corev1.Pod
	Delete           []Deletion
	// Result is the outcome of the call, if it ends without doing any of that.
	Result Result
	// Topic is Result.Why without the details that may differ on each try.
	Topic string
}

// Deletion is a pod that is to go.
type Deletion struct {
	Pod   *corev1.Pod
	Evict bool
	// Together says that the others must go even if this one is throttled.
	Together bool
}

// HasWork reports whether the step calls for a write or a hook.
func (s Step) HasWork() bool { return len(s.Edits)+len(s.Release)+len(s.Prepare)+len(s.Delete) > 0 }

// Next returns a rollout's next actions and its status. The error is the policy's.
//
// Invariant: a pod is deleted only if the plan for these facts picks it, and the hooks have
// let that very pod go. Whatever a later call must know is among the edits that come first,
// so a crash at any point loses nothing.
//
// With a drain that takes two reconciles:
//
//	first   record db-2 and Prepare; ReadyToGo has refused, so nothing
//	second  Prepare; ReadyToGo has agreed, so delete db-2
//	later   db-2 is updated and Up, so Release; then record db-1 and Prepare
func Next(f Facts) (Step, error) {
	if f.Stale != nil {
		return Step{Result: Result{Status: rollout.StatusWaiting, Why: f.Stale.Error(), RequeueAfter: pollAfter}}, nil
	}
	if f.ObserveErr != nil {
		result, topic := f.report(rollout.Plan{}, nil)
		return Step{Edits: f.changing(f.missingSince()), Result: result, Topic: topic}, nil
	}
	plan, err := f.ask(f.Members)
	if err != nil {
		return Step{Result: Result{Members: f.Members}}, err
	}
	step, own := f.act(plan)
	step.Edits = f.changing(append(step.Edits, f.missingSince())...)
	step.Result, step.Topic = f.report(plan, own)
	return step, nil
}

// changing returns the edits that change something.
func (f *Facts) changing(edits ...Edit) []Edit {
	return slices.DeleteFunc(edits, func(e Edit) bool {
		_, changed := e.apply(f.Annotations)
		return !changed
	})
}

func (f *Facts) ask(members []rollout.Member) (rollout.Plan, error) {
	policy := f.Policy
	policy.Disabled = slices.Concat(policy.Disabled, rollout.ParseDisabled(f.Annotations[DisabledGuardsAnnotation]))
	switch left := f.leftOfFullRestart(); {
	case len(left) > 0:
		return policy.FinishFullRestart(members, left)
	case f.Full:
		return policy.PlanFullRestart(members)
	}
	return policy.Plan(members)
}

// act turns a plan into actions. It also returns the holds on pods that the plan picks.
func (f *Facts) act(plan rollout.Plan) (Step, map[string]rollout.Hold) {
	release, stuck := f.toRelease(plan)
	if len(release) > 0 && !f.Released {
		return Step{Release: release}, nil
	}
	var batch []*corev1.Pod
	for _, id := range plan.Restart {
		batch = append(batch, f.Pods[id]) // A member without a pod is Gone, and never picked.
	}
	if len(f.leftOfFullRestart()) > 0 {
		return Step{Delete: f.deletions(batch, true)}, nil
	}

	var step Step
	if !f.Full {
		// With the record of a full restart that never began, the next call would
		// take this delete for its beginning, and delete the rest unguarded.
		step.Edits = f.mark(nil)
	}
	hooked := f.HasPrepare || f.HasReadyToGo || f.HasRelease
	holds := map[string]rollout.Hold{}
	switch {
	case f.PrepareErr != nil:
		batch = nil
	case hooked && f.Verdicts == nil && len(batch)+len(stuck) > 0:
		// A stuck pod is prepared again, as that may hand over the leadership that holds it.
		step.Prepare = slices.Concat(batch, stuck)
		if f.HasPrepare || f.HasRelease {
			step.Edits = append(step.Edits, f.SetPrepared(batch, true))
		}
		return step, nil
	case hooked:
		batch, holds = f.cleared(batch)
	}
	for _, pod := range stuck {
		holds[pod.Name] = noRelease(plan.Held[pod.Name])
	}
	if f.Full {
		step.Edits = f.mark(batch)
	}
	step.Delete = f.deletions(batch, f.Full)
	return step, holds
}

// toRelease returns the pods that the plan releases, and the prepared ones that have been
// scaled away since. Without a Release hook only a restart ends a drain, so an outdated pod
// is stuck instead, and keeps its place in the budget.
func (f *Facts) toRelease(plan rollout.Plan) (pods, stuck []*corev1.Pod) {
	released := sets.New(plan.Release...)
	for _, m := range f.Members {
		switch {
		case !released.Has(m.ID):
		case m.Outdated && !f.HasRelease:
			stuck = append(stuck, f.Pods[m.ID])
		default:
			pods = append(pods, f.Pods[m.ID])
		}
	}
	left := f.prepared()
	for _, m := range f.Members {
		delete(left, m.ID)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		namespace, _ := f.namespaceOf(name)
		pods = append(pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	}
	return pods, stuck
}

// noRelease is the hold on a stuck pod. It is for good, unless a gate has a part in it.
func noRelease(others []rollout.Hold) rollout.Hold {
	const text = "it is prepared and in the way of the others, and there is no Release hook to undo that"
	if slices.ContainsFunc(others, func(h rollout.Hold) bool {
		return !errors.Is(h.Err, rollout.ErrHeld) && !errors.Is(h.Err, rollout.ErrBlocked)
	}) {
		return Hold("Release", "NoRelease", text)
	}
	return rollout.Hold{Guard: "Release", Err: upgradekit.Refuse("NoRelease", "%w: %s; delete it, or undo that and take it out of %s",
		rollout.ErrBlocked, text, PreparedAnnotation)}
}

// cleared returns the pods that the hooks have let go, and holds the rest. Hooks take time,
// in which a pod may crash or be replaced, so the batch may not be the one that they saw.
func (f *Facts) cleared(batch []*corev1.Pod) (ready []*corev1.Pod, holds map[string]rollout.Hold) {
	holds = map[string]rollout.Hold{}
	for _, pod := range batch {
		notYet, asked := f.Verdicts[KeyOf(pod)]
		switch {
		case !asked:
			holds[pod.Name] = Hold("Prepare", "NotPrepared", "it was not in the batch that was prepared")
		case notYet != nil:
			holds[pod.Name] = rollout.Hold{Guard: "ReadyToGo", Err: notYet}
		default:
			ready = append(ready, pod)
		}
	}
	if !f.Full || len(holds) == 0 {
		return ready, holds
	}
	for _, pod := range ready {
		holds[pod.Name] = Hold("ReadyToGo", rollout.ReasonAllOrNone, "another pod is not ready to go")
	}
	return nil, holds
}

// deletions evicts neither a Down pod, which a disruption budget could keep for ever, nor
// those of a full restart, which it would stop halfway.
func (f *Facts) deletions(batch []*corev1.Pod, together bool) []Deletion {
	down := map[string]bool{}
	for _, m := range f.Members {
		down[m.ID] = m.State == rollout.StateDown
	}
	var list []Deletion
	for _, pod := range batch {
		list = append(list, Deletion{Pod: pod, Evict: f.Evict && !together && !down[pod.Name], Together: together})
	}
	return list
}
