package rollouttest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

func TestSimulate(t *testing.T) {
	s := scenario(3, func(c cluster) guards {
		return guards{quorum(c), rollout.After("leader-last", rollout.All, c.IsLeader)}
	})
	s.Lags, s.Leads = rollout.All, rollout.All
	for crash, want := range map[rollouttest.Crash][]string{
		{ID: "m-0", Wave: 1}: {"[m-0 crashes and stays Down] [m-0]", "[m-1 is elected leader] [m-2]", "[] [m-1]"},
		{ID: "m-2", Wave: 2}: {"[] [m-2]", "[m-2 crashes and stays Down] []", "[m-2 is restarted by hand, as it is updated and Down] [m-1]", "[] [m-0]"},
	} {
		waves, err := rollouttest.Simulate(s, crash)
		require.NoError(t, err)
		var got []string
		for _, w := range waves {
			got = append(got, fmt.Sprint(w.Events, w.Plan.Restart))
		}
		assert.Equal(t, want, got)
	}
	for crash, want := range map[rollouttest.Crash]string{
		{ID: "x", Wave: 1}:   "not a member",
		{ID: "m-0"}:          "wave 0, want 1 or more",
		{ID: "m-0", Wave: 9}: "done after wave 3",
		{ID: "m-1", Wave: 1}: "as it is Down then",
	} {
		_, err := rollouttest.Simulate(s, rollouttest.Crash{ID: "m-1", Wave: 1}, crash)
		assert.ErrorIs(t, err, rollouttest.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}

func TestSimulateBadRevisionOnALargeCluster(t *testing.T) {
	s := fixed(200, budget(10))
	s.BadRevision = rollout.All
	waves, err := rollouttest.Simulate(s)
	require.NoError(t, err)
	require.Len(t, waves, 2+20)
	assert.Equal(t, 10, waves[1].Cluster.Count(isDown))
	assert.Equal(t, rollout.StatusBlocked, waves[1].Plan.Status)
	assert.Equal(t, waves[0].Plan.Restart, waves[2].Plan.Restart, "the broken ones are repaired first")
	assert.Zero(t, waves[3].Cluster.Count(isDown))
}

func TestSimulateFails(t *testing.T) {
	waves, err := rollouttest.Simulate(fixed(2, rollout.Budget("never", rollout.Count(0), is("m-0"))))
	assert.Equal(t, []string{"wave 1: restart m-1"}, steps(t, err, rollouttest.ErrDeadlock))
	assert.ErrorContains(t, err, "held by never")
	assert.Len(t, waves, 2)

	_, err = rollouttest.Simulate(restarting(1, func(cluster, rollout.Member) bool { return true }))
	assert.Equal(t, []string{"wave 1: restart m-0", "wave 2: restart m-0"}, steps(t, err, rollouttest.ErrLivelock))

	_, err = rollouttest.Simulate(fixed(1))
	assert.ErrorIs(t, err, rollouttest.ErrPlanFailed)
}
