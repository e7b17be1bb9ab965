package recipes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

const (
	oldVersion = "8.19.0"
	newVersion = "9.1.0"
)

// planner plans with the versions, or without them if wanted is empty.
func planner(wanted string) func(rollout.Policy, []rollout.Member) (rollout.Plan, error) {
	return func(p rollout.Policy, members []rollout.Member) (rollout.Plan, error) {
		if wanted == "" {
			return p.Plan(members)
		}
		return PlanElasticsearch(p, members, oldVersion, wanted)
	}
}

func planShards(t *testing.T, members []rollout.Member, wanted string, shards ...rollout.Group) rollout.Plan {
	t.Helper()
	plan, err := planner(wanted)(Elasticsearch(members, rollout.Count(1), shards, nil), members)
	require.NoError(t, err)
	return plan
}

func withMasters(others ...[]rollout.Member) []rollout.Member {
	return append(slices.Concat(others...), nodes("master", 3, "master")...)
}

// updatedBut leaves only one member outdated.
func updatedBut(id string, members []rollout.Member) []rollout.Member {
	for i := range members {
		members[i].Outdated = members[i].ID == id
	}
	return members
}

func shardOn(size int, ids ...string) rollout.Group {
	return rollout.Group{Name: "logs/0", Members: ids, Size: size, Min: 1}
}

func lagging(g rollout.Group, ids ...string) rollout.Group {
	g.Lagging = ids
	return g
}

func guardsOf(holds []rollout.Hold) (names []string) {
	for _, h := range holds {
		names = append(names, h.Guard)
	}
	return names
}

func TestOnlyStartedCopyStays(t *testing.T) {
	for name, others := range map[string][]rollout.Member{
		"one tier":          nodes("a", 2, "data_hot"),
		"a shared tier":     slices.Concat(nodes("a", 1, "data_hot", "data_content"), nodes("b", 1, "data_content")),
		"a generic peer":    slices.Concat(nodes("a", 1, "data_hot"), nodes("b", 1, "data")),
		"a generic holder":  slices.Concat(nodes("a", 1, "data"), nodes("b", 1, "data_warm")),
		"a master for peer": slices.Concat(nodes("a", 1, "data_hot"), nodes("b", 1, "data_hot", "master")),
		"no role labels":    nodes("a", 2),
	} {
		for _, shard := range []rollout.Group{shardOn(0, "a-0"), shardOn(2, "a-0"), lagging(shardOn(0, "a-0", ""), "")} {
			for _, wanted := range []string{"", oldVersion, newVersion} {
				plan := planShards(t, updatedBut("a-0", withMasters(others)), wanted, shard)
				assert.Contains(t, guardsOf(plan.Held["a-0"]), "started-copy", "%s, %+v, to %q", name, shard, wanted)
			}
		}
	}
}

func TestReplicaThatCannotBePlacedOnlyWarns(t *testing.T) {
	leaving := nodes("a", 2, "data_hot")
	leaving[1].State = rollout.StateGone
	leaving[1].Leaving = true
	for name, test := range map[string]struct {
		members []rollout.Member
		shard   rollout.Group
	}{
		"one node":              {nodes("a", 1, "master", "data"), shardOn(2, "a-0")},
		"one data node":         {withMasters(nodes("a", 1, "data")), shardOn(2, "a-0")},
		"no Size":               {withMasters(nodes("a", 1, "data")), shardOn(0, "a-0")},
		"a nameless copy":       {withMasters(nodes("a", 1, "data")), lagging(shardOn(0, "a-0", ""), "")},
		"one node in the tier":  {withMasters(nodes("a", 1, "data_hot"), nodes("b", 2, "data_frozen")), shardOn(2, "a-0")},
		"more copies than room": {withMasters(nodes("a", 2, "data_hot")), shardOn(3, "a-0", "a-1")},
		"no replica wanted":     {withMasters(nodes("a", 2, "data_hot")), shardOn(1, "a-0")},
		"the peer is leaving":   {withMasters(leaving), shardOn(2, "a-0")},
	} {
		for _, wanted := range []string{"", oldVersion, newVersion} {
			members := updatedBut("a-0", test.members)
			plan, err := planner(wanted)(Elasticsearch(members, rollout.Count(2), []rollout.Group{test.shard}, nil), members)
			require.NoError(t, err)
			assert.Equal(t, []string{"a-0"}, plan.Restart, "%s, to %q", name, wanted)
			assert.Contains(t, guardsOf(plan.Warnings), "started-copy", "%s, to %q", name, wanted)
		}
	}
}

