package walkthrough

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

var update = flag.Bool("update", false, "rewrite the golden and lock files")

func suite(t *testing.T) migratetest.Suite[*Cache] {
	t.Helper()
	objects, err := migratetest.Load[*Cache]("testdata")
	require.NoError(t, err)
	return migratetest.Suite[*Cache]{
		Objects: objects, Releases: []string{"1.0.0", "1.1.0"}, Update: *update,
		Setup: func() (*migrate.Registry[*Cache], migratetest.World, error) {
			registry, err := newRegistry()
			return registry, nil, err
		},
	}
}

func TestMigrations(t *testing.T) {
	s := suite(t)
	require.NoError(t, s.Golden("testdata"))
	require.NoError(t, s.CrashEverywhere())
	require.NoError(t, s.Idempotent())
	require.NoError(t, s.Frozen("testdata/steps.lock"))
}

func TestMigrationsOnAServer(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, AddToScheme(scheme))
	cluster, err := kubetest.Start(t.Context(), kubetest.Options{CRDs: []string{"crd.yaml"}, Scheme: scheme})
	require.NoError(t, err)
	defer func() { require.NoError(t, cluster.Stop()) }()
	require.NoError(t, kubetest.Migrations(t.Context(), cluster.API, suite(t), setStatus))
}

func TestPolicy(t *testing.T) {
	members := rollouttest.Members("cache", 3, nil)
	for i := range members {
		members[i].Ordered = true // The default podManagementPolicy.
	}
	_, err := rollouttest.Check(rollouttest.Scenario{
		Members: members,
		Unready: rollout.All,
		Crashes: 1,
		Plan:    func(c rollouttest.Cluster) (rollout.Plan, error) { return policy().Plan(c.Members) },
	}, rollouttest.Quorum(rollout.All), rollouttest.Finishes())
	require.NoError(t, err)
}
