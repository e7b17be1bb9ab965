package migrate_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"time"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/migrate"
)

type Cache struct {
	Annotations   map[string]string
	Size, Memory  string
	StatusVersion string
}

func (c *Cache) DeepCopy() *Cache {
	d := *c
	d.Annotations = map[string]string{}
	maps.Copy(d.Annotations, c.Annotations)
	return &d
}

const markerKey = "example.com/migrated"

var cacheConfig = migrate.Config[*Cache]{
	Target:    "1.3.0",
	Clone:     (*Cache).DeepCopy,
	GetMarker: func(c *Cache) string { return c.Annotations[markerKey] },
	SetMarker: func(c *Cache, m migrate.Marker) { c.Annotations[markerKey] = m.String() },
	Unmarked:  func(c *Cache) (string, error) { return c.StatusVersion, nil },
}

func Example() {
	ctx, cache := context.Background(), &Cache{Size: "1Gi", StatusVersion: "1.1.0"}

	registry, err := migrate.New(cacheConfig, migrate.Step[*Cache]{
		ID: "size-to-memory", Version: "1.2.0",
		When: func(c *Cache) bool { return c.Size != "" },
		Up: func(_ context.Context, c *Cache, notes *migrate.Notes) error {
			c.Memory, c.Size = c.Size, ""
			notes.Warnf("size is now called memory")
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := registry.Apply(ctx, cache) // Save result.Object if result.Changed.
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(result.Outcome, result.Object.Memory, result.Notes[0].Message)
	fmt.Println(result.Object.Annotations[markerKey])
	// Output:
	// Migrated 1Gi size is now called memory
	// {"version":"1.3.0","steps":["size-to-memory"]}
}

func ExampleManual() {
	registry, err := migrate.New(cacheConfig, migrate.Step[*Cache]{
		ID: "one-limit", Version: "1.2.0",
		When: func(c *Cache) bool { return c.Size != "" && c.Memory != "" },
		Up: func(context.Context, *Cache, *migrate.Notes) error {
			return migrate.Manual("remove either size or memory")
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := registry.Apply(context.Background(), &Cache{Size: "1Gi", Memory: "2Gi", StatusVersion: "1.1.0"})
	fmt.Println(result.Outcome, upgradekit.Reason(err))
	fmt.Println(err)
	// Output:
	// Blocked Manual
	// step "one-limit" of 1.2.0: a person must act: remove either size or memory
}

func ExampleWait() {
	backupDone := func(context.Context, *Cache) bool { return false }

	backup := migrate.Step[*Cache]{
		ID: "backup", Version: "1.2.0", Effect: true,
		Up: func(ctx context.Context, c *Cache, _ *migrate.Notes) error {
			if !backupDone(ctx, c) { // This also starts one, if there is none.
				return migrate.Wait(30*time.Second, "the backup is running")
			}
			return nil
		},
	}

	registry, err := migrate.New(cacheConfig, backup)
	if err != nil {
		log.Fatal(err)
	}
	result, err := registry.Apply(context.Background(), &Cache{StatusVersion: "1.1.0"})
	fmt.Println(result.Outcome, result.RetryAfter, result.Why, err)
	// Output: Waiting 30s the backup is running <nil>
}

func ExampleParseMarker() {
	m, err := migrate.ParseMarker(`{"version":"1.1.0","steps":["size-to-memory"],"target":"1.3.0"}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Version(), m.Steps(), m.Target())
	// Output: 1.1.0 [size-to-memory] 1.3.0
}