func TestYellow(t *testing.T) {
	for name, test := range map[string]struct {
		shard  rollout.Group
		wanted string
		goes   bool
	}{
		"green":                      {shardOn(2, "hot-0", "hot-1"), oldVersion, true},
		"unassigned, new version":    {shardOn(2, "hot-0"), newVersion, true},
		"unassigned, same version":   {shardOn(2, "hot-0"), oldVersion, false},
		"unassigned, no Size":        {shardOn(0, "hot-0"), oldVersion, false},
		"unassigned, no versions":    {shardOn(2, "hot-0"), "", false},
		"third copy, same version":   {shardOn(3, "hot-0", "hot-1"), oldVersion, false},
		"initialising, new version":  {lagging(shardOn(2, "hot-0", "hot-1"), "hot-1"), newVersion, false},
		"initialising, same version": {lagging(shardOn(0, "hot-0", "hot-1"), "hot-1"), oldVersion, false},
		"initialising, no versions":  {lagging(shardOn(0, "hot-0", "hot-1"), "hot-1"), "", false},
	} {
		plan := planShards(t, withMasters(nodes("hot", 3, "data_hot")), test.wanted, test.shard)
		if test.goes {
			assert.Equal(t, []string{"hot-2"}, plan.Restart, name)
		} else {
			assert.Equal(t, rollout.StatusWaiting, plan.Status, name)
		}
	}
}

func TestCopyInitialisesBeforeItsPodIsReady(t *testing.T) {
	members := withMasters(nodes("hot", 3, "data_hot"))
	members[1].State = rollout.StateStarting
	plan := planShards(t, members, newVersion, lagging(shardOn(2, "hot-0", "hot-1"), "hot-1"))
	assert.Contains(t, guardsOf(plan.Held["hot-2"]), "yellow")
}

// A replica cannot follow its primary to an older node, so only a restart ends this yellow.
func TestYellowBehindAnUpdatedPrimary(t *testing.T) {
	members := updatedBut("hot-0", withMasters(nodes("hot", 2, "data_hot")))
	for wanted, want := range map[string][]string{"": {"hot-0"}, newVersion: {"hot-0"}, oldVersion: nil} {
		assert.Equal(t, want, planShards(t, members, wanted, shardOn(2, "hot-1")).Restart, wanted)
	}
}

func TestYellowDoesNotStopAFullRestartHalfway(t *testing.T) {
	members := nodes("es", 2, "master", "data")
	members[0].Outdated = false
	plan := planShards(t, members, newVersion, lagging(shardOn(2, "es-0", "es-1"), "es-0"))
	assert.Equal(t, []string{"es-1"}, plan.Restart)
}

// Elasticsearch lists no copy on a node that is away.
func TestCopiesSurviveWithoutSize(t *testing.T) {
	shard := shardOn(0, "hot-0", "hot-1")
	for _, wanted := range []string{"", oldVersion, newVersion} {
		m := elasticsearchModel(withMasters(nodes("hot", 3, "data_hot")), shard)
		m.Cluster.BadRevision = nil
		m.Plan = planner(wanted)
		m.Policy = func(c rollouttest.Cluster) rollout.Policy {
			seen := lagging(shardOn(0), c.Lagging...)
			for _, node := range c.Members {
				if (node.State == rollout.StateUp || node.Running) && slices.Contains(shard.Members, node.ID) {
					seen.Members = append(seen.Members, node.ID)
				}
			}
			return Elasticsearch(c.Members, rollout.Count(2), []rollout.Group{seen}, nil)
		}
		_, err := rollouttest.Check(m.Scenario(), rollouttest.Copies(shard), rollouttest.Finishes())
		assert.NoError(t, err, wanted)
	}
}

func TestOneDataNodeFinishes(t *testing.T) {
	for _, wanted := range []string{"", oldVersion, newVersion} {
		m := elasticsearchModel(withMasters(nodes("hot", 1, "data_hot")), shardOn(2, "hot-0"))
		m.Plan = planner(wanted)
		_, err := rollouttest.Check(m.Scenario(), rollouttest.Quorum(Role("master")), rollouttest.Finishes())
		assert.NoError(t, err, wanted)
	}
}

func TestVersionMustParse(t *testing.T) {
	for _, masters := range []int{1, 3} {
		members := nodes("es", masters, "master", "data")
		policy := Elasticsearch(members, rollout.Count(1), nil, nil)
		for _, pair := range [][2]string{{"latest", newVersion}, {oldVersion, "9.x"}, {"", newVersion}, {oldVersion, ""}, {"latest", "latest"}} {
			plan, err := PlanElasticsearch(policy, members, pair[0], pair[1])
			assert.ErrorIs(t, err, rollout.ErrInvalid, pair)
			assert.Empty(t, plan.Restart, pair)
		}
	}
}

