package migrate_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
)

// oldObject has only the log, and shares it with the object that it came from.
type oldObject struct{ Log []string }

func toOld(o *object) (*oldObject, error)      { return &oldObject{Log: o.Log}, nil }
func mergeOld(old *oldObject, o *object) error { o.Log = old.Log; return nil }
func replaceWithOld(old *oldObject, o *object) error {
	*o = object{Log: old.Log}
	return nil
}

var shout = migrate.Step[*oldObject]{ID: "shout", Version: "2.0", Up: func(_ context.Context, o *oldObject, notes *migrate.Notes) error {
	o.Log[0] = strings.ToUpper(o.Log[0])
	notes.Warnf("loud")
	return nil
}}

func TestConvert(t *testing.T) {
	never := shout
	never.When = func(*oldObject) bool { return false }
	failTo := func(*object) (*oldObject, error) { return nil, errNetwork }
	tests := []struct {
		name, log, want, cause string
		step                   migrate.Step[*object]
	}{
		{"merged back", "a", "A", "", migrate.Convert(shout, toOld, mergeOld)},
		{"lossy", "a", "a", "a value would be lost: converting to *migrate_test.oldObject and back changes Status", migrate.Convert(shout, toOld, replaceWithOld)},
		{"unchanged, so not converted back", "A", "A", "", migrate.Convert(shout, toOld, replaceWithOld)},
		{"When", "a", "a", "", migrate.Convert(never, toOld, mergeOld)},
		{"to fails, also for When", "a", "a", "converting to *migrate_test.oldObject: connection reset", migrate.Convert(never, failTo, mergeOld)},
		{"back fails", "a", "a", "converting back", migrate.Convert(shout, toOld, func(*oldObject, *object) error { return errNetwork })},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			result, err := registry(t, config("2.0"), tt.step).Apply(t.Context(), &object{Status: "1.0", Log: []string{tt.log}})
			if tt.cause == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tt.cause)
			}
			assert.Equal(t, []string{tt.want}, result.Object.Log)
			assert.Equal(t, "1.0", result.Object.Status)
		})
	}
	_, err := migrate.New(config("2.0"), migrate.Convert(shout, toOld, nil))
	assert.ErrorIs(t, err, migrate.ErrInvalid)
}

// Called directly or nested, a converted step has no registry to clone for it.
func TestConvertWithoutARegistry(t *testing.T) {
	type tree = map[string]any
	to := func(m tree) (*object, error) { return &object{Log: m["log"].([]string)}, nil }
	merge := func(o *object, m tree) error { m["log"] = o.Log; return nil }
	spoil := func(o *object, m tree) error {
		m["spec"].([]any)[0].(*object).Skip = ""
		return merge(o, m)
	}
	fresh := func(log string) tree { return tree{"log": []string{log}, "spec": []any{&object{Skip: "x"}}} }
	inner := migrate.Convert(shout, toOld, mergeOld)

	obj := fresh("a")
	err := migrate.Convert(inner, to, spoil).Up(t.Context(), obj, nil)
	require.ErrorIs(t, err, migrate.ErrLossy)
	assert.ErrorContains(t, err, "changes [spec][0].Skip")
	assert.Equal(t, fresh("a"), obj)

	obj["empty"] = []string{}
	viaJSON := func(o *object, m tree) error { m["empty"] = []string(nil); return merge(o, m) }
	require.NoError(t, migrate.Convert(inner, to, viaJSON).Up(t.Context(), obj, nil))

	obj = fresh("a")
	require.NoError(t, migrate.Convert(inner, to, merge).Up(t.Context(), obj, new(migrate.Notes)))
	assert.Equal(t, fresh("A"), obj)
}
