package roll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/rollout"
)

// prepared returns the pods that are recorded as prepared. Without Release nothing
// could end that, so none counts.
func (a *attempt) prepared() entries {
	if a.Release == nil {
		return entries{}
	}
	return a.ourPods(PreparedAnnotation)
}

// setPrepared adds pods to the record, or takes them out.
func (a *attempt) setPrepared(ctx context.Context, pods []*corev1.Pod, prepared bool) error {
	names := entries{}
	for _, pod := range pods {
		names[a.entryOf(pod.Name)] = ""
	}
	e := edit{annotation: PreparedAnnotation, ours: names.has}
	if prepared {
		e.want = names
	}
	return a.record(ctx, e)
}

// prepare runs Prepare and ReadyToGo on the latest plan's pods, and returns those
// that may go afterwards.
//
// Invariant: each pod that it returns was prepared, is ready to go, and is picked by
// a plan made after both. Hooks take time, in which a pod may crash or be replaced.
func (a *attempt) prepare(ctx context.Context) ([]*corev1.Pod, error) {
	batch := a.picked()
	if len(batch) == 0 {
		return nil, nil
	}
	if a.Release != nil {
		if err := a.setPrepared(ctx, batch, true); err != nil {
			return nil, err
		}
	} else if a.Prepare == nil && a.ReadyToGo == nil {
		return batch, nil
	}
	if a.Prepare != nil {
		if err := a.Prepare(ctx, a.owner, slices.Clone(batch)); err != nil {
			return nil, fmt.Errorf("preparing the restart: %w", err)
		}
	}
	verdicts := map[podKey]error{}
	for _, pod := range batch {
		var notYet error
		if a.ReadyToGo != nil {
			notYet = a.ReadyToGo(ctx, a.owner, pod)
		}
		verdicts[keyOf(pod)] = notYet
	}
	if err := a.planLive(ctx); err != nil {
		return nil, err
	}
	return a.cleared(verdicts), nil
}

// podKey has the name too, since the fake client gives no UIDs.
type podKey struct {
	name string
	uid  types.UID
}

func keyOf(pod *corev1.Pod) podKey { return podKey{name: pod.Name, uid: pod.UID} }

// cleared returns the latest plan's pods that the hooks let go, and holds the rest.
func (a *attempt) cleared(verdicts map[podKey]error) []*corev1.Pod {
	batch := a.picked()
	var ready []*corev1.Pod
	for _, pod := range batch {
		notYet, asked := verdicts[keyOf(pod)]
		switch {
		case !asked:
			a.result.hold(pod, "Prepare", &held{reason: "NotPrepared", text: "it was not in the batch that was prepared"})
		case notYet != nil:
			a.result.hold(pod, "ReadyToGo", notYet)
		default:
			ready = append(ready, pod)
		}
	}
	if a.full && len(ready) < len(batch) {
		for _, pod := range ready {
			a.result.hold(pod, "ReadyToGo", &held{reason: rollout.ReasonAllOrNone, text: "another pod is not ready to go"})
		}
		return nil
	}
	return ready
}

// toRelease returns the pods that the latest plan releases, and the prepared ones
// that have been scaled away since.
func (a *attempt) toRelease() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, id := range a.plan.Release {
		pods = append(pods, a.seen.pods[id])
	}
	left := a.prepared()
	for _, m := range a.seen.members {
		delete(left, m.ID)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		namespace, _ := a.namespaceOf(name)
		pods = append(pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	}
	return pods
}

// release puts pods back into service, and then plans again.
//
// A hook that fails does not end the call, since it may need the very repair that
// comes next. Its pod stays prepared, so the plan still counts it as unavailable.
func (a *attempt) release(ctx context.Context) error {
	var released []*corev1.Pod
	pods := a.toRelease()
	for _, pod := range pods {
		if err := a.Release(ctx, a.owner, pod); err != nil {
			a.releaseErr = errors.Join(a.releaseErr, fmt.Errorf("releasing pod %s: %w", pod.Name, err))
			continue
		}
		log.FromContext(ctx).Info("Released a prepared pod", "pod", pod.Name)
		released = append(released, pod)
	}
	if len(pods) == 0 {
		return nil
	}
	if err := a.setPrepared(ctx, released, false); err != nil {
		return err
	}
	return a.planLive(ctx)
}
