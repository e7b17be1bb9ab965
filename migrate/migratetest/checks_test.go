package migratetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

type (
	step  = migrate.Step[*Cache]
	suite = migratetest.Suite[*Cache]
)

// operator is the sound registry of the examples, open to changes.
type operator struct {
	cfg   migrate.Config[*Cache]
	steps []step
	world *cluster
}

func (o *operator) add(steps ...step) { o.steps = append(o.steps, steps...) }
func (o *operator) log(line string)   { o.world.services = append(o.world.services, line) }

func suiteOf(change func(*operator)) suite {
	return suite{
		Objects: map[string]*Cache{
			"a-large": {Name: "a-long-name", Version: "1.0.0", Image: "cache:1", Size: 3},
			"small":   {Name: "s", Version: "1.0.0", Size: 1},
			"new":     {Name: "a-new-one-that-is-the-largest-of-all", Image: "registry.example/cache:1"},
			"ahead":   {Name: "ahead", Version: "9.0.0"},
		},
		Releases: []string{"1.2.0", "1.0.0", "1.1.0", "v1.1.0"},
		Setup: func() (*migrate.Registry[*Cache], migratetest.World, error) {
			o := &operator{cfg: config(), world: new(cluster)}
			if o.steps = steps(o.world); change != nil {
				change(o)
			}
			r, err := migrate.New(o.cfg, o.steps...)
			return r, o.world.String, err
		},
	}
}

func returning(f func() error) func(context.Context, *Cache, *migrate.Notes) error {
	return func(context.Context, *Cache, *migrate.Notes) error { return f() }
}

// expect checks that err passes if want is empty, and else has all of want.
func expect(t *testing.T, err, sentinel error, want ...string) {
	t.Helper()
	if len(want) == 0 {
		assert.NoError(t, err)
		return
	}
	assert.ErrorIs(t, err, sentinel)
	for _, part := range want {
		assert.ErrorContains(t, err, part)
	}
}

