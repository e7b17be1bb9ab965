package kubetest

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// podRun is the containers of one pod.
type podRun struct {
	ctx     context.Context // ends when the pod is deleted
	stop    context.CancelFunc
	run     runFunc
	changed chan struct{}

	mu         sync.Mutex
	pod        *corev1.Pod // as last seen
	phase      corev1.PodPhase
	containers map[string]*corev1.ContainerStatus
}

func newPodRun(ctx context.Context, pod *corev1.Pod, run runFunc) *podRun {
	p := &podRun{pod: pod, run: run, phase: corev1.PodPending, changed: make(chan struct{}, 1), containers: map[string]*corev1.ContainerStatus{}}
	p.ctx, p.stop = context.WithCancel(ctx)
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		p.containers[c.Name] = &corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: waiting("ContainerCreating"), Started: ptr.To(false)}
	}
	return p
}

func waiting(reason string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

// now is in whole seconds, as the server stores it.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

func (p *podRun) latest() *corev1.Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pod
}

func (p *podRun) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func isSidecar(c corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// runContainers returns once the pod has ended or is deleted, and no container runs.
func (p *podRun) runContainers() {
	spec := p.latest().Spec
	sidecarCtx, stopSidecars := context.WithCancel(p.ctx)
	var sidecars, main sync.WaitGroup
	var failed atomic.Bool
	defer func() {
		stopSidecars()
		sidecars.Wait()
		p.update(func() {
			p.phase = map[bool]corev1.PodPhase{false: corev1.PodSucceeded, true: corev1.PodFailed}[failed.Load()]
		})
	}()

	initPolicy := corev1.RestartPolicyOnFailure
	if spec.RestartPolicy == corev1.RestartPolicyNever {
		initPolicy = corev1.RestartPolicyNever
	}
	for _, c := range spec.InitContainers {
		if isSidecar(c) {
			sidecars.Go(func() { _ = p.keepRunning(sidecarCtx, c, corev1.RestartPolicyAlways) })
		} else if p.keepRunning(p.ctx, c, initPolicy) != nil {
			failed.Store(true)
			return
		}
	}
	p.update(func() { p.phase = corev1.PodRunning })
	for _, c := range spec.Containers {
		main.Go(func() {
			if p.keepRunning(p.ctx, c, spec.RestartPolicy) != nil {
				failed.Store(true)
			}
		})
	}
	main.Wait()
}

// keepRunning runs a container for as long as the policy says, and returns its last error.
// Like a kubelet, it restarts at once after the first crash, and backs off from the second on.
func (p *podRun) keepRunning(ctx context.Context, c corev1.Container, policy corev1.RestartPolicy) error {
	const firstBackOff, lastBackOff = time.Second, 8 * time.Second
	status := p.containers[c.Name]
	var backOff time.Duration
	for restarts := int32(0); ctx.Err() == nil; restarts++ {
		err := p.runOnce(ctx, c, restarts)
		if ctx.Err() != nil || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && err == nil {
			return err
		}
		if backOff > 0 {
			p.update(func() {
				status.LastTerminationState = status.State
				status.State = waiting("CrashLoopBackOff")
			})
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(backOff, kubeletPeriod)):
		}
		backOff = min(max(2*backOff, firstBackOff), lastBackOff)
	}
	return ctx.Err()
}

func (p *podRun) runOnce(ctx context.Context, c corev1.Container, restarts int32) error {
	status := p.containers[c.Name]
	running := &corev1.ContainerStateRunning{StartedAt: now()}
	p.update(func() {
		if status.State.Terminated != nil {
			status.LastTerminationState = status.State
		}
		status.State = corev1.ContainerState{Running: running}
		status.Started = ptr.To(true)
		status.RestartCount = restarts
	})
	pod := p.latest().DeepCopy()
	pod.Spec.NodeName = cmp.Or(pod.Spec.NodeName, nodeName)
	err := p.run(ctx, pod, *c.DeepCopy(), func(ready bool) {
		p.update(func() {
			if status.State.Running == running { // A late probe says nothing about the next run.
				status.Ready = ready
			}
		})
	})
	end := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: running.StartedAt, FinishedAt: now()}
	if err != nil {
		end.ExitCode = 1
		end.Reason = "Error"
		end.Message = fields.Cut(err.Error(), 1024)
	}
	p.update(func() {
		status.State = corev1.ContainerState{Terminated: end}
		status.Started = ptr.To(false)
		status.Ready = false
	})
	return err
}

// status returns the stored pod's status, with what its containers are doing.
func (p *podRun) status(stored *corev1.Pod) corev1.PodStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := stored.Status.DeepCopy()
	status.Phase = p.phase
	status.InitContainerStatuses = nil
	status.ContainerStatuses = nil
	ready := true
	for _, c := range stored.Spec.InitContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, *p.containers[c.Name].DeepCopy())
		ready = ready && (!isSidecar(c) || p.containers[c.Name].Ready)
	}
	for _, c := range stored.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, *p.containers[c.Name].DeepCopy())
		ready = ready && p.containers[c.Name].Ready
	}
	setCondition(status, corev1.PodInitialized, p.phase != corev1.PodPending)
	setCondition(status, corev1.ContainersReady, ready)
	for _, gate := range stored.Spec.ReadinessGates {
		ready = ready && slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
	}
	setCondition(status, corev1.PodReady, ready)
	return *status
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if status.Conditions[i].Status != condition.Status {
		status.Conditions[i] = condition
	}
}
