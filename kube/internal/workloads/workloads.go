// Package workloads decides whether a workload runs an image, and names and judges a phase's Job.
// It is pure.
package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// Workload is what a StatefulSet, a Deployment and a DaemonSet have in common.
type Workload struct {
	Selector *metav1.LabelSelector

	template *corev1.PodTemplateSpec
	observed bool
	// wanted is how many pods it should have, and the rest is what its status counts.
	wanted, all, updated, ready int32
	owns                        func(ref *metav1.OwnerReference, pod *corev1.Pod) bool
	revisionLabel               string
	revision                    string // empty if the status does not name it
}

// Of returns false for an object of another type.
func Of(obj metav1.Object) (Workload, bool) {
	direct := func(ref *metav1.OwnerReference, _ *corev1.Pod) bool {
		return ref.UID == obj.GetUID() && ref.Name == obj.GetName()
	}
	switch w := obj.(type) {
	case *appsv1.StatefulSet:
		ready := w.Status.ReadyReplicas
		if w.Spec.MinReadySeconds > 0 {
			ready = w.Status.AvailableReplicas
		}
		return Workload{
			Selector: w.Spec.Selector, template: &w.Spec.Template, observed: w.Status.ObservedGeneration >= w.Generation,
			wanted: ptr.Deref(w.Spec.Replicas, 1), all: w.Status.Replicas, updated: w.Status.UpdatedReplicas, ready: ready,
			owns: direct, revisionLabel: appsv1.StatefulSetRevisionLabel, revision: w.Status.UpdateRevision,
		}, true
	case *appsv1.Deployment:
		return Workload{
			Selector: w.Spec.Selector, template: &w.Spec.Template, observed: w.Status.ObservedGeneration >= w.Generation,
			wanted: ptr.Deref(w.Spec.Replicas, 1), all: w.Status.Replicas, updated: w.Status.UpdatedReplicas, ready: w.Status.AvailableReplicas,
			owns: func(ref *metav1.OwnerReference, pod *corev1.Pod) bool {
				return ref.Kind == "ReplicaSet" && ref.Name == w.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
			},
			revisionLabel: appsv1.DefaultDeploymentUniqueLabelKey,
		}, true
	case *appsv1.DaemonSet:
		return Workload{
			Selector: w.Spec.Selector, template: &w.Spec.Template, observed: w.Status.ObservedGeneration >= w.Generation,
			wanted: w.Status.DesiredNumberScheduled, all: w.Status.CurrentNumberScheduled + w.Status.NumberMisscheduled,
			updated: w.Status.UpdatedNumberScheduled, ready: w.Status.NumberAvailable,
			owns: direct, revisionLabel: appsv1.ControllerRevisionHashLabelKey,
		}, true
	}
	return Workload{}, false
}

// Lacks says what keeps the workload from running an image, as far as it shows by itself, or "".
func (w Workload) Lacks(image string) string {
	switch {
	case !slices.ContainsFunc(w.template.Spec.Containers, func(c corev1.Container) bool { return isImage(c.Image, image) }):
		return "its template does not have the image " + refuse.Plain(image)
	case !w.observed:
		return "its controller has not seen the template yet"
	case w.wanted == 0:
		return "it has no pods, so nothing shows that the version runs"
	case w.updated < w.wanted || w.ready < w.wanted:
		return fmt.Sprintf("of %d pods, %d are updated and %d ready", w.wanted, w.updated, w.ready)
	case w.all > w.wanted:
		return "a pod has yet to go"
	}
	return ""
}

// PodsLack is like Lacks, for what the status hides: it lags, and a Deployment's leaves out a pod
// that is terminating, though that still runs the old version.
func (w Workload) PodsLack(pods []corev1.Pod) string {
	revision := w.revision
	var ready int32
	for i := range pods {
		pod := &pods[i]
		ref := metav1.GetControllerOfNoCopy(pod)
		ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		if ref == nil || !w.owns(ref, pod) || ended && ref.Kind == "ReplicaSet" { // A ReplicaSet leaves those behind.
			continue
		}
		revision = cmp.Or(revision, pod.Labels[w.revisionLabel])
		switch {
		case pod.DeletionTimestamp != nil:
			return "pod " + pod.Name + " is still terminating"
		case pod.Labels[w.revisionLabel] != revision:
			return "its pods are of different revisions"
		case !slices.ContainsFunc(pod.Status.Conditions, isReady):
			return "pod " + pod.Name + " is not ready"
		}
		ready++
	}
	if ready < w.wanted {
		return fmt.Sprintf("of %d pods, only %d are there", w.wanted, ready)
	}
	return ""
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

// isImage reports whether got is want, perhaps after a webhook has sent it to another registry
// or pinned its digest.
func isImage(got, want string) bool {
	if !strings.Contains(want, "@") {
		got, _, _ = strings.Cut(got, "@")
	}
	if host, path, found := strings.Cut(want, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		want = path
	}
	return want != "" && (got == want || strings.HasSuffix(got, "/"+want))
}
