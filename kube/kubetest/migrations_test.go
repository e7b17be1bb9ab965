package kubetest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

type object = *unstructured.Unstructured

// suiteOf has one Ensemble from release 1.0.0, and one step.
func suiteOf(up func(object) error) migratetest.Suite[object] {
	old := &unstructured.Unstructured{Object: map[string]any{
		"spec":   map[string]any{"image": "kv"},
		"status": map[string]any{"operatorVersion": "1.0.0"},
	}}
	old.SetGroupVersionKind(api.GroupVersion.WithKind("Ensemble"))
	return migratetest.Suite[object]{
		Objects: map[string]object{"old": old},
		Setup: func() (*migrate.Registry[object], migratetest.World, error) {
			config := kube.MigrationConfig("2.0.0", "example.com/migrated", func(u object) string {
				version, _, _ := unstructured.NestedString(u.Object, "status", "operatorVersion")
				return version
			})
			r, err := migrate.New(config, migrate.Step[object]{ID: "a", Version: "2.0.0", Up: func(_ context.Context, u object, _ *migrate.Notes) error { return up(u) }})
			return r, nil, err
		},
	}
}

func setting(path ...string) func(object) error {
	return func(u object) error { return unstructured.SetNestedField(u.Object, "new", path...) }
}

func TestMigrationsFindsWhatMemoryHides(t *testing.T) {
	defaulted := func(u object) bool { return u.Object["spec"].(map[string]any)["maxUnavailable"] != nil }
	tests := []struct {
		name string
		up   func(object) error
		want string
	}{
		{"a good step", setting("spec", "image"), ""},
		{"a person must act", func(object) error { return migrate.Manual("call us") }, ""},
		{"a change in status", setting("status", "operatorVersion"), "changed the status"},
		{"a field that the CRD lacks", setting("spec", "novel"), `unknown field "spec.novel"`},
		{"a value that the CRD refuses", setting("spec", "replicas"), "spec.replicas"},
		{"a default stops the step", func(u object) error {
			if defaulted(u) {
				return nil
			}
			return setting("spec", "version")(u)
		}, `ends without spec.version ("new")`},
		{"a default changes the value", func(u object) error {
			return unstructured.SetNestedField(u.Object, map[bool]int64{false: 5, true: 1}[defaulted(u)], "spec", "replicas")
		}, "it ends with spec.replicas (1), and in memory with spec.replicas (5)"},
		{"a default blocks the step", func(u object) error {
			if defaulted(u) {
				return migrate.Manual("call us")
			}
			return nil
		}, "it ends as Blocked, but in memory as Migrated"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			suite := suiteOf(tt.up)
			require.NoError(t, suite.Deterministic(), "it passes in memory")
			err := kubetest.Migrations(t.Context(), cluster(t).API, suite)
			assert.Equal(t, suiteOf(nil).Objects, suite.Objects)
			if tt.want == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorIs(t, err, migratetest.ErrViolation)
			assert.ErrorContains(t, err, `object "old"`)
			assert.ErrorContains(t, err, tt.want)
		})
	}
}

func TestMigrationsChecksTheStatus(t *testing.T) {
	try := func(field string) error {
		return kubetest.Migrations(t.Context(), cluster(t).API, suiteOf(setting("spec", "image")), func(u object, _ string, _ metav1.Condition) {
			assert.NoError(t, setting("status", field)(u))
		})
	}
	assert.NoError(t, try("operatorVersion"))
	assert.ErrorContains(t, try("novel"), `unknown field "status.novel"`)
}

func TestMigrationsTakesCopiesFromACluster(t *testing.T) {
	tries := 0
	suite := suiteOf(func(object) error {
		tries++
		if tries%3 != 0 {
			return migrate.Wait(time.Hour, "not yet")
		}
		return nil
	})
	old := suite.Objects["old"]
	old.SetNamespace("copied")
	old.SetName("db")
	old.SetResourceVersion("42")
	old.SetUID("1234")
	old.SetFinalizers([]string{"example.com/hold"})
	suite.Objects["deleted"] = old.DeepCopy()
	suite.Objects["deleted"].SetDeletionTimestamp(&metav1.Time{Time: time.Now()})
	require.NoError(t, kubetest.Migrations(t.Context(), cluster(t).API, suite))
	assert.Equal(t, 6, tries, "three in memory and three on the server, and none for the deleted one")
}

func TestMigrationsThatProveNothing(t *testing.T) {
	for cause, spoil := range map[string]func(*migratetest.Suite[object]){
		"Suite.Objects":          func(s *migratetest.Suite[object]) { s.Objects = nil },
		"it is nil":              func(s *migratetest.Suite[object]) { s.Objects["old"] = nil },
		`field "spec.removed"`:   func(s *migratetest.Suite[object]) { _ = setting("spec", "removed")(s.Objects["old"]) },
		`field "status.removed"`: func(s *migratetest.Suite[object]) { _ = setting("status", "removed")(s.Objects["old"]) },
	} {
		suite := suiteOf(setting("spec", "image"))
		spoil(&suite)
		err := kubetest.Migrations(t.Context(), cluster(t).API, suite)
		assert.ErrorIs(t, err, migratetest.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}
