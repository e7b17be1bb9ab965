package rollout

// After lets a member of then go only once all of first are updated and Up: for
// tiers, or the leader last. A member that is in both waits only for those that
// are not in then.
func After(name string, first, then Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, _ *part) tally { return r.after(first, then) }, first, then)
}

type afterTally struct {
	members        []Member
	earlier, later Selector
	// The turns of a member that is only in later, and of one that is in both.
	forLater, forBoth turn
}

// turn is worked out when a member first needs it, which in most plans none does.
type turn struct {
	known bool
	hold  *held[notItsTurn]
}

func (r *round) after(earlier, later Selector) *afterTally {
	return &afterTally{members: r.members, earlier: earlier, later: later}
}

func (t *afterTally) check(i int) error {
	if !t.later(t.members[i]) {
		return nil
	}
	own, inBoth := &t.forLater, t.earlier(t.members[i])
	if inBoth {
		own = &t.forBoth
	}
	if !own.known {
		*own = turn{known: true, hold: t.pending(inBoth)}
	}
	if own.hold == nil {
		return nil
	}
	return own.hold
}

// pending returns a hold that names the members to wait for, or nil.
func (t *afterTally) pending(skipLater bool) *held[notItsTurn] {
	var pending first
	for i := range t.members {
		m := &t.members[i]
		if !m.Outdated && m.available() || !t.earlier(*m) || skipLater && t.later(*m) {
			continue
		}
		pending.add(m.ID)
	}
	if pending.n == 0 {
		return nil
	}
	return hold(notItsTurn{pending})
}

// pick changes nothing, since a picked member is still outdated.
func (*afterTally) pick(int) {}

// KeepLast is like [After], but only the last member of then waits. A member is the
// last once each of the others is updated, picked, prepared or Gone. This keeps one
// member on the old revision until all of first are done.
func KeepLast(name string, first, then Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, _ *part) tally {
		t := &keepLastTally{after: r.after(first, then), kept: make([]bool, len(r.members))}
		for i, m := range r.members {
			t.kept[i] = m.Outdated && m.State != StateGone && !m.Prepared && then(m)
			if t.kept[i] {
				t.left++
			}
		}
		return t
	}, first, then)
}

type keepLastTally struct {
	after *afterTally
	kept  []bool // stays on the old revision unless it is picked
	left  int    // how many of those are not picked
}

func (t *keepLastTally) check(i int) error {
	others := t.left
	if t.kept[i] {
		others--
	}
	if others > 0 {
		return nil
	}
	return t.after.check(i)
}

func (t *keepLastTally) pick(i int) {
	if t.kept[i] {
		t.left--
	}
}

// OneDomain lets a member go only if everyone who is unavailable or picked has
// its value of a label: one zone at a time. A member without the label could be
// anywhere, so it is a domain of its own, with a warning.
// Like a [Budget], it ignores lag.
func OneDomain(name, label string) Guard {
	g := newGuard(name, kindCapacity, func(r *round, _ *part) tally {
		t := &domainTally{members: r.members, label: label}
		var unlabelled first
		for i := range r.members {
			if !r.members[i].available() {
				t.pick(i)
			}
			if t.domainOf(i).value == "" {
				unlabelled.add(r.members[i].ID)
			}
		}
		if unlabelled.n > 0 {
			r.warn(ReasonNoDomain, "the label %q is missing on %s; each such member is a domain of its own", label, unlabelled)
		}
		return t
	})
	if label == "" {
		g.fault = "has no label"
	}
	return g
}

type domainTally struct {
	members []Member
	label   string
	// disrupted has one member of each disrupted domain. Two are enough to hold everyone.
	disrupted []int
}

type domain struct{ value, member string }

func (t *domainTally) domainOf(i int) domain {
	if value := t.members[i].Labels[t.label]; value != "" {
		return domain{value: value}
	}
	return domain{member: t.members[i].ID}
}

func (t *domainTally) check(i int) error {
	for _, other := range t.disrupted {
		if t.domainOf(other) != t.domainOf(i) {
			return hold(otherDomain{t.members[other].ID})
		}
	}
	return nil
}

func (t *domainTally) pick(i int) {
	if len(t.disrupted) == 0 || len(t.disrupted) == 1 && t.check(i) != nil {
		t.disrupted = append(t.disrupted, i)
	}
}
