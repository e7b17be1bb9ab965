package migratetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

// Cache stands for a custom resource.
type Cache struct {
	Name     string `json:"name"`
	Version  string `json:"version,omitempty"`
	Image    string `json:"image,omitempty"`
	Size     int    `json:"size,omitempty"`
	Replicas int    `json:"replicas,omitempty"`
	Marker   string `json:"marker,omitempty"`
	scratch  []int
}

// cluster stands for a fake client.
type cluster struct{ services []string }

func (c *cluster) String() string { return strings.Join(c.services, "\n") }

func config() migrate.Config[*Cache] {
	return migrate.Config[*Cache]{
		Target:    "1.30.0",
		Clone:     func(c *Cache) *Cache { d := *c; d.scratch = slices.Clone(c.scratch); return &d },
		GetMarker: func(c *Cache) string { return c.Marker },
		SetMarker: func(c *Cache, m migrate.Marker) { c.Marker = m.String() },
		Unmarked:  func(c *Cache) (string, error) { return c.Version, nil },
	}
}

func steps(world *cluster) []migrate.Step[*Cache] {
	return []migrate.Step[*Cache]{
		{ID: "size-to-replicas", Version: "1.1.0", Up: do(func(c *Cache) { c.Replicas, c.Size = c.Size, 0 })},
		{ID: "qualify-image", Version: "1.1.0", Repeatable: true, Up: do(func(c *Cache) {
			c.Image = "registry.example/" + strings.TrimPrefix(c.Image, "registry.example/")
		})},
		{ID: "create-service", Version: "1.2.0", Effect: true, Up: do(func(c *Cache) {
			if !slices.Contains(world.services, c.Name) {
				world.services = append(world.services, c.Name)
			}
		})},
	}
}

func do(change func(*Cache)) func(context.Context, *Cache, *migrate.Notes) error {
	return func(_ context.Context, c *Cache, _ *migrate.Notes) error { change(c); return nil }
}

func Example() {
	objects, err := migratetest.Load[*Cache]("testdata/golden")
	suite := migratetest.Suite[*Cache]{
		Objects:  objects,
		Releases: []string{"1.0.0", "1.1.0", "1.2.0"},
		Setup: func() (*migrate.Registry[*Cache], migratetest.World, error) {
			world := new(cluster)
			r, err := migrate.New(config(), steps(world)...)
			return r, world.String, err
		},
	}
	err = errors.Join(err, suite.Golden("testdata/golden"), suite.Frozen("testdata/steps.lock"),
		suite.Deterministic(), suite.EveryPath(), suite.CrashEverywhere(), suite.Idempotent())
	fmt.Println(err)
	// Output: <nil>
}

func ExampleSuite_CrashEverywhere() {
	suite := migratetest.Suite[*Cache]{
		Objects: map[string]*Cache{"old": {Name: "old", Version: "1.0.0"}},
		Setup: func() (*migrate.Registry[*Cache], migratetest.World, error) {
			world := new(cluster)
			r, err := migrate.New(config(), migrate.Step[*Cache]{
				ID: "create-service", Version: "1.2.0", Effect: true,
				Up: do(func(c *Cache) { world.services = append(world.services, c.Name) }),
			})
			return r, world.String, err
		},
	}
	fmt.Println(suite.CrashEverywhere())
	// Output:
	// object "old": CrashBefore at write 2 of 2: check failed: it ends differently without the fault (-) and with it (+); steps that ran again: ["create-service"]
	// world:
	// @@ -1 +1,2 @@
	// +old
	//  old
}

func ExampleSuite_Deterministic() {
	suite := migratetest.Suite[*Cache]{
		Objects: map[string]*Cache{"old": {Name: "old", Version: "1.0.0"}},
		Setup: func() (*migrate.Registry[*Cache], migratetest.World, error) {
			r, err := migrate.New(config(), migrate.Step[*Cache]{
				ID: "pick-mirror", Version: "1.2.0",
				Up: do(func(c *Cache) {
					for mirror := range map[string]bool{"east": true, "west": true} {
						c.Image = mirror + "/cache"
					}
				}),
			})
			return r, nil, err
		},
	}
	fmt.Println(suite.Deterministic())
	// Output:
	// object "old": check failed: step "pick-mirror" is not deterministic: two undisturbed runs (- and +) end differently; steps must not depend on map order, a clock or chance, and Setup must make a new world each time
	// object:
	// @@ -1,3 +1,3 @@
	// -image: east/cache
	// +image: west/cache
	//  name: old
	//  version: 1.0.0
}

func ExampleStore() {
	r, _ := migrate.New(config(), steps(new(cluster))...)
	obj := &Cache{Name: "old", Version: "1.0.0", Size: 3}
	ctx := context.Background()

	store := migratetest.NewStore(r.Config(), obj)
	store.Inject(1, migratetest.FaultCrashAfter)
	_, err := r.Run(ctx, store, obj)
	fmt.Println(errors.Is(err, migratetest.ErrCrashed), store.Writes())

	store.Restart()
	result, _ := r.Run(ctx, store, store.Object())
	fmt.Println(result.Outcome, store.Writes())
	// Output:
	// true 1
	// Migrated 2
}

func ExampleTestStore() {
	obj := &Cache{Name: "sample"}
	store := migratetest.NewStore(config(), obj)
	err := migratetest.TestStore(context.Background(), store, migratetest.Harness[*Cache]{
		Create: func(context.Context) (*Cache, error) { return obj, nil },
		Edit:   func(context.Context, *Cache) error { store.Edit(func(c *Cache) { c.Replicas += 100 }); return nil },
		Delete: func(context.Context, *Cache) error { store.Delete(); return nil },
		Clone:  config().Clone,
		Change: func(c *Cache) { c.Replicas++; c.Marker += "x" },
		View:   func(c *Cache) string { return fmt.Sprint(c.Replicas, " ", c.Marker) },
	})
	fmt.Println(err)
	// Output: <nil>
}
