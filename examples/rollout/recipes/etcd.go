package recipes

import (
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// Etcd restarts one member at a time, keeps a quorum in sync, and takes the leader
// last, so that there is one election. During an election, leader selects no member.
func Etcd(leader, lagging rollout.Selector) rollout.Policy {
	return rollout.Policy{Guards: []rollout.Guard{
		rollout.Budget("one-at-a-time", rollout.Count(1), rollout.All),
		rollout.Quorum("quorum", rollout.All, lagging),
		rollout.After("leader-last", rollout.All, leader),
		election(rollout.All, leader),
	}}
}

// EtcdModel has five members.
func EtcdModel() Model {
	return Model{
		Cluster: rollouttest.Scenario{Members: nodes("etcd", 5), Lags: rollout.All, Leads: rollout.All, BadRevision: rollout.All, Unready: rollout.All, Crashes: 1},
		Policy:  func(c rollouttest.Cluster) rollout.Policy { return Etcd(c.IsLeader, c.IsLagging) },
		Invariants: []rollouttest.Invariant{
			rollouttest.Availability(1, rollout.All),
			rollouttest.Quorum(rollout.All),
			led(),
			leaderLast(rollout.All),
			rollouttest.Finishes(),
		},
	}
}
