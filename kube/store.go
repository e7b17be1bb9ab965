package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
		Clone:     clone[T],
		Equal:     func(a, b T) bool { return equality.Semantic.DeepEqual(a, b) },
		GetMarker: func(obj T) string { return obj.GetAnnotations()[annotation] },
		SetMarker: func(obj T, m migrate.Marker) { annotate(obj, map[string]string{annotation: m.String()}) },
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

func annotate(obj client.Object, add map[string]string) {
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations())
	maps.Copy(annotations, add)
	obj.SetAnnotations(annotations)
}

// PodAnnotations returns a copy of obj's annotations that is safe to put in a pod
// template. It leaves out the migration marker, the other annotations that this
// package reads and writes, and kubectl's last applied configuration: a change in any of
// them would restart the pods.
func PodAnnotations(obj client.Object, markerAnnotation string) map[string]string {
	annotations := maps.Clone(obj.GetAnnotations())
	for _, key := range []string{
		markerAnnotation, DisabledGuardsAnnotation, FullRestartAnnotation, corev1.LastAppliedConfigAnnotation,
		predicates.VersionAnnotation, predicates.NameAnnotation, predicates.ReleaseAnnotation,
	} {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		return nil
	}
	return annotations
}

// Store is a [migrate.Store] on an API server. It writes a merge patch, so stored
// fields that T lacks survive, and asks for strict validation, so a field that an
// outdated CRD lacks is an error and not a lost value.
//
// RBAC: get and patch on the resource.
type Store[T client.Object] struct{ API API }

// Reload reads obj from the server. A new object of the same name is [migrate.ErrGone].
func (s Store[T]) Reload(ctx context.Context, obj T) (T, error) {
	if err := s.API.validate(); err != nil {
		return obj, err
	}
	stored, err := fresh(ctx, s.API, obj)
	switch {
	case err != nil:
		return obj, classify(err)
	case stored.GetUID() != obj.GetUID():
		return obj, fmt.Errorf("%w: another has its name now", migrate.ErrGone)
	}
	return stored, nil
}

// Commit writes the difference between before and after, locked on before's
// resourceVersion. A change in status is [migrate.ErrRejected], since that cannot
// be saved in the same write.
func (s Store[T]) Commit(ctx context.Context, before, after T) (T, error) {
	patch, err := s.patch(ctx, before, after)
	if err != nil {
		return before, err
	}
	stored := blank(before)
	if err := s.API.Client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), strict); err != nil {
		return before, classify(err)
	}
	return stored, nil
}

func (s Store[T]) patch(ctx context.Context, before, after T) ([]byte, error) {
	var patch object
	data, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err == nil {
		err = utiljson.Unmarshal(data, &patch)
	}
	if err == nil {
		err = s.API.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", migrate.ErrRejected, err)
	}
	if _, ok := patch["status"]; ok {
		return nil, fmt.Errorf("%w: a step changed the status, which the server would ignore; set it in Migrator.SetStatus", migrate.ErrRejected)
	}
	if _, whole := client.Object(before).(*unstructured.Unstructured); whole || !hasListOfObjects(patch) {
		return data, nil
	}

	// A merge patch replaces a list whole, with only the fields that T has.
	stored, known := &unstructured.Unstructured{}, object{}
	gvk, err := s.API.Client.GroupVersionKindFor(before)
	if err != nil {
		return nil, err
	}
	stored.SetGroupVersionKind(gvk)
	if err := s.API.Reader.Get(ctx, client.ObjectKeyFromObject(before), stored); err != nil {
		return nil, classify(err)
	}
	if stored.GetResourceVersion() != before.GetResourceVersion() {
		return nil, migrate.ErrConflict
	}
	if data, err = json.Marshal(before); err == nil {
		err = utiljson.Unmarshal(data, &known)
	}
	if err == nil {
		err = keepUnknown("", patch, known, stored.Object)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(patch)
}

// classify wraps an error of the server in the sentinel that migrate acts on.
func classify(err error) error {
	switch {
	case apierrors.IsConflict(err):
		return fmt.Errorf("%w: %w", migrate.ErrConflict, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", migrate.ErrGone, err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		return fmt.Errorf("%w: %w", migrate.ErrRejected, err)
	}
	return err
}
