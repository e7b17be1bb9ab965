package localapi

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RunKubelet stands in for a kubelet in one namespace until ctx ends. A new pod
// becomes ready within about two periods, unless the name of its first image
// contains "broken": then it crash-loops.
func RunKubelet(ctx context.Context, c client.Client, namespace string, period time.Duration) {
	var seen corev1.PodList
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// Acting on the previous list leaves each pod unready for a whole period.
		// A failure needs no handling, as the next round sees the pod again.
		for i := range seen.Items {
			if pod := &seen.Items[i]; pod.Status.Phase == corev1.PodPending {
				pod.Status = statusOf(pod)
				_ = c.Status().Update(ctx, pod)
			}
		}
		seen = corev1.PodList{}
		_ = c.List(ctx, &seen, client.InNamespace(namespace))
	}, period)
}

func statusOf(pod *corev1.Pod) corev1.PodStatus {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	status := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass}
	if c := pod.Spec.Containers[0]; strings.Contains(c.Image, "broken") {
		ready.Status = corev1.ConditionFalse
		status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: c.Name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		}}
	}
	status.Conditions = []corev1.PodCondition{ready}
	return status
}
