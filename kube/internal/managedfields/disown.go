package managedfields

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// Heirs has the entries that are to get some of our fields, each with just those.
type Heirs []metav1.ManagedFieldsEntry

// Disowned returns obj's managedFields, in which ours own only markers. What else they owned
// goes to its heirs, or to nobody. It returns nil if there is nothing to give up.
//
// Otherwise an owner who uses server-side apply, now or later, would get a conflict on
// changing a field that a step has set.
func Disowned(obj metav1.Object, heirs Heirs) []metav1.ManagedFieldsEntry {
	var entries []metav1.ManagedFieldsEntry
	given := fieldpath.NewSet()
	for _, e := range obj.GetManagedFields() {
		if !isOurs(e) {
			entries = append(entries, e)
			continue
		}
		owned := setOf(e)
		markers := markersOf(obj)
		given = given.Union(owned.Difference(markers))
		if kept := owned.Intersection(markers); !kept.Empty() {
			entries = append(entries, withSet(e, kept))
		}
	}
	if given.Empty() {
		return nil
	}
	for _, heir := range heirs {
		share := setOf(heir).Intersection(given)
		i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == heir.Manager && applies(e) })
		switch {
		case share.Empty():
		case i < 0: // The server forgets a manager once a step has moved the last of its fields.
			entries = append(entries, withSet(heir, share))
		default:
			entries[i] = withSet(entries[i], setOf(entries[i]).Union(share))
		}
	}
	return entries // If that is empty, the server would take it for no change anyway.
}

func markersOf(obj metav1.Object) *fieldpath.Set {
	markers := fieldpath.NewSet(pathOf("metadata", "annotations"))
	for key, value := range obj.GetAnnotations() {
		if IsMarker(value) {
			markers.Insert(pathOf("metadata", "annotations", key))
		}
	}
	return markers
}

// Appliers returns the entries of those who use server-side apply on obj.
func Appliers(obj metav1.Object) Heirs {
	return slices.DeleteFunc(slices.Clone(obj.GetManagedFields()), func(e metav1.ManagedFieldsEntry) bool { return !applies(e) })
}

// HeirsOfMoves gives a field that repeatable steps have moved unchanged to those who applied
// the old one, so that removing it from a manifest removes the value.
//
// Nothing else is handed over. The next apply removes what its manager owns and its manifest
// lacks, and only a repeatable step would put that back.
func HeirsOfMoves(stored *unstructured.Unstructured, sent fields.Object, repairs []migrate.Change[fields.Object]) Heirs {
	var heirs Heirs
	for _, e := range Appliers(stored) {
		var from []fieldpath.Path
		setOf(e).Iterate(func(path fieldpath.Path) { from = append(from, path.Copy()) })
		to := slices.Clone(from)
		for _, r := range repairs {
			before := fields.WithoutOverwritten(r.Before, r.After)
			known := map[string][]fields.Rename{}
			for i := range to {
				to[i] = follow(to[i], 0, before, r.After, known)
			}
		}
		moved := fieldpath.NewSet()
		for i := range from {
			if !from[i].Equals(to[i]) && reflect.DeepEqual(valueAt(stored.Object, from[i]), valueAt(sent, to[i])) {
				moved.Insert(to[i])
			}
		}
		heirs = append(heirs, withSet(e, withoutShared(moved, from, sent)))
	}
	return heirs
}

// withoutShared leaves out the moved fields in a struct that is new to their heir, and has
// more in it. An apply that ends its manager's last claim in a struct removes all of that.
func withoutShared(moved *fieldpath.Set, applied []fieldpath.Path, sent fields.Object) *fieldpath.Set {
	safe := fieldpath.NewSet()
	moved.Iterate(func(path fieldpath.Path) {
		for depth := 1; depth < len(path); depth++ {
			parent := path[:depth]
			isKnown := slices.ContainsFunc(applied, func(p fieldpath.Path) bool { return len(p) > depth && p[:depth].Equals(parent) })
			if !isKnown && !hasAll(moved, parent, valueAt(sent, parent)) {
				return
			}
		}
		safe.Insert(path)
	})
	return safe
}

// hasAll reports whether a set has each field of the value at a path. A list counts as one.
func hasAll(set *fieldpath.Set, path fieldpath.Path, value any) bool {
	object, isObject := value.(fields.Object)
	for key, child := range object {
		if !hasAll(set, append(path.Copy(), fieldpath.PathElement{FieldName: &key}), child) {
			return false
		}
	}
	return isObject || set.Has(path)
}
