package managedfields

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// MoveToVersion returns obj's entries under its own apiVersion. Two of one manager that differed
// only in that are joined, since the server would keep only the last.
//
// An entry names fields as its version does. views has obj in other versions, to show
// where a conversion has put them.
func MoveToVersion(obj *unstructured.Unstructured, views []*unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	var relabelled []metav1.ManagedFieldsEntry
	for _, e := range obj.GetManagedFields() {
		for _, view := range views {
			if view.GetAPIVersion() == e.APIVersion {
				e.FieldsV1 = renamedFields(e, view, obj)
			}
		}
		e.APIVersion = obj.GetAPIVersion()
		i := slices.IndexFunc(relabelled, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == e.Manager && other.Operation == e.Operation && other.Subresource == e.Subresource
		})
		if i < 0 {
			relabelled = append(relabelled, e)
			continue
		}
		both, err := union(relabelled[i].FieldsV1, e.FieldsV1)
		if err != nil {
			return nil, fmt.Errorf("joining the fields of manager %q: %w", e.Manager, err)
		}
		e.FieldsV1 = both
		relabelled[i] = e
	}
	return relabelled, nil
}

func renamedFields(e metav1.ManagedFieldsEntry, from, to *unstructured.Unstructured) *metav1.FieldsV1 {
	owned := claimsOf(e)
	if owned == nil {
		return e.FieldsV1
	}
	owned.followRenames(fields.WithoutMetadata(from), fields.WithoutMetadata(to))
	data, _ := json.Marshal(owned) // Maps of strings cannot fail.
	renamed := &metav1.FieldsV1{}
	_ = renamed.UnmarshalJSON(data) // It only copies.
	return renamed
}

// followRenames turns claims on from into claims on to. Where it cannot tell what became
// of a field, that is left without an owner: a wrong one could remove it with an apply.
func (c claims) followRenames(from, to fields.Object) {
	for _, r := range fields.Renamed(from, to) {
		if moved := c.take(r.From); moved != nil {
			c.put(r.To, moved)
		}
	}
	c.followInItems(from, to)
}

// followInItems follows the renames within each list item that both versions have.
func (c claims) followInItems(from, to any) {
	fromFields, _ := from.(fields.Object)
	toFields, _ := to.(fields.Object)
	for element, inner := range c {
		switch kind, name, _ := strings.Cut(element, ":"); kind {
		case "f":
			inner.followInItems(fromFields[name], toFields[name])
		case "k":
			inner.followRenames(itemWithKey(from, name), itemWithKey(to, name))
		}
	}
}

// itemWithKey returns the item of a list that has the fields in key, such as {"port":80}.
func itemWithKey(list any, key string) fields.Object {
	var wanted fields.Object
	if utiljson.Unmarshal([]byte(key), &wanted) != nil {
		return nil
	}
	items, _ := list.([]any)
	for _, item := range items {
		object, matches := item.(fields.Object)
		for name, value := range wanted {
			matches = matches && reflect.DeepEqual(object[name], value)
		}
		if matches {
			return object
		}
	}
	return nil
}

// take removes the claims at keys, and returns them or nil. A parent that it empties
// goes too, as an empty one would be a claim on the parent itself.
func (c claims) take(keys []string) claims {
	element := "f:" + keys[0]
	taken := c[element]
	if len(keys) > 1 {
		taken = taken.take(keys[1:])
	}
	if taken != nil && (len(keys) == 1 || len(c[element]) == 0) {
		delete(c, element)
	}
	return taken
}

func (c claims) put(keys []string, moved claims) {
	for _, key := range keys {
		if c["f:"+key] == nil {
			c["f:"+key] = claims{}
		}
		c = c["f:"+key]
	}
	maps.Copy(c, moved)
}

func union(claimed ...*metav1.FieldsV1) (*metav1.FieldsV1, error) {
	all := fieldpath.NewSet()
	for _, c := range claimed {
		data, err := json.Marshal(c)
		if err != nil {
			return nil, err
		}
		one := fieldpath.NewSet()
		if err := one.FromJSON(bytes.NewReader(data)); err != nil {
			return nil, err
		}
		all = all.Union(one)
	}
	data, err := all.ToJSON()
	if err != nil {
		return nil, err
	}
	joined := &metav1.FieldsV1{}
	return joined, joined.UnmarshalJSON(data)
}
