package recipes

import (
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
)

// Elasticsearch has the rules of a rolling upgrade. Each shard is a group of the
// nodes with a copy, with Min 1 and the copies that are not started as Lagging.
// Its Size is the number of copies wanted; with 0 it has at least one replica.
// unhealthy is nil while the cluster is green or yellow.
//
// The order is frozen, cold, warm, hot, other data nodes (data, data_content), and
// then the rest. A node counts in its hottest tier. On a change of version, or
// without [MarkVersions], the masters follow all other nodes, in the same order.
// Otherwise a master with data waits for the earlier tiers, and the last master
// waits for all other nodes.
//
// While the cluster is yellow:
//
//   - If a copy is initialising or relocating, no Up node restarts.
//   - If a copy is unassigned, only nodes that change their version restart, and
//     not the one with the only started copy. Without MarkVersions the other nodes
//     restart only if an updated node has a started copy of that shard.
//   - A shard with no room for a replica, as in a tier of one node, holds no node
//     and gives a warning.
//
// A Down node, even a master, is repaired out of turn. With Always on the tiers,
// two Down hot nodes would use up the budget that the frozen nodes need, which is
// a deadlock.
//
// Set Size to 1 for a shard without replicas, such as a searchable snapshot, or its node never
// restarts. Also lower it where allocation rules leave no room. With kube.Roller, call
// [MarkVersions] in Observe, and set each node's VersionLabel if the spec can change during an
// upgrade.
func Elasticsearch(members []rollout.Member, maxUnavailable rollout.Amount, shards []rollout.Group, unhealthy error) rollout.Policy {
	masters := Role("master")
	others := rollout.And(rollout.Not(masters), awaited)
	copies := allocate(members, shards)
	return rollout.Policy{
		Guards: []rollout.Guard{
			rollout.Budget("budget", maxUnavailable, rollout.All),
			rollout.Gate("cluster-health", unhealthy, rollout.All),
			copies.yellow(unhealthy),
			dataTiers(),
			rollout.Floor("started-copy", copies.shards...),
			oneMaster(members, shards),
			rollout.AllOf("last-master",
				rollout.After("all", others, rollout.And(masters, inUpgrade)),
				rollout.KeepLast("one", others, masters)),
			rollout.Floor("one-of-each-role", roles(members)...),
		},
		Order: rollout.OrderLast(masters, nil),
	}
}

// oneMaster restarts the masters one at a time, and counts on none that is still recovering
// a shard. A gate would not do for that, as the repair of a running node skips it.
func oneMaster(members []rollout.Member, shards []rollout.Group) rollout.Guard {
	masters := Role("master")
	budget := rollout.Budget("one-master", rollout.Count(1), masters)
	if len(slices.DeleteFunc(slices.Clone(members), rollout.Not(masters))) < 3 {
		return budget // No restart keeps their quorum.
	}
	recovering := func(m rollout.Member) bool {
		return slices.ContainsFunc(shards, func(g rollout.Group) bool { return slices.Contains(g.Lagging, m.ID) })
	}
	return rollout.AllOf("one-master", budget, rollout.Quorum("quorum", masters, recovering))
}

// tiers are in the order of an upgrade.
var tiers = []string{"data_frozen", "data_cold", "data_warm", "data_hot"}

// The stages that follow those of the tiers.
const (
	stageOtherData = 4
	stageNoData    = 5
)

// stage is a node's place in the order. A node of several tiers counts in its hottest.
func stage(m rollout.Member) int {
	for i, tier := range slices.Backward(tiers) {
		if hasRole(m, tier) {
			return i
		}
	}
	if hasRole(m, "data") || hasRole(m, "data_content") {
		return stageOtherData
	}
	return stageNoData
}

// dataTiers makes each stage wait for the earlier ones. Only a master waits for a
// master, since the masters wait for all other nodes.
func dataTiers() rollout.Guard {
	masters := Role("master")
	var steps []rollout.Guard
	for n := 1; n <= stageNoData; n++ {
		earlier := func(m rollout.Member) bool { return stage(m) < n && awaited(m) }
		own := func(m rollout.Member) bool { return stage(m) == n }
		forMasters := rollout.After("masters", earlier, rollout.And(masters, own))
		if n == stageNoData {
			// A dedicated master is in no tier, and is the last only if the version changes.
			forMasters = rollout.After("masters", rollout.And(masters, earlier), rollout.And(masters, own, inUpgrade))
		}
		forOthers := rollout.After("others", rollout.And(rollout.Not(masters), earlier), rollout.And(rollout.Not(masters), own))
		steps = append(steps, forOthers, forMasters)
	}
	return rollout.AllOf("data-tiers", steps...)
}

var roleNames = []string{
	"master", "data", "data_content", "data_hot", "data_warm", "data_cold", "data_frozen",
	"ingest", "ml", "transform", "remote_cluster_client",
}

// roles returns a group for each role that a node has.
func roles(members []rollout.Member) (groups []rollout.Group) {
	for _, role := range roleNames {
		group := rollout.Group{Name: role, Min: 1}
		for _, m := range members {
			if hasRole(m, role) && !m.Leaving {
				group.Members = append(group.Members, m.ID)
			}
		}
		if group.Members != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// PlanElasticsearch plans with the versions, as [MarkVersions] takes them. It
// restarts all nodes at once if the version changes and there are at most two
// masters, which cannot keep a quorum while they roll.
func PlanElasticsearch(p rollout.Policy, members []rollout.Member, running, wanted string) (rollout.Plan, error) {
	members, err := MarkVersions(members, running, wanted)
	if err != nil {
		return rollout.Plan{}, err
	}
	rolling, err := p.Plan(members)
	masters := slices.DeleteFunc(slices.Clone(members), rollout.Not(Role("master")))
	if err != nil || len(masters) > 2 || !slices.ContainsFunc(members, inUpgrade) {
		return rolling, err
	}
	// Once a node has gone or is down the cluster is not green, and the rest must still follow.
	if slices.ContainsFunc(members, func(m rollout.Member) bool { return !m.Outdated || !due(m) || m.State != rollout.StateUp }) {
		p.Disabled = append(slices.Clip(p.Disabled), "cluster-health", "yellow")
	}
	full, err := p.PlanFullRestart(members)
	// A full restart runs no floor, but a shard that has no room for a replica is still worth a warning.
	for _, warning := range rolling.Warnings {
		if warning.Guard == "started-copy" {
			full.Warnings = append(full.Warnings, warning)
		}
	}
	return full, err
}
