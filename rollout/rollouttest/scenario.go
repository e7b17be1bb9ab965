package rollouttest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/upgradekit/upgradekit/rollout"
)

// Scenario is a cluster, its policy, and what may go wrong. Its selectors are asked
// once, about the members as they start. A nil one leaves that part of the model
// out, and one that selects no member is [ErrInvalid].
type Scenario struct {
	// Members is the cluster at the start. At least one is outdated.
	//
	// An Ordered member that is Gone is created only while those of its set with
	// a lower ordinal are Up. A Leaving one disappears instead, on the same
	// condition if it is Ordered.
	Members []rollout.Member
	// Plan does what a reconcile would: it builds a policy and calls Plan or
	// PlanFullRestart. It must depend on its argument alone.
	Plan func(Cluster) (rollout.Plan, error)

	// Lags selects the members that lag for a while whenever they come Up.
	Lags rollout.Selector
	// Leads selects the members that can lead. Any that is Up and in sync may take
	// over at any time. When the leader stops, none leads until one is elected.
	Leads rollout.Selector
	// Elections has one selector for each group with a leader of its own, beside
	// Leads. Groups may overlap.
	Elections []rollout.Selector
	// Drains selects members that are prepared before a restart and released after
	// it, each an event of its own. One that is Up or Running is prepared when a plan picks it,
	// and restarted only if a later plan picks it again. It stays prepared until a
	// plan releases it.
	Drains rollout.Selector
	// BadRevision selects the members that go Down on the first revision that is
	// rolled out. The spec is fixed later, which makes every member outdated.
	BadRevision rollout.Selector
	// Unready selects members that may be unready while they serve, or recover from being
	// Down. A crash may then leave one Running, MayRecover or both. That about triples
	// the states at two crashes, and is what a real cluster does.
	Unready rollout.Selector
	// Interchangeable selects members that the policy and the invariants tell apart only by
	// their labels and their order, never by ID. The search then treats them as one, if
	// they are neighbours in a set, are not Ordered, and differ in nothing that the scenario
	// says. It takes the order to matter only among those that are still outdated.
	Interchangeable rollout.Selector

	// Crashes is the most crashes and evictions in one run of [Check].
	Crashes int
	// MaxStates is where [Check] gives up. With 0 it is 5,000,000.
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
	// was when it was restarted. One that was Leaving is left out once it has left.
	Members []rollout.Member
	// Lagging has the IDs of those that are Up but not in sync.
	Lagging []string
	// Leader is the ID of the leader among [Scenario.Leads], or empty. A leader is Up
	// and in sync, but may be prepared.
	Leader string
	// Leaders has the same for each of [Scenario.Elections].
	Leaders []string
}

// IsLeader is a [rollout.Selector] of Leader and Leaders.
func (c Cluster) IsLeader(m rollout.Member) bool {
	return m.ID != "" && (m.ID == c.Leader || slices.Contains(c.Leaders, m.ID))
}

// IsLagging is a [rollout.Selector] of the members that lag.
func (c Cluster) IsLagging(m rollout.Member) bool { return slices.Contains(c.Lagging, m.ID) }

// IsLive is a [rollout.Selector] of the members that serve, and are in sync and not
// prepared. One that is Down and Running serves.
func (c Cluster) IsLive(m rollout.Member) bool { return serves(m) && !m.Prepared && !c.IsLagging(m) }

func serves(m rollout.Member) bool {
	return m.State == rollout.StateUp || m.State == rollout.StateDown && m.Running
}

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