func TestChecks(t *testing.T) {
	clock := 0
	for name, tt := range map[string]struct {
		change                  func(*operator)
		path, crash, idempotent []string
		deterministic, all      []string
	}{
		"sound": {},
		"effect that waits": {change: func(o *operator) {
			polls := 0
			o.add(step{ID: "x", Version: "1.2.0", Effect: true, Up: returning(func() error {
				if polls++; polls%3 != 0 {
					return migrate.Wait(0, "soon")
				}
				return nil
			})})
		}},
		"step that needs a person": {change: func(o *operator) {
			o.add(step{ID: "x", Version: "1.3.0", Up: returning(func() error { return migrate.Manual("call") })})
		}},
		"repeatable step guarded by When": {change: func(o *operator) {
			o.add(step{ID: "x", Version: "1.3.0", Repeatable: true, When: func(c *Cache) bool { return c.Size == 0 }, Up: do(func(c *Cache) { c.Size++ })})
		}},
		"effect that adds each time": {
			change: func(o *operator) { o.steps[2].Up = do(func(*Cache) { o.log("job") }) },
			crash:  []string{`object "small": CrashBefore at write 2 of 2`, `ran again: ["qualify-image" "create-service"]`, "world:\n", "\n+job\n job"},
			idempotent: []string{`object "small"`, `step "create-service" makes a difference (+) when run again on the checkpointed object`,
				"\n+job\n job"},
		},
		"effect that forgets its result": {
			change: func(o *operator) {
				o.steps[2].Up = do(func(c *Cache) {
					if len(o.world.services) == 0 {
						o.log("secret")
						c.Name = "has-secret"
					}
				})
			},
			crash:      []string{"object:\n", "-name: has-secret\n+name: s\n"},
			idempotent: []string{"object:\n", "-name: has-secret\n+name: s\n"},
		},
		"effect that trips over its own work": {
			change: func(o *operator) {
				o.steps[2].Up = returning(func() error {
					if len(o.world.services) > 0 {
						return migrate.Manual("already exists")
					}
					o.log("service")
					return nil
				})
			},
			crash:      []string{"outcome:\n-finished\n+blocked: ", "already exists"},
			idempotent: []string{`step "create-service" fails when run again`, "already exists"},
		},
		"effect that fails only on its second run": {
			change: func(o *operator) {
				runs := 0
				o.steps[2].Up = returning(func() error {
					runs++
					if runs == 2 {
						return errors.New("boom")
					}
					return nil
				})
			},
			crash:      []string{"CrashBefore at write 2 of 2", "boom"},
			idempotent: []string{`step "create-service" fails when run again`, "boom"},
		},
		"effect that is not marked as one": {
			change: func(o *operator) { o.add(step{ID: "x", Version: "1.1.0", Up: do(func(*Cache) { o.log("mail") })}) },
			crash:  []string{"CrashBefore at write 1 of 2", `"x"]`, "+mail"},
		},
		"repeatable step that grows": {
			change:     func(o *operator) { o.steps[1].Up = do(func(c *Cache) { c.Image += "x" }) },
			path:       []string{`object "small": path 1.0.0 -> 1.1.0 -> 1.30.0`, "-image: x\n+image: xx\n"},
			crash:      []string{"CrashAfter at write 1 of 2", `["qualify-image"]`},
			idempotent: []string{`step "qualify-image"`, "on its own output", "-image: x\n+image: xx\n"},
		},
		"repeatable step that undoes a later one": {
			change: func(o *operator) {
				o.add(step{ID: "x", Version: "1.2.0", Up: do(func(c *Cache) { c.Image = "other" })})
			},
			path:       []string{"path 1.0.0 -> 1.2.0 -> 1.30.0", "-image: other\n+image: registry.example/other\n"},
			crash:      []string{"CrashAfter at write 3 of 3"},
			idempotent: []string{`step "qualify-image"`, "on the finished object", "+image: registry.example/other\n"},
		},
		"difference that JSON does not show": {
			change:     func(o *operator) { o.steps[1].Up = do(func(c *Cache) { c.scratch = append(c.scratch, 7) }) },
			path:       []string{"JSON does not show", "+obj.scratch[1] = 7"},
			crash:      []string{"+obj.scratch[1] = 7"},
			idempotent: []string{"+obj.scratch[1] = 7"},
		},
		"difference that Equal ignores": {change: func(o *operator) {
			o.steps[1].Up = do(func(c *Cache) { c.scratch = append(c.scratch, 7) })
			o.cfg.Equal = func(a, b *Cache) bool { return a.Marker == b.Marker && a.Replicas == b.Replicas }
		}},
		"step that reads a clock": {
			change: func(o *operator) { o.steps[0].Up = do(func(c *Cache) { clock++; c.Size = clock }) },
			path:   []string{"two undisturbed runs", "+size: "},
			crash:  []string{"two undisturbed runs"},

			deterministic: []string{`step "size-to-replicas" is not deterministic`, "+size: "},
		},
		"step that fails": {
			change: func(o *operator) { o.steps[0].Up = returning(func() error { return errors.New("boom") }) },
			all:    []string{`object "small"`, `step "size-to-replicas"`, "boom"},
		},
		"step that panics": {
			change: func(o *operator) { o.steps[2].Up = do(func(*Cache) { panic("boom") }) },
			all:    []string{`step "create-service"`, "panic: boom"},
		},
		"step that waits for ever": {
			change: func(o *operator) { o.steps[2].Up = returning(func() error { return migrate.Wait(0, "no pods") }) },
			all:    []string{"still waiting after 100 runs: no pods"},
		},
		"object below Oldest": {change: func(o *operator) { o.cfg.Oldest = "1.1.0" }, all: []string{"steps removed"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := suiteOf(tt.change)
			expect(t, s.EveryPath(), migratetest.ErrViolation, slices.Concat(tt.path, tt.all)...)
			expect(t, s.CrashEverywhere(), migratetest.ErrViolation, slices.Concat(tt.crash, tt.all)...)
			expect(t, s.Idempotent(), migratetest.ErrViolation, slices.Concat(tt.idempotent, tt.all)...)
			expect(t, s.Deterministic(), migratetest.ErrViolation, slices.Concat(tt.deterministic, tt.all)...)
			assert.Equal(t, suiteOf(nil).Objects, s.Objects)
		})
	}
}

