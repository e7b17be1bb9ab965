package upgradekit_test

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/semverx"
)

// The code of each release wrote the files in its folder. Never edit them: for a new
// release, add a folder.
func TestStoredFormatsOpen(t *testing.T) {
	for _, release := range []string{"f3f587b", "6d1b7a4"} {
		stored := "testdata/" + release + "/"
		t.Run(release+"/markers", func(t *testing.T) { openMarkers(t, stored) })
		t.Run(release+"/lock file", func(t *testing.T) { openLockFile(t, stored) })
		t.Run(release+"/addon record", func(t *testing.T) { openAddonRecord(t, stored) })
		t.Run(release+"/bundle", func(t *testing.T) { openBundleAnnotations(t, stored) })
	}
}

func storedAnnotations(t *testing.T, stored string) map[string]string {
	t.Helper()
	data, err := os.ReadFile(stored + "annotations.json")
	require.NoError(t, err)
	var annotations map[string]string
	require.NoError(t, json.Unmarshal(data, &annotations))
	return annotations
}

// storedRegistry is the one that wrote the markers and the lock file. Its objects are
// nothing but their marker.
func storedRegistry() (*migrate.Registry[*string], migratetest.World, error) {
	nothing := func(context.Context, *string, *migrate.Notes) error { return nil }
	config := migrate.Config[*string]{
		Target:   "2.0.0-rc.1",
		Unmarked: migrate.AssumeNew[*string],
		Clone: func(marker *string) *string {
			clone := *marker
			return &clone
		},
		GetMarker: func(marker *string) string { return *marker },
		SetMarker: func(marker *string, m migrate.Marker) { *marker = m.String() },
	}
	registry, err := migrate.New(config,
		migrate.Step[*string]{ID: "rename", Version: "1.1.0", Up: nothing},
		migrate.Step[*string]{ID: "backup", Version: "2.0.0", Effect: true, Up: nothing})
	return registry, nil, err
}

func openMarkers(t *testing.T, stored string) {
	t.Helper()
	annotations := storedAnnotations(t, stored)
	registry, _, err := storedRegistry()
	require.NoError(t, err)
	for key, want := range map[string][]string{"example.com/finished": nil, "example.com/halfway": {"backup"}} {
		marker := annotations[key]
		result, err := registry.Apply(t.Context(), &marker)
		require.NoError(t, err)
		var applied []string
		for _, step := range result.Applied {
			applied = append(applied, step.ID)
		}
		assert.Equal(t, want, applied, key)
		assert.Equal(t, annotations["example.com/finished"], *result.Object, key)
	}
}

func openLockFile(t *testing.T, stored string) {
	t.Helper()
	suite := migratetest.Suite[*string]{Releases: []string{"1.0.0", "2.0.0-rc.1"}, Setup: storedRegistry}
	assert.NoError(t, suite.Frozen(stored+"steps.lock"))
}

func openAddonRecord(t *testing.T, stored string) {
	t.Helper()
	annotations := storedAnnotations(t, stored)
	record, err := channel.Kops.Get(annotations, "dns")
	require.NoError(t, err)
	assert.Equal(t, "v1.11.3-eksbuild.2", record.Version)
	assert.Equal(t, channel.Hash([]byte("manifest")), record.ManifestHash)
	again, err := record.Encode()
	require.NoError(t, err)
	assert.Equal(t, annotations["addons.k8s.io/dns"], again)
}

func openBundleAnnotations(t *testing.T, stored string) {
	t.Helper()
	installed, err := predicates.ParseInstalled(storedAnnotations(t, stored))
	require.NoError(t, err)
	assert.Equal(t, predicates.Installed{Name: "etcd.v1.2.0-3", Version: semverx.MustParse("1.2.0"), Release: "3"}, installed)
}
