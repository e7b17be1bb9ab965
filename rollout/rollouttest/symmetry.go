package rollouttest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
)

// errAsymmetric ends a search that took members for interchangeable where that proves
// nothing. A loop among stand-ins may be no loop of real members, or not a fair one. And
// the order of updated members matters to a plan that restarts them.
var errAsymmetric = errors.New("only a full search can tell")

// class is neighbours in one set that the scenario cannot tell apart, lowest first.
type class []int

// classes returns those of two members or more.
func (m *model) classes() []class {
	var all []class
	for n, i := range m.lowestFirst {
		if n > 0 && m.alike(m.lowestFirst[n-1], i) {
			all[len(all)-1] = append(all[len(all)-1], i)
		} else {
			all = append(all, class{i})
		}
	}
	return slices.DeleteFunc(all, func(c class) bool { return len(c) == 1 })
}

func (m *model) alike(lower, i int) bool {
	for _, j := range []int{lower, i} {
		if !m.interchangeable[j] || m.Members[j].Ordered || m.Members[j].Leaving {
			return false
		}
	}
	traits := [][]bool{m.lags, m.breaks, m.drains, m.unready}
	for _, e := range m.elections {
		traits = append(traits, e.candidates)
	}
	differs := slices.ContainsFunc(traits, func(has []bool) bool { return has[lower] != has[i] })
	return !differs && m.lower[i] == lower && maps.Equal(m.Members[lower].Labels, m.Members[i].Labels)
}

// tellsApart says how a built-in invariant names only some of a class, or returns "".
func (m *model) tellsApart(inv Invariant, classes []class) string {
	for _, c := range classes {
		one := m.Members[c[0]]
		for _, i := range c[1:] {
			renamed := one
			renamed.ID = m.Members[i].ID
			if slices.ContainsFunc(inv.names, func(s rollout.Selector) bool { return s(one) != s(renamed) }) {
				return fmt.Sprintf("names only one of %q and %q, which are Interchangeable", one.ID, renamed.ID)
			}
		}
	}
	return ""
}

// symmetry lets the first state that is reached stand in for all that differ from it only
// in which member of a class is which. The search goes on from real states, so each run
// that it shows is a true one.
type symmetry struct {
	classes   []class
	elections int
	forms     table     // the normal forms that were seen
	standIns  []standIn // by the number of their form

	form state // these are reused
	keys []uint64
}

type standIn struct{ node int32 }

// standInFor returns the stand-in for s, whose node is nobody if s is the first of its form.
// It is valid until the next call.
func (y *symmetry) standInFor(s state) *standIn {
	y.normalize(s)
	hash := y.forms.hash(y.form)
	n := y.forms.find(y.form, hash)
	if n == nobody {
		n = y.forms.add(y.form, hash)
		y.standIns = append(y.standIns, standIn{nobody})
	}
	return &y.standIns[n]
}

// normalize sets form to s with each class rearranged.
//
// A policy picks among the outdated members by their order, so those keep it, and come
// first. To sort them too would miss real violations. The members that are updated or Gone
// are never picked again, and are sorted. That does not hold under a bad revision, whose
// fix makes them outdated.
//
//	db-0 updated, lagging    db-0 outdated, Down
//	db-1 outdated, Down      db-1 outdated, Up
//	db-2 updated, Up     →   db-2 updated, Up
//	db-3 outdated, Up        db-3 updated, lagging
func (y *symmetry) normalize(s state) {
	copy(y.form, s)
	if s.bad() {
		return
	}
	for _, c := range y.classes {
		// A key has, from the top: the member's place or else a mark that sorts it after
		// all of those, the elections that it leads, and its byte.
		const leadsShift, placeShift = 8, 8 + maxElections
		y.keys = y.keys[:0]
		for place, i := range c {
			if !s.outdated(i) || s.phase(i) == phaseGone {
				place = maxMembers
			}
			key := uint64(place)<<placeShift | uint64(s[i])
			for e := range y.elections {
				if s.leader(e) == i {
					key |= 1 << (leadsShift + e)
				}
			}
			y.keys = append(y.keys, key)
		}
		slices.Sort(y.keys)
		for n, key := range y.keys {
			y.form[c[n]] = byte(key)
			for e := range set(key >> leadsShift & (1<<maxElections - 1)).all() {
				y.form.setLeader(e, c[n])
			}
		}
	}
}
