package workflowtest

import (
	"context"
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/workflow"
)

// A world cannot be copied, only built anew and taken through the same events. Most events
// leave it as it is, so one live instance of each world serves until an event changes it.

// instance is one result of Setup.
type instance[T any] struct {
	pods  *Pods
	flow  *workflow.Workflow[T]
	obj   T
	world World
}

// visit is an event as the world sees it.
type visit struct {
	pods   []string
	state  workflow.State
	wanted string
	step   bool
}

// world is what is known of one text of [World.String].
type world[T any] struct {
	text    string
	history []visit      // the events that have changed a new world into this one
	live    *instance[T] // or nil
}

// errNewWorkload ends a search that lacks the pods of a workload.
var errNewWorkload = errors.New("a workload without a move")

func (m *model[T]) setUp() (*instance[T], error) {
	in := &instance[T]{pods: &Pods{from: m.From, broken: m.Broken, workloads: slices.Clip(m.workloads)}}
	var err error
	in.flow, in.obj, in.world, err = m.Setup(in.pods)
	switch {
	case err != nil:
		return nil, refuse.With(ErrInvalid, "Setup: %w", err)
	case in.flow == nil:
		return nil, refuse.With(ErrInvalid, "Setup returned no workflow")
	}
	return in, nil
}

// text leaves out the pods, should String show them.
func (in *instance[T]) text() string {
	if in.world.String == nil {
		return ""
	}
	in.pods.versions = nil
	return in.world.String()
}

// outcome is what an event has given.
type outcome struct {
	result    workflow.Result
	violation error
}

func (in *instance[T]) play(v visit) (o outcome) {
	in.pods.versions = v.pods
	o.result.State = v.state
	if v.step {
		var err error
		o.result, err = in.flow.Step(context.Background(), in.obj, v.state, v.wanted)
		if errors.Is(err, workflow.ErrPanicked) || errors.Is(err, workflow.ErrInvalid) {
			o.violation = refuse.With(ErrInvalid, "%w", err)
			return o
		}
	}
	var broken error
	if in.world.Always != nil {
		broken = in.world.Always()
	}
	if _, underWay := o.result.State.Hop(); broken == nil && !underWay && in.world.AtRest != nil {
		broken = in.world.AtRest(o.result.State.Version(""))
	}
	if broken != nil {
		o.violation = refuse.With(ErrViolation, "%w", broken)
	}
	return o
}

// instanceOf returns an instance that is in that world.
func (m *model[T]) instanceOf(w *world[T]) (*instance[T], error) {
	if w.live != nil {
		return w.live, nil
	}
	in, err := m.setUp()
	if err != nil {
		return nil, err
	}
	for _, v := range w.history {
		in.play(v)
	}
	if text := in.text(); text != w.text {
		return nil, refuse.With(ErrInvalid, "the same events give the world %q, and then %q; Setup must build a new one each time, and String show all of it", w.text, text)
	}
	w.live = in
	return in, nil
}

// play lets an event happen in a world, and returns the world after it.
func (m *model[T]) play(before *world[T], v visit) (*world[T], outcome, error) {
	in, err := m.instanceOf(before)
	if err != nil {
		return nil, outcome{}, err
	}
	o := in.play(v)
	text := in.text()
	if len(in.pods.workloads) > len(m.workloads) {
		m.workloads = in.pods.workloads
		return nil, o, errNewWorkload
	}
	if text == before.text {
		return before, o, nil
	}
	before.live = nil
	after := m.worlds[text]
	if after == nil {
		if len(before.history) >= maxChanges {
			return nil, o, refuse.With(ErrInconclusive, "the world has changed %d times in one run, and is now %.200q; count nothing that a repeated phase adds to", maxChanges, text)
		}
		after = &world[T]{text: text, history: append(slices.Clip(before.history), v)}
		m.worlds[text] = after
	}
	after.live = in
	return after, o, nil
}

// maxChanges ends the search of a world that never repeats.
const maxChanges = 1000
