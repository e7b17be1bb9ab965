package kube

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fieldOwner is the field manager of a migration's writes. It is not the
// operator's, so that its claims can be given up without touching those.
const fieldOwner = client.FieldOwner("upgradekit")

// releaseClaims gives up the ownership of all that migrations wrote to obj, but
// the marker. Otherwise an owner who uses server-side apply would get a conflict
// on changing a field that a step has set. It returns the object as stored.
//
// applied says that the object is known to have had a manager that applies.
func releaseClaims[T client.Object](ctx context.Context, a API, obj T, applied bool) (T, error) {
	entries, released := withoutClaims(obj)
	if len(released) == 0 || len(entries) == 0 { // To the server an empty list means no change.
		return obj, nil
	}
	if !applied && !hasApplier(obj) && othersClaim(obj, released) {
		return obj, nil
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {ResourceVersion: obj.GetResourceVersion(), ManagedFields: entries},
	})
	if err != nil {
		return obj, err
	}
	stored := blank(obj)
	if err := a.Client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), fieldOwner); err != nil {
		return obj, classify(err)
	}
	return stored, nil
}

func hasApplier(obj client.Object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
	})
}

func isOurs(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == string(fieldOwner) && e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == ""
}

// claims is a set of fields as managedFields spells it, such as {"f:spec":{"f:size":{}}}.
type claims map[string]claims

func claimsOf(e metav1.ManagedFieldsEntry) claims {
	var c claims
	if data, err := json.Marshal(e.FieldsV1); err != nil || json.Unmarshal(data, &c) != nil {
		return nil // The server stores no such entry.
	}
	return c
}

// withoutClaims returns obj's managedFields, in which ours claim only markers,
// and the top-level fields in which they claimed more.
func withoutClaims(obj client.Object) (entries []metav1.ManagedFieldsEntry, released []string) {
	for _, e := range obj.GetManagedFields() {
		if !isOurs(e) {
			entries = append(entries, e)
			continue
		}
		all := claimsOf(e)
		markers := maps.Clone(all["f:metadata"]["f:annotations"])
		maps.DeleteFunc(markers, func(key string, _ claims) bool {
			return key != "." && !isMarker(obj.GetAnnotations()[strings.TrimPrefix(key, "f:")])
		})
		kept := claims{}
		if len(markers) > 0 {
			kept["f:metadata"] = claims{"f:annotations": markers}
			data, _ := json.Marshal(kept) // Maps of strings cannot fail.
			e.FieldsV1 = &metav1.FieldsV1{}
			_ = e.FieldsV1.UnmarshalJSON(data) // It only copies.
			entries = append(entries, e)
		}
		for field := range all {
			if !reflect.DeepEqual(all[field], kept[field]) {
				released = append(released, field)
			}
		}
	}
	return entries, released
}

// othersClaim reports whether other managers have a claim in each of the
// top-level fields. If not, the owner may well apply: the server forgets a manager
// once a step has moved the last of its fields.
func othersClaim(obj client.Object, fields []string) bool {
	others := claims{"f:metadata": nil} // Most objects are created without a claim there.
	for _, e := range obj.GetManagedFields() {
		if !isOurs(e) {
			maps.Copy(others, claimsOf(e))
		}
	}
	return !slices.ContainsFunc(fields, func(field string) bool {
		_, claimed := others[field]
		return !claimed
	})
}

// manages reports whether our field manager owns the field at keys.
func manages(obj client.Object, keys ...string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return isOurs(e) && claimsOf(e).take(keys) != nil
	})
}

// keepingOnly returns the entries, in which ours claim only the field at keys.
func keepingOnly(entries []metav1.ManagedFieldsEntry, keys ...string) []metav1.ManagedFieldsEntry {
	kept := claims{}
	kept.put(keys, nil)
	data, _ := json.Marshal(kept) // Maps of strings cannot fail.
	entries = slices.Clone(entries)
	for i, e := range entries {
		if isOurs(e) {
			entries[i].FieldsV1 = &metav1.FieldsV1{}
			_ = entries[i].FieldsV1.UnmarshalJSON(data) // It only copies.
		}
	}
	return entries
}
