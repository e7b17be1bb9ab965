// Package fields compares and merges Kubernetes objects as decoded JSON. It is
// pure, and never changes its arguments.
package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a JSON object, as in an Unstructured.
type Object = map[string]any

// Of returns v as the API server would decode it.
func Of(v any) (Object, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var obj Object
	err = utiljson.Unmarshal(data, &obj)
	return obj, err
}

// Field is a value and its place, such as spec.ports[1].weight.
type Field struct {
	Path  string
	Value any
}

// String returns the path and the start of the value, for a message.
func (f Field) String() string {
	return fmt.Sprintf("%s (%s)", f.Path, Cut(text(f.Value), 100))
}

// Cut makes s valid UTF-8 of at most limit bytes. The first matters to the
// second, as JSON turns each stray byte into three.
func Cut(s string, limit int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) <= limit {
		return s
	}
	n := limit - len("...")
	for !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "..."
}

// text is the same for equal values.
func text(v any) string {
	data, _ := json.Marshal(v) // It came from JSON.
	return string(data)
}

// keyPath quotes a key that is not a plain word, so that a path is safe to print.
func keyPath(path, key string) string {
	quoted := strconv.Quote(key)
	switch {
	case key == "" || len(quoted) != len(key)+2 || strings.ContainsAny(key, ".[] "):
		return path + "[" + quoted + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

func itemPath(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func sortedKeys(obj Object) []string { return slices.Sorted(maps.Keys(obj)) }

// IsEmpty reports whether v holds only nulls and zero values. Go types and the
// server both leave those out at will.
func IsEmpty(v any) bool {
	switch v := v.(type) {
	case Object:
		for _, field := range v {
			if !IsEmpty(field) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return v == nil || v == "" || v == false || v == int64(0) || v == float64(0)
}

// nameOf returns what identifies a list item by convention, or "".
func nameOf(item any) string {
	obj, _ := item.(Object)
	name, _ := obj["name"].(string)
	return name
}
