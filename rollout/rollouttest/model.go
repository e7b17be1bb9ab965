package rollouttest

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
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

	outdatedBit = 1 << 3
)

var phaseStates = [...]rollout.State{
	phaseLive: rollout.StateUp, phaseLagging: rollout.StateUp,
	phaseStarting: rollout.StateStarting, phaseDoomed: rollout.StateStarting,
	phaseDown: rollout.StateDown, phaseGone: rollout.StateGone,
}

const nobody = -1

// state is one moment of a run, and a map key. Members are never taken to be
// interchangeable, since a policy may tell them apart by ID alone.
type state struct {
	members string // a byte each: the phase, and outdatedBit
	leader  int32
	bad     bool // the spec is not fixed yet
}

func (s state) phase(i int) phase   { return phase(s.members[i] &^ outdatedBit) }
func (s state) outdated(i int) bool { return s.members[i]&outdatedBit != 0 }

// move returns s with some members in another phase.
func (s state) move(to phase, members ...int) state {
	var room [maxMembers]byte
	b := append(room[:0], s.members...)
	for _, i := range members {
		if b[i] &= outdatedBit; s.phase(i) == phaseGone {
			b[i] = 0 // It is made anew, from the current spec.
		}
		if b[i] |= byte(to); s.leader == int32(i) {
			s.leader = nobody
		}
	}
	s.members = string(b)
	return s
}

func (s state) ledBy(i int) state {
	s.leader = int32(i)
	return s
}

func (s state) fixed() state {
	b := []byte(s.members)
	for i := range b {
		b[i] |= outdatedBit
	}
	return state{members: string(b), leader: s.leader}
}

func (s state) done() bool {
	for i := range len(s.members) {
		if s.outdated(i) || phaseStates[s.phase(i)] != rollout.StateUp {
			return false
		}
	}
	return !s.bad
}

// model is a valid scenario. Members are given by their index in it.
type model struct {
	Scenario
	index               map[string]int
	lags, leads, breaks []bool
}

func newModel(s Scenario) (*model, error) {
	switch {
	case s.Plan == nil:
		return nil, refuse.With(ErrInvalid, "the scenario has no Plan function")
	case s.Crashes < 0 || s.MaxStates < 0:
		return nil, refuse.With(ErrInvalid, "Crashes is %d and MaxStates is %d, want 0 or more", s.Crashes, s.MaxStates)
	case !slices.ContainsFunc(s.Members, func(m rollout.Member) bool { return m.Outdated }):
		return nil, refuse.With(ErrInvalid, "the scenario has no outdated member, so there is nothing to roll out")
	}
	m := &model{Scenario: s, index: make(map[string]int, len(s.Members))}
	for i, member := range s.Members {
		switch _, seen := m.index[member.ID]; {
		case member.ID == "":
			return nil, refuse.With(ErrInvalid, "member %d has no ID", i+1)
		case seen:
			return nil, refuse.With(ErrInvalid, "two members have the ID %q", member.ID)
		case !slices.Contains(phaseStates[:], member.State):
			return nil, refuse.With(ErrInvalid, "member %q has the state %q, want Up, Starting, Down or Gone", member.ID, member.State)
		}
		m.index[member.ID] = i
	}

	var err error
	selected := func(field string, selector rollout.Selector) []bool {
		list := make([]bool, len(s.Members))
		if selector == nil {
			return list
		}
		for i, member := range s.Members {
			list[i] = selector(member)
		}
		if err == nil && !slices.Contains(list, true) {
			err = refuse.With(ErrInvalid, "%s selects no member; leave it nil if that is meant", field)
		}
		return list
	}
	m.lags, m.leads, m.breaks = selected("Lags", s.Lags), selected("Leads", s.Leads), selected("BadRevision", s.BadRevision)
	return m, err
}

// starts returns the first state of a run, once for each member that can lead it.
func (m *model) starts(bad bool) []state {
	b := make([]byte, len(m.Members))
	for i, member := range m.Members {
		b[i] = byte(slices.Index(phaseStates[:], member.State))
		if member.Outdated {
			b[i] |= outdatedBit
		} else if bad && m.breaks[i] && member.State == rollout.StateStarting {
			b[i] = byte(phaseDoomed)
		}
	}
	start := state{members: string(b), leader: nobody, bad: bad}
	var all []state
	for i := range m.Members {
		if m.canLead(start, i) {
			all = append(all, start.ledBy(i))
		}
	}
	if all == nil {
		return []state{start}
	}
	return all
}

func (m *model) canLead(s state, i int) bool { return m.leads[i] && s.phase(i) == phaseLive }

// recovery returns the phase that a member reaches next by itself, if any.
func (m *model) recovery(s state, i int) (next phase, ok bool) {
	switch s.phase(i) {
	case phaseGone:
		if s.bad && m.breaks[i] {
			return phaseDoomed, true
		}
		return phaseStarting, true
	case phaseDoomed:
		return phaseDown, true
	case phaseStarting:
		if m.lags[i] {
			return phaseLagging, true
		}
		return phaseLive, true
	case phaseLagging:
		return phaseLive, true
	}
	return 0, false
}

// needsHand reports whether a member is stuck where no rollout could help it.
func (s state) needsHand(i int) bool { return s.phase(i) == phaseDown && !s.outdated(i) && !s.bad }

func (m *model) observe(s state) Cluster {
	c := Cluster{Members: slices.Clone(m.Members)}
	for i := range c.Members {
		c.Members[i].State, c.Members[i].Outdated = phaseStates[s.phase(i)], s.outdated(i)
		if s.phase(i) == phaseLagging {
			c.Lagging = append(c.Lagging, c.Members[i].ID)
		}
	}
	if s.leader != nobody {
		c.Leader = c.Members[s.leader].ID
	}
	return c
}

// plan asks the policy, and returns its plan with the members to restart.
func (m *model) plan(s state) (rollout.Plan, []int, error) {
	plan, err := m.Plan(m.observe(s))
	if err != nil {
		return rollout.Plan{}, nil, refuse.With(ErrPlanFailed, "%w", err)
	}
	batch := make([]int, len(plan.Restart))
	for n, id := range plan.Restart {
		i, ok := m.index[id]
		switch {
		case !ok:
			return rollout.Plan{}, nil, refuse.With(ErrPlanFailed, "it restarts %q, which is not a member", id)
		case s.phase(i) == phaseGone:
			return rollout.Plan{}, nil, refuse.With(ErrPlanFailed, "it restarts %q, which is Gone already", id)
		}
		batch[n] = i
	}
	return plan, batch, nil
}
