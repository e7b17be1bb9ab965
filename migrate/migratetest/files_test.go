package migratetest_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

func dirOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestLoad(t *testing.T) {
	objects, err := migratetest.Load[*Cache](dirOf(t, map[string]string{
		"v1.2.before.yml": "\ufeff---\r\nname: a\r\nversion: 1.30\r\nunknown: 1\r\n",
		"b.Before.JSON":   `{"name": "b"}`,
		"._b.before.json": "\x00",
		"README.md":       "notes",
	}), "unknown")
	require.NoError(t, err)
	assert.Equal(t, map[string]*Cache{"v1.2": {Name: "a", Version: "1.30"}, "b": {Name: "b"}}, objects)

	for want, files := range map[string]map[string]string{
		"has no file named":     {"a.yaml": "name: a"},
		"keep one":              {"a.before.yaml": "name: a", "a.before.json": "{}"},
		"empty input":           {"a.before.yaml": "# nothing"},
		"sets no field":         {"a.before.yaml": "{}"},
		"a.before.yaml:1: NAME": {"a.before.yaml": "NAME: a"},
		"a.before.yaml:2: size": {"a.before.yaml": "name: a\nsize: many"},
		"a.before.yaml:3":       {"a.before.yaml": "name: a\n---\nname: b"},
	} {
		_, err := migratetest.Load[*Cache](dirOf(t, files))
		assert.ErrorContains(t, err, want)
	}
	_, err = migratetest.Load[*Cache]("testdata/none")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestGolden(t *testing.T) {
	before, after := read(t, "testdata/golden/old.before.yaml"), read(t, "testdata/golden/old.after.yaml")
	dir := dirOf(t, map[string]string{
		"right.before.yaml": before, "right.after.yaml": "# mine\n" + after,
		"wrong.before.yaml": before, "wrong.after.yaml": strings.Replace(after, "replicas: 3", "replicas: 4", 1),
		"broken.before.yaml": before, "broken.after.json": "{",
		"missing.before.yaml": before,
	})
	s := suiteOf(nil)
	err := s.Golden(dir)
	expect(t, err, migratetest.ErrStale, "wrong.after.yaml (-) differs", "-replicas: 4\n+replicas: 3\n",
		"Suite.Update", "missing.after.yaml is missing", "broken.after.json:1")
	assert.NotContains(t, err.Error(), "right.after")
	assert.NoFileExists(t, filepath.Join(dir, "missing.after.yaml"))

	s.Update = true
	require.NoError(t, s.Golden(dir))
	assert.NoError(t, suiteOf(nil).Golden(dir))
	assert.Equal(t, "# mine\n"+after, read(t, dir, "right.after.yaml"))
	assert.Contains(t, read(t, dir, "missing.after.yaml"), "replicas: 3\nversion: \"1.0\"\n")
	assert.Contains(t, read(t, dir, "broken.after.json"), `"replicas": 3,`)
}

func TestGoldenFaultsThatUpdateLeaves(t *testing.T) {
	s := suiteOf(func(o *operator) { o.steps[0].Up = returning(func() error { return errors.New("boom") }) })
	s.Update = true
	dir := dirOf(t, map[string]string{"a.before.yaml": "version: 1.0", "b.after.yaml": "name: b"})
	expect(t, s.Golden(dir), migratetest.ErrViolation, "a.before.yaml", "boom", "b.after.yaml has no b.before.yaml")
	assert.NoFileExists(t, filepath.Join(dir, "a.after.yaml"))
	expect(t, s.Golden(t.TempDir()), migratetest.ErrInvalid, "has no file")
}

func TestFrozen(t *testing.T) {
	pinned := read(t, "testdata/steps.lock")
	late := step{ID: "late", Version: "1.2.0", Up: do(func(*Cache) {})}
	for name, tt := range map[string]struct {
		change    func(*operator)
		release   string
		violation []string
		adds      string // to the file
	}{
		"unchanged":  {},
		"respelled":  {change: func(o *operator) { o.steps[0].Version = "v1.1.0" }},
		"unreleased": {change: func(o *operator) { o.add(late); o.steps[3].Version = "1.2.1" }},
		"renamed": {change: func(o *operator) { o.steps[0].ID = "new" },
			violation: []string{`"size-to-replicas" of 1.1.0 was renamed or removed`, `"new" of 1.1.0 was inserted late or renamed`}},
		"renamed, out of order allowed": {change: func(o *operator) { o.steps[0].ID, o.cfg.AllowOutOfOrder = "new", true },
			violation: []string{"renamed or removed"}},
		"moved":     {change: func(o *operator) { o.steps[0].Version = "1.3.0" }, violation: []string{"moved from 1.1.0 to 1.3.0"}},
		"reordered": {change: func(o *operator) { slices.Reverse(o.steps) }, violation: []string{`"qualify-image" of 1.1.0 now runs before "size-to-replicas"`}},
		"removed":   {change: func(o *operator) { o.steps, o.cfg.Oldest = o.steps[:2], "1.1.0" }, violation: []string{"raise Config.Oldest to 1.2.0"}},
		"retired":   {change: func(o *operator) { o.steps, o.cfg.Oldest = o.steps[2:], "1.1.0" }},
		"late":      {change: func(o *operator) { o.add(late) }, release: "1.3.0", violation: []string{`"late" of 1.2.0 was inserted late`, "above 1.2.0"}},
		"late, allowed": {change: func(o *operator) { o.add(late); o.cfg.AllowOutOfOrder = true },
			adds: `  - {version: "1.2.0", id: "late"}`},
		"late, repeatable": {change: func(o *operator) { o.add(late); o.steps[3].Repeatable = true },
			adds: `  - {version: "1.2.0", id: "late", kind: Repeatable}`},
		"new release": {release: "1.3.0", adds: `through: "1.3.0"`},
		"candidate, with retired steps": {release: "1.3.0-rc.1", adds: `  - {version: "1.3.0", id: "a: \"b\"\n"}`, change: func(o *operator) {
			o.steps, o.cfg.Oldest = []step{{ID: "a: \"b\"\n", Version: "1.3.0", Up: late.Up}}, "1.2.0"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(dirOf(t, map[string]string{"lock": pinned}), "lock")
			s := suiteOf(tt.change)
			if tt.release != "" {
				s.Releases = append(s.Releases, tt.release)
			}
			if tt.adds == "" {
				for _, s.Update = range []bool{false, true} {
					expect(t, s.Frozen(file), migratetest.ErrViolation, tt.violation...)
				}
				assert.Equal(t, pinned, read(t, file))
				return
			}
			expect(t, s.Frozen(file), migratetest.ErrStale, "Suite.Update", "\n+"+tt.adds)
			for _, s.Update = range []bool{true, false} {
				assert.NoError(t, s.Frozen(file))
			}
			assert.Contains(t, read(t, file), tt.adds)
			_, locked, _ := strings.Cut(pinned, "\nsteps:")
			assert.Contains(t, withKinds(read(t, file)), withKinds(locked))
		})
	}
}

// withKinds returns the pinned lock file as it is written today. It was released without kinds.
func withKinds(lock string) string {
	return strings.Replace(lock, `"qualify-image"}`, `"qualify-image", kind: Repeatable}`, 1)
}

func TestFrozenWritesThePinnedFormat(t *testing.T) {
	s, file := suiteOf(nil), filepath.Join(t.TempDir(), "new", "steps.lock")
	expect(t, s.Frozen(file), migratetest.ErrStale, "is missing", "Suite.Update")
	s.Update = true
	require.NoError(t, s.Frozen(file))
	assert.Equal(t, withKinds(read(t, "testdata/steps.lock")), read(t, file))

	s.Releases = []string{"1.1.0"}
	expect(t, s.Frozen(file), migratetest.ErrInvalid, "covers release 1.2.0, but Suite.Releases ends at 1.1.0")
}

func TestFrozenBetweenCandidates(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lock")
	frozen := func(release string, change func(*operator)) error {
		s := suiteOf(change)
		s.Releases, s.Update = []string{release}, true
		return s.Frozen(file)
	}
	require.NoError(t, frozen("1.0.0", nil))
	require.NoError(t, frozen("1.2.0-rc.1", nil))
	added := step{ID: "x", Version: "1.2.0", Up: do(func(*Cache) {})}
	expect(t, frozen("1.2.0", func(o *operator) { o.steps = slices.Insert(o.steps, 0, added) }),
		migratetest.ErrViolation, `inserted before released step "create-service"`)
	assert.NoError(t, frozen("1.2.0", func(o *operator) { o.add(added) }))
}

func TestFrozenKeepsADamagedFile(t *testing.T) {
	const head = "format: 1\nthrough: 1.2.0\n"
	s := suiteOf(nil)
	s.Update = true
	for text, want := range map[string]string{
		"":                                 "empty input",
		"name: a":                          `want a lock file with "format: 1"`,
		"format: 2\nsteps: {}":             "found format 2",
		head:                               `a list in "steps"`,
		"format: 1\nthrough: x\nsteps: []": "lock:2: through",
		head + "steps: [{id: a}]":          "lock:3: steps[0]: want an id and a version",
		head + "steps: [{id: a, version: 1.3.0}]":                          "is above",
		head + "steps: [{id: a, version: 1.1.0}, {id: a, version: 1.1.0}]": "listed twice",
		head + "steps: [{id: a, version: 1.2.0}, {id: b, version: 1.1.0}]": "listed after",
	} {
		file := filepath.Join(dirOf(t, map[string]string{"lock": text}), "lock")
		err := s.Frozen(file)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "Malformed", upgradekit.Reason(err))
		assert.Equal(t, text, read(t, file))
	}
}

