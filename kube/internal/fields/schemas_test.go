package fields

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestOnlyIn(t *testing.T) {
	const (
		ab       = `{properties: {a: {}, b: {}}}`
		a        = `{properties: {a: {}}}`
		anything = `{x-kubernetes-preserve-unknown-fields: true}`
	)
	tests := []struct{ from, to, want string }{
		{a, ab, ""},
		{ab, a, ".b"},
		{ab, anything, ""},
		{anything, ab, ".*"},
		{`{properties: {metadata: {}}}`, a, ""},
		{`{items: ` + ab + `}`, `{items: ` + a + `}`, "[*].b"},
		{ab, `{additionalProperties: {type: string}}`, ""},
		{`{additionalProperties: {type: string}}`, ab, ".*"},
		{`{additionalProperties: ` + ab + `}`, `{additionalProperties: ` + a + `}`, ".*.b"},
	}
	for _, tt := range tests {
		var from, to extensionsv1.JSONSchemaProps
		require.NoError(t, yaml.Unmarshal([]byte(tt.from), &from))
		require.NoError(t, yaml.Unmarshal([]byte(tt.to), &to))
		assert.Equal(t, tt.want, OnlyInSchema(&from, &to, ""), "%s to %s", tt.from, tt.to)
	}
}
