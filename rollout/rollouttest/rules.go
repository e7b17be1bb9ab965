package rollouttest

import (
	"iter"

	"github.com/upgradekit/upgradekit/rollout"
)

// This file has what can happen to a cluster, for both Check and Simulate.

// starts yields the first state of a run, once for each choice of leaders. The
// state is valid until the next is yielded.
func (m *model) starts(bad bool) iter.Seq[state] {
	s := make(state, stateSize(len(m.Members), len(m.elections)))
	s.setBad(bad)
	for i, member := range m.Members {
		s.setPhase(i, phaseOf(member))
		if member.Outdated {
			s[i] |= outdatedBit
		} else if bad && m.breaks[i] && member.State == rollout.StateStarting {
			s.setPhase(i, phaseDoomed)
		}
		if member.Prepared {
			s.prepare(i)
		}
	}
	return func(yield func(state) bool) { m.chooseLeaders(s, 0, yield) }
}

// chooseLeaders yields s with each choice of leaders for the elections from e on.
func (m *model) chooseLeaders(s state, e int, yield func(state) bool) bool {
	if e == len(m.elections) {
		return yield(s)
	}
	s.setLeader(e, nobody)
	for i := range m.Members {
		if !m.canLead(s, e, i) {
			continue
		}
		s.setLeader(e, i)
		if !m.chooseLeaders(s, e+1, yield) {
			return false
		}
	}
	return s.leader(e) != nobody || m.chooseLeaders(s, e+1, yield)
}

// canLead is true of a prepared member too, since a drain may not keep it from that.
func (m *model) canLead(s state, e, i int) bool {
	return s.phase(i) == phaseLive && m.elections[e].candidates[i]
}

// move puts a member in another phase. A prepared one stays so while it exists.
func (m *model) move(s state, i int, to phase) {
	if s.phase(i) == phaseGone {
		s[i] &^= outdatedBit // It is made anew, from the current spec.
	}
	if to == phaseRemoved {
		s.release(i)
	}
	s.setPhase(i, to)
	for e := range m.elections {
		if s.leader(e) == i {
			s.setLeader(e, nobody)
		}
	}
}

// fix replaces the bad revision.
func (m *model) fix(s state) {
	s.setBad(false)
	for i := range m.Members {
		if s.phase(i) != phaseRemoved {
			s[i] |= outdatedBit
		}
	}
}

// recovery returns the phase that a member reaches next by itself, if any.
func (m *model) recovery(s state, i int) (next phase, ok bool) {
	switch s.phase(i) {
	case phaseGone:
		switch {
		case m.waitsForLower(s, i):
			return 0, false
		case m.Members[i].Leaving:
			return phaseRemoved, true
		case s.bad() && m.breaks[i]:
			return phaseDoomed, true
		}
		return phaseStarting, true
	case phaseDoomed:
		return phaseDown, true
	case phaseStarting:
		return m.firstUp(i), true
	case phaseLagging:
		return phaseLive, true
	case phaseFlaky:
		return phaseDown, true
	case phaseNewlyUnready:
		return phaseUnready, true
	}
	return 0, false
}

// firstUp returns the phase of a member that has just come Up.
func (m *model) firstUp(i int) phase {
	if m.lags[i] {
		return phaseLagging
	}
	return phaseLive
}

// needsHand reports whether a member is stuck where no rollout could help it: it is
// updated, or it may serve and yet keeps an Ordered one from coming back.
func (m *model) needsHand(s state, i int) bool {
	switch p := s.phase(i); {
	case s.bad() || p != phaseDown && !p.running():
		return false
	case !s.outdated(i):
		return true
	case p.running():
		for higher := range m.Members {
			q := s.phase(higher)
			if (q == phaseGone || q == phaseDown || q == phaseFlaky) && m.waitsFor(higher, i) {
				return true
			}
		}
	}
	return false
}

// waitsFor reports whether member i is Ordered, and above j in its set.
func (m *model) waitsFor(i, j int) bool {
	if !m.Members[i].Ordered {
		return false
	}
	for i != nobody && m.lower[i] != j {
		i = m.lower[i]
	}
	return i != nobody
}

// waitsForLower reports whether an Ordered member has a lower one that is not Up.
// A StatefulSet then neither creates it nor scales it away.
func (m *model) waitsForLower(s state, i int) bool {
	if !m.Members[i].Ordered {
		return false
	}
	for j := m.lower[i]; j != nobody; j = m.lower[j] {
		if !s.up(j) {
			return true
		}
	}
	return false
}

func (m *model) done(s state) bool {
	for i := range m.Members {
		if s.phase(i) != phaseRemoved && (!s.up(i) || s.outdated(i) || s.prepared(i)) {
			return false
		}
	}
	return !s.bad()
}
