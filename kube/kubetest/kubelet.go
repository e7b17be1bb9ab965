package kubetest

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const kubeletPeriod = 100 * time.Millisecond

// PauseKubelet keeps the stand-in kubelet of [Options.Pods] away from a namespace,
// so that new pods there stay Pending until resume is called. Pods that are ready
// stay so. If pauses overlap, the last to end resumes the kubelet. Calling resume
// again does nothing.
func (c *Cluster) PauseKubelet(namespace string) (resume func()) {
	c.kubelet.addPauses(namespace, 1)
	return sync.OnceFunc(func() { c.kubelet.addPauses(namespace, -1) })
}

func (c *Cluster) startKubelet(api kubernetes.Interface, o Options) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	if o.Run == nil {
		running.Go(func() { c.kubelet.run(ctx, api) })
	} else {
		n := &node{api: api, run: o.Run, paused: c.kubelet.isPaused, pods: map[types.UID]*podRun{}}
		running.Go(func() { n.serve(ctx) })
	}
	c.onStop(func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// kubelet gives pods the status that a real one would.
type kubelet struct {
	mu     sync.Mutex     // held during a write, so that none lands in a pause
	pauses map[string]int // by namespace
}

func (k *kubelet) addPauses(namespace string, n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses == nil {
		k.pauses = map[string]int{}
	}
	k.pauses[namespace] += n
}

func (k *kubelet) isPaused(namespace string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.pauses[namespace] > 0
}

// run starts pods until ctx ends. A failed request needs no handling, as a later
// round sees the pod again.
func (k *kubelet) run(ctx context.Context, api kubernetes.Interface) {
	var pending []corev1.Pod
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// Acting on the previous list leaves each pod unready for a whole period.
		for i := range pending {
			k.startPod(ctx, api, &pending[i])
		}
		pending = nil
		list, err := api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		if err == nil {
			pending = list.Items
		}
	}, kubeletPeriod)
}

func (k *kubelet) startPod(ctx context.Context, api kubernetes.Interface, pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses[pod.Namespace] > 0 {
		return
	}
	pod.Status = startedStatus(pod)
	_, _ = api.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}

func startedStatus(pod *corev1.Pod) corev1.PodStatus {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	status := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass}
	first := pod.Spec.Containers[0]
	if strings.Contains(first.Image, "broken") {
		ready.Status = corev1.ConditionFalse
		status.ContainerStatuses = []corev1.ContainerStatus{{
			Name:  first.Name,
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		}}
	}
	status.Conditions = []corev1.PodCondition{ready}
	return status
}
