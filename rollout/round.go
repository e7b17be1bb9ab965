package rollout

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// round is the making of one plan.
//
// Invariant: every rule has counted every member in plan.Restart. So each member
// is judged as if those picked before it were down already.
type round struct {
	policy  Policy
	members []Member // in the policy's order
	// actual is members itself, unless those have some as Up that are Down.
	actual   []Member
	outdated int // how many of them
	outlook  outlook
	// underWay says, of a forecast, that some member is on its way back now.
	underWay bool
	// wouldRestart is the answer of a forecast, which leaves plan alone.
	wouldRestart bool

	rolling    bool // and not a full restart
	onlyAlways bool // every member is spared the guards that a Down one is
	rules      []rule
	guard      string // the one being started, for its warnings
	plan       Plan

	// These are worked out when first needed, which in most plans is never.
	labels  map[string]*setLabels
	failing failing

	spareHolds []Hold // see roomForHolds
}

// failing is the updated members that are Down.
type failing struct {
	known bool
	first
}

// onlyAsIfUp reports whether a member is Down, and is counted as Up to judge a repair.
func (r *round) onlyAsIfUp(i int) bool { return r.members[i].State != r.actual[i].State }

// rule is a started part.
type rule struct {
	guard    int32 // its index in the policy
	always   bool
	capacity bool
	tally
}

func newRound(p *Policy, members []Member) *round {
	r := &round{policy: *p, members: members, actual: members}
	for i := range members {
		if members[i].Outdated {
			r.outdated++
		}
	}
	return r
}

// roll makes a rolling plan: first the repairs, then the members that are Up.
//
// With a budget of 2, and all four outdated:
//
//	db-3  Up        picked second: with db-1 that makes two
//	db-2  Up        held by the budget
//	db-1  Down      picked first, and without asking the budget
//	db-0  Up        held by the budget
func (r *round) roll() {
	r.rolling = true
	r.start()
	notUp := lowestOf(r.members, isAwaited)
	r.repair(notUp)
	if r.answered() {
		return
	}
	for i := range r.preparedFirst {
		m := &r.members[i]
		switch {
		case !m.Outdated || m.State == StateDown:
		case m.State == StateUp:
			r.settle(i, withOrdered(r.ask(i), notUp.below(m)))
		default:
			r.holdForState(i)
		}
		if r.answered() {
			return
		}
	}
}

// withOrdered adds the hold of a member that must wait for a lower one, if any.
func withOrdered(holds []Hold, lower string) []Hold {
	if lower == "" {
		return holds
	}
	return append(holds, Hold{"Ordered", hold(lowerNotUp{lower})})
}

// restartAll makes a plan for all outdated members or none.
func (r *round) restartAll() { r.restartTogether(func(m *Member) bool { return m.Outdated }) }

// restartTogether makes a plan for all the wanted members or none. Each is asked
// as if those before it go, and one hold then takes back every pick.
func (r *round) restartTogether(wanted func(*Member) bool) {
	r.start()
	var free []int
	var blocker Hold
	for i := range r.members {
		m := &r.members[i]
		if !wanted(m) {
			continue
		}
		if m.State == StateGone {
			r.holdForState(i)
			continue
		}
		holds := r.ask(i)
		r.pick(i)
		if len(holds) == 0 {
			free = append(free, i)
			continue
		}
		r.hold(i, holds)
		if blocker.Err == nil {
			blocker = Hold{holds[0].Guard, hold(allOrNone{m.ID})}
		}
	}
	if blocker.Err != nil {
		r.plan.Restart = nil
		r.wouldRestart = false
		for _, i := range free {
			r.hold(i, []Hold{blocker})
		}
	}
}

// preparedFirst yields the indexes of the prepared members, and then the others.
func (r *round) preparedFirst(yield func(int) bool) {
	for _, prepared := range [...]bool{true, false} {
		for i := range r.members {
			if r.members[i].Prepared == prepared && !yield(i) {
				return
			}
		}
	}
}

