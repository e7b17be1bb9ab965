package rollout

import "slices"

// repair considers the outdated members that are Down.
//
// One that is not Running is unavailable already, so its restart costs nothing. One that
// is Running may be a healthy voter behind a crashing sidecar, so the guards of capacity
// judge it, in a cluster where it and its like are Up. With a budget of 1:
//
//	db-2  Down, Running   held by the budget: db-0 takes the slot
//	db-1  Down, Running   held by the budget
//	db-0  Down            picked, and without asking the budget
//
// Invariant: under a limit, a slot goes only to a member that can come back. One
// that is leaving, or that is not created until a Down one is Up, would keep its
// slot for ever.
func (r *round) repair(notUp lowest) {
	limit := r.policy.MaxRepairs
	restarting := 0
	var unrepaired lowest
	if limit > 0 {
		restarting = r.restarting()
		unrepaired = lowestOf(r.members, needsRepair)
	}
	var asIfUp *round
	for i := range r.preparedFirst {
		m := &r.members[i]
		if !needsRepair(m) {
			continue
		}
		var holds []Hold
		if m.Running {
			if asIfUp == nil {
				asIfUp = r.asIfServingWereUp()
			}
			holds = withOrdered(r.askWith(i, asIfUp), notUp.below(m))
		} else {
			holds = withOrdered(r.ask(i), unrepaired.below(m))
		}
		if limit > 0 && restarting >= limit {
			holds = slices.Insert(holds, 0, Hold{"MaxRepairs", hold(repairLimit{limit: limit, restarting: restarting})})
		}
		if m.MayRecover {
			holds = r.withFailingRevision(holds)
		}
		r.settle(i, holds)
		if len(holds) > 0 {
			continue
		}
		restarting++
		if m.Running {
			asIfUp.pick(i)
		}
	}
}

// withFailingRevision adds a hold if an updated member is Down. The revision may be the
// cause, and would then turn a short outage of this member into a lasting one.
func (r *round) withFailingRevision(holds []Hold) []Hold {
	if !r.failing.known {
		r.failing.known = true
		for i := range r.members {
			if m := &r.members[i]; m.State == StateDown && !m.Outdated {
				r.failing.add(m.ID)
			}
		}
	}
	if r.failing.n == 0 {
		return holds
	}
	return slices.Insert(holds, 0, Hold{"State", hold(mayRecover{r.failing.first})})
}

// asIfServingWereUp returns a started round in which the members that serve are Up.
func (r *round) asIfServingWereUp() *round {
	members := slices.Clone(r.members)
	for i, serves := range r.serving() {
		if serves {
			members[i].State = StateUp
		}
	}
	asIf := newRound(&r.policy, members)
	asIf.actual = r.members
	asIf.outlook = r.outlook
	asIf.underWay = r.underWay
	asIf.rolling = true
	asIf.start()
	return asIf
}

// serving marks the Down members that are taken to serve.
//
// An outdated one is, if it is Running. A replacement may never have joined, so it earns
// that only when waiting has not helped and its whole set is unready: then readiness says
// nothing, and to wait for it would keep the fix from voters that need each other.
func (r *round) serving() []bool {
	serves := make([]bool, len(r.members))
	var hasUp map[string]bool // by set
	for i := range r.members {
		m := &r.members[i]
		switch {
		case m.State != StateDown || !m.Running:
		case m.Outdated:
			serves[i] = true
		case !m.MayRecover:
			if hasUp == nil {
				hasUp = r.setsWithUp()
			}
			serves[i] = !hasUp[ordinalOf(m.ID).set]
		}
	}
	return serves
}

func (r *round) setsWithUp() map[string]bool {
	sets := map[string]bool{}
	for i := range r.members {
		if r.members[i].State == StateUp {
			sets[ordinalOf(r.members[i].ID).set] = true
		}
	}
	return sets
}

// restarting counts the members that take a repair slot.
func (r *round) restarting() int {
	down := lowestOf(r.members, isDown)
	n := 0
	for i := range r.members {
		m := &r.members[i]
		comesBack := m.State == StateGone && !m.Leaving && down.below(m) == ""
		if comesBack || m.State == StateStarting && !m.Outdated {
			n++
		}
	}
	return n
}

// catchesUp reports whether a forecast may count on a member's lag to end. It may not for
// one that stays Down, which may never have joined.
func (r *round) catchesUp(i int) bool { return r.outlook != outlookNow && !r.onlyAsIfUp(i) }
