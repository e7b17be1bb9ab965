package managedfields

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/migrate"
)

// Manager is the field manager of this library's writes.
const Manager = "upgradekit"

// HasApplier reports whether someone uses server-side apply on obj.
func HasApplier(obj metav1.Object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
	})
}

func isOurs(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == Manager && e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == ""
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

// WithoutOurs returns obj's managedFields, in which ours claim only markers,
// and the top-level fields in which they claimed more.
func WithoutOurs(obj metav1.Object) (entries []metav1.ManagedFieldsEntry, released []string) {
	for _, e := range obj.GetManagedFields() {
		if !isOurs(e) {
			entries = append(entries, e)
			continue
		}
		all := claimsOf(e)
		markers := maps.Clone(all["f:metadata"]["f:annotations"])
		maps.DeleteFunc(markers, func(key string, _ claims) bool {
			return key != "." && !IsMarker(obj.GetAnnotations()[strings.TrimPrefix(key, "f:")])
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

// OthersOwn reports whether other managers have a claim in each of the
// top-level fields. If not, the owner may well apply: the server forgets a manager
// once a step has moved the last of its fields.
func OthersOwn(obj metav1.Object, fields []string) bool {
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

// WeOwn reports whether our field manager owns the field at keys.
func WeOwn(obj metav1.Object, keys ...string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return isOurs(e) && claimsOf(e).take(keys) != nil
	})
}

// KeepingOnly returns the entries, in which ours claim only the field at keys.
func KeepingOnly(entries []metav1.ManagedFieldsEntry, keys ...string) []metav1.ManagedFieldsEntry {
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

// IsMarker reports whether an annotation's value is a migration marker.
func IsMarker(text string) bool {
	_, err := migrate.ParseMarker(text)
	return err == nil
}

// TemplateEditors returns the field managers that own more of the pod template than
// restartedAt, and did not write the set as a whole, as its selector shows.
func TemplateEditors(set *appsv1.StatefulSet, restartedAt string) []string {
	var editors []string
	for _, e := range set.ManagedFields {
		spec := claimsOf(e)["f:spec"]
		spec.take([]string{"template", "metadata", "annotations", restartedAt})
		if annotations := spec["f:template"]["f:metadata"]["f:annotations"]; len(annotations) == 1 && annotations["."] != nil {
			spec.take([]string{"template", "metadata", "annotations"})
		}
		if spec["f:template"] != nil && spec["f:selector"] == nil {
			editors = append(editors, e.Manager)
		}
	}
	return editors
}
