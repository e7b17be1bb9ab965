package recipes

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// No recipe passes for want of an invariant: without any one guard, it fails.
func TestEveryGuardIsNeeded(t *testing.T) {
	for name, test := range map[string]struct {
		model  Model
		breaks map[string]string // the invariant, by guard
	}{
		"elasticsearch": {ElasticsearchModel(), map[string]string{
			"budget": "availability", "cluster-health": "health", "data-tiers": "tiers", "started-copy": "copies",
			"one-master": "quorum", "last-master": "old master", "one-of-each-role": "roles", "yellow": "recovery",
		}},
		"kafka": {KafkaModel(), map[string]string{
			"one-at-a-time": "availability", "min-isr": "copies", "controller-quorum": "quorum", "active-controller-last": "leader last",
			"election": "led",
		}},
		"etcd": {EtcdModel(), map[string]string{"one-at-a-time": "availability", "quorum": "quorum", "leader-last": "leader last", "election": "led"}},
		"postgres": {PostgresModel(), map[string]string{
			"one-at-a-time": "availability", "failover": "failover", "in-sync": "copies", "primary-last": "leader last",
		}},
		"zones": {ZonesModel(), map[string]string{"budget": "availability", "one-zone": "zones"}},
	} {
		guards := test.model.Policy(rollouttest.Cluster{Members: test.model.Cluster.Members}).Guards
		assert.Len(t, guards, len(test.breaks), name)
		for _, g := range guards {
			t.Run(name+"/"+g.Name(), func(t *testing.T) {
				_, err := rollouttest.Check(test.model.Scenario(g.Name()), test.model.Invariants...)
				assert.ErrorIs(t, err, rollouttest.ErrViolation)
				assert.ErrorContains(t, err, "unsafe restart: "+test.breaks[g.Name()]+": ")
			})
		}
	}
}

func restarts(t *testing.T, m Model) (batches [][]string) {
	t.Helper()
	m.Cluster.BadRevision = nil
	waves, err := rollouttest.Simulate(m.Scenario())
	require.NoError(t, err)
	for _, w := range waves {
		batches = append(batches, w.Plan.Restart)
	}
	return batches
}

// Nodes of several roles are where the orders could wait for each other.
func TestElasticsearchTiersAndCombinedNodes(t *testing.T) {
	m := elasticsearchModel(slices.Concat(
		nodes("a-hot", 1, "data_hot", "data_frozen"), nodes("b-warm", 1, "data_warm"), nodes("c-cold", 1, "data_cold"),
		nodes("d-frozen", 1, "data_frozen"), nodes("master", 3, "master", "data_cold"),
	), rollout.Group{Name: "logs/0", Members: []string{"master-0", "master-1"}, Min: 1})
	assert.Equal(t, [][]string{{"d-frozen-0"}, {"c-cold-0"}, {"b-warm-0"}, {"a-hot-0"}, {"master-2"}, {"master-1"}, {"master-0"}}, restarts(t, m))
	_, err := rollouttest.Check(m.Scenario(), m.Invariants...)
	assert.NoError(t, err)
}

func TestElasticsearchFullRestart(t *testing.T) {
	m := elasticsearchModel(slices.Concat(nodes("hot", 2, "data_hot"), nodes("master", 2, "master")),
		rollout.Group{Name: "logs/0", Members: []string{"hot-0", "hot-1"}, Min: 1})
	assert.Equal(t, [][]string{{"hot-1", "hot-0", "master-1", "master-0"}}, restarts(t, m))
	_, err := rollouttest.Check(m.Scenario(), rollouttest.Finishes())
	assert.NoError(t, err)

	members := slices.Clone(m.Cluster.Members)
	members[0].State, members[1].State = rollout.StateGone, rollout.StateGone
	plan, err := m.Scenario().Plan(rollouttest.Cluster{Members: members})
	require.NoError(t, err)
	assert.Equal(t, []string{"master-1", "master-0"}, plan.Restart, "a red cluster does not stop it halfway")

	m.Plan = func(p rollout.Policy, members []rollout.Member) (rollout.Plan, error) {
		return PlanElasticsearch(p, members, "9.1.0", "9.1.0")
	}
	assert.Equal(t, [][]string{{"hot-1", "master-1"}, {"hot-0"}, {"master-0"}}, restarts(t, m), "the same version rolls")
}

// The docs warn of this.
func TestElasticsearchDeadlocksIfTheOrdersHoldRepairs(t *testing.T) {
	m := ElasticsearchModel()
	policy := m.Policy
	m.Cluster.Crashes = 2
	m.Policy = func(c rollouttest.Cluster) rollout.Policy {
		p := policy(c)
		for i, g := range p.Guards {
			if g.Name() == "data-tiers" {
				p.Guards[i] = g.Always()
			}
		}
		return p
	}
	_, err := rollouttest.Check(m.Scenario(), m.Invariants...)
	assert.ErrorIs(t, err, rollouttest.ErrDeadlock)
	assert.ErrorContains(t, err, "1. hot-0 crashes and stays Down\n  2. hot-1 crashes and stays Down\n  now:")
}

// The plan here takes each Down member for unavailable already, as it would without Running.
func TestEtcdFailsIfRepairsSkipTheGuards(t *testing.T) {
	m := EtcdModel()
	m.Plan = func(p rollout.Policy, members []rollout.Member) (rollout.Plan, error) {
		for i := range members {
			members[i].Running = false
		}
		return p.Plan(members)
	}
	_, err := rollouttest.Check(m.Scenario(), m.Invariants...)
	assert.ErrorIs(t, err, rollouttest.ErrViolation)
	assert.ErrorContains(t, err, "is Down, but runs and serves")

	m.Cluster.Unready = nil
	_, err = rollouttest.Check(m.Scenario(), m.Invariants...)
	assert.NoError(t, err, "a check that leaves Unready out keeps its verdict")
}
