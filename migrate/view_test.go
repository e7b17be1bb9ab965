package migrate_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
)

type settings = map[string]string

func settingsRegistry(t *testing.T, target string, steps ...migrate.Step[settings]) *migrate.Registry[settings] {
	t.Helper()
	r, err := migrate.New(settingsConfig(target), steps...)
	require.NoError(t, err)
	return r
}

func settingsConfig(target string) migrate.Config[settings] {
	return migrate.Config[settings]{
		Target: target, AllowRollback: true, Clone: maps.Clone[settings], Unmarked: migrate.AssumeNew[settings],
		GetMarker: func(s settings) string { return s["marker"] },
		SetMarker: func(s settings, m migrate.Marker) { s["marker"] = m.String() },
		Skip:      func(s settings) string { return s["skip"] },
	}
}

func renaming(version, from, to string) migrate.Step[settings] {
	return migrate.Step[settings]{
		ID: from, Version: version, InMemory: true,
		When: func(s settings) bool { return s[from] != "" },
		Up: func(_ context.Context, s settings, notes *migrate.Notes) error {
			if s[to] != "" && s[to] != s[from] {
				return migrate.Manual("remove " + from)
			}
			s[to] = s[from]
			delete(s, from)
			notes.Warnf("%s is now %s", from, to)
			return nil
		},
	}
}

func TestView(t *testing.T) {
	r := settingsRegistry(t, "1.2.0", renaming("1.3.0", "c", "d"), renaming("1.2.0", "b", "c"), renaming("1.1.0", "a", "b"))
	for _, obj := range []settings{{"a": "5"}, {"a": "5", "marker": "1.0.0"}, {"a": "5", "skip": "paused"}} {
		result, err := r.Apply(t.Context(), obj)
		require.NoError(t, err)
		assert.Equal(t, "5", result.Object["a"], "it is never saved")
		assert.NotContains(t, result.Object["marker"], `"a"`)

		view, notes, err := r.View(t.Context(), result.Object)
		require.NoError(t, err)
		assert.Equal(t, []string{"", "", "5", "5"}, []string{view["a"], view["b"], view["c"], result.Object["a"]})
		assert.Len(t, notes, 2)
	}

	view, notes, err := r.View(t.Context(), settings{"a": "5", "c": "9"})
	assert.ErrorIs(t, err, migrate.ErrManual)
	assert.ErrorContains(t, err, `step "b" of 1.2.0`)
	assert.Nil(t, view)
	assert.Nil(t, notes)
}

func TestInMemoryStepsAllowARollback(t *testing.T) {
	step := renaming("1.1.0", "a", "b")
	later, err := settingsRegistry(t, "1.2.0", step, renaming("1.2.0", "b", "c")).Apply(t.Context(), settings{"marker": "1.0.0"})
	require.NoError(t, err)
	for _, marker := range []string{later.Object["marker"], `{"version":"1.2.0","steps":["a"]}`} {
		plan, err := settingsRegistry(t, "1.1.0", step).Plan(settings{"marker": marker})
		require.NoError(t, err)
		assert.Equal(t, migrate.OutcomeCurrent, plan.Outcome, marker)
	}
}

func TestInMemoryIsAKindOfItsOwn(t *testing.T) {
	effect, repeatable := renaming("1.0.0", "a", "b"), renaming("1.0.0", "a", "b")
	effect.Effect = true
	repeatable.Repeatable = true
	for _, step := range []migrate.Step[settings]{effect, repeatable} {
		_, err := migrate.New(settingsConfig("1.0.0"), step)
		assert.ErrorIs(t, err, migrate.ErrInvalid)
	}
	same := func(s settings) (settings, error) { return s, nil }
	assert.True(t, migrate.Convert(renaming("1.0.0", "a", "b"), same, func(_, _ settings) error { return nil }).InMemory)
	assert.ErrorIs(t, fmt.Errorf("wrapped: %w", migrate.Wait(0, "")), migrate.ErrWaiting)
}

func ExampleRegistry_View() {
	registry, err := migrate.New(settingsConfig("1.1.0"), renaming("1.1.0", "size", "replicas"))
	if err != nil {
		panic(err)
	}
	stored := settings{"size": "5"}
	view, notes, err := registry.View(context.Background(), stored)
	fmt.Println(stored, view, notes[0].Message, err)
	// Output: map[size:5] map[replicas:5] size is now replicas <nil>
}