func TestEveryPathShrinksThePath(t *testing.T) {
	s := suiteOf(func(o *operator) {
		runs := 0
		o.steps[1].Up = do(func(c *Cache) {
			if runs++; runs == 3 {
				c.Image = "third"
			}
		})
	})
	s.Releases = []string{"1.0.5", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.30.0"}
	expect(t, s.EveryPath(), migratetest.ErrViolation, "path 1.0.0 -> 1.1.0 -> 1.2.0 -> 1.30.0:", "+image: third")
}

func TestEveryPathSkipsReleasesBelowOldest(t *testing.T) {
	s := suiteOf(func(o *operator) { o.cfg.Oldest = "1.0.0" })
	s.Releases = append(s.Releases, "0.9.0", "1.2.0-rc.1")
	assert.NoError(t, s.EveryPath())
}

func TestEveryPathMustEndBlockedIfTheJumpDoes(t *testing.T) {
	s := suiteOf(func(o *operator) {
		o.add(step{ID: "x", Version: "1.3.0", When: func(c *Cache) bool { return c.Image == "old" },
			Up: returning(func() error { return migrate.Manual("fix the image") })},
			step{ID: "y", Version: "1.2.0", Up: do(func(c *Cache) { c.Image = "old" })})
	})
	expect(t, s.EveryPath(), migratetest.ErrViolation, "1.2.0 -> 1.30.0", "-blocked: ", "fix the image\n+finished")
}

func TestSuitesThatProveNothing(t *testing.T) {
	setup := func(r *migrate.Registry[*Cache], err error) func(*suite) {
		return func(s *suite) {
			s.Setup = func() (*migrate.Registry[*Cache], migratetest.World, error) { return r, nil, err }
		}
	}
	for want, change := range map[string]func(*suite){
		"Setup is nil":      func(s *suite) { *s = suite{} },
		"Setup: boom":       setup(nil, errors.New("boom")),
		"no registry":       setup(nil, nil),
		"no World":          setup(migrate.New(config(), steps(new(cluster))...)),
		"Objects is empty":  func(s *suite) { s.Objects = nil },
		`object "x" is nil`: func(s *suite) { s.Objects["x"] = nil },
		"; add ":            func(s *suite) { s.Objects = map[string]*Cache{"ahead": s.Objects["ahead"]} },
	} {
		s := suiteOf(nil)
		change(&s)
		for _, err := range []error{s.EveryPath(), s.CrashEverywhere(), s.Idempotent(), s.Deterministic()} {
			expect(t, err, migratetest.ErrInvalid, want)
		}
	}
	for want, releases := range map[string][]string{"Releases is empty": nil, `"one"`: {"one"}, "above the registry's target": {"2.0.0"}} {
		s := suiteOf(nil)
		s.Releases = releases
		expect(t, s.EveryPath(), migratetest.ErrInvalid, want)
		expect(t, s.Frozen("testdata/steps.lock"), migratetest.ErrInvalid, want)
		if releases != nil {
			expect(t, s.Deterministic(), migratetest.ErrInvalid, want)
		}
	}
	assert.ErrorIs(t, suite{}.Golden("testdata/golden"), migratetest.ErrInvalid)
}

func TestHiddenDifferenceInAMap(t *testing.T) {
	type object = map[string]any
	s := migratetest.Suite[object]{
		Objects: map[string]object{"a": {"marker": "1.0.0"}},
		Setup: func() (*migrate.Registry[object], migratetest.World, error) {
			r, err := migrate.New(migrate.Config[object]{
				Target:    "2.0.0",
				Clone:     func(o object) object { return object{"marker": o["marker"], "n": o["n"]} },
				GetMarker: func(o object) string { return fmt.Sprint(o["marker"]) },
				SetMarker: func(o object, m migrate.Marker) { o["marker"] = m.String() },
				Unmarked:  migrate.AssumeNew[object],
			}, migrate.Step[object]{ID: "x", Version: "2.0.0", Repeatable: true, Up: func(_ context.Context, o object, _ *migrate.Notes) error {
				if o["n"] == nil {
					o["n"] = 1
				} else {
					o["n"] = int64(1)
				}
				return nil
			}})
			require.NoError(t, err)
			return r, nil, nil
		},
	}
	expect(t, s.Idempotent(), migratetest.ErrViolation, "-obj[\"n\"].(int) = 1\n+obj[\"n\"].(int64) = 1")
}
