package recipes

import (
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// ElasticsearchModel has three masters, three hot and two frozen nodes, and a
// budget of two.
func ElasticsearchModel() Model {
	return elasticsearchModel(
		slices.Concat(nodes("frozen", 2, "data_frozen"), nodes("hot", 3, "data_hot"), nodes("master", 3, "master")),
		rollout.Group{Name: "logs/0", Members: []string{"hot-0", "hot-1"}, Min: 1},
		rollout.Group{Name: "logs/1", Members: []string{"hot-1", "hot-2"}, Min: 1},
	)
}

// elasticsearchModel changes the version of a cluster.
func elasticsearchModel(members []rollout.Member, shards ...rollout.Group) Model {
	masters := Role("master")
	holds := func(g rollout.Group) rollout.Selector {
		return func(m rollout.Member) bool { return slices.Contains(g.Members, m.ID) }
	}
	red := func(c rollouttest.Cluster) bool {
		return slices.ContainsFunc(shards, func(g rollout.Group) bool { return c.Count(holds(g), c.IsLive) == 0 })
	}
	return Model{
		Cluster: rollouttest.Scenario{Members: members, Lags: Role("data_hot"), BadRevision: rollout.All, Unready: rollout.All, Crashes: 1},
		Policy: func(c rollouttest.Cluster) rollout.Policy {
			var unhealthy error
			if red(c) {
				unhealthy = upgradekit.Refuse("Red", "the cluster is red")
			}
			return Elasticsearch(c.Members, rollout.Count(2), observed(shards, c), unhealthy)
		},
		Plan: func(p rollout.Policy, members []rollout.Member) (rollout.Plan, error) {
			return PlanElasticsearch(p, members, "8.19.0", "9.1.0")
		},
		Invariants: []rollouttest.Invariant{
			rollouttest.Availability(2, rollout.All),
			rollouttest.Quorum(masters),
			rollouttest.Copies(shards...),
			never("health", "a node goes while the cluster is red", func(r rollouttest.Restart) bool {
				return r.Disrupts(rollout.All) && red(r.Before)
			}),
			never("recovery", "a node goes while a shard is initialising", func(r rollouttest.Restart) bool {
				initialising := func(g rollout.Group) bool { return r.Before.Count(holds(g), r.Before.IsLagging) > 0 }
				return r.Disrupts(rollout.All) && slices.ContainsFunc(shards, initialising)
			}),
			never("old master", "a master goes while other nodes need an old one to join", func(r rollouttest.Restart) bool {
				return r.Disrupts(masters) && r.Before.Count(rollout.Not(masters), outdated) > 0
			}),
			never("tiers", "a node goes before an earlier tier is updated", func(r rollouttest.Restart) bool {
				return slices.ContainsFunc(r.Before.Members, func(waiting rollout.Member) bool {
					overtakes := func(m rollout.Member) bool { return masters(m) == masters(waiting) && turn(m) > turn(waiting) }
					return waiting.Outdated && r.Disrupts(overtakes)
				})
			}),
			never("roles", "no node of a role is left Up", func(r rollouttest.Restart) bool {
				up := func(m rollout.Member) bool { return m.State == rollout.StateUp }
				for _, m := range r.Before.Members {
					for name := range m.Labels {
						if role := Role(name); r.Disrupts(role) && r.After.Count(role) > 1 && r.After.Count(role, up) == 0 {
							return true
						}
					}
				}
				return false
			}),
			rollouttest.Finishes(),
		},
	}
}

// turn ranks a node in Elastic's order, apart from the recipe's own ranking.
func turn(m rollout.Member) int {
	switch {
	case hasRole(m, "data_hot"):
		return 4
	case hasRole(m, "data_warm"):
		return 3
	case hasRole(m, "data_cold"):
		return 2
	case hasRole(m, "data_frozen"):
		return 1
	case hasRole(m, "data"), hasRole(m, "data_content"):
		return 5
	}
	return 6
}
