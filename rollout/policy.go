package rollout

import (
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Policy is the rules of a rollout. It is cheap to build anew in each reconcile,
// with that moment's shards and gates.
type Policy struct {
	// Guards has at least one guard, each with its own name.
	Guards []Guard
	// Order says who is considered first. If nil, and for ties, it is [ByOrdinal].
	Order func(a, b Member) int
	// Disabled names guards that are not run. "*" is all but the budgets.
	Disabled []string
	// MaxRepairs limits how many Down members are restarted, counting those that
	// are Gone and coming back, or updated and Starting. With 0 there is no limit.
	// Under a limit, Ordered members are repaired from the lowest ordinal up.
	//
	// Members that become Up only with a quorum need a limit of at least that
	// quorum, or a readiness probe that needs none. With three voters down and a
	// limit of 1, the first repair waits for a quorum and the other two wait for
	// it, and the status is Waiting for as long as it is Starting.
	MaxRepairs int
}

// ParseDisabled splits an annotation's comma-separated guard names, for
// [Policy.Disabled].
func ParseDisabled(annotation string) []string {
	var names []string
	for name := range strings.SplitSeq(annotation, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Status sums up a [Plan].
type Status string

// The statuses.
const (
	// StatusDone says that all members are updated and Up, and none is prepared.
	StatusDone Status = "Done"
	// StatusProgressing says that there is something to restart or to release.
	StatusProgressing Status = "Progressing"
	// StatusWaiting says that nothing may restart yet, but waiting will help. That
	// assumes that Starting and Gone members come Up, that lag ends, and that each
	// gate, canary and custom guard opens unless its error wraps [ErrBlocked]. An
	// Ordered member above one that is Down is not expected to come Up.
	StatusWaiting Status = "Waiting"
	// StatusBlocked says that waiting will not help.
	StatusBlocked Status = "Blocked"
)

// Plan is what to restart now, and why not the rest.
type Plan struct {
	Status Status
	// Restart has IDs, in order. Under the built-in guards any part of it is safe
	// by itself, since a delete can fail.
	Restart []string
	// Release has the prepared members to put back into service: those that are
	// updated and Up, and those that would otherwise deadlock the rollout, such as
	// one that has become the leader. One that is held only by something temporary,
	// such as lag, stays prepared. A plan that would be Blocked first releases all
	// that are Up, or Down and taken to serve.
	Release []string
	// Held has every outdated member that is not restarted, with every guard that
	// holds it. Beside the policy's guards there are "State", for a member that
	// is Starting or Gone or may recover, "MaxRepairs" and "Ordered".
	Held map[string][]Hold
	// Warnings tell of lowered floors, unknown names and the like.
	Warnings []Hold
}

// Hold is the name of a guard, and its reason to keep a member waiting or to warn.
type Hold struct {
	Guard string
	Err   error
}

// Plan returns the members to restart now.
//
// Outdated Down members go first, as the new revision may fix them. Such a repair skips
// every guard that is not [Guard.Always], since it may be what that guard waits for. But a
// member that is Running may still serve. [Budget], [Floor], [Quorum] and [OneDomain] judge
// its repair as if it, and the other outdated members that are Down and Running, were Up.
// An updated one counts so only once it is no longer MayRecover and none of its set is Up.
//
// Then each outdated Up member is picked if every guard allows it,
// given those picked before it: the prepared ones first, and otherwise in order. An
// updated member is never picked, so a bad revision costs at most the budget.
//
// The plan does not depend on the order of members. The error wraps [ErrInvalid].
//
// For n members it takes O(n log n) time, plus time for each copy in a [Group]. A
// hold's message is formatted only when it is read.
func (p Policy) Plan(members []Member) (Plan, error) { return p.plan(members, (*round).roll) }

// PlanFullRestart returns every outdated member that is not Gone, or none. Only
// gates and custom guards apply, and to a Down member only if [Guard.Always].
func (p Policy) PlanFullRestart(members []Member) (Plan, error) {
	return p.plan(members, (*round).restartAll)
}

// FinishFullRestart returns the rest of a full restart that was cut short after
// its first delete. left has the IDs of the members that it was for and that it has
// not restarted yet; no other member is restarted. Only gates and custom guards
// that are [Guard.Always] apply, since a cluster that is half down would fail the rest.
//
// Call it only after that first delete. Until then, no guard should be skipped.
func (p Policy) FinishFullRestart(members []Member, left []string) (Plan, error) {
	isLeft := make(map[string]bool, len(left))
	for _, id := range left {
		isLeft[id] = true
	}
	return p.plan(members, func(r *round) {
		r.onlyAlways = true
		r.restartTogether(func(m *Member) bool { return m.Outdated && isLeft[m.ID] })
	})
}

func (p *Policy) plan(members []Member, decide func(*round)) (Plan, error) {
	if err := p.validate(); err != nil {
		return Plan{}, err
	}
	members, err := p.sorted(members)
	if err != nil {
		return Plan{}, err
	}
	normalize(members)
	r := newRound(p, members)
	r.warnOfDisabled()
	decide(r)
	r.plan.Release = r.releases(decide)
	r.plan.Status = r.status(decide)
	return r.plan, nil
}

func (p *Policy) validate() error {
	if len(p.Guards) == 0 {
		return refuse.With(ErrInvalid, "the policy has no guards; to restart all at once, say so with an unlimited Budget")
	}
	if p.MaxRepairs < 0 {
		return refuse.With(ErrInvalid, "MaxRepairs is %d, want 0 or more", p.MaxRepairs)
	}
	repeated := firstRepeated(p.Guards)
	for i := range p.Guards {
		g := &p.Guards[i]
		switch fault := g.check(); {
		case g.name == "" || g.name == "*":
			return refuse.With(ErrInvalid, "guard %d has the name %q, want one of its own", i+1, g.name)
		case i == repeated:
			return refuse.With(ErrInvalid, "two guards are named %q", g.name)
		case fault != "":
			return refuse.With(ErrInvalid, "guard %q %s", g.name, fault)
		}
	}
	return nil
}

// firstRepeated returns the index of the first guard with the name of an earlier
// one, or -1. For the usual few guards a scan is quicker than a map.
func firstRepeated(guards []Guard) int {
	const few = 8
	if len(guards) <= few {
		for i := range guards {
			for j := range i {
				if guards[i].name == guards[j].name {
					return i
				}
			}
		}
		return -1
	}
	seen := make(map[string]bool, len(guards))
	for i := range guards {
		if seen[guards[i].name] {
			return i
		}
		seen[guards[i].name] = true
	}
	return -1
}

// runs reports whether a part of a guard is enabled.
func (p *Policy) runs(g *Guard, pt *part) bool {
	return pt.required || !slices.Contains(p.Disabled, g.name) && (pt.kind == kindBudget || !slices.Contains(p.Disabled, "*"))
}
