package workflowtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/workflow"
)

// Check tries every order of steps, lost saves, edits and pods coming back on their template.
// Its error shows the shortest run that breaks Always or AtRest, or else the shortest that
// ends where no edit that [workflow.Workflow.Check] allows leads to a wanted version.
//
// A phase is never interrupted halfway. To try that, have it do half and return Wait.
func Check[T any](s Scenario[T]) (Stats, error) {
	if s.Setup == nil || s.From == "" || len(s.Wanted) == 0 || min(s.Edits, s.Crashes, s.MaxStates) < 0 {
		return Stats{}, refuse.With(ErrInvalid, "a Scenario needs Setup, From and Wanted, and no negative number")
	}
	s.MaxStates = cmp.Or(s.MaxStates, 2_000_000)
	m := &model[T]{Scenario: s, wishes: append([]string{s.From}, s.Wanted...)}
	first, err := m.setUp()
	if err != nil {
		return Stats{}, err
	}
	m.workloads = first.flow.Workloads()
	for {
		stats, err := m.check(first.flow)
		if !errors.Is(err, errNewWorkload) {
			return stats, err
		}
	}
}

// node is a state of the search, with the last event of the shortest run to it.
type node[T any] struct {
	standing[T]
	previous *node[T]
	by       event[T]
}

type standing[T any] struct {
	at             *place[T]
	edits, crashes int
}

func (m *model[T]) check(flow *workflow.Workflow[T]) (stats Stats, err error) {
	start, err := m.start()
	if err != nil {
		return stats, err
	}
	nodes := []*node[T]{start}
	seen := map[standing[T]]bool{start.standing: true}
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		stats.States = len(nodes)
		if len(nodes) > m.MaxStates {
			return stats, m.inconclusive()
		}
		if err := m.explore(n.at); err != nil {
			return stats, err
		}
		if version := n.at.state.Version(""); n.at.result.Status == workflow.StatusCurrent && !slices.Contains(stats.Reached, version) {
			stats.Reached = append(stats.Reached, version)
		}
		for _, e := range n.at.events {
			next := n.after(e)
			if e.violation != nil {
				return stats, m.failure(e.violation, &next)
			}
			if next.edits <= m.Edits && next.crashes <= m.Crashes && !seen[next.standing] {
				seen[next.standing] = true
				nodes = append(nodes, &next)
			}
		}
	}
	slices.Sort(stats.Reached)
	return stats, m.findDeadlock(flow, nodes)
}

func (n *node[T]) after(e event[T]) node[T] {
	next := node[T]{standing: n.standing, previous: n, by: e}
	next.at = e.to
	if e.kind == edit {
		next.edits++
	}
	if e.kind == crash {
		next.crashes++
	}
	return next
}

func (m *model[T]) start() (*node[T], error) {
	in, err := m.setUp()
	if err != nil {
		return nil, err
	}
	fresh := &world[T]{text: in.text(), live: in}
	m.worlds = map[string]*world[T]{fresh.text: fresh}
	m.places = map[placeKey]*place[T]{}
	v := visit{pods: slices.Repeat([]string{m.From}, 2*len(m.workloads)), state: workflow.Start(m.From)}
	w, o, err := m.play(fresh, v)
	if err != nil {
		return nil, err
	}
	n := &node[T]{standing: standing[T]{at: m.placeOf(v.state, m.Wanted[0], v.pods, w)}}
	if o.violation != nil {
		return nil, m.failure(o.violation, n)
	}
	return n, nil
}

// findDeadlock allows one edit more than the scenario does, as a user who is stuck would make it.
func (m *model[T]) findDeadlock(flow *workflow.Workflow[T], nodes []*node[T]) error {
	settles := map[*place[T]]bool{}
	isSettled := func(p *place[T]) (bool, error) { return p.result.Status == workflow.StatusCurrent, nil }
	isHelped := func(p *place[T]) (helped bool, err error) {
		helped, _ = isSettled(p)
		for _, e := range p.events {
			if !helped && err == nil && e.kind == edit && flow.Check(p.state, e.to.wanted) == nil {
				helped, err = m.reaches(e.to, settles, isSettled)
			}
		}
		return helped, err
	}
	hasWayOut := map[*place[T]]bool{}
	var stuck *node[T]
	for _, n := range nodes {
		found, err := m.reaches(n.at, hasWayOut, isHelped)
		if err != nil {
			return err
		}
		isEnd := !slices.ContainsFunc(n.at.events, func(e event[T]) bool { return e.kind <= restart })
		if !found && (stuck == nil || isEnd) {
			stuck = n
		}
		if !found && isEnd {
			break
		}
	}
	if stuck == nil {
		return nil
	}
	return m.failure(refuse.With(ErrDeadlock, "no edit helps; %s", stuck.at.result.Why), stuck)
}

// failure returns err, followed by the run that ends at n.
func (m *model[T]) failure(err error, n *node[T]) error {
	var events []string
	for at := n; at.previous != nil; at = at.previous {
		events = append(events, m.describe(at.previous.at, at.by))
	}
	events = append(events, "the user asks for "+m.Wanted[0])
	slices.Reverse(events)
	var b strings.Builder
	for i, line := range events {
		fmt.Fprintf(&b, "\n  %d. %s", i+1, text.Escape(line))
	}
	b.WriteString("\n  now:")
	for i, workload := range m.workloads {
		b.WriteString("\n    " + text.Escape(workload+": "+strings.Join(n.at.pods[2*i:2*i+2], ", ")))
	}
	if n.at.world.text != "" {
		b.WriteString("\n    world: " + text.Escape(n.at.world.text))
	}
	return upgradekit.Refuse(upgradekit.Reason(err), "%w%s", err, b.String())
}
