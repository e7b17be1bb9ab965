// Package migrations brings an Ensemble from any earlier release of the example
// operator to this one.
package migrations

import (
	"context"
	"slices"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/migrate"
)

const (
	// Version is this release of the operator.
	Version = "1.3.0"
	// Marker is the annotation that records an Ensemble's migrations.
	Marker = "example.com/migrated"
)

// New returns the registry.
func New() (*migrate.Registry[*api.Ensemble], error) {
	type step = migrate.Step[*api.Ensemble]
	config := kube.MigrationConfig(Version, Marker, func(e *api.Ensemble) string { return e.Status.OperatorVersion })
	config.AllowRollback = true // A release without a new step can be taken back.
	config.MarkSkipped = true   // A resource that is created paused still gets later steps.
	deleting := config.Skip
	config.Skip = func(e *api.Ensemble) string {
		if e.Spec.Paused {
			return "it is paused"
		}
		return deleting(e)
	}
	return migrate.New(config,
		// These two are never saved, as the spec is its owner's.
		step{ID: "size-to-replicas", Version: "1.1.0", InMemory: true, Up: sizeToReplicas},
		step{ID: "version-to-image", Version: "1.2.0", InMemory: true, Up: versionToImage},
		step{ID: "refuse-v2-storage", Version: "1.3.0", Up: refuseV2Storage},
	)
}

func sizeToReplicas(_ context.Context, e *api.Ensemble, notes *migrate.Notes) error {
	// The old field wins. Releases that saved this step have left replicas, which is in no manifest.
	if e.Spec.Size != 0 {
		e.Spec.Replicas, e.Spec.Size = e.Spec.Size, 0
		notes.Warnf("size is now replicas, and overrides it; update your manifest")
	}
	return nil
}

func versionToImage(_ context.Context, e *api.Ensemble, notes *migrate.Notes) error {
	if e.Spec.Version != "" {
		// The very image that earlier releases ran, so that no pod restarts.
		e.Spec.Image, e.Spec.Version = "registry.example.com/kv:"+e.Spec.Version, ""
		notes.Warnf("version is now the tag of image, and overrides it; update your manifest")
	}
	return nil
}

func refuseV2Storage(_ context.Context, e *api.Ensemble, _ *migrate.Notes) error {
	if slices.Contains(e.Spec.Args, "--storage=v2") {
		return migrate.Manual("convert the data to v3, then remove --storage=v2 from args")
	}
	return nil
}