// withSteps returns a suite at one release, with an idle step for each version.
func withSteps(release string, versions ...string) suite {
	s := suiteOf(func(o *operator) {
		o.cfg.Target = "2.2.0"
		o.steps = nil
		for _, v := range versions {
			o.add(step{ID: "of-" + v, Version: v, Up: do(func(*Cache) {})})
		}
	})
	s.Releases = []string{release}
	return s
}

func updating(s suite) suite {
	s.Update = true
	return s
}

func TestFrozenComparesAPrereleaseStepExactly(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lock")
	require.NoError(t, updating(withSteps("2.2.0-1", "2.2.0-1", "2.2.0-2")).Frozen(file))
	assert.Contains(t, read(t, file), "of-2.2.0-1")
	assert.NotContains(t, read(t, file), "of-2.2.0-2")
	assert.NoError(t, withSteps("2.2.0-1", "2.2.0-1", "2.2.0-3").Frozen(file), "a step that has not shipped may change")

	next := withSteps("2.2.0-2", "2.2.0-1", "2.2.0-2")
	expect(t, next.Frozen(file), migratetest.ErrStale, `+  - {version: "2.2.0-2", id: "of-2.2.0-2"}`)
}

// Release 2.2.0-1 runs the step of 2.2.0 without that of 2.2.0-2, which comes
// first for every other object.
func TestFrozenRefusesAPrereleaseStepBeforeAShippedOne(t *testing.T) {
	const want = `step "of-2.2.0-2" of 2.2.0-2 was inserted before released step "of-2.2.0"; give it version 2.2.0 and put it after`
	file := filepath.Join(t.TempDir(), "lock")
	both := updating(withSteps("2.2.0-1", "2.2.0-2", "2.2.0"))
	expect(t, both.Frozen(file), migratetest.ErrViolation, want)
	assert.NoFileExists(t, file)

	require.NoError(t, updating(withSteps("2.2.0-1", "2.2.0")).Frozen(file))
	expect(t, both.Frozen(file), migratetest.ErrViolation, want)
}

func TestFrozenKeepsALockWithALaterPrereleaseStep(t *testing.T) {
	const written = `# The migration steps that have shipped, in running order. Written by migratetest.
format: 1
through: "2.2.0-1"
steps:
  - {version: "2.2.0-2", id: "of-2.2.0-2"}
  - {version: "2.2.0", id: "of-2.2.0"}
# A rewrite would drop this line.
`
	file := filepath.Join(dirOf(t, map[string]string{"lock": written}), "lock")
	s := withSteps("2.2.0-1", "2.2.0-2", "2.2.0")
	assert.NoError(t, s.Frozen(file))
	assert.NoError(t, updating(s).Frozen(file))
	assert.Equal(t, written, read(t, file))

	// The step did ship, so it stays frozen.
	expect(t, withSteps("2.2.0-1", "2.2.0").Frozen(file), migratetest.ErrViolation, `"of-2.2.0-2" of 2.2.0-2 was renamed or removed`)

	next := withSteps("2.2.0-2", "2.2.0-2", "2.2.0")
	require.NoError(t, updating(next).Frozen(file))
	assert.NoError(t, next.Frozen(file))
	assert.Equal(t, 1, strings.Count(read(t, file), "of-2.2.0-2"))
}
