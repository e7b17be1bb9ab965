package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
)

// ErrNotObserved is for a StatefulSet whose controller has not yet seen its spec,
// so that nothing says which pods are outdated. Its reason is "NotObserved".
var ErrNotObserved = upgradekit.Refuse("NotObserved", "not yet observed by its controller")

// Members reads the sets and their pods from the server, and returns a member for
// each pod, with the pod's name and labels.
//
// A pod is Up once it has been ready for minReadySeconds. It is Down if it
// crash-loops, cannot pull its image or be scheduled, or has been unready for
// DownAfter, and else Starting. It is Gone if it is terminating, missing or about
// to be scaled away, but Down if it is missing behind a Down pod of an OrderedReady
// set. The error wraps [ErrNotObserved] or [ErrInvalid], or is the
// server's.
func (r Roller) Members(ctx context.Context, sets ...*appsv1.StatefulSet) ([]rollout.Member, error) {
	if err := r.validate(sets); err != nil {
		return nil, err
	}
	o, err := r.observeLive(ctx, sets)
	return o.members, err
}

// observation is some sets at one moment.
type observation struct {
	members []rollout.Member
	pods    map[string]*corev1.Pod
}

func (r Roller) observeLive(ctx context.Context, sets []*appsv1.StatefulSet) (observation, error) {
	live := make([]*appsv1.StatefulSet, len(sets))
	for i, set := range sets {
		var err error
		if live[i], err = fresh(ctx, r.API, set); err != nil {
			return observation{}, err
		}
	}
	return r.observe(ctx, r.API.Reader, live)
}

func (r Roller) observe(ctx context.Context, from client.Reader, sets []*appsv1.StatefulSet) (observation, error) {
	o := observation{pods: map[string]*corev1.Pod{}}
	for _, set := range sets {
		if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
			return observation{}, invalid("StatefulSet %s has the update strategy %q, want OnDelete, or its controller restarts pods too",
				set.Name, set.Spec.UpdateStrategy.Type)
		}
		if set.Status.ObservedGeneration < set.Generation || set.Status.UpdateRevision == "" {
			return observation{}, fmt.Errorf("StatefulSet %s is %w", set.Name, ErrNotObserved)
		}
		selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
		if err != nil {
			return observation{}, invalid("StatefulSet %s: %w", set.Name, err)
		}
		var list corev1.PodList
		if err := from.List(ctx, &list, client.InNamespace(set.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return observation{}, fmt.Errorf("listing the pods of %s: %w", set.Name, err)
		}
		pods := map[string]*corev1.Pod{}
		for i := range list.Items {
			if pod := &list.Items[i]; metav1.IsControlledBy(pod, set) {
				pods[pod.Name], o.pods[pod.Name] = pod, pod
			}
		}
		o.members = append(o.members, r.membersOf(set, pods)...)
	}
	return o, nil
}

// membersOf empties pods.
func (r Roller) membersOf(set *appsv1.StatefulSet, pods map[string]*corev1.Pod) []rollout.Member {
	var members []rollout.Member
	behindDown := false // OrderedReady creates no pod while one below it is stuck.
	start := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		m := rollout.Member{ID: fmt.Sprintf("%s-%d", set.Name, start+i), State: rollout.StateGone}
		pod := pods[m.ID]
		delete(pods, m.ID)
		if pod == nil {
			// The labels that it will have, so that selectors count it.
			m.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: m.ID, appsv1.PodIndexLabel: fmt.Sprint(start + i)}
			maps.Copy(m.Labels, set.Spec.Template.Labels)
			if behindDown {
				m.State = rollout.StateDown
			}
		} else if m.Labels = pod.Labels; pod.DeletionTimestamp == nil {
			m.State = r.stateOf(pod, time.Duration(set.Spec.MinReadySeconds)*time.Second)
			m.Outdated = pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
		}
		members = append(members, m)
		behindDown = behindDown || m.State == rollout.StateDown && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	}
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		members = append(members, rollout.Member{ID: name, State: rollout.StateGone, Labels: pods[name].Labels})
	}
	return members
}

func (r Roller) stateOf(pod *corev1.Pod, minReady time.Duration) rollout.State {
	since, stuck := pod.CreationTimestamp.Time, pod.Status.Phase == corev1.PodFailed
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			if minReady > 0 && time.Since(c.LastTransitionTime.Time) < minReady {
				return rollout.StateStarting
			}
			return rollout.StateUp
		case c.Type == corev1.PodReady && !c.LastTransitionTime.IsZero():
			since = c.LastTransitionTime.Time
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			stuck = true
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch ptr.Deref(c.State.Waiting, corev1.ContainerStateWaiting{}).Reason {
		case "CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError":
			stuck = true
		}
	}
	if stuck || time.Since(since) >= cmp.Or(r.DownAfter, 10*time.Minute) {
		return rollout.StateDown
	}
	return rollout.StateStarting
}