// start sets up the enabled parts that apply.
func (r *round) start() {
	r.rules = make([]rule, 0, len(r.policy.Guards))
	for i := range r.policy.Guards {
		g := &r.policy.Guards[i]
		r.guard = g.name
		for j := range g.parts {
			p := &g.parts[j]
			if !r.rolling && p.kind != kindGate || !r.policy.runs(g, p) {
				continue
			}
			r.rules = append(r.rules, rule{int32(i), p.always, p.kind == kindCapacity || p.kind == kindBudget, p.start(r, p)})
		}
	}
}

// ask returns a hold for each guard that refuses a member.
func (r *round) ask(i int) []Hold { return r.askWith(i, nil) }

// askWith is like ask, but takes the guards of capacity from another round, if there is one.
func (r *round) askWith(i int, forCapacity *round) []Hold {
	holds := r.roomForHolds()
	spared := r.onlyAlways || r.members[i].State == StateDown
	refused := int32(-1)
	for n := range r.rules {
		rule := &r.rules[n]
		switch {
		case rule.guard == refused:
			continue
		case rule.capacity && forCapacity != nil:
			rule = &forCapacity.rules[n]
		case spared && !rule.always:
			continue
		}
		if err := rule.check(i); err != nil {
			holds = append(holds, Hold{Guard: r.policy.Guards[rule.guard].name, Err: err})
			refused = rule.guard
		}
	}
	return r.keep(holds)
}

// settle picks a member, unless there are holds on it.
func (r *round) settle(i int, holds []Hold) {
	if len(holds) > 0 {
		r.hold(i, holds)
	} else {
		r.pick(i)
	}
}

func (r *round) pick(i int) {
	if r.outlook == outlookNow {
		r.plan.Restart = append(r.plan.Restart, r.members[i].ID)
	} else {
		r.wouldRestart = true
	}
	for _, rule := range r.rules {
		rule.pick(i)
	}
}

func (r *round) hold(i int, holds []Hold) {
	if r.outlook != outlookNow {
		return
	}
	if r.plan.Held == nil {
		r.plan.Held = make(map[string][]Hold, r.outdated)
	}
	r.plan.Held[r.members[i].ID] = holds
}

func (r *round) holdForState(i int) {
	if r.outlook != outlookNow {
		return
	}
	var err error = hold(isStarting{})
	if r.members[i].State == StateGone {
		err = hold(isGone{})
	}
	r.hold(i, r.keep(append(r.roomForHolds(), Hold{"State", err})))
}

// roomForHolds returns an empty list with room for a hold by each guard.
func (r *round) roomForHolds() []Hold {
	most := len(r.policy.Guards)
	if cap(r.spareHolds) < most {
		r.spareHolds = make([]Hold, 0, most+min(r.outdated, 256))
	}
	return r.spareHolds
}

// keep claims the room that some holds take. A forecast keeps none.
func (r *round) keep(holds []Hold) []Hold {
	if r.outlook == outlookNow {
		r.spareHolds = holds[len(holds):]
	}
	return slices.Clip(holds)
}

func (r *round) selected(s Selector) []bool {
	list := make([]bool, len(r.members))
	for i := range r.members {
		list[i] = s(r.members[i])
	}
	return list
}

func (r *round) warn(reason, format string, args ...any) {
	if r.outlook == outlookNow {
		r.plan.Warnings = append(r.plan.Warnings, Hold{Guard: r.guard, Err: refuse.As(reason, ErrWarning, format, args...)})
	}
}

// warnOfDisabled reports the names that do not switch off what they say.
func (r *round) warnOfDisabled() {
	if len(r.policy.Disabled) == 0 {
		return
	}
	guards := r.policy.Guards
	disabled := slices.Clone(r.policy.Disabled)
	slices.Sort(disabled)
	for _, name := range slices.Compact(disabled) {
		r.guard = name
		i := slices.IndexFunc(guards, func(g Guard) bool { return g.name == name })
		switch {
		case name == "*":
		case i < 0:
			var names []string
			for _, g := range guards {
				names = append(names, g.name)
			}
			r.warn(ReasonUnknownGuard, "there is no guard %.64q to disable; the guards are %s", name, text.List(names))
		case slices.ContainsFunc(guards[i].parts, func(p part) bool { return p.required }):
			r.warn(ReasonRequiredGuard, "guard %q is required, wholly or in part, and that cannot be disabled", name)
		}
	}
}
