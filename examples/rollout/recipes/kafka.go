package recipes

import (
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// Kafka restarts one node at a time. Each partition is a group of its replicas,
// with min.insync.replicas as Min and those outside the ISR as Lagging. behind
// selects the controllers that trail the metadata log. A combined node is both a
// controller and a replica, so both rules hold it. During an election, active
// selects no member.
//
// The active controller is the last of the controllers, not of the cluster. If it
// waited for brokers that in turn wait for the controllers, neither could restart.
func Kafka(partitions []rollout.Group, active, behind rollout.Selector) rollout.Policy {
	controllers := Role("controller")
	return rollout.Policy{
		Guards: []rollout.Guard{
			rollout.Budget("one-at-a-time", rollout.Count(1), rollout.All),
			rollout.Floor("min-isr", partitions...),
			rollout.Quorum("controller-quorum", controllers, behind),
			rollout.After("active-controller-last", controllers, active),
			election(controllers, active),
		},
		Order: rollout.OrderLast(rollout.Not(controllers), nil),
	}
}

// KafkaModel has a controller, two combined nodes and two brokers.
func KafkaModel() Model {
	controllers := Role("controller")
	partitions := []rollout.Group{
		{Name: "orders-0", Members: []string{"combined-0", "broker-0", "broker-1"}, Min: 2},
		{Name: "orders-1", Members: []string{"combined-1", "broker-0", "broker-1"}, Min: 2},
	}
	return Model{
		Cluster: rollouttest.Scenario{
			Members: slices.Concat(nodes("controller", 1, "controller"), nodes("combined", 2, "controller", "broker"), nodes("broker", 2, "broker")),
			Lags:    rollout.All, Leads: controllers, BadRevision: Role("broker"), Unready: rollout.All, Crashes: 1,
		},
		Policy: func(c rollouttest.Cluster) rollout.Policy {
			return Kafka(observed(partitions, c), c.IsLeader, c.IsLagging)
		},
		Invariants: []rollouttest.Invariant{
			rollouttest.Availability(1, rollout.All),
			rollouttest.Copies(partitions...),
			rollouttest.Quorum(controllers),
			led(),
			leaderLast(controllers),
			rollouttest.Finishes(),
		},
	}
}
