package rollouttest

import (
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
)

// Invariant is a rule that [Check] proves of a policy. The built-in ones share no
// code with the guards. The zero Invariant is invalid.
type Invariant struct {
	name     string
	finishes bool
	// builtIn says that check judges prepares too, and keeps nothing that it is given.
	builtIn bool
	check   func(Restart) error
	// fault says why it cannot be tried on a cluster. It may be nil.
	fault func(start Cluster) string
	// names has the selectors of a built-in one.
	names []rollout.Selector
}

// Restart is a batch, or the part of one whose deletes succeeded. An invariant
// must not change it.
type Restart struct {
	// IDs are the restarted members. They are Gone in After.
	IDs           []string
	Before, After Cluster
}

// Disrupts reports whether a member that s selects was Up, prepared or not, and is
// restarted. It is false for a repair of members that were not Up, even if they were Running.
func (r Restart) Disrupts(s rollout.Selector) bool {
	return r.stops(func(m rollout.Member) bool { return m.State == rollout.StateUp && s(m) })
}

// stops is like Disrupts, but counts each member that served.
func (r Restart) stops(s rollout.Selector) bool {
	return slices.ContainsFunc(r.Before.Members, func(m rollout.Member) bool {
		return serves(m) && slices.Contains(r.IDs, m.ID) && s(m)
	})
}

// NewInvariant returns an invariant that a restart breaks if check returns an
// error. Nothing else is judged, so a crash is never blamed on the policy, while a
// restart on top of one is. Write check without the policy's guards, or it will
// share their faults. It is not asked about a prepare, but sees who is prepared.
func NewInvariant(name string, check func(Restart) error) Invariant {
	return Invariant{name: name, check: check}
}

func builtIn(name string, check func(Restart) error) Invariant {
	return Invariant{name: name, builtIn: true, check: check}
}

// Finishes says that every run ends with all members updated and Up, and none
// prepared. It relies only on the events that the package comment lists as
// guaranteed, so a deadlock that a crash or a new leader would end is still a
// deadlock.
//
// It also finds a livelock: a loop that can go on although every guaranteed event
// that stays possible gets its turn. Such a loop restarts updated members, or
// prepares and releases a member again and again.
func Finishes() Invariant { return Invariant{name: "finishes", finishes: true} }

// Availability says that a restart or a prepare which disrupts the selected members
// leaves at most maxUnavailable of them prepared or not serving. Like the other built-in
// invariants, it takes a member that is Down and Running to serve, and judges its repair.
func Availability(maxUnavailable int, of rollout.Selector) Invariant {
	inv := builtIn("availability", func(r Restart) error {
		if !r.stops(of) {
			return nil
		}
		if n := r.After.Count(of, func(m rollout.Member) bool { return !serves(m) || m.Prepared }); n > maxUnavailable {
			return fmt.Errorf("%d of %d members are unavailable, want at most %d", n, r.After.Count(of), maxUnavailable)
		}
		return nil
	})
	inv.names = []rollout.Selector{of}
	inv.fault = func(start Cluster) string {
		if maxUnavailable < 0 {
			return fmt.Sprintf("allows %d members to be unavailable, want 0 or more", maxUnavailable)
		}
		return selectsNone(of, start)
	}
	return inv
}

// Quorum says that a restart or a prepare which disrupts the voters leaves a
// majority of them live. Unlike the guard it is never lowered, so no rollout of one
// or two voters keeps it.
func Quorum(voters rollout.Selector) Invariant {
	inv := builtIn("quorum", func(r Restart) error {
		if !r.stops(voters) {
			return nil
		}
		if live, all := r.After.Count(voters, r.After.IsLive), r.After.Count(voters); 2*live <= all {
			return fmt.Errorf("%d of %d voters are live, want %d", live, all, all/2+1)
		}
		return nil
	})
	inv.names = []rollout.Selector{voters}
	inv.fault = func(start Cluster) string { return selectsNone(voters, start) }
	return inv
}

// Copies says that a restart or a prepare which disrupts a group leaves Min of its
// members live. Min is never lowered. Who lags is taken from the cluster, so the
// groups' Lagging and Size are not read. The groups are copied.
func Copies(groups ...rollout.Group) Invariant {
	groups = slices.Clone(groups)
	for i := range groups {
		groups[i].Members = slices.Clone(groups[i].Members)
	}
	inv := builtIn("copies", func(r Restart) error {
		for _, g := range groups {
			holds := holders(g)
			if !r.stops(holds) {
				continue
			}
			if live := r.After.Count(holds, r.After.IsLive); live < g.Min {
				return fmt.Errorf("group %q has %d of %d members live, want %d", g.Name, live, len(g.Members), g.Min)
			}
		}
		return nil
	})
	for _, g := range groups {
		inv.names = append(inv.names, holders(g))
	}
	inv.fault = func(start Cluster) string {
		if len(groups) == 0 {
			return "has no group"
		}
		for _, g := range groups {
			if g.Min < 1 || len(g.Members) == 0 {
				return fmt.Sprintf("has group %q with Min %d and %d members, want 1 or more of each", g.Name, g.Min, len(g.Members))
			}
			for _, id := range g.Members {
				if start.Count(func(m rollout.Member) bool { return m.ID == id }) == 0 {
					return fmt.Sprintf("has group %q with %q, which is not a member", g.Name, id)
				}
			}
		}
		return ""
	}
	return inv
}

func holders(g rollout.Group) rollout.Selector {
	return func(m rollout.Member) bool { return slices.Contains(g.Members, m.ID) }
}

func selectsNone(s rollout.Selector, start Cluster) string {
	if s == nil || start.Count(s) == 0 {
		return "selects no member"
	}
	return ""
}

// faultOn returns why inv cannot be tried on a cluster, or "".
func (inv Invariant) faultOn(start Cluster) string {
	switch {
	case inv.name == "":
		return "has no name"
	case inv.check == nil && !inv.finishes:
		return "has a nil function"
	case inv.fault != nil:
		return inv.fault(start)
	}
	return ""
}
