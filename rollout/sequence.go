package rollout

// After lets a member of then go only once all of first are updated and Up: for
// tiers, or the leader last. A member that is in both waits only for those that
// are not in then.
func After(name string, first, then Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, _ *part) tally {
		return tally{check: waitFor(r, r.selected(first), r.selected(then))}
	}, first, then)
}

// KeepLast is like [After], but only the last member of then waits: the only one
// left that is outdated, not picked and not Gone. It keeps one member on the old
// revision until the others are done.
func KeepLast(name string, first, then Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, _ *part) tally {
		later, left := r.selected(then), 0
		for i, m := range r.members {
			if later[i] && m.Outdated && m.State != StateGone {
				left++
			}
		}
		wait := waitFor(r, r.selected(first), later)
		return tally{
			check: func(i int) error {
				if left > 1 {
					return nil
				}
				return wait(i)
			},
			pick: func(i int) {
				if later[i] {
					left--
				}
			},
		}
	}, first, then)
}

// waitFor returns the check of After. A pick does not change it, since a picked
// member is still outdated.
func waitFor(r *round, earlier, later []bool) func(i int) error {
	var all, outside first
	for i, m := range r.members {
		if earlier[i] && (m.Outdated || m.State != StateUp) {
			if all.add(m.ID); !later[i] {
				outside.add(m.ID)
			}
		}
	}
	hold := func(pending first) error {
		switch pending.n {
		case 0:
			return nil
		case 1:
			return &held{reason: "NotItsTurn", format: "%[1]s must be updated and up first", text: pending.name}
		}
		return &held{"NotItsTurn", "%[1]s and %[2]d more must be updated and up first", pending.name, [3]int{pending.n - 1}}
	}
	forAll, forOutside := hold(all), hold(outside)
	return func(i int) error {
		switch {
		case !later[i]:
			return nil
		case earlier[i]:
			return forOutside
		}
		return forAll
	}
}

// OneDomain lets a member go only if everyone who is unavailable or picked has
// its value of a label: one zone at a time. A member without the label could be
// anywhere, so it is a domain of its own, with a warning.
func OneDomain(name, label string) Guard {
	g := newGuard(name, kindRolling, func(r *round, _ *part) tally {
		type domain struct{ value, member string }
		domainOf := func(i int) domain {
			if value := r.members[i].Labels[label]; value != "" {
				return domain{value: value}
			}
			return domain{member: r.members[i].ID}
		}
		// One member of each disrupted domain. Two are enough to hold everyone.
		var disrupted []int
		disrupt := func(i int) {
			if len(disrupted) == 0 || len(disrupted) == 1 && domainOf(disrupted[0]) != domainOf(i) {
				disrupted = append(disrupted, i)
			}
		}
		var unlabelled first
		for i, m := range r.members {
			if m.State != StateUp {
				disrupt(i)
			}
			if domainOf(i).value == "" {
				unlabelled.add(m.ID)
			}
		}
		if unlabelled.n > 0 {
			r.warn("NoDomain", "the label %q is missing on %s; each such member is a domain of its own", label, unlabelled)
		}
		return tally{pick: disrupt, check: func(i int) error {
			for _, other := range disrupted {
				if domainOf(other) != domainOf(i) {
					return &held{reason: "OtherDomain", format: "%[1]s, in another domain, is unavailable or restarting", text: r.members[other].ID}
				}
			}
			return nil
		}}
	})
	if label == "" {
		g.fault = "has no label"
	}
	return g
}
