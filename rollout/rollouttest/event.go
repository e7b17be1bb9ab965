package rollouttest

import (
	"iter"
	"math/bits"
)

// maxMembers lets a set of members fit in 32 bits, and a set of duties in 64.
const maxMembers = 30

// set has bit i for member i.
type set uint32

func (s set) list() []int {
	list := make([]int, 0, bits.OnesCount32(uint32(s)))
	for ; s != 0; s &= s - 1 {
		list = append(list, bits.TrailingZeros32(uint32(s)))
	}
	return list
}

// event is one step of a run.
type event struct {
	kind eventKind
	who  set
}

type eventKind byte

const (
	eventRestart eventKind = iota
	eventRecover
	eventByHand
	eventElect
	eventFix
	// These may happen, but need not.
	eventTakeOver
	eventCrash
	eventCrashDown
)

// duties are the things that must happen if they stay possible: each member's
// restart, each member's recovery, an election and the fix of the spec.
type duties uint64

// duties returns those that e carries out. Luck carries out none.
func (e event) duties() duties {
	switch e.kind {
	case eventRestart:
		return duties(e.who)
	case eventRecover, eventByHand:
		return duties(e.who) << maxMembers
	case eventElect:
		return 1 << (2 * maxMembers)
	case eventFix:
		return 2 << (2 * maxMembers)
	}
	return 0
}

// parts yields every part of a batch but the empty one.
func parts(batch set) iter.Seq[set] {
	return func(yield func(set) bool) {
		for part := batch & -batch; part != 0 && yield(part); {
			part = (part - batch) & batch
		}
	}
}

// progress yields the events that are due in s, with the state after each. A
// rollout must finish through these alone.
func (m *model) progress(s state, batch set) iter.Seq2[event, state] {
	return func(yield func(event, state) bool) {
		for part := range parts(batch) {
			if !yield(event{eventRestart, part}, s.move(phaseGone, part.list()...)) {
				return
			}
		}
		for i := range m.Members {
			if next, ok := m.recovery(s, i); ok && !yield(event{eventRecover, 1 << i}, s.move(next, i)) ||
				s.needsHand(i) && !yield(event{eventByHand, 1 << i}, s.move(phaseGone, i)) ||
				s.leader == nobody && m.canLead(s, i) && !yield(event{eventElect, 1 << i}, s.ledBy(i)) {
				return
			}
		}
		if s.bad {
			yield(event{kind: eventFix}, s.fixed())
		}
	}
}

// takeOvers yields the changes of leader that nothing forces.
func (m *model) takeOvers(s state) iter.Seq2[event, state] {
	return func(yield func(event, state) bool) {
		for i := range m.Members {
			if s.leader != nobody && s.leader != int32(i) && m.canLead(s, i) && !yield(event{eventTakeOver, 1 << i}, s.ledBy(i)) {
				return
			}
		}
	}
}

// crashes yields both kinds of crash, for each member that is running.
func (m *model) crashes(s state) iter.Seq2[event, state] {
	return func(yield func(event, state) bool) {
		for i := range m.Members {
			up := s.phase(i) == phaseLive || s.phase(i) == phaseLagging
			if up && !yield(event{eventCrash, 1 << i}, s.move(phaseStarting, i)) ||
				(up || s.phase(i) == phaseStarting) && !yield(event{eventCrashDown, 1 << i}, s.move(phaseDown, i)) {
				return
			}
		}
	}
}
