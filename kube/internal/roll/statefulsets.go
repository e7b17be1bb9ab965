package roll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
	"github.com/upgradekit/upgradekit/rollout"
)

// statefulSets is the source of Roll and RestartAll.
type statefulSets []*appsv1.StatefulSet

func (sets statefulSets) validate() error {
	if len(sets) == 0 || slices.Contains(sets, nil) {
		return refuse.Invalid("Roller needs at least one StatefulSet, and none that is nil")
	}
	return nil
}

func (sets statefulSets) setNames() []string {
	var names []string
	for _, set := range sets {
		names = append(names, set.Name)
	}
	return names
}

func (sets statefulSets) namespaceOf(pod string) (namespace string, ours bool) {
	for _, set := range sets {
		if set.Name == setrules.Stem(pod) {
			return set.Namespace, true
		}
	}
	return "", false
}

// stored reads the sets from the server.
func (sets statefulSets) stored(ctx context.Context, api apiclient.API) (statefulSets, error) {
	var all statefulSets
	for _, set := range sets {
		stored, err := apiclient.Fresh(ctx, api, set)
		if err != nil {
			return nil, err
		}
		all = append(all, stored)
	}
	return all, nil
}

func (sets statefulSets) current(ctx context.Context, api apiclient.API) (source, error) {
	stored, err := sets.stored(ctx, api)
	if apierrors.IsNotFound(err) { // It may be between the two halves of Recreate.
		return nil, fmt.Errorf("a StatefulSet %w: %w", errStale, err)
	}
	if err != nil {
		return nil, err
	}
	for i, set := range stored {
		// A pod would come back with a template that the policy was not made for,
		// or not at all.
		if !equality.Semantic.DeepEqual(set.Spec.Template, sets[i].Spec.Template) || set.DeletionTimestamp != nil {
			return nil, fmt.Errorf("StatefulSet %s %w", set.Name, errStale)
		}
	}
	return stored, nil
}

func (sets statefulSets) read(ctx context.Context, from client.Reader, downAfter time.Duration) (snapshot, error) {
	seen := newSnapshot(downAfter)
	for _, set := range sets {
		if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
			return snapshot{}, refuse.Invalid("StatefulSet %s has the update strategy %q, want OnDelete, or its controller restarts pods too",
				set.Name, set.Spec.UpdateStrategy.Type)
		}
		if set.Status.ObservedGeneration < set.Generation || set.Status.UpdateRevision == "" {
			return snapshot{}, fmt.Errorf("StatefulSet %s is %w", set.Name, refuse.ErrNotObserved)
		}
		selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
		if err != nil {
			return snapshot{}, refuse.Invalid("StatefulSet %s: %w", set.Name, err)
		}
		pods, err := listControlled(ctx, from, set, set.Namespace, selector)
		if err != nil {
			return snapshot{}, err
		}
		seen.add(groupOf(set, pods), pods)
	}
	return seen, nil
}

func groupOf(set *appsv1.StatefulSet, pods map[string]*corev1.Pod) group {
	g := group{
		minReady: time.Duration(set.Spec.MinReadySeconds) * time.Second,
		outdated: func(pod *corev1.Pod) bool {
			return pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
		},
	}
	start := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		m := rollout.Member{
			ID:      fmt.Sprintf("%s-%d", set.Name, start+i),
			Ordered: set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		}
		if pods[m.ID] == nil {
			// The labels that it will have, so that selectors count it.
			m.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: m.ID, appsv1.PodIndexLabel: fmt.Sprint(start + i)}
			maps.Copy(m.Labels, set.Spec.Template.Labels)
		}
		g.want = append(g.want, m)
	}
	return g
}
