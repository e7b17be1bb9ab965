package fields

import (
	"reflect"
	"slices"
)

// Missing returns the first field of a that b lacks. Unlike for [Lost], a null or a
// zero value counts, and a list item is known by its position.
func Missing(a, b Object) (Field, bool) { return missing("", a, b) }

func missing(path string, a, b any) (Field, bool) {
	switch a := a.(type) {
	case Object:
		b, _ := b.(Object)
		for _, key := range sortedKeys(a) {
			value, present := b[key]
			if !present {
				return Field{keyPath(path, key), a[key]}, true
			}
			if f, found := missing(keyPath(path, key), a[key], value); found {
				return f, true
			}
		}
	case []any:
		b, _ := b.([]any)
		for i, item := range a {
			if i >= len(b) {
				return Field{itemPath(path, i), item}, true
			}
			if f, found := missing(itemPath(path, i), item, b[i]); found {
				return f, true
			}
		}
	}
	return Field{}, false
}

// Changed returns the paths at which two objects differ, in the order of their keys.
// A list that changes its length is one path.
func Changed(a, b Object) []string { return appendChanged(nil, "", a, b) }

func appendChanged(paths []string, path string, a, b any) []string {
	objectA, isObjectA := a.(Object)
	objectB, isObjectB := b.(Object)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	before := len(paths)
	switch {
	case (isObjectA || a == nil) && (isObjectB || b == nil):
		for _, key := range changedKeys(objectA, objectB) {
			paths = appendChanged(paths, keyPath(path, key), objectA[key], objectB[key])
		}
	case len(listA) == len(listB):
		for i := range listA {
			if !reflect.DeepEqual(listA[i], listB[i]) {
				paths = appendChanged(paths, itemPath(path, i), listA[i], listB[i])
			}
		}
	}
	// Below the top, only values that differ get here.
	if len(paths) == before && path != "" {
		paths = append(paths, path)
	}
	return paths
}

// Within reports whether b has all that a has, and perhaps more. A list item may stand anywhere.
func Within(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, _ := b.(Object)
		for key, field := range a {
			if !Within(field, b[key]) {
				return false
			}
		}
		return true
	case []any:
		b, _ := b.([]any)
		return !slices.ContainsFunc(a, func(item any) bool {
			return !slices.ContainsFunc(b, func(other any) bool { return Within(item, other) })
		})
	}
	return a == nil || a == b
}
