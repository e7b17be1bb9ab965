package rollouttest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/upgradekit/upgradekit/rollout"
)

// Scenario is a cluster, its policy, and what may go wrong. Its selectors are
// asked once, about the members as they start. A nil one selects no member.
type Scenario struct {
	// Members is the cluster at the start. At least one is outdated.
	Members []rollout.Member
	// Plan does what a reconcile would: it builds a policy and calls Plan or
	// PlanFullRestart. It must depend on its argument alone.
	Plan func(Cluster) (rollout.Plan, error)

	// Lags selects the members that lag for a while whenever they come Up.
	Lags rollout.Selector
	// Leads selects the members that can lead. Any that is live may take over at
	// any time. When the leader stops, none leads until one is elected.
	Leads rollout.Selector
	// BadRevision selects the members that go Down on the first revision that is
	// rolled out. The spec is fixed later, which makes every member outdated.
	BadRevision rollout.Selector

	// Crashes is the most crashes in one run of [Check].
	Crashes int
	// MaxStates is where [Check] gives up. With 0 it is 2,000,000.
	MaxStates int
}

// Members returns n members named set-0, set-1 and so on, all Up and outdated.
// Each has its own copy of the labels.
func Members(set string, n int, labels map[string]string) []rollout.Member {
	var members []rollout.Member
	for i := range n {
		members = append(members, rollout.Member{ID: set + "-" + strconv.Itoa(i), State: rollout.StateUp, Outdated: true, Labels: maps.Clone(labels)})
	}
	return members
}

// Cluster is what an operator would observe at one moment. The members' labels are
// shared with the scenario, and must not be changed.
type Cluster struct {
	// Members are in the scenario's order. One that is Gone is as outdated as it
	// was when it was restarted.
	Members []rollout.Member
	// Lagging has the IDs of those that are Up but not in sync.
	Lagging []string
	// Leader is the ID of a live member, or empty.
	Leader string
}

// IsLeader is a [rollout.Selector] of the leader.
func (c Cluster) IsLeader(m rollout.Member) bool { return c.Leader != "" && m.ID == c.Leader }

// IsLagging is a [rollout.Selector] of the members that lag.
func (c Cluster) IsLagging(m rollout.Member) bool { return slices.Contains(c.Lagging, m.ID) }

// IsLive is a [rollout.Selector] of the members that are Up and do not lag.
func (c Cluster) IsLive(m rollout.Member) bool { return m.State == rollout.StateUp && !c.IsLagging(m) }

// Count returns how many members all of the selectors select.
func (c Cluster) Count(selectors ...rollout.Selector) int {
	n := 0
	for _, m := range c.Members {
		if !slices.ContainsFunc(selectors, func(s rollout.Selector) bool { return !s(m) }) {
			n++
		}
	}
	return n
}
