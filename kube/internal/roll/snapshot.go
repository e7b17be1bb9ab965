package roll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/rollout"
)

// source is where the members of a rollout come from.
type source interface {
	validate() error
	// current returns the source as the server has it now. The error wraps errStale
	// if that is not what the caller meant.
	current(ctx context.Context, api apiclient.API) (source, error)
	read(ctx context.Context, from client.Reader, downAfter time.Duration) (snapshot, error)
	// setNames is empty if the pods are not those of StatefulSets.
	setNames() []string
	// namespaceOf tells by its name whether a pod belongs here, as the pod may be
	// gone. An owner's other pods may be rolled by other calls.
	namespaceOf(pod string) (namespace string, ours bool)
}

// listControlled returns the pods that a controller owns, by name.
func listControlled(ctx context.Context, from client.Reader, controller client.Object, namespace string, selector labels.Selector) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	if err := from.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", controller.GetName(), err)
	}
	pods := map[string]*corev1.Pod{}
	for i := range list.Items {
		pod := &list.Items[i]
		ref := metav1.GetControllerOfNoCopy(pod)
		// The fake client gives no UIDs, so there only the name tells owners apart.
		if ref != nil && ref.UID == controller.GetUID() && (ref.UID != "" || ref.Name == controller.GetName()) {
			pods[pod.Name] = pod
		}
	}
	return pods, nil
}

// group is the pods that one controller should have.
type group struct {
	want     []rollout.Member // only ID, Labels and Ordered count
	outdated func(*corev1.Pod) bool
	minReady time.Duration
}

// snapshot is the members of a rollout at one moment.
type snapshot struct {
	now       time.Time
	downAfter time.Duration

	members []rollout.Member
	pods    map[string]*corev1.Pod
	// due has the missing pods that their controller should be creating now.
	due []string
}

func newSnapshot(downAfter time.Duration) snapshot {
	return snapshot{now: time.Now(), downAfter: downAfter, pods: map[string]*corev1.Pod{}}
}

// add gives a member to each pod that a group wants or has.
func (s *snapshot) add(g group, pods map[string]*corev1.Pod) {
	maps.Copy(s.pods, pods)
	unwanted := maps.Clone(pods)
	lowerAreUp := true
	for _, want := range g.want {
		delete(unwanted, want.ID)
		m := rollout.Member{ID: want.ID, State: rollout.StateGone, Ordered: want.Ordered, Labels: map[string]string{}}
		maps.Copy(m.Labels, want.Labels)
		pod := pods[m.ID]
		switch {
		case pod != nil:
			maps.Copy(m.Labels, pod.Labels)
			m.State = s.stateOf(pod, g.minReady)
			m.Outdated = g.outdated(pod)
		case lowerAreUp || !m.Ordered:
			s.due = append(s.due, m.ID)
		}
		lowerAreUp = lowerAreUp && m.State == rollout.StateUp
		s.members = append(s.members, m)
	}
	// These need no restart, whatever their revision.
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		s.members = append(s.members, rollout.Member{ID: name, State: rollout.StateGone, Leaving: true, Labels: maps.Clone(pods[name].Labels)})
	}
}
