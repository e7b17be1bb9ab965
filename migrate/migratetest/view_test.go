package migratetest_test

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

type daemon struct {
	Marker   string `json:"marker,omitempty"`
	Size     int    `json:"size,omitempty"`
	Replicas int    `json:"replicas,omitempty"`
	Workers  int    `json:"workers,omitempty"`
}

type daemonStep = migrate.Step[*daemon]

func daemonStepOf(id, version string, change func(*daemon)) daemonStep {
	return daemonStep{ID: id, Version: version, Up: func(_ context.Context, s *daemon, _ *migrate.Notes) error {
		change(s)
		return nil
	}}
}

func move(s *daemon) {
	s.Replicas = cmp.Or(s.Size, s.Replicas)
	s.Size = 0
}

func sizeStep(kind string) daemonStep {
	step := daemonStepOf("size", "1.1.0", move)
	step.InMemory = kind == "InMemory"
	step.Repeatable = kind == "Repeatable"
	return step
}

func daemonSuite(oldest string, steps ...daemonStep) migratetest.Suite[*daemon] {
	config := migrate.Config[*daemon]{
		Target: "1.2.0", Oldest: oldest, Unmarked: migrate.AssumeNew[*daemon],
		Clone: func(s *daemon) *daemon {
			clone := *s
			return &clone
		},
		GetMarker: func(s *daemon) string { return s.Marker },
		SetMarker: func(s *daemon, m migrate.Marker) { s.Marker = m.String() },
	}
	return migratetest.Suite[*daemon]{
		Objects: map[string]*daemon{"old": {Marker: "1.0.0", Size: 5}}, Releases: []string{"1.0.0", "1.2.0"},
		Setup: func() (*migrate.Registry[*daemon], migratetest.World, error) {
			r, err := migrate.New(config, steps...)
			return r, nil, err
		},
	}
}

func TestChecksOfAnInMemoryStep(t *testing.T) {
	s := daemonSuite("", sizeStep("InMemory"))
	assert.NoError(t, errors.Join(s.EveryPath(), s.CrashEverywhere(), s.Idempotent(), s.Deterministic()))

	reads := daemonStepOf("workers", "1.2.0", func(s *daemon) { s.Workers = s.Replicas })
	expect(t, daemonSuite("", sizeStep("InMemory"), reads).EveryPath(), migratetest.ErrViolation, "end in different views")
	repeats := daemonStepOf("workers", "1.2.0", func(s *daemon) { s.Workers = cmp.Or(s.Size, s.Replicas) })
	assert.NoError(t, daemonSuite("", sizeStep("InMemory"), repeats).EveryPath())
}

func TestGoldenSeesEveryKey(t *testing.T) {
	const marker = `marker: '{"version":"1.2.0","steps":[]}'` + "\n"
	loses := daemonStepOf("size", "1.1.0", func(s *daemon) { s.Size = 0 })
	loses.InMemory = true
	for name, tt := range map[string]struct {
		step                daemonStep
		before, after, want string
	}{
		"the view":              {sizeStep("InMemory"), "size: 5", "replicas: 5", ""},
		"a typo":                {loses, "size: 5", "replicsa: 5", "replicsa"},
		"a field that is gone":  {loses, "count: 5", "", "count"},
		"another letter case":   {sizeStep("InMemory"), "Size: 5", "replicas: 5", "Size"},
		"a key that is ignored": {sizeStep("InMemory"), "size: 5\nlegacy: 1", "replicas: 5", ""},
	} {
		dir := dirOf(t, map[string]string{"a.before.yaml": marker + tt.before, "a.after.yaml": marker + tt.after})
		s := daemonSuite("", tt.step)
		s.IgnoredKeys = []string{"legacy"}
		if tt.want == "" {
			assert.NoError(t, s.Golden(dir), name)
		} else {
			assert.ErrorContains(t, s.Golden(dir), tt.want+": a *migratetest_test.daemon has no such field", name)
		}
	}
}

func TestFrozenKeepsKinds(t *testing.T) {
	other := daemonStepOf("other", "1.2.0", move)
	other.Repeatable = true
	saved := daemonStepOf("save-size", "1.2.0", move)
	frozen := func(file string, s migratetest.Suite[*daemon]) error {
		s.Update = true
		return s.Frozen(file)
	}
	kinds := []string{"once", "Repeatable", "InMemory"}
	for _, was := range kinds {
		for _, is := range kinds {
			file := filepath.Join(t.TempDir(), "lock")
			require.NoError(t, frozen(file, daemonSuite("", sizeStep(was), other)))
			err := frozen(file, daemonSuite("", sizeStep(is), other))
			assert.Equal(t, was == is || was == "Repeatable" && is == "InMemory", err == nil, "%s to %s: %v", was, is, err)
			assert.Equal(t, err == nil && is == "InMemory" || was == "InMemory", strings.Contains(read(t, file), "kind: InMemory"))
		}
	}

	file := filepath.Join(t.TempDir(), "lock")
	require.NoError(t, frozen(file, daemonSuite("", sizeStep("InMemory"))))
	expect(t, frozen(file, daemonSuite("1.2.0")), migratetest.ErrViolation, "stored objects still need it")
	file = filepath.Join(t.TempDir(), "lock")
	require.NoError(t, frozen(file, daemonSuite("", sizeStep("InMemory"), saved)))
	expect(t, frozen(file, daemonSuite("1.1.0", saved)), migratetest.ErrViolation, "stored objects still need it")
	assert.NoError(t, frozen(file, daemonSuite("1.2.0", saved)))
}
