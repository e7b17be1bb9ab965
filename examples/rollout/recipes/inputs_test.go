package recipes_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/examples/rollout/recipes"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

func TestUnknownPrimaryHoldsAll(t *testing.T) {
	plan, err := recipes.Postgres([]string{"db-0", "db-1", "db-2"}, nil, "db-2.svc").Plan(rollouttest.Members("db", 3, nil))
	require.NoError(t, err)
	assert.Equal(t, rollout.StatusWaiting, plan.Status)
}

func TestFullRestartDoesNotBeginOnARedCluster(t *testing.T) {
	members := rollouttest.Members("es", 2, nil)
	policy := recipes.Elasticsearch(members, rollout.Count(1), nil, errors.New("red"))
	for _, want := range []rollout.Status{rollout.StatusWaiting, rollout.StatusProgressing} {
		plan, err := recipes.PlanElasticsearch(policy, members, "8", "9")
		require.NoError(t, err)
		assert.Equal(t, want, plan.Status)
		members[0].State = rollout.StateGone
	}
}
