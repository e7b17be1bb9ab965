package kube

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/predicates"
)

// MigrationConfig returns the configuration for a registry of any Kubernetes
// object, typed or unstructured, with its marker in an annotation. Objects that
// are being deleted are skipped; if you replace Skip, call the old one.
//
// statusVersion reads the version that last handled the object from its status.
// It stands in for a marker that is missing, as on the day of adoption or after a
// kubectl replace. An object with neither is new.
func MigrationConfig[T client.Object](target, annotation string, statusVersion func(T) string) migrate.Config[T] {
	cfg := migrate.Config[T]{
		Target:    target,
		Clone:     apiclient.Clone[T],
		Equal:     func(a, b T) bool { return equality.Semantic.DeepEqual(a, b) },
		GetMarker: func(obj T) string { return obj.GetAnnotations()[annotation] },
		SetMarker: func(obj T, m migrate.Marker) { apiclient.Annotate(obj, map[string]string{annotation: m.String()}) },
		Skip: func(obj T) string {
			if obj.GetDeletionTimestamp() != nil {
				return "it is being deleted"
			}
			return ""
		},
	}
	if statusVersion != nil { // Else migrate.New says what is missing.
		cfg.Unmarked = func(obj T) (string, error) { return statusVersion(obj), nil }
	}
	return cfg
}

// olmRecordPrefix starts the annotations in which OLM v1 records a bundle.
const olmRecordPrefix = "olm.operatorframework.io/bundle-"

// PodAnnotations returns a copy of obj's annotations that is safe to put in a pod
// template. It leaves out the migration marker, the other annotations that this
// package reads and writes, OLM v1's record of the bundle, and kubectl's last applied
// configuration: a change in any of them would restart the pods.
func PodAnnotations(obj client.Object, markerAnnotation string) map[string]string {
	annotations := maps.Clone(obj.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, annotationPrefix) || strings.HasPrefix(key, olmRecordPrefix)
	})
	for _, key := range []string{
		markerAnnotation, corev1.LastAppliedConfigAnnotation,
		predicates.VersionAnnotation, predicates.NameAnnotation, predicates.ReleaseAnnotation,
	} {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		return nil
	}
	return annotations
}
