package rollouttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// model is a valid scenario. Members are given by their index in it.
type model struct {
	Scenario
	index                                          map[string]int
	lags, breaks, drains, unready, interchangeable []bool
	elections                                      []election // that of Leads, if any, and then Elections
	// lower has the next member down in each one's set that is not Leaving, or nobody.
	lower []int
	// lowestFirst has every member, and each after those that it can wait for.
	lowestFirst []int
}

// election is a group with a leader of its own.
type election struct {
	candidates []bool
	// of ends a sentence about its leader. It is empty for Leads.
	of string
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
		case member.Leaving && member.State != rollout.StateGone:
			return nil, refuse.With(ErrInvalid, "member %q is Leaving and %s, want Gone", member.ID, member.State)
		}
		m.index[member.ID] = i
	}
	m.linkSets()
	return m, m.askSelectors()
}

func (m *model) askSelectors() error {
	var err error
	selected := func(field string, selector rollout.Selector) []bool {
		list := make([]bool, len(m.Members))
		if selector == nil {
			return list
		}
		for i, member := range m.Members {
			list[i] = selector(member)
		}
		if err == nil && !slices.Contains(list, true) {
			err = refuse.With(ErrInvalid, "%s selects no member; leave it nil if that is meant", field)
		}
		return list
	}
	m.lags = selected("Lags", m.Lags)
	if m.Leads != nil {
		m.elections = append(m.elections, election{candidates: selected("Leads", m.Leads)})
	}
	m.breaks = selected("BadRevision", m.BadRevision)
	m.drains = selected("Drains", m.Drains)
	m.unready = selected("Unready", m.Unready)
	m.interchangeable = selected("Interchangeable", m.Interchangeable)
	for n, selector := range m.Elections {
		field := fmt.Sprintf("Elections[%d]", n)
		candidates := selected(field, selector)
		if !slices.Contains(candidates, true) {
			return refuse.With(ErrInvalid, "%s selects no member", field)
		}
		m.elections = append(m.elections, election{candidates: candidates, of: " in " + field})
	}
	return err
}

// linkSets fills in lower and lowestFirst.
func (m *model) linkSets() {
	m.lower = slices.Repeat([]int{nobody}, len(m.Members))
	for i := range m.Members {
		m.lowestFirst = append(m.lowestFirst, i)
	}
	slices.SortFunc(m.lowestFirst, func(i, j int) int { return rollout.ByOrdinal(m.Members[j], m.Members[i]) })
	highest := map[string]int{}
	for _, i := range m.lowestFirst {
		member := &m.Members[i]
		name := strings.TrimRight(member.ID, "0123456789")
		if name == member.ID {
			continue // It has no ordinal.
		}
		name = strings.TrimSuffix(name, "-")
		if below, ok := highest[name]; ok {
			m.lower[i] = below
		}
		if !member.Leaving {
			highest[name] = i
		}
	}
}
