package rollouttest

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// observe returns what an operator sees of s. The caller may keep it.
func (m *model) observe(s state) Cluster {
	c := Cluster{Members: make([]rollout.Member, len(m.Members))}
	m.observeInto(&c, s)
	return c
}

// observeInto is like observe, but reuses the lists of c.
func (m *model) observeInto(c *Cluster, s state) {
	c.Members = append(c.Members[:0], m.Members...)
	lagging, removed := 0, 0
	for i := range c.Members {
		member := &c.Members[i]
		member.State = phaseStates[s.phase(i)]
		member.Outdated = s.outdated(i)
		member.Prepared = s.prepared(i)
		member.Running = s.phase(i).running()
		member.MayRecover = s.phase(i).mayRecover()
		switch s.phase(i) {
		case phaseLagging:
			lagging++
		case phaseRemoved:
			removed++
		}
	}
	if removed > 0 {
		c.Members = slices.DeleteFunc(c.Members, func(member rollout.Member) bool { return s.phase(m.index[member.ID]) == phaseRemoved })
	}
	c.Lagging = emptied(c.Lagging, lagging)
	for i := 0; len(c.Lagging) < lagging; i++ {
		if s.phase(i) == phaseLagging {
			c.Lagging = append(c.Lagging, m.Members[i].ID)
		}
	}
	c.Leaders = emptied(c.Leaders, len(m.Elections))
	for e := range m.elections {
		id := ""
		if i := s.leader(e); i != nobody {
			id = m.Members[i].ID
		}
		if e == 0 && m.Leads != nil {
			c.Leader = id
		} else {
			c.Leaders = append(c.Leaders, id)
		}
	}
}

// emptied returns an empty list with room for n, and reuses the given one if it can.
func emptied(list []string, n int) []string {
	if cap(list) < n {
		return make([]string, 0, n)
	}
	return list[:0]
}

// orders is what a plan has the operator do, to which members.
type orders struct{ restart, prepare, release []int }

func (o *orders) empty() bool { return len(o.restart)+len(o.prepare)+len(o.release) == 0 }

// plan asks the policy about s, and sets o from its answer.
func (m *model) plan(s state, o *orders) (rollout.Plan, error) {
	plan, err := m.Plan(m.observe(s))
	if err != nil {
		return rollout.Plan{}, refuse.With(ErrPlanFailed, "%w", err)
	}
	*o = orders{restart: o.restart[:0], prepare: o.prepare[:0], release: o.release[:0]}
	for _, id := range plan.Restart {
		i, ok := m.index[id]
		switch {
		case !ok:
			return rollout.Plan{}, refuse.With(ErrPlanFailed, "it restarts %q, which is not a member", id)
		case phaseStates[s.phase(i)] == rollout.StateGone:
			return rollout.Plan{}, refuse.With(ErrPlanFailed, "it restarts %q, which is Gone already", id)
		case s.prepared(i) && slices.Contains(plan.Release, id):
			return rollout.Plan{}, refuse.With(ErrPlanFailed, "it both restarts and releases %q", id)
		case m.drains[i] && s.serves(i) && !s.prepared(i):
			o.prepare = append(o.prepare, i)
		default:
			o.restart = append(o.restart, i)
		}
	}
	for _, id := range plan.Release {
		i, ok := m.index[id]
		if !ok || !s.prepared(i) {
			return rollout.Plan{}, refuse.With(ErrPlanFailed, "it releases %q, which is not a prepared member", id)
		}
		o.release = append(o.release, i)
	}
	return plan, nil
}
