package podstate

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/rollout"
)

// stateOf says how a pod that is to stay is doing.
func (s *Snapshot) stateOf(pod *corev1.Pod, minReady time.Duration) rollout.State {
	disrupted := conditionOf(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
	// The kubelet leaves that condition on a pod that it has ended, which stays.
	if pod.DeletionTimestamp != nil || disrupted && !hasEnded(pod) {
		return rollout.StateGone
	}
	ready := conditionOf(pod, corev1.PodReady)
	if ready.Status == corev1.ConditionTrue {
		if minReady > 0 && s.Now.Sub(ready.LastTransitionTime.Time) < minReady {
			return rollout.StateStarting
		}
		return rollout.StateUp
	}
	if s.troubleOf(pod) == noTrouble {
		return rollout.StateStarting
	}
	return rollout.StateDown
}

// trouble is how badly an unready pod is doing.
type trouble int

const (
	noTrouble trouble = iota
	// passingTrouble often ends by itself: a node is added, a registry answers, or a Secret arrives.
	passingTrouble
	lastingTrouble
)

func (s *Snapshot) troubleOf(pod *corev1.Pod) trouble {
	if s.isOverdue(pod) {
		return lastingTrouble
	}
	return s.visibleTrouble(pod)
}

// isOverdue reports whether an unready pod has had all the time that it gets.
func (s *Snapshot) isOverdue(pod *corev1.Pod) bool {
	return hasEnded(pod) || s.Now.Sub(unreadySince(pod)) >= s.DownAfter+s.startupAllowance(pod)
}

// startupAllowance returns how long the startupProbes allow, of containers whose run began within that
// time. One that has just passed its probe is yet to be ready.
func (s *Snapshot) startupAllowance(pod *corev1.Pod) (allowance time.Duration) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		status := statusOf(pod, c.Name)
		if c.StartupProbe == nil || status.State.Running == nil {
			continue
		}
		probe := c.StartupProbe
		seconds := int64(probe.InitialDelaySeconds) + int64(cmp.Or(probe.FailureThreshold, 3))*int64(cmp.Or(probe.PeriodSeconds, 10))
		window := time.Duration(min(seconds, math.MaxInt32)) * time.Second
		longestRun := window
		if ptr.Deref(status.Started, false) {
			longestRun += s.DownAfter
		}
		if started := status.State.Running.StartedAt; started.IsZero() || s.Now.Sub(started.Time) < longestRun {
			allowance = max(allowance, window)
		}
	}
	return allowance
}

// mainStatus returns the status of the container that kubectl takes for the default one.
func mainStatus(pod *corev1.Pod) corev1.ContainerStatus {
	name := pod.Annotations["kubectl.kubernetes.io/default-container"]
	named := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	if !named && len(pod.Spec.Containers) > 0 {
		name = pod.Spec.Containers[0].Name
	}
	return statusOf(pod, name)
}

func mainIsRunning(pod *corev1.Pod) bool {
	return !hasEnded(pod) && mainStatus(pod).State.Running != nil
}

// statusOf returns the zero status if the pod has none for that container.
func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == container }); i >= 0 {
			return statuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// visibleTrouble is the trouble that a pod's status names, however long it has been unready.
func (s *Snapshot) visibleTrouble(pod *corev1.Pod) trouble {
	worst := noTrouble
	if isUnschedulable(pod) {
		worst = passingTrouble
	}
	for _, c := range pod.Status.InitContainerStatuses {
		completed := c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
		if !completed {
			worst = max(worst, s.containerTrouble(c))
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		worst = max(worst, s.containerTrouble(c))
	}
	return worst
}

func (s *Snapshot) containerTrouble(c corev1.ContainerStatus) trouble {
	if c.State.Waiting != nil {
		switch c.State.Waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff": // The kubelet alternates between the two.
			return passingTrouble
		case "CreateContainerConfigError": // A Secret or a ConfigMap is missing.
			return passingTrouble
		case "CrashLoopBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerError", "RunContainerError":
			return lastingTrouble
		}
	}
	if s.isBetweenCrashes(c) {
		return lastingTrouble
	}
	return noTrouble
}

// backOffReset is how long a container must run for the kubelet to forget its crashes.
const backOffReset = 10 * time.Minute

// isBetweenCrashes reports whether a container is in a crash loop, at a moment when
// it does not say CrashLoopBackOff because it is running or has just ended. The
// kubelet backs off from the second crash on.
func (s *Snapshot) isBetweenCrashes(c corev1.ContainerStatus) bool {
	crashes := c.RestartCount
	last := c.LastTerminationState.Terminated
	if c.State.Terminated != nil {
		crashes++
		last = c.State.Terminated
	}
	if c.Ready || crashes < 2 || last == nil {
		return false
	}
	ranLong := !last.StartedAt.IsZero() && last.FinishedAt.Sub(last.StartedAt.Time) >= backOffReset
	longAgo := !last.FinishedAt.IsZero() && s.Now.Sub(last.FinishedAt.Time) >= backOffReset
	return !ranLong && !longAgo
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func isUnschedulable(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

func unreadySince(pod *corev1.Pod) time.Time {
	ready := conditionOf(pod, corev1.PodReady).LastTransitionTime
	scheduled := conditionOf(pod, corev1.PodScheduled).LastTransitionTime
	switch {
	case !ready.IsZero():
		return ready.Time
	case !scheduled.IsZero() && isUnschedulable(pod):
		return scheduled.Time
	}
	return pod.CreationTimestamp.Time
}

// conditionOf returns the zero condition if the pod has none of that type.
func conditionOf(pod *corev1.Pod, t corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == t {
			return c
		}
	}
	return corev1.PodCondition{}
}
