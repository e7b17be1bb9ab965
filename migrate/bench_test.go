package migrate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
)

func currentObject(tb testing.TB, n int) (*migrate.Registry[*object], *object) {
	tb.Helper()
	var list []migrate.Step[*object]
	for i := range n {
		list = append(list, step(fmt.Sprintf("move-field-%04d@1.%d.0", i, i+1)))
	}
	r := registry(tb, config("2.0.0"), list...)
	result, err := r.Apply(tb.Context(), &object{})
	require.NoError(tb, err)
	return r, result.Object
}

func BenchmarkRun(b *testing.B) {
	for _, n := range []int{50, 100, 1000} {
		r, current := currentObject(b, n)
		for _, tt := range []struct {
			name string
			obj  *object
		}{
			{"current", &object{Marker: strings.Clone(current.Marker)}},
			{"currentWithRemovedStep", &object{Marker: strings.Replace(current.Marker, `["`, `["gone","`, 1)}},
			{"allSteps", &object{Marker: `{"version":"1.0.0","steps":[]}`}},
		} {
			b.Run(fmt.Sprintf("steps=%d/%s", n, tt.name), func(b *testing.B) {
				b.ReportAllocs()
				s := &store{}
				for b.Loop() {
					s.stored, s.written = tt.obj, nil
					if _, err := r.Run(b.Context(), s, tt.obj); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		b.Run(fmt.Sprintf("steps=%d/json.Unmarshal", n), func(b *testing.B) {
			data := []byte(current.Marker)
			for b.Loop() {
				var m struct {
					Version string
					Steps   []string
				}
				if err := json.Unmarshal(data, &m); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
