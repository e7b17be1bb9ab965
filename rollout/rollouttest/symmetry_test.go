package rollouttest_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// mixedScenario has a policy that goes by labels and order alone, and is often faulty.
func mixedScenario(rng *rand.Rand) (rollouttest.Scenario, []rollouttest.Invariant) {
	zoneA := rollout.Label("zone", "a")
	some := func() rollout.Selector { return []rollout.Selector{nil, nil, rollout.All, zoneA}[rng.IntN(4)] }
	size, chosen, always, repairs := 1+rng.IntN(2), rng.IntN(32)|rng.IntN(2), rng.IntN(32)&rng.IntN(32)&rng.IntN(32), rng.IntN(2)
	fickle := rng.IntN(8) == 0
	members := rollouttest.Members("m", 3+rng.IntN(2), map[string]string{"zone": "a"})
	members[0].Labels["zone"] = []string{"a", "a", "b"}[rng.IntN(3)]
	s := rollouttest.Scenario{Members: members, Lags: some(), Leads: some(), BadRevision: some(), Drains: some(), Unready: some(), Crashes: rng.IntN(2)}
	s.Plan = func(c cluster) (rollout.Plan, error) {
		gs := guards{budget(size)}
		for n, g := range (guards{
			quorum(c), rollout.After("leader", rollout.All, c.IsLeader), rollout.OneDomain("zones", "zone"),
			rollout.KeepLast("last", rollout.Not(zoneA), zoneA), rollout.After("zones-in-turn", zoneA, rollout.Not(zoneA)),
		}) {
			if always>>n&1 != 0 {
				g = g.Always()
			}
			if chosen>>n&1 != 0 {
				gs = append(gs, g)
			}
		}
		for _, m := range c.Members {
			if fickle && m.Prepared && m.State == rollout.StateUp { // It undoes each drain, which is a livelock.
				return rollout.Plan{Release: []string{m.ID}}, nil
			}
		}
		return rollout.Policy{Guards: gs, MaxRepairs: repairs}.Plan(c.Members)
	}
	return s, []rollouttest.Invariant{rollouttest.Quorum(rollout.All), rollouttest.Availability(2, zoneA), rollouttest.Finishes()}
}

func TestInterchangeableAgreesWithTheFullSearch(t *testing.T) {
	numbered := regexp.MustCompile(`\n  \d+\. `)
	rng := rand.New(rand.NewPCG(3, 4))
	outcomes := map[string]int{}
	var all, reduced int
	for trial := range 300 {
		s, invariants := mixedScenario(rng)
		full, want := rollouttest.Check(s, invariants...)
		s.Interchangeable = rollout.All
		stats, got := rollouttest.Check(s, invariants...)
		require.Equal(t, upgradekit.Reason(want), upgradekit.Reason(got), "trial %d: %v\n%v", trial, want, got)
		require.Len(t, numbered.FindAllString(fmt.Sprint(got), -1), len(numbered.FindAllString(fmt.Sprint(want), -1)), "trial %d: both runs are shortest", trial)
		outcomes[upgradekit.Reason(want)]++
		all += full.States
		reduced += stats.States
	}
	for _, reason := range []string{"", "Violation", "Deadlock", "Livelock"} {
		assert.Greater(t, outcomes[reason], 2, "%v", outcomes)
	}
	assert.Less(t, reduced, all*2/3)
}

func TestInterchangeableShowsATrueRun(t *testing.T) {
	s := fixed(5, budget(1))
	s.Lags = rollout.All
	_, want := rollouttest.Check(s, rollouttest.Quorum(rollout.All))
	s.Interchangeable = rollout.All
	_, got := rollouttest.Check(s, rollouttest.Quorum(rollout.All))
	require.ErrorIs(t, got, rollouttest.ErrViolation)
	assert.EqualError(t, got, want.Error())
}

func TestInvariantThatTellsInterchangeableMembersApart(t *testing.T) {
	s := fixed(3, budget(1))
	s.Interchangeable = rollout.All
	ids := []string{s.Members[0].ID, s.Members[1].ID, s.Members[2].ID}
	for _, inv := range []rollouttest.Invariant{
		rollouttest.Copies(rollout.Group{Members: ids[:2], Min: 1}),
		rollouttest.Quorum(rollout.Not(is(ids[0]))),
		rollouttest.Availability(1, is(ids[2])),
	} {
		_, err := rollouttest.Check(s, inv)
		assert.ErrorIs(t, err, rollouttest.ErrInvalid)
		assert.ErrorContains(t, err, "Interchangeable")
	}
	_, err := rollouttest.Check(s, rollouttest.Copies(rollout.Group{Members: ids, Min: 1}))
	assert.NoError(t, err)
}
