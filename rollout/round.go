package rollout

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// round is the making of one plan.
type round struct {
	policy  *Policy
	members []Member // in the policy's order
	// hopeful is set when asking what would happen once the cluster has
	// recovered: no member lags, and what can open is open.
	hopeful bool

	rules  []rule
	guard  string // the one being started, for its warnings
	picked []Member
	holds  []Hold // backs the lists in plan.Held
	plan   Plan
}

// rule is a started part.
type rule struct {
	guard  string
	always bool
	tally
}

// cost is 1 if restarting a member makes it unavailable, and 0 if it is already.
func (r *round) cost(i int) int {
	if r.members[i].State == StateUp {
		return 1
	}
	return 0
}

func (r *round) selected(s Selector) []bool {
	list := make([]bool, len(r.members))
	for i, m := range r.members {
		list[i] = s(m)
	}
	return list
}

func (r *round) warn(reason, format string, args ...any) {
	if !r.hopeful {
		r.plan.Warnings = append(r.plan.Warnings, Hold{Guard: r.guard, Err: refuse.As(reason, ErrWarning, format, args...)})
	}
}

// warnOfDisabled reports the names that do not switch off what they say.
func (r *round) warnOfDisabled() {
	guards := r.policy.Guards
	for _, r.guard = range slices.Compact(slices.Sorted(slices.Values(r.policy.Disabled))) {
		switch i := slices.IndexFunc(guards, func(g Guard) bool { return g.name == r.guard }); {
		case r.guard == "*":
		case i < 0:
			var names []string
			for _, g := range guards {
				names = append(names, g.name)
			}
			r.warn("UnknownGuard", "there is no guard %.64q to disable; the guards are %s", r.guard, refuse.List(names))
		case slices.ContainsFunc(guards[i].parts, func(p part) bool { return p.required }):
			r.warn("RequiredGuard", "guard %q is required, wholly or in part, and that cannot be disabled", r.guard)
		}
	}
}

// start sets up the enabled parts that apply.
func (r *round) start(applies func(kind) bool) {
	for _, g := range r.policy.Guards {
		r.guard = g.name
		for i := range g.parts {
			if p := &g.parts[i]; applies(p.kind) && r.policy.runs(g, p) {
				r.rules = append(r.rules, rule{g.name, p.always, p.start(r, p)})
			}
		}
	}
}

// ask returns the holds on a member: those given, and one for each guard that refuses.
func (r *round) ask(i int, given ...Hold) []Hold {
	if most := len(given) + len(r.policy.Guards); cap(r.holds) < most {
		r.holds = make([]Hold, 0, most+min(len(r.members), 256))
	}
	holds, refused := r.holds, ""
	holds = append(holds, given...)
	for _, rule := range r.rules {
		if rule.guard == refused || r.members[i].State == StateDown && !rule.always {
			continue
		}
		if err := rule.check(i); err != nil {
			holds, refused = append(holds, Hold{Guard: rule.guard, Err: err}), rule.guard
		}
	}
	r.holds = holds[len(holds):]
	return slices.Clip(holds)
}

func (r *round) hold(i int, holds ...Hold) {
	if r.hopeful {
		return
	}
	if r.plan.Held == nil {
		r.plan.Held = make(map[string][]Hold, len(r.members))
	}
	r.plan.Held[r.members[i].ID] = holds
}

func (r *round) pick(i int) {
	r.picked, r.plan.Restart = append(r.picked, r.members[i]), append(r.plan.Restart, r.members[i].ID)
	for _, rule := range r.rules {
		if rule.pick != nil {
			rule.pick(i)
		}
	}
}

// consider picks or holds a member, and reports whether it was picked.
func (r *round) consider(i int, given ...Hold) bool {
	holds := r.ask(i, given...)
	if len(holds) > 0 {
		r.hold(i, holds...)
		return false
	}
	r.pick(i)
	return true
}

func stateHold(s State) Hold {
	if s == StateGone {
		return Hold{"State", &held{reason: "Gone", format: "it is %[1]s", text: "terminating or missing"}}
	}
	return Hold{"State", &held{reason: "Starting", format: "it is %[1]s", text: "starting, and may recover"}}
}

// roll makes a rolling plan.
func (r *round) roll() {
	r.start(func(kind) bool { return true })
	repairs := 0
	for _, m := range r.members {
		if m.State == StateGone || m.State == StateStarting && !m.Outdated {
			repairs++
		}
	}
	for i, m := range r.members {
		switch limit := r.policy.MaxRepairs; {
		case !m.Outdated || m.State != StateDown:
		case limit > 0 && repairs >= limit:
			r.consider(i, Hold{"MaxRepairs", &held{reason: "RepairLimit", format: "the limit is %[3]d, with %[2]d restarting", n: [3]int{repairs, limit}}})
		case r.consider(i):
			repairs++
		}
	}
	for i, m := range r.members {
		switch {
		case !m.Outdated || m.State == StateDown:
		case m.State == StateUp:
			r.consider(i)
		default:
			r.hold(i, stateHold(m.State))
		}
	}
}

// restartAll makes a plan for all or none.
func (r *round) restartAll() {
	r.start(func(k kind) bool { return k == kindGate })
	var free []int
	var blocker Hold
	for i, m := range r.members {
		if !m.Outdated {
			continue
		}
		if m.State == StateGone {
			r.hold(i, stateHold(m.State))
			continue
		}
		if holds := r.ask(i); len(holds) == 0 {
			free = append(free, i)
		} else if r.hold(i, holds...); blocker.Err == nil {
			blocker = Hold{holds[0].Guard, &held{reason: "AllOrNone", format: "a full restart takes all or none, and %[1]s is held", text: m.ID}}
		}
		r.pick(i)
	}
	if blocker.Err != nil {
		r.plan.Restart = nil
		for _, i := range free {
			r.hold(i, blocker)
		}
	}
}

func (r *round) done() bool {
	return !slices.ContainsFunc(r.members, func(m Member) bool { return m.Outdated || m.State != StateUp })
}

// recovered returns a round in which all that can recover by itself has done so.
func (r *round) recovered() *round {
	members := slices.Clone(r.members)
	for i, m := range members {
		if m.State != StateDown {
			members[i].State = StateUp
		}
	}
	return &round{policy: r.policy, members: members, hopeful: true}
}

func (r *round) advances(decide func(*round)) bool {
	decide(r)
	return len(r.plan.Restart) > 0 || r.done()
}
