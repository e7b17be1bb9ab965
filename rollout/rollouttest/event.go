package rollouttest

import (
	"iter"
	"math/bits"
)

// These limits of Check let a set of members, or of elections, fit in 32 bits.
const (
	maxMembers   = 30
	maxElections = 30
)

// set has bit i for member i.
type set uint32

func setOf(members []int) (s set) {
	for _, i := range members {
		s |= 1 << i
	}
	return s
}

func (s set) lowest() int { return bits.TrailingZeros32(uint32(s)) }

// all yields the members, lowest first.
func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(rest.lowest()); {
			rest &= rest - 1
		}
	}
}

// parts yields every subset but the empty one.
func (s set) parts() iter.Seq[set] {
	return func(yield func(set) bool) {
		for part := s & -s; part != 0 && yield(part); {
			part = (part - s) & s
		}
	}
}

// event is one step of a run.
type event struct {
	kind     eventKind
	to       phase // of a recovery or a crash
	election uint8 // of a new leader
	who      set
}

type eventKind byte

const (
	// These are the operator's.
	eventRestart eventKind = iota
	eventPrepare
	eventRelease
	// These are weakly fair, as are the operator's: see duties.
	eventRecover
	eventByHand
	eventElect
	eventFix
	// These may happen, but need not.
	eventTakeOver
	eventHeal
	eventCrash
)

// batches has the members that a plan names for each of the operator's events.
type batches [eventRelease + 1]set

// apply sets next to the state that e leads to from s.
func (m *model) apply(next, s state, e event) {
	copy(next, s)
	if e.kind == eventFix {
		m.fix(next)
	}
	for i := range e.who.all() {
		switch e.kind {
		case eventRestart, eventByHand:
			m.move(next, i, phaseGone)
		case eventPrepare:
			next.prepare(i)
		case eventRelease:
			next.release(i)
		case eventRecover, eventHeal, eventCrash:
			m.move(next, i, e.to)
		case eventElect, eventTakeOver:
			next.setLeader(int(e.election), i)
		}
	}
}

// operatorEvents yields every part of each batch, since any call can fail.
func (b batches) operatorEvents() iter.Seq[event] {
	return func(yield func(event) bool) {
		for kind, batch := range b {
			for part := range batch.parts() {
				if !yield(event{kind: eventKind(kind), who: part}) {
					return
				}
			}
		}
	}
}

// appendDue appends the events that are due in s, other than the operator's. A
// rollout must finish through those two kinds alone.
func (m *model) appendDue(list []event, s state) []event {
	for i := range m.Members {
		if next, ok := m.recovery(s, i); ok {
			list = append(list, event{kind: eventRecover, to: next, who: 1 << i})
		}
		if m.needsHand(s, i) {
			list = append(list, event{kind: eventByHand, who: 1 << i})
		}
		for e := range m.elections {
			if m.canLead(s, e, i) && s.leader(e) == nobody {
				list = append(list, event{kind: eventElect, election: uint8(e), who: 1 << i})
			}
		}
	}
	if s.bad() {
		list = append(list, event{kind: eventFix})
	}
	return list
}

// appendLuck appends the recoveries and changes of leader that nothing forces.
func (m *model) appendLuck(list []event, s state) []event {
	for i := range m.Members {
		switch s.phase(i) {
		case phaseFlaky:
			list = append(list, event{kind: eventHeal, to: m.firstUp(i), who: 1 << i})
		case phaseNewlyUnready:
			list = append(list, event{kind: eventHeal, to: phaseLive, who: 1 << i})
		}
	}
	for e := range m.elections {
		leader := s.leader(e)
		for i := range m.Members {
			if leader != nobody && leader != i && m.canLead(s, e, i) {
				list = append(list, event{kind: eventTakeOver, election: uint8(e), who: 1 << i})
			}
		}
	}
	return list
}

// appendCrashes appends each kind of crash, for each member whose process runs.
func (m *model) appendCrashes(list []event, s state) []event {
	for i := range m.Members {
		if !s.serves(i) && s.phase(i) != phaseStarting {
			continue
		}
		crash := func(to phase) { list = append(list, event{kind: eventCrash, to: to, who: 1 << i}) }
		if s.serves(i) {
			crash(phaseStarting)
		}
		crash(phaseDown)
		crash(phaseGone)
		if m.unready[i] {
			crash(phaseFlaky)
		}
		if m.unready[i] && s.phase(i) == phaseLive {
			crash(phaseUnready)
			crash(phaseNewlyUnready)
		}
	}
	return list
}
