package setrules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// CheckSelector refuses what the server would, as the other rules rely on it.
func CheckSelector(set *appsv1.StatefulSet) error {
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return refuse.Invalid("the selector of StatefulSet %s: %w", set.Name, err)
	}
	if selector.Empty() || !selector.Matches(labels.Set(set.Spec.Template.Labels)) {
		return refuse.Invalid("StatefulSet %s needs a selector that its template's labels match", set.Name)
	}
	return nil
}

func selects(set *appsv1.StatefulSet, podLabels labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	return err == nil && selector.Matches(podLabels)
}

// SameImmutableFields compares as the server would, after its defaults.
func SameImmutableFields(a, b *appsv1.StatefulSet) bool {
	return equality.Semantic.DeepEqual(immutableFields(a), immutableFields(b))
}

func immutableFields(set *appsv1.StatefulSet) appsv1.StatefulSetSpec {
	spec := appsv1.StatefulSetSpec{
		Selector:            set.Spec.Selector,
		ServiceName:         set.Spec.ServiceName,
		PodManagementPolicy: cmp.Or(set.Spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement),
	}
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, ptr.To(corev1.PersistentVolumeFilesystem))
		spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, claim)
	}
	return spec
}

// IsSettled reports whether the set's controller has seen its spec and adopted its pods.
// A sync that is still adopting would give them an owner that is gone.
func IsSettled(set *appsv1.StatefulSet, pods []corev1.Pod) bool {
	return set.Status.ObservedGeneration >= set.Generation && !slices.ContainsFunc(pods, awaitsAdoption)
}

func awaitsAdoption(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && metav1.GetControllerOf(&pod) == nil
}

// DeletesClaims reports whether the set's claims go when it does.
func DeletesClaims(set *appsv1.StatefulSet) bool {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return len(set.Spec.VolumeClaimTemplates) > 0 && policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// TemplateOf returns the template of the claim TEMPLATE-SET-ORDINAL, or nil.
func TemplateOf(set *appsv1.StatefulSet, claim string) *corev1.PersistentVolumeClaim {
	for i, template := range set.Spec.VolumeClaimTemplates {
		if template.Name+"-"+set.Name == Stem(claim) {
			return &set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}

// KeepsPod reports whether the set wants the pod that a claim is for.
func KeepsPod(set *appsv1.StatefulSet, claim string) bool {
	ordinal, err := strconv.Atoi(claim[strings.LastIndexByte(claim, '-')+1:])
	start := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return err == nil && ordinal >= start && ordinal < start+int(ptr.Deref(set.Spec.Replicas, 1))
}

// CheckOrphans is like checkRecreate, when the old set is gone already.
func CheckOrphans(desired *appsv1.StatefulSet, pods []corev1.Pod) error {
	i := slices.IndexFunc(pods, awaitsAdoption)
	switch {
	case i < 0:
		return nil
	case pods[i].Spec.Hostname != pods[i].Name: // No controller made it, as in a test.
		return checkAdoption(desired, pods)
	}
	return CheckRecreate(formerSet(&pods[i]), desired, pods)
}

// formerSet returns what a pod still shows of the set that made it.
func formerSet(pod *corev1.Pod) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{}
	set.Name = Stem(pod.Name)
	set.Spec.ServiceName = pod.Spec.Subdomain
	for _, volume := range pod.Spec.Volumes {
		claim := volume.PersistentVolumeClaim
		if claim != nil && claim.ClaimName == volume.Name+"-"+pod.Name {
			template := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}}
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, template)
		}
	}
	return set
}

// CheckOwner refuses a live set that is someone else's.
func CheckOwner(live, desired *appsv1.StatefulSet) error {
	owner := metav1.GetControllerOf(live)
	wanted := metav1.GetControllerOf(desired)
	if owner != nil && wanted != nil && owner.UID != wanted.UID {
		return refuse.Invalid("StatefulSet %s is controlled by another owner, the %s %q", live.Name, refuse.Plain(owner.Kind), owner.Name)
	}
	return nil
}

// CheckRecreate refuses a new set that could not carry on with the old one's pods.
func CheckRecreate(live, desired *appsv1.StatefulSet, pods []corev1.Pod) error {
	if err := CheckOwner(live, desired); err != nil {
		return err
	}
	if live.Spec.Ordinals != nil && live.Spec.Ordinals.Start != 0 && desired.Spec.Ordinals == nil {
		return refuse.Invalid("StatefulSet %s starts at ordinal %d, and needs Ordinals to be recreated, or the new set would delete its highest pods",
			live.Name, live.Spec.Ordinals.Start)
	}
	if live.Spec.ServiceName != desired.Spec.ServiceName {
		return refuse.Invalid("StatefulSet %s has the serviceName %q, and its pods cannot take %q as their subdomain",
			live.Name, live.Spec.ServiceName, desired.Spec.ServiceName)
	}
	had := templateNames(live)
	wants := templateNames(desired)
	if !slices.Equal(had, wants) {
		return refuse.Invalid("StatefulSet %s has the claim templates %q; with %q its controller would fail on the running pods, or leave their data behind",
			live.Name, had, wants)
	}
	return checkAdoption(desired, pods)
}

const templateFirst = "roll the new labels out in the pod template first, and then change the selector"

// checkAdoption refuses a new set that would not keep the pods.
func checkAdoption(desired *appsv1.StatefulSet, pods []corev1.Pod) error {
	if desired.Spec.Replicas == nil {
		return refuse.Invalid("StatefulSet %s needs Replicas to be recreated, or the new set would scale its pods down to one", desired.Name)
	}
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && !selects(desired, pod.Labels) {
			return refuse.Invalid("pod %s does not match the selector %q, and would be abandoned; %s",
				pod.Name, metav1.FormatLabelSelector(desired.Spec.Selector), templateFirst)
		}
	}
	return nil
}

func templateNames(set *appsv1.StatefulSet) []string {
	var names []string
	for _, template := range set.Spec.VolumeClaimTemplates {
		names = append(names, template.Name)
	}
	slices.Sort(names)
	return names
}

// Stem returns "db" for "db-12", and "" for a name that ends in no number.
func Stem(pod string) string {
	rest := strings.TrimRight(pod, "0123456789")
	name, numbered := strings.CutSuffix(rest, "-")
	if !numbered || rest == pod {
		return ""
	}
	return name
}
