package managedfields

import (
	"bytes"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// Manager is the field manager of this library's writes.
const Manager = "upgradekit"

func applies(e metav1.ManagedFieldsEntry) bool {
	return e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

func isOurs(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == Manager && e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == ""
}

// setOf returns the fields that an entry owns.
func setOf(e metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	data, _ := json.Marshal(e.FieldsV1)     // It only copies.
	_ = set.FromJSON(bytes.NewReader(data)) // The server stores no entry that fails here.
	return set
}

// withSet returns an entry that owns those fields instead.
func withSet(e metav1.ManagedFieldsEntry, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	data, _ := set.ToJSON() // Its keys and values came from JSON.
	e.FieldsV1 = &metav1.FieldsV1{}
	_ = e.FieldsV1.UnmarshalJSON(data) // It only copies.
	return e
}

func pathOf(keys ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(keys))
	for i := range keys {
		path[i].FieldName = &keys[i]
	}
	return path
}

// within returns the part of a set that lies below the field at keys.
func within(set *fieldpath.Set, keys ...string) *fieldpath.Set {
	for _, element := range pathOf(keys...) {
		set = set.WithPrefix(element)
	}
	return set
}

// WeOwn reports whether our field manager owns the field at keys.
func WeOwn(obj metav1.Object, keys ...string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return isOurs(e) && setOf(e).Has(pathOf(keys...))
	})
}

// KeepingOnly returns the entries, in which ours own only the field at keys.
func KeepingOnly(entries []metav1.ManagedFieldsEntry, keys ...string) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if isOurs(e) {
			entries[i] = withSet(e, fieldpath.NewSet(pathOf(keys...)))
		}
	}
	return entries
}

// IsMarker reports whether an annotation's value is a migration marker.
func IsMarker(text string) bool {
	_, err := migrate.ParseMarker(text)
	return err == nil
}

// Owners reports who owns the field at keys, or something in it.
func Owners(obj metav1.Object, keys ...string) (we, others bool) {
	for _, e := range obj.GetManagedFields() {
		if owned := setOf(e); owned.Has(pathOf(keys...)) || !within(owned, keys...).Empty() {
			we = we || isOurs(e)
			others = others || !isOurs(e)
		}
	}
	return we, others
}

// OwnsAbsent reports whether someone owns a field that the object lacks. The server works
// out the owners before its webhooks run, so this is how a field that they drop shows.
func OwnsAbsent(obj *unstructured.Unstructured) (found bool) {
	for _, e := range obj.GetManagedFields() {
		setOf(e).Iterate(func(path fieldpath.Path) { found = found || valueAt(obj.Object, path) == nil })
	}
	return found
}

// valueAt returns nil if there is none. For an item of a set it returns the set.
func valueAt(v any, path fieldpath.Path) any {
	for _, element := range path {
		switch object, _ := v.(fields.Object); {
		case element.FieldName != nil:
			v = object[*element.FieldName]
		case element.Key != nil:
			item := itemWithKey(v, *element.Key)
			if item == nil {
				return nil
			}
			v = item
		}
	}
	return v
}

// TemplateEditors returns the field managers that own more of a StatefulSet's pod template
// than one annotation, and did not write the set as a whole, as its selector shows.
func TemplateEditors(set metav1.Object, annotation string) []string {
	harmless := fieldpath.NewSet(pathOf("metadata", "annotations"), pathOf("metadata", "annotations", annotation))
	var editors []string
	for _, e := range set.GetManagedFields() {
		owned := setOf(e)
		if !within(owned, "spec", "template").Difference(harmless).Empty() && !owned.Has(pathOf("spec", "selector")) {
			editors = append(editors, e.Manager)
		}
	}
	return editors
}

// WasEdited reports whether the field at keys belongs to a manager that is neither ours nor
// the object's creator. The creator is known by a field that never changes.
func WasEdited(obj metav1.Object, keys, immutable []string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		owned := setOf(e)
		return !isOurs(e) && owned.Has(pathOf(keys...)) && !owned.Has(pathOf(immutable...))
	})
}
