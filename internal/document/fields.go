package document

import (
	"reflect"
	"slices"
	"strings"
)

// field is a field of a struct that a key can set.
type field struct {
	name   string
	index  []int
	rank   int  // the lowest wins a name: the less deeply embedded field, then the tagged one
	tagged bool // the name is from a tag
	quoted bool // the tag has the option "string"
}

// fieldFor returns the place of the field that a key sets, or -1. A tag's exact name
// comes first, so that podCidr and podCIDR can be two fields.
func fieldFor(fields []field, key string, exact bool) int {
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == key && (exact || f.tagged) })
	if i >= 0 || exact {
		return i
	}
	return slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key) })
}

// fieldsOf returns the fields that no other hides, the winners first. Equals hide each other.
func (s *source) fieldsOf(t reflect.Type) []field {
	if fields, ok := s.fields.Load(t); ok {
		return fields.([]field)
	}
	all := declaredFields(t, nil)
	slices.SortStableFunc(all, func(f, g field) int { return f.rank - g.rank })
	fields := slices.DeleteFunc(slices.Clone(all), func(f field) bool {
		return slices.ContainsFunc(all, func(g field) bool {
			return g.name == f.name && g.rank <= f.rank && !slices.Equal(g.index, f.index)
		})
	})
	s.fields.Store(t, fields)
	return fields
}

// declaredFields flattens embedded structs. Outer holds the types that embed t.
func declaredFields(t reflect.Type, outer []reflect.Type) (fields []field) {
	for i := range t.NumField() {
		f := t.Field(i)
		if f.Type.Kind() == reflect.Pointer {
			f.Type = f.Type.Elem()
		}
		embedsStruct := f.Anonymous && f.Type.Kind() == reflect.Struct
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		quoted := strings.Contains(options, "string")
		switch {
		case f.Tag.Get("json") == "-", !f.IsExported() && !embedsStruct:
		case name != "" && !strings.ContainsAny(name, "\\\"'`"):
			fields = append(fields, field{name, f.Index, 2 * len(outer), true, quoted})
		case !embedsStruct:
			fields = append(fields, field{f.Name, f.Index, 2*len(outer) + 1, false, quoted})
		case !slices.Contains(outer, f.Type):
			for _, inner := range declaredFields(f.Type, append(outer, t)) {
				inner.index = append([]int{i}, inner.index...)
				fields = append(fields, inner)
			}
		}
	}
	return fields
}
