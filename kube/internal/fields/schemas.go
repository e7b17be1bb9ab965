package fields

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

// OnlyInSchema returns the path of a field that schema a keeps and b prunes, or "".
func OnlyInSchema(a, b *apiextensionsv1.JSONSchemaProps, path string) string {
	if a == nil {
		return ""
	}
	if b == nil {
		return path
	}
	keepsAll := ptr.Deref(b.XPreserveUnknownFields, false)
	if ptr.Deref(a.XPreserveUnknownFields, false) && !keepsAll {
		return path + ".*"
	}
	var found []string
	for _, name := range slices.Sorted(maps.Keys(a.Properties)) {
		field := a.Properties[name]
		other, known := b.Properties[name]
		switch {
		case path == "" && (name == "apiVersion" || name == "kind" || name == "metadata"):
		case known:
			found = append(found, OnlyInSchema(&field, &other, path+"."+name))
		case !keepsAll:
			found = append(found, OnlyInSchema(&field, valuesOf(b), path+"."+name))
		}
	}
	if !keepsAll {
		found = append(found, OnlyInSchema(valuesOf(a), valuesOf(b), path+".*"))
	}
	if a.Items != nil && b.Items != nil {
		found = append(found, OnlyInSchema(a.Items.Schema, b.Items.Schema, path+"[*]"))
	}
	return cmp.Or(found...)
}

// valuesOf returns the schema of a map's values, or nil.
func valuesOf(s *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

// WithoutDefaults returns a copy of value without the fields that equal their default.
func WithoutDefaults(value any, schema *apiextensionsv1.JSONSchemaProps) any {
	if schema == nil {
		return value
	}
	switch value := value.(type) {
	case Object:
		rest := Object{}
		for name, field := range value {
			property, named := schema.Properties[name]
			if !named {
				rest[name] = WithoutDefaults(field, valuesOf(schema))
			} else if !isDefault(field, &property) {
				rest[name] = WithoutDefaults(field, &property)
			}
		}
		return rest
	case []any:
		if schema.Items == nil {
			return value
		}
		rest := make([]any, len(value))
		for i, item := range value {
			rest[i] = WithoutDefaults(item, schema.Items.Schema)
		}
		return rest
	}
	return value
}

// isDefault allows for a default, such as {}, whose own fields have defaults.
func isDefault(value any, schema *apiextensionsv1.JSONSchemaProps) bool {
	var preset any
	if schema.Default == nil || utiljson.Unmarshal(schema.Default.Raw, &preset) != nil {
		return false
	}
	return reflect.DeepEqual(WithoutDefaults(value, schema), WithoutDefaults(preset, schema))
}
