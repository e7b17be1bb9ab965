package setrules

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// restartedAt is what kubectl rollout restart puts in the pod template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// WithRestart returns a copy of desired with the restartedAt of the newest pod, and whether
// that is a change. A revision is a hash of the template, so without it all pods are outdated.
func WithRestart(desired *appsv1.StatefulSet, pods []corev1.Pod) (heir *appsv1.StatefulSet, changed bool) {
	heir = desired.DeepCopy()
	if len(pods) == 0 || desired.Spec.Template.Annotations[restartedAt] != "" {
		return heir, false
	}
	newest := slices.MaxFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Annotations[restartedAt], b.Annotations[restartedAt]))
	})
	when, restarted := newest.Annotations[restartedAt]
	if restarted {
		metav1.SetMetaDataAnnotation(&heir.Spec.Template.ObjectMeta, restartedAt, when)
	}
	return heir, restarted
}

// CheckRestarts refuses a new set under which a pod would get a revision that nobody has
// asked for. admitted is desired with the server's defaults, or desired itself.
func CheckRestarts(live, admitted, desired *appsv1.StatefulSet, pods []corev1.Pod) error {
	if len(pods) > 0 && !selects(desired, live.Spec.Template.Labels) {
		return refuse.Invalid("the selector of StatefulSet %s needs a label that its pod template lacks, and adding that restarts every pod; %s",
			live.Name, templateFirst)
	}
	heir, _ := WithRestart(admitted, pods)
	wanted, _ := fields.Of(heir.Spec.Template) // A template always survives JSON.
	present, _ := fields.Of(live.Spec.Template)
	addsNothing := fields.Within(wanted, present)
	// If the server did not say, the defaults are missing, and cannot be told from a removal.
	sameTemplate := equality.Semantic.DeepEqual(heir.Spec.Template, live.Spec.Template) || admitted == desired && addsNothing
	outdated := slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.Labels[appsv1.StatefulSetRevisionLabel] != live.Status.UpdateRevision
	})
	finished := sameTemplate && !outdated && live.Status.CurrentRevision == live.Status.UpdateRevision
	// A new set has no current revision to give to the pods below its partition.
	if partition := partitionOf(desired, live); partition > 0 && !finished {
		return refuse.Invalid("StatefulSet %s has the partition %d, and a new set could not hold pods back; lower it to 0 first", live.Name, partition)
	}
	if live.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType && desired.Spec.UpdateStrategy.Type == "" && (outdated || !sameTemplate) {
		return refuse.Invalid("StatefulSet %s holds its pods back with OnDelete, and a new set without a strategy would restart them; name one", live.Name)
	}
	others := managedfields.TemplateEditors(live, restartedAt)
	for _, e := range admitted.ManagedFields { // The dry run shows the caller's own name.
		others = slices.DeleteFunc(others, func(manager string) bool { return manager == e.Manager })
	}
	if addsNothing && !sameTemplate && len(others) > 0 {
		return refuse.Invalid("the field managers %q have added to the pod template of StatefulSet %s, and a new set without that would restart every pod; "+
			"put it in the desired template, or take it out of the set", others, live.Name)
	}
	return nil
}

// partitionOf returns the partition of the first set that says anything about it. People
// often set one on a set whose operator knows nothing of partitions.
func partitionOf(sets ...*appsv1.StatefulSet) int32 {
	for _, set := range sets {
		strategy := set.Spec.UpdateStrategy
		if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
			return *strategy.RollingUpdate.Partition
		}
		if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			break
		}
	}
	return 0
}