func TestNodeVersionMustParse(t *testing.T) {
	members := nodes("es", 1, "master", "data")
	members[0].Labels[VersionLabel] = "latest"
	_, err := PlanElasticsearch(Elasticsearch(members, rollout.Count(1), nil, nil), members, oldVersion, newVersion)
	assert.ErrorIs(t, err, rollout.ErrInvalid)
	assert.ErrorContains(t, err, `node "es-0"`)
}

// The spec changes again in the middle of an upgrade.
func TestUpgradedNodeWaitsForGreenAndHoldsNoOne(t *testing.T) {
	members := withMasters(nodes("cold", 1, "data_cold"), nodes("hot", 2, "data_hot"))
	members[0].Labels[VersionLabel] = newVersion
	members[2].Labels[VersionLabel] = newVersion
	plan := planShards(t, members, newVersion, shardOn(2, "hot-1"))
	assert.Equal(t, []string{"hot-0"}, plan.Restart)
	assert.Equal(t, []string{"yellow"}, guardsOf(plan.Held["cold-0"]))
}

func TestArgumentsAreNotChanged(t *testing.T) {
	members := withMasters(nodes("hot", 2, "data_hot"))
	shards := []rollout.Group{lagging(shardOn(0, "", "hot-0"), "")}
	planShards(t, members, newVersion, shards...)
	assert.Equal(t, withMasters(nodes("hot", 2, "data_hot")), members)
	assert.Equal(t, []rollout.Group{lagging(shardOn(0, "", "hot-0"), "")}, shards)
}

func TestAnotherSpellingIsNoChangeOfVersion(t *testing.T) {
	members := nodes("es", 2, "master", "data")
	for _, wanted := range []string{"v8.19.0", "8.19"} {
		assert.Equal(t, []string{"es-1"}, planShards(t, members, wanted).Restart, wanted)
	}
}

func TestUpgradeOrder(t *testing.T) {
	// The names sort against the order that is wanted.
	var members []rollout.Member
	var want [][]string
	for i, roles := range [][]string{
		{"data_frozen"}, {"data_cold"}, {"data_warm"}, {"data_hot", "data_content"}, {"data_content"}, {"ingest"},
		{"master", "data_frozen"}, {"master", "data_cold"}, {"master", "data"}, {"master"},
	} {
		node := nodes(fmt.Sprintf("%c", 'z'-i), 1, roles...)
		members = append(members, node...)
		want = append(want, []string{node[0].ID})
	}
	for _, wanted := range []string{"", newVersion} {
		m := elasticsearchModel(members)
		m.Plan = planner(wanted)
		assert.Equal(t, want, restarts(t, m), wanted)
	}
}

func TestMastersKeepTheOrderOfTiers(t *testing.T) {
	members := slices.Concat(nodes("a", 2, "master", "data_cold"), nodes("b", 1, "master", "data_frozen"))
	for _, wanted := range []string{"", oldVersion, newVersion} {
		assert.Equal(t, []string{"b-0"}, planShards(t, members, wanted).Restart, wanted)
	}
}

func TestOrdersOfCombinedNodesFinish(t *testing.T) {
	members := slices.Concat(
		nodes("a", 1, "master", "data_frozen"), nodes("b", 1, "master", "data_hot"), nodes("c", 1, "master"),
		nodes("hot", 1, "data_hot"), nodes("ingest", 1, "ingest"),
	)
	m := elasticsearchModel(members, shardOn(2, "b-0", "hot-0"))
	_, err := rollouttest.Check(m.Scenario(), m.Invariants...)
	assert.NoError(t, err)

	m.Plan = planner(oldVersion)
	_, err = rollouttest.Check(m.Scenario(), rollouttest.Copies(shardOn(2, "b-0", "hot-0")), rollouttest.Finishes())
	assert.NoError(t, err, "the same version")
}

func TestRecipesDoNotWarnOnOrdinaryClusters(t *testing.T) {
	for name, m := range map[string]Model{
		"elasticsearch":  ElasticsearchModel(),
		"combined nodes": elasticsearchModel(nodes("es", 3, "master", "data_hot", "ingest"), shardOn(0, "es-0", "es-1")),
		"kafka":          KafkaModel(),
		"etcd":           EtcdModel(),
		"postgres":       PostgresModel(),
		"zones":          ZonesModel(),
	} {
		waves, err := rollouttest.Simulate(m.Scenario())
		require.NoError(t, err, name)
		require.NotEmpty(t, waves, name)
		for _, w := range waves {
			for _, warning := range w.Plan.Warnings {
				assert.Fail(t, "a warning", "%s: %s: %s", name, warning.Guard, upgradekit.Reason(warning.Err))
			}
		}
	}
}
