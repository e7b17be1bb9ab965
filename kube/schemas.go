package kube

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// onlyIn returns the path of a field that schema a keeps and b prunes, or "".
func onlyIn(a, b *apiextensionsv1.JSONSchemaProps, path string) string {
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
			found = append(found, onlyIn(&field, &other, path+"."+name))
		case !keepsAll:
			found = append(found, onlyIn(&field, valuesOf(b), path+"."+name))
		}
	}
	if !keepsAll {
		found = append(found, onlyIn(valuesOf(a), valuesOf(b), path+".*"))
	}
	if a.Items != nil && b.Items != nil {
		found = append(found, onlyIn(a.Items.Schema, b.Items.Schema, path+"[*]"))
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

// withoutDefaults returns a copy of value without the fields that equal their default.
func withoutDefaults(value any, schema *apiextensionsv1.JSONSchemaProps) any {
	if schema == nil {
		return value
	}
	switch value := value.(type) {
	case fields.Object:
		rest := fields.Object{}
		for name, field := range value {
			property, named := schema.Properties[name]
			if !named {
				rest[name] = withoutDefaults(field, valuesOf(schema))
			} else if !isDefault(field, &property) {
				rest[name] = withoutDefaults(field, &property)
			}
		}
		return rest
	case []any:
		if schema.Items == nil {
			return value
		}
		rest := make([]any, len(value))
		for i, item := range value {
			rest[i] = withoutDefaults(item, schema.Items.Schema)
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
	return reflect.DeepEqual(withoutDefaults(value, schema), withoutDefaults(preset, schema))
}
