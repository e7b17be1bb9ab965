package managedfields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// MoveToVersion returns obj's entries under its own apiVersion. An entry that names a version
// which the CRD has dropped makes the server answer every apply with status 500. Two of one
// manager that differed only in their version are joined, since the server would keep only the last.
//
// An entry names fields as its version does. views has obj in other versions, to show
// where a conversion has put them.
func MoveToVersion(obj *unstructured.Unstructured, views []*unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	var moved []metav1.ManagedFieldsEntry
	for _, e := range obj.GetManagedFields() {
		for _, view := range views {
			if view.GetAPIVersion() == e.APIVersion {
				e = withSet(e, followRenames(setOf(e), fields.WithoutMetadata(view.Object), fields.WithoutMetadata(obj.Object)))
			}
		}
		e.APIVersion = obj.GetAPIVersion()
		i := slices.IndexFunc(moved, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == e.Manager && other.Operation == e.Operation && other.Subresource == e.Subresource
		})
		if i < 0 {
			moved = append(moved, e)
		} else {
			moved[i] = withSet(e, setOf(e).Union(setOf(moved[i])))
		}
	}
	return moved
}

// followRenames turns fields of from into fields of to. Where it cannot tell what became
// of a field, that is left without an owner: a wrong one could remove it with an apply.
func followRenames(set *fieldpath.Set, from, to fields.Object) *fieldpath.Set {
	known := map[string][]fields.Rename{}
	followed := fieldpath.NewSet()
	set.Iterate(func(path fieldpath.Path) { followed.Insert(follow(path, 0, from, to, known)) })
	return followed
}

// follow renames a path from its element at start on. from and to are the whole object,
// or the list item that the path has reached. known has the renames within each so far.
func follow(path fieldpath.Path, start int, from, to fields.Object, known map[string][]fields.Rename) fieldpath.Path {
	place := path[:start].String()
	if _, found := known[place]; !found {
		known[place] = fields.Renamed(from, to)
	}
	for _, r := range known[place] {
		end := start + len(r.From)
		if end <= len(path) && path[start:end].Equals(pathOf(r.From...)) {
			return slices.Concat(path[:start], pathOf(r.To...), path[end:])
		}
	}
	var a, b any = from, to
	for i := start; i < len(path); i++ {
		switch element := path[i]; {
		case element.Key != nil:
			return follow(path, i+1, itemWithKey(a, *element.Key), itemWithKey(b, *element.Key), known)
		case element.FieldName != nil:
			inA, _ := a.(fields.Object)
			inB, _ := b.(fields.Object)
			a, b = inA[*element.FieldName], inB[*element.FieldName]
		}
	}
	return path
}

// itemWithKey returns the item of a list that has the fields in key, such as port=80.
func itemWithKey(list any, key value.FieldList) fields.Object {
	items, _ := list.([]any)
	for _, item := range items {
		object, matches := item.(fields.Object)
		for _, field := range key {
			matches = matches && value.Equals(value.NewValueInterface(object[field.Name]), field.Value)
		}
		if matches {
			return object
		}
	}
	return nil
}
