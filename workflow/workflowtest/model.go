package workflowtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/workflow"
)

// model has the places of a scenario, as far as they are explored.
type model[T any] struct {
	Scenario[T]
	workloads []string
	wishes    []string
	worlds    map[string]*world[T]
	places    map[placeKey]*place[T]
}

// place is a moment of a run, but for how many edits and crashes it has left.
type place[T any] struct {
	state  workflow.State
	wanted string
	pods   []string
	world  *world[T]

	explored bool
	events   []event[T]
	result   workflow.Result // of a step from here
}

type placeKey struct{ state, wanted, pods, world string }

type eventKind int

const (
	step eventKind = iota
	restart
	crash
	edit
)

type event[T any] struct {
	kind      eventKind
	to        *place[T]
	pod       int // that restarts
	violation error
}

func (m *model[T]) placeOf(state workflow.State, wanted string, pods []string, w *world[T]) *place[T] {
	key := placeKey{state.String(), wanted, strings.Join(pods, "\x00"), w.text}
	if m.places[key] == nil {
		m.places[key] = &place[T]{state: state, wanted: wanted, pods: pods, world: w}
	}
	return m.places[key]
}

// explore finds the events that change something at p.
func (m *model[T]) explore(p *place[T]) error {
	if p.explored {
		return nil
	}
	if len(m.places) > m.MaxStates {
		return m.inconclusive()
	}
	p.explored = true
	add := func(e event[T]) {
		if e.to != p || e.violation != nil {
			p.events = append(p.events, e)
		}
	}
	after, o, err := m.play(p.world, visit{pods: p.pods, state: p.state, wanted: p.wanted, step: true})
	if err != nil {
		return err
	}
	p.result = o.result
	add(event[T]{kind: step, to: m.placeOf(o.result.State, p.wanted, p.pods, after), violation: o.violation})
	if after != p.world && !o.result.State.Equal(p.state) {
		add(event[T]{kind: crash, to: m.placeOf(p.state, p.wanted, p.pods, after)})
	}
	for i, version := range p.pods {
		template := p.state.Version(m.workloads[i/2])
		if version == template || i%2 == 1 && version == p.pods[i-1] {
			continue
		}
		pods := slices.Clone(p.pods)
		pods[i] = template
		slices.Sort(pods[i/2*2 : i/2*2+2])
		after, o, err := m.play(p.world, visit{pods: pods, state: p.state})
		if err != nil {
			return err
		}
		add(event[T]{kind: restart, to: m.placeOf(p.state, p.wanted, pods, after), pod: i, violation: o.violation})
	}
	for _, wanted := range m.wishes {
		add(event[T]{kind: edit, to: m.placeOf(p.state, wanted, p.pods, p.world)})
	}
	return nil
}

func (m *model[T]) inconclusive() error {
	return refuse.With(ErrInconclusive, "there are over %d states; lower Edits or Crashes, or raise MaxStates", m.MaxStates)
}

// reaches reports whether steps and restarts lead from start to a place that is good. known has
// the answers so far.
func (m *model[T]) reaches(start *place[T], known map[*place[T]]bool, good func(*place[T]) (bool, error)) (bool, error) {
	seen := map[*place[T]]bool{}
	var search func(p *place[T]) (bool, error)
	search = func(p *place[T]) (bool, error) {
		if answer, ok := known[p]; ok || seen[p] {
			return answer, nil
		}
		seen[p] = true
		if err := m.explore(p); err != nil {
			return false, err
		}
		var found bool
		var err error
		for _, e := range p.events {
			if !found && err == nil && e.kind <= restart {
				found, err = search(e.to)
			}
		}
		if !found && err == nil {
			found, err = good(p)
		}
		if found {
			known[p] = true
		}
		return found, err
	}
	found, err := search(start)
	if !found {
		for p := range seen {
			known[p] = false
		}
	}
	return found, err
}

// describe says what an event at p does.
func (m *model[T]) describe(p *place[T], e event[T]) string {
	switch e.kind {
	case restart:
		workload := m.workloads[e.pod/2]
		return fmt.Sprintf("a pod of %s comes back on %s", workload, p.state.Version(workload))
	case crash:
		return p.result.Why + ", but the operator crashes before it saves that"
	case edit:
		return "the user asks for " + e.to.wanted
	}
	return p.result.Why
}
