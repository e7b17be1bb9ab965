package recipes

import (
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
)

// Elasticsearch has the rules of a rolling upgrade. Each shard is a group of the
// nodes with a copy, with Min 1 and the copies that are not started as Lagging.
// unhealthy is nil while the cluster is green or yellow.
func Elasticsearch(members []rollout.Member, maxUnavailable rollout.Amount, shards []rollout.Group, unhealthy error) rollout.Policy {
	masters := Role("master")
	return rollout.Policy{
		Guards: []rollout.Guard{
			rollout.Budget("budget", maxUnavailable, rollout.All),
			rollout.Gate("cluster-health", unhealthy, rollout.All),
			dataTiers("data_frozen", "data_cold", "data_warm", "data_hot"),
			rollout.Floor("started-copy", shards...),
			rollout.Budget("one-master", rollout.Count(1), masters),
			rollout.KeepLast("last-master", rollout.Not(masters), masters),
			rollout.Floor("one-of-each-role", roles(members)...),
		},
		Order: rollout.OrderLast(masters, nil),
	}
}

// dataTiers makes each tier wait for the colder ones. A node of several tiers
// counts in its hottest. None waits for a master, as the last master waits for all.
func dataTiers(coldestFirst ...string) rollout.Guard {
	var steps []rollout.Guard
	colder := rollout.Selector(rollout.None)
	for i, name := range coldestFirst {
		tier := Role(name)
		for _, hotter := range coldestFirst[i+1:] {
			tier = rollout.And(tier, rollout.Not(Role(hotter)))
		}
		steps = append(steps, rollout.After(name, rollout.And(colder, rollout.Not(Role("master"))), tier))
		colder = rollout.Or(colder, tier)
	}
	return rollout.AllOf("data-tiers", steps...)
}

// roles returns a group for each role that a node has.
func roles(members []rollout.Member) (groups []rollout.Group) {
	for _, role := range []string{
		"master", "data", "data_content", "data_hot", "data_warm", "data_cold", "data_frozen",
		"ingest", "ml", "transform", "remote_cluster_client",
	} {
		group, has := rollout.Group{Name: role, Min: 1}, Role(role)
		for _, m := range members {
			if has(m) {
				group.Members = append(group.Members, m.ID)
			}
		}
		if group.Members != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// PlanElasticsearch restarts all nodes at once if the version changes and there
// are at most two masters, which cannot keep a quorum while they roll.
func PlanElasticsearch(p rollout.Policy, members []rollout.Member, running, wanted string) (rollout.Plan, error) {
	masters := slices.DeleteFunc(slices.Clone(members), rollout.Not(Role("master")))
	if running == wanted || len(masters) > 2 {
		return p.Plan(members)
	}
	// Once a node has gone or is down the cluster is red, and the rest must still follow.
	if slices.ContainsFunc(members, func(m rollout.Member) bool { return !m.Outdated || m.State != rollout.StateUp }) {
		p.Disabled = append(slices.Clip(p.Disabled), "cluster-health")
	}
	return p.PlanFullRestart(members)
}
