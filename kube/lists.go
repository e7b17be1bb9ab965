package kube

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit/migrate"
)

// object is a JSON object. In this file each value comes in three forms: wanted
// is what is about to be written, known is the stored value as the Go type sees
// it, and stored is all of that value.
type object = map[string]any

func hasListOfObjects(v any) bool {
	switch v := v.(type) {
	case object:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), hasListOfObjects)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { _, ok := item.(object); return ok })
	}
	return false
}

// keepUnknown copies into the lists of a merge patch the stored fields that the
// Go type lacks.
func keepUnknown(path string, wanted, known, stored any) error {
	switch wanted := wanted.(type) {
	case object:
		known, _ := known.(object)
		stored, _ := stored.(object)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if err := keepUnknown(path+"."+key, wanted[key], known[key], stored[key]); err != nil {
				return err
			}
		}
	case []any:
		known, _ := known.([]any)
		if stored, _ := stored.([]any); len(known) == len(stored) {
			return keepUnknownItems(path, wanted, known, stored)
		}
	}
	return nil
}

// keepUnknownItems pairs each wanted item with the one it came from: an equal one,
// else one of the same name, else, among those without names, the one in its place.
func keepUnknownItems(path string, wanted, known, stored []any) error {
	source, used := map[int]int{}, map[int]bool{}
	for _, same := range []func(i, j int) bool{
		func(i, j int) bool { return reflect.DeepEqual(wanted[i], known[j]) },
		func(i, j int) bool { return nameOf(wanted[i]) != "" && nameOf(wanted[i]) == nameOf(known[j]) },
		func(i, j int) bool {
			return i == j && len(wanted) == len(known) && nameOf(wanted[i]) == nameOf(known[j])
		},
	} {
		for i := range wanted {
			for j := range known {
				if _, paired := source[i]; paired {
					break
				}
				if !used[j] && same(i, j) {
					source[i], used[j] = j, true
				}
			}
		}
	}
	for j := range known {
		if !used[j] && len(source) < len(wanted) && hasUnknown(known[j], stored[j]) {
			return fmt.Errorf("%w: %s[%d] has fields that the Go type lacks, and nothing says which new item it became", migrate.ErrLossy, path[1:], j)
		}
	}
	for i := range wanted {
		if j, paired := source[i]; paired {
			addUnknown(wanted[i], known[j], stored[j])
			if err := keepUnknown(fmt.Sprintf("%s[%d]", path, j), wanted[i], known[j], stored[j]); err != nil {
				return err
			}
		}
	}
	return nil
}

func nameOf(item any) string {
	fields, _ := item.(object)
	name, _ := fields["name"].(string)
	return name
}

// addUnknown handles the objects within an item. keepUnknown handles its lists.
func addUnknown(wanted, known, stored any) {
	w, ok := wanted.(object)
	k, _ := known.(object)
	s, _ := stored.(object)
	for key, value := range s {
		_, isKnown := k[key]
		if _, isWanted := w[key]; isWanted {
			addUnknown(w[key], k[key], value)
		} else if ok && !isKnown {
			w[key] = value
		}
	}
}

func hasUnknown(known, stored any) bool {
	switch stored := stored.(type) {
	case object:
		known, _ := known.(object)
		for key, value := range stored {
			if k, ok := known[key]; !ok || hasUnknown(k, value) {
				return true
			}
		}
	case []any:
		known, _ := known.([]any)
		for i := range min(len(known), len(stored)) {
			if hasUnknown(known[i], stored[i]) {
				return true
			}
		}
	}
	return false
}
