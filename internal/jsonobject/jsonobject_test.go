package jsonobject_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/jsonobject"
)

func respell(fields []jsonobject.Field) string {
	var parts []string
	for _, f := range fields {
		parts = append(parts, f.String())
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestFields(t *testing.T) {
	fields, err := jsonobject.Fields(" { \"b\": [1.30, {}], \"a\": \"<\" }\n")
	require.NoError(t, err)
	got := respell(fields)
	assert.Equal(t, `{"b":[1.30,{}],"a":"<"}`, got) //nolint:testifylint // Order and spelling matter.

	for in, cause := range map[string]string{
		``: "not a JSON object", `null`: "not a JSON object", `[]`: "not a JSON object",
		`{"a":1`: "cut short", `{"a":`: "cut short", `{"a":1,}`: "invalid character", `{} {}`: "text follows",
		`{"a":1,"a":1}`: "repeated", `{"s":1,"\u017f":1}`: "repeated", "{\"a\":\"\xff\"}": "UTF-8",
	} {
		_, err := jsonobject.Fields(in)
		assert.ErrorContains(t, err, cause, in)
	}
}

func FuzzFields(f *testing.F) {
	f.Add(`{"a":1,"b":{"c":[null]}}`)
	f.Fuzz(func(t *testing.T, s string) {
		if fields, err := jsonobject.Fields(s); err == nil {
			require.True(t, json.Valid([]byte(s)))
			again, err := jsonobject.Fields(respell(fields))
			require.NoError(t, err)
			require.Equal(t, respell(fields), respell(again))
		}
	})
}
