package walkthrough

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

func newRegistry() (*migrate.Registry[*Cache], error) {
	config := kube.MigrationConfig("1.1.0", "example.com/migrated", lastHandledBy)
	config.AllowRollback = true
	return migrate.New(config, sizeToReplicas)
}

func lastHandledBy(c *Cache) string {
	if c.Status.Version == "" && c.Status.ObservedGeneration > 0 {
		return "1.0.0" // It reconciled objects, but recorded no version.
	}
	return c.Status.Version
}

func setStatus(c *Cache, version string, migrated metav1.Condition) {
	c.Status.Version = version
	kube.SetProgress(&c.Status.Conditions, c.Generation, migrated)
}

var sizeToReplicas = migrate.Step[*Cache]{
	ID: "size-to-replicas", Version: "1.1.0", InMemory: true,
	When: func(c *Cache) bool { return c.Spec.Size != 0 },
	Up: func(_ context.Context, c *Cache, notes *migrate.Notes) error {
		if c.Spec.Replicas != 0 && c.Spec.Replicas != c.Spec.Size {
			return migrate.Manual("size and replicas disagree; remove size")
		}
		c.Spec.Replicas = c.Spec.Size
		c.Spec.Size = 0
		notes.Warnf("size is now called replicas")
		return nil
	},
}
