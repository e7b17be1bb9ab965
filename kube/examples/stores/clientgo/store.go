// Package clientgo is a [migrate.Store] on plain client-go, for an operator
// without controller-runtime. It is meant to be copied.
//
// A store saves the objects that a migration changes. Build a registry with
// [Config], and pass a [Store] to its Run. The copy needs only client-go and
// upgradekit's root module.
//
// Do not pass an object that an informer's transform has trimmed, since a write replaces each
// changed top-level field whole. It does less than kube.Migrator:
//
//   - It does not notice when a mutating webhook or the storage version drops a field.
//   - It keeps ownership of the fields that it set, so a user's server-side apply may need
//     --force-conflicts.
//   - It does not lock the object, so call Run only from a work queue that is keyed by the
//     object.
//   - It writes no status or events.
package clientgo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/upgradekit/upgradekit/migrate"
)

type object = *unstructured.Unstructured

// Store saves the objects of one resource. Give it whole objects, and not ones
// that an informer's transform has trimmed: it writes back all of each top-level
// field that changed, including metadata. The write is a JSON Patch, so nulls survive.
//
// Unlike kube.Store, it does not compare the server's reply with what it sent. If a
// mutating webhook or the storage version drops a field, the outcome is still
// Migrated. It does not lock the object either, so two goroutines could run an
// effect at once.
//
// RBAC: get and patch on the resource.
type Store struct {
	Resource dynamic.NamespaceableResourceInterface
}

var _ migrate.DryRunner[object] = Store{}

// Reload reads obj from the server. A new object of the same name is [migrate.ErrGone].
func (s Store) Reload(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stored, err := s.Resource.Namespace(obj.GetNamespace()).Get(ctx, obj.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, classify(err)
	}
	if stored.GetUID() != obj.GetUID() {
		return nil, fmt.Errorf("%w: another has its name now", migrate.ErrGone)
	}
	return stored, nil
}

// Commit stores after, if the server still has before, and is otherwise
// [migrate.ErrConflict]. A field that the CRD lacks, a value that it refuses, a
// forbidden write and a change in status are [migrate.ErrRejected].
func (s Store) Commit(ctx context.Context, before, after *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return s.write(ctx, before, after, nil)
}

// DryRun returns what [Store.Commit] would, and stores nothing.
func (s Store) DryRun(ctx context.Context, before, after *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return s.write(ctx, before, after, []string{metav1.DryRunAll})
}

func (s Store) write(ctx context.Context, before, after object, dryRun []string) (object, error) {
	patch, err := lockedPatch(before, after)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", migrate.ErrRejected, err)
	}
	// Unless it is strict, the server drops an unknown field with only a warning.
	options := metav1.PatchOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict}
	stored, err := s.Resource.Namespace(before.GetNamespace()).Patch(ctx, before.GetName(), types.JSONPatchType, patch, options)
	if apierrors.IsConflict(err) {
		// To the server, a new object of the same name is just a conflict.
		if _, err := s.Reload(ctx, before); errors.Is(err, migrate.ErrGone) {
			return nil, err
		}
	}
	return stored, classify(err)
}

// lockedPatch returns a JSON Patch that replaces each top-level field that differs.
// A merge patch would take a null for a deletion.
func lockedPatch(before, after object) ([]byte, error) {
	if before.GetResourceVersion() == "" {
		return nil, errors.New("the object has no resourceVersion to lock the write on")
	}
	if !reflect.DeepEqual(before.Object["status"], after.Object["status"]) {
		return nil, errors.New("a step changed the status, which the server would ignore")
	}
	type op = map[string]any
	var ops []op
	for _, key := range slices.Sorted(maps.Keys(after.Object)) {
		if !reflect.DeepEqual(before.Object[key], after.Object[key]) {
			ops = append(ops, op{"op": "add", "path": pathOf(key), "value": after.Object[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before.Object)) {
		if _, kept := after.Object[key]; !kept {
			// If the field is already gone, "remove" alone fails with 422 and hides the conflict.
			ops = append(ops, op{"op": "add", "path": pathOf(key), "value": ""}, op{"op": "remove", "path": pathOf(key)})
		}
	}
	// This makes a stale write a conflict, where a "test" would make it a 422.
	ops = append(ops, op{"op": "add", "path": "/metadata/resourceVersion", "value": before.GetResourceVersion()})
	return json.Marshal(ops)
}

func pathOf(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }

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
