package workflow_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/workflow"
)

// This search shares no code with workflowtest. Its world is a value, which is copied.

// moment is all that there is. The pods are two servers and two routers.
type moment struct {
	state, wanted  string
	pods           [4]string
	stopped        bool   // by the phase "stop"
	committed      string // the target for which a commit has begun
	edits, crashes int
}

var (
	podOwners = [4]string{"servers", "servers", "routers", "routers"}
	wishes    = []string{"6.0.1", "7.0.1", "7.0.2", "8.0.1", "9.9"}
)

const brokenVersion = "7.0.1"

func (m *moment) runs(workload, version string) error {
	for i, owner := range podOwners {
		if owner == workload && (m.pods[i] != version || version == brokenVersion) {
			return notYet
		}
	}
	return nil
}

type searcher struct {
	*testing.T
	flow  *workflow.Workflow[*moment]
	order []string
}

// newSearcher makes the phases of an order, in which a "!" marks one that commits.
func newSearcher(t *testing.T, order string) searcher {
	t.Helper()
	type action = func(context.Context, *moment, workflow.Hop) error
	setStopped := func(stopped bool) action {
		return func(_ context.Context, m *moment, _ workflow.Hop) error {
			m.stopped = stopped
			return nil
		}
	}
	known := map[string]workflow.Phase[*moment]{
		"healthy": {Do: func(_ context.Context, m *moment, _ workflow.Hop) error { return m.runs("servers", m.pods[0]) }},
		"stop":    {Do: setStopped(true), Undo: setStopped(false)},
		"start":   {Do: setStopped(false), Undo: setStopped(true)},
		"servers": {Moves: "servers"},
		"routers": {Moves: "routers"},
		"final": {When: isMajor, Do: func(_ context.Context, m *moment, hop workflow.Hop) error {
			m.committed = hop.To[:1]
			return nil
		}},
	}
	var phases []workflow.Phase[*moment]
	for word := range strings.FieldsSeq(order) {
		name, commits := strings.CutSuffix(word, "!")
		p := known[name]
		p.Name = name
		p.Commits = commits
		phases = append(phases, p)
	}
	runs := func(_ context.Context, m *moment, workload, version string) error { return m.runs(workload, version) }
	answers := map[[2]string]func() (string, error){}
	remembered := func(from, wanted string) (string, error) {
		key := [2]string{from, wanted}
		if answers[key] == nil {
			answers[key] = sync.OnceValues(func() (string, error) { return next(from, wanted) })
		}
		return answers[key]()
	}
	w, err := workflow.New(workflow.Config[*moment]{Next: remembered, Runs: runs}, phases...)
	require.NoError(t, err)
	return searcher{t, w, strings.Fields(order)}
}

func (s searcher) stateOf(m moment) workflow.State {
	state, err := workflow.ParseState(m.state)
	require.NoError(s, err)
	return state
}

func (s searcher) step(m moment) (moment, workflow.Status) {
	r, _ := s.flow.Step(context.Background(), &m, s.stateOf(m), m.wanted)
	m.state = r.State.String()
	return m, r.Status
}

// settles reports whether the wanted version is reached if all goes well from here.
func (s searcher) settles(m moment) bool {
	for range 200 {
		state := s.stateOf(m)
		for i, owner := range podOwners {
			m.pods[i] = state.Version(owner)
		}
		var status workflow.Status
		m, status = s.step(m)
		if status != workflow.StatusProgressing {
			return status == workflow.StatusCurrent
		}
	}
	return false
}

func (s searcher) successors(m moment) (all []moment) {
	stepped, _ := s.step(m)
	all = append(all, stepped)
	if m.crashes > 0 {
		stepped.state = m.state
		stepped.crashes--
		all = append(all, stepped)
	}
	state := s.stateOf(m)
	for i, owner := range podOwners {
		evicted := m
		evicted.pods[i] = state.Version(owner)
		slices.Sort(evicted.pods[i/2*2:][:2])
		all = append(all, evicted)
	}
	for _, wanted := range wishes {
		if m.edits > 0 && wanted != m.wanted {
			edited := m
			edited.wanted = wanted
			edited.edits--
			all = append(all, edited)
		}
	}
	return all
}

// fault returns the rule that a moment breaks, or "".
func (s searcher) fault(m moment) string {
	state := s.stateOf(m)
	_, underWay := state.Hop()
	lowest, highest := slices.Min(m.pods[:])[0], slices.Max(m.pods[:])[0]
	hasStop := slices.Contains(s.order, "stop")
	switch {
	case m.pods[3][0] > m.pods[0][0]:
		return "a router is ahead of a server"
	case highest-lowest > 1:
		return "a series is skipped"
	case hasStop && lowest != highest && !m.stopped:
		return "the series differ outside of stop and start"
	case s.order[len(s.order)-1] == "final!" && (lowest < m.committed[0] || highest > m.committed[0]+1):
		return "a pod runs a series that the data does not allow"
	case !underWay && (m.stopped || m.runs("servers", state.Version("")) != nil || m.runs("routers", state.Version("")) != nil):
		return "something is left over at rest"
	}
	return ""
}

func (s searcher) hasWayOut(m moment) bool {
	return slices.ContainsFunc(wishes, func(wanted string) bool {
		m.wanted = wanted
		return s.flow.Check(s.stateOf(m), wanted) == nil && s.settles(m)
	})
}

func TestEveryRun(t *testing.T) {
	for _, order := range []string{
		"healthy stop servers routers start final!",
		"healthy servers! routers",
		"stop final! servers routers start",
		"stop servers routers! start",
	} {
		s := newSearcher(t, order)
		first := moment{state: workflow.Start("6.0.1").String(), wanted: "7.0.1", pods: [4]string{"6.0.1", "6.0.1", "6.0.1", "6.0.1"}, committed: "6", edits: 4, crashes: 2}
		seen, judged := map[moment]bool{first: true}, map[moment]bool{}
		for queue := []moment{first}; len(queue) > 0; queue = queue[1:] {
			m := queue[0]
			if plain := (moment{state: m.state, pods: m.pods, stopped: m.stopped, committed: m.committed}); !judged[plain] {
				judged[plain] = true
				require.Empty(t, s.fault(m), "%s: %+v", order, m)
				require.True(t, s.hasWayOut(m), "%s: %+v", order, m)
			}
			for _, after := range s.successors(m) {
				if !seen[after] {
					seen[after] = true
					queue = append(queue, after)
				}
			}
		}
		t.Log(order, len(seen))
		assert.Greater(t, len(seen), 1000)
	}
}
