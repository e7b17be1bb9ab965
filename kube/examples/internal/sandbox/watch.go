package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
)

// PodChange is one write to a pod.
type PodChange struct {
	Type watch.EventType
	Pod  *corev1.Pod
	// Ready is how many of the ensemble's pods are ready after it.
	Ready int
}

// Ready reports whether a pod is serving.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// WatchPods calls f, from another goroutine, for each write to e's pods from now
// until stop is called. When stop returns nil, f has seen every one of them.
func (c *Cluster) WatchPods(ctx context.Context, e *api.Ensemble, f func(PodChange)) (stop func() error, err error) {
	var pods corev1.PodList
	if err := c.Admin.List(ctx, &pods, client.InNamespace(e.Namespace), client.MatchingLabels{controller.Label: e.Name}); err != nil {
		return nil, err
	}
	ready := map[string]bool{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; Ready(pod) {
			ready[pod.Name] = true
		}
	}
	w, err := c.Admin.Watch(ctx, &corev1.PodList{}, &client.ListOptions{Namespace: e.Namespace, Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}})
	if err != nil {
		return nil, err
	}
	// A watch keeps the order of writes, so one more pod can mark its end.
	end := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, GenerateName: "end-of-watch-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "none", Image: "none"}}},
	}
	result := make(chan error, 1)
	go func(ensemble, endName string) { result <- follow(w, ensemble, endName, ready, f) }(e.Name, end.GenerateName)
	return func() error {
		defer w.Stop()
		if err := c.Admin.Create(ctx, end); err != nil {
			w.Stop()
			return errors.Join(err, <-result)
		}
		return errors.Join(<-result, c.Admin.Delete(ctx, end))
	}, nil
}

func follow(w watch.Interface, ensemble, endName string, ready map[string]bool, f func(PodChange)) error {
	for event := range w.ResultChan() {
		switch pod, ok := event.Object.(*corev1.Pod); {
		case !ok:
			return fmt.Errorf("the watch on the pods failed: %v", event.Object)
		case pod.GenerateName == endName && event.Type == watch.Added:
			return nil
		case pod.Labels[controller.Label] == ensemble:
			if delete(ready, pod.Name); event.Type != watch.Deleted && Ready(pod) {
				ready[pod.Name] = true
			}
			f(PodChange{event.Type, pod, len(ready)})
		}
	}
	return errors.New("the watch on the pods ended early")
}
