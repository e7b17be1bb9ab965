package podstate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// Snapshot is the members of a rollout at one moment. Set its first two fields, and add pods.
type Snapshot struct {
	Now       time.Time
	DownAfter time.Duration

	Members []rollout.Member
	Pods    map[string]*corev1.Pod // by the ID of their member
	// Due has the missing pods that their controller should be creating now.
	Due []string
}

// Group is the pods that one controller should have.
type Group struct {
	Controller metav1.Object
	Want       []rollout.Member // only ID, Labels and Ordered count
	Outdated   func(*corev1.Pod) bool
	MinReady   time.Duration
}

// CheckSet refuses a StatefulSet whose pods cannot be rolled, or not yet.
func CheckSet(set *appsv1.StatefulSet) error {
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		return refuse.Invalid("StatefulSet %s has the update strategy %q, want OnDelete, or its controller restarts pods too",
			set.Name, set.Spec.UpdateStrategy.Type)
	}
	if set.Status.ObservedGeneration < set.Generation || set.Status.UpdateRevision == "" {
		return fmt.Errorf("StatefulSet %s is %w", set.Name, refuse.ErrNotObserved)
	}
	return nil
}

// AddSet adds the members of a set that [CheckSet] accepts.
func (s *Snapshot) AddSet(set *appsv1.StatefulSet, pods []corev1.Pod) {
	g := Group{
		Controller: set,
		MinReady:   time.Duration(set.Spec.MinReadySeconds) * time.Second,
		Outdated: func(pod *corev1.Pod) bool {
			return pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
		},
	}
	exists := controlledBy(set, pods)
	start := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		m := rollout.Member{
			ID:      fmt.Sprintf("%s-%d", set.Name, start+i),
			Ordered: set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		}
		if exists[m.ID] == nil {
			// The labels that it will have, so that selectors count it.
			m.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: m.ID, appsv1.PodIndexLabel: fmt.Sprint(start + i)}
			maps.Copy(m.Labels, set.Spec.Template.Labels)
		}
		g.Want = append(g.Want, m)
	}
	s.Add(g, pods)
}

// Add gives a member to each pod that a group wants, or has among those listed.
func (s *Snapshot) Add(g Group, listed []corev1.Pod) {
	pods := controlledBy(g.Controller, listed)
	if s.Pods == nil {
		s.Pods = map[string]*corev1.Pod{}
	}
	maps.Copy(s.Pods, pods)
	unwanted := maps.Clone(pods)
	lowerAreUp := true
	for _, want := range g.Want {
		delete(unwanted, want.ID)
		m := rollout.Member{ID: want.ID, State: rollout.StateGone, Ordered: want.Ordered, Labels: map[string]string{}}
		maps.Copy(m.Labels, want.Labels)
		pod := pods[m.ID]
		switch {
		case pod != nil:
			maps.Copy(m.Labels, pod.Labels)
			m.State = s.stateOf(pod, g.MinReady)
			m.Outdated = g.Outdated(pod)
			m.Running = m.State != rollout.StateGone && mainIsRunning(pod)
			m.MayRecover = m.State == rollout.StateDown && !s.isOverdue(pod)
		case lowerAreUp || !m.Ordered:
			s.Due = append(s.Due, m.ID)
		}
		lowerAreUp = lowerAreUp && m.State == rollout.StateUp
		s.Members = append(s.Members, m)
	}
	// These need no restart, whatever their revision.
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		s.Members = append(s.Members, rollout.Member{ID: name, State: rollout.StateGone, Leaving: true, Labels: maps.Clone(pods[name].Labels)})
	}
}

func controlledBy(controller metav1.Object, listed []corev1.Pod) map[string]*corev1.Pod {
	pods := map[string]*corev1.Pod{}
	for i := range listed {
		ref := metav1.GetControllerOfNoCopy(&listed[i])
		// The fake client gives no UIDs, so there only the name tells owners apart.
		if ref != nil && ref.UID == controller.GetUID() && (ref.UID != "" || ref.Name == controller.GetName()) {
			pods[listed[i].Name] = &listed[i]
		}
	}
	return pods
}

// MayClear reports whether a pod is Down only with trouble that often ends by itself.
func (s *Snapshot) MayClear(id string) bool {
	return s.Pods[id] != nil && s.troubleOf(s.Pods[id]) == passingTrouble
}

// StaysDown reports whether a member has been Down for DownAfter.
func (s *Snapshot) StaysDown(m rollout.Member) bool {
	pod := s.Pods[m.ID]
	return pod != nil && m.State == rollout.StateDown && !m.MayRecover && s.isOverdue(pod)
}

// CannotAnswer reports whether a member's own process, and no mere sidecar, keeps failing.
func (s *Snapshot) CannotAnswer(m rollout.Member) bool {
	return !m.Running || s.containerTrouble(mainStatus(s.Pods[m.ID])) != noTrouble
}
