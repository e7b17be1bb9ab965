package kubetest

import (
	"context"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// nodeName is where pods are bound. The server deletes a pod that has no node at once, and
// leaves one that has it Terminating until its kubelet is done.
const nodeName = "kubetest"

type runFunc = func(ctx context.Context, pod *corev1.Pod, container corev1.Container, ready func(bool)) error

// node is the scheduler and the kubelet for [Options.Run].
type node struct {
	api    kubernetes.Interface
	run    runFunc
	paused func(namespace string) bool

	pods    map[types.UID]*podRun // only the informer's handler uses it
	running sync.WaitGroup
}

// serve runs pods until ctx ends, and returns once their containers have.
func (n *node) serve(ctx context.Context) {
	informer := informers.NewSharedInformerFactory(n.api, 0).Core().V1().Pods().Informer()
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{ // It fails only after a stop.
		AddFunc: func(obj any) { n.see(ctx, obj.(*corev1.Pod)) },
		UpdateFunc: func(old, obj any) {
			if old.(*corev1.Pod).UID != obj.(*corev1.Pod).UID { // The watch has missed a delete.
				n.forget(old)
			}
			n.see(ctx, obj.(*corev1.Pod))
		},
		DeleteFunc: n.forget,
	})
	informer.RunWithContext(ctx)
	n.running.Wait()
}

func (n *node) see(ctx context.Context, pod *corev1.Pod) {
	p, known := n.pods[pod.UID]
	if !known {
		p = newPodRun(ctx, pod, n.run)
		n.pods[pod.UID] = p
		n.running.Go(func() { n.tend(ctx, p) })
	}
	p.update(func() { p.pod = pod })
	if pod.DeletionTimestamp != nil {
		p.stop()
	}
}

func (n *node) forget(obj any) {
	if missed, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	uid := obj.(*corev1.Pod).UID
	n.pods[uid].stop()
	delete(n.pods, uid)
}

// tend takes one pod from its binding to its removal.
func (n *node) tend(ctx context.Context, p *podRun) {
	pod := p.latest()
	pods := n.api.CoreV1().Pods(pod.Namespace)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Name: nodeName}}
	_ = wait.PollUntilContextCancel(p.ctx, kubeletPeriod, true, func(ctx context.Context) (bool, error) {
		return !n.paused(pod.Namespace) && (p.latest().Spec.NodeName != "" || pods.Bind(ctx, binding, metav1.CreateOptions{}) == nil), nil
	})

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		p.runContainers()
	}()
	for running := true; running; {
		select {
		case <-p.changed:
		case <-ended:
			running = false
		}
		n.publish(ctx, p)
	}

	<-p.ctx.Done()
	persist(ctx, func() error {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	})
}

// publish writes a pod's status, if that has changed.
func (n *node) publish(ctx context.Context, p *podRun) {
	pod := p.latest()
	pods := n.api.CoreV1().Pods(pod.Namespace)
	persist(ctx, func() error {
		return retry.RetryOnConflict(wait.Backoff{Steps: math.MaxInt, Duration: time.Millisecond}, func() error {
			stored, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
			if err != nil || stored.UID != pod.UID {
				return err
			}
			status := p.status(stored)
			if !equality.Semantic.DeepEqual(status, stored.Status) {
				stored.Status = status
				_, err = pods.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
			}
			return err
		})
	})
}

// persist repeats a request until it succeeds, or the pod or the cluster is gone.
func persist(ctx context.Context, request func() error) {
	_ = wait.PollUntilContextCancel(ctx, kubeletPeriod, true, func(context.Context) (bool, error) {
		err := request()
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err), nil
	})
}
