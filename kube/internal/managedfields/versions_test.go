package managedfields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

func TestOwnersFollowRenames(t *testing.T) {
	tests := map[string]struct{ from, to, owned, want string }{
		"a field":                        {`{a: 1, k: 1}`, `{b: 1, k: 1}`, `{"f:a":{},"f:k":{}}`, `{"f:b":{},"f:k":{}}`},
		"someone else's":                 {`{a: 1, k: 1}`, `{b: 1, k: 1}`, `{"f:k":{}}`, `{"f:k":{}}`},
		"a whole section":                {`{a: {p: 1, q: 1}}`, `{b: {p: 1, q: 1}}`, `{"f:a":{".":{},"f:p":{}}}`, `{"f:b":{".":{},"f:p":{}}}`},
		"no claim on the emptied parent": {`{a: {p: 1, q: 2}}`, `{a: {q: 2}, p: 1}`, `{"f:a":{"f:p":{}}}`, `{"f:p":{}}`},
		"equal values by their names":    {`{p: 1, q: 1}`, `{b: {p: 1, q: 1}}`, `{"f:q":{}}`, `{"f:b":{"f:q":{}}}`},
		"no guess":                       {`{p: 1, q: 1}`, `{r: 1, s: 1}`, `{"f:q":{}}`, `{"f:q":{}}`},
		"a converted value":              {`{seconds: 5}`, `{timeout: 5s}`, `{"f:seconds":{}}`, `{"f:seconds":{}}`},
		"in a list item": {
			`{l: [{id: 1, a: u}, {id: 2, a: u}]}`, `{l: [{id: 2, b: u}, {id: 1, b: u}]}`,
			`{"f:l":{"k:{\"id\":2}":{"f:a":{},"f:id":{}}}}`, `{"f:l":{"k:{\"id\":2}":{"f:b":{},"f:id":{}}}}`,
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var from, to fields.Object
			owned := fieldpath.NewSet()
			require.NoError(t, yaml.Unmarshal([]byte(tt.from), &from))
			require.NoError(t, yaml.Unmarshal([]byte(tt.to), &to))
			require.NoError(t, owned.FromJSON(strings.NewReader(tt.owned)))
			got, err := followRenames(owned, from, to).ToJSON()
			require.NoError(t, err)
			assert.JSONEq(t, tt.want, string(got))
		})
	}
}
