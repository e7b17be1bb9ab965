package rollouttest

import (
	"encoding/binary"
	"slices"

	"github.com/upgradekit/upgradekit/rollout"
)

// phase is a member's state, with what a policy cannot see of it.
type phase byte

const (
	phaseLive phase = iota
	phaseLagging
	phaseStarting
	phaseDoomed // starting on a revision that breaks it
	phaseDown
	phaseGone
	phaseRemoved // it was Leaving, and has left
	// These three are Down too.
	phaseFlaky        // it may recover
	phaseUnready      // it is running, and serves
	phaseNewlyUnready // both

	phaseBits   = 1<<4 - 1
	outdatedBit = 1 << 4
	preparedBit = 1 << 5
)

var phaseStates = [...]rollout.State{
	phaseLive: rollout.StateUp, phaseLagging: rollout.StateUp,
	phaseStarting: rollout.StateStarting, phaseDoomed: rollout.StateStarting,
	phaseDown: rollout.StateDown, phaseGone: rollout.StateGone, phaseRemoved: rollout.StateGone,
	phaseFlaky: rollout.StateDown, phaseUnready: rollout.StateDown, phaseNewlyUnready: rollout.StateDown,
}

func (p phase) running() bool    { return p == phaseUnready || p == phaseNewlyUnready }
func (p phase) mayRecover() bool { return p == phaseFlaky || p == phaseNewlyUnready }

// phaseOf returns the phase of a member as a scenario lists it.
func phaseOf(m rollout.Member) phase {
	switch {
	case m.State != rollout.StateDown:
		return phase(slices.Index(phaseStates[:], m.State))
	case m.Running && m.MayRecover:
		return phaseNewlyUnready
	case m.Running:
		return phaseUnready
	case m.MayRecover:
		return phaseFlaky
	}
	return phaseDown
}

const nobody = -1

// state is one moment of a run. It is plain bytes, so that millions of them cost
// the garbage collector nothing:
//
//	for each member      1 byte   its phase, outdatedBit and preparedBit
//	for each election    4 bytes  its leader, the last election first
//	at the end           1 byte   1 while the spec is not fixed
type state []byte

const leaderSize = 4

func stateSize(members, elections int) int { return members + elections*leaderSize + 1 }

func (s state) phase(i int) phase   { return phase(s[i] & phaseBits) }
func (s state) outdated(i int) bool { return s[i]&outdatedBit != 0 }
func (s state) prepared(i int) bool { return s[i]&preparedBit != 0 }
func (s state) up(i int) bool       { return s.phase(i) <= phaseLagging }
func (s state) bad() bool           { return s[len(s)-1] != 0 }

func (s state) serves(i int) bool { return s.up(i) || s.phase(i).running() }

func (s state) leader(election int) int {
	return int(int32(binary.LittleEndian.Uint32(s.leaderBytes(election))))
}

func (s state) leaderBytes(election int) []byte { return s[len(s)-1-(election+1)*leaderSize:] }

func (s state) setLeader(election, i int) {
	binary.LittleEndian.PutUint32(s.leaderBytes(election), uint32(i))
}

func (s state) setPhase(i int, to phase) { s[i] = s[i]&^phaseBits | byte(to) }
func (s state) prepare(i int)            { s[i] |= preparedBit }
func (s state) release(i int)            { s[i] &^= preparedBit }

func (s state) setBad(bad bool) {
	s[len(s)-1] = 0
	if bad {
		s[len(s)-1] = 1
	}
}
