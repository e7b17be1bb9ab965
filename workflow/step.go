package workflow

import (
	"context"
	"errors"
	"time"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/internal/waiting"
)

// Status says what a caller of [Workflow.Step] should do next.
type Status string

// The last two come with an error.
const (
	StatusCurrent     Status = "Current"     // nothing: the wanted version is reached
	StatusProgressing Status = "Progressing" // save the state, and call again
	StatusWaiting     Status = "Waiting"     // call again after RetryAfter
	StatusBlocked     Status = "Blocked"     // tell a person
	StatusFailed      Status = "Failed"      // try again, with a back-off
)

// Result is the outcome of a step.
type Result struct {
	// State is always valid. It changes only with [StatusProgressing].
	State  State
	Status Status
	// Phase is the one at hand, if any. Why is for people, and its wording may change.
	Phase, Why string
	RetryAfter time.Duration
}

// Step does one thing on the way to wanted. Save Result.State before you use it or call again.
//
// Invariant: intent is saved first. A call that marks a phase as started or as no longer done,
// or changes a workload's version, does nothing else. So after any crash the state knows of
// all that may have happened.
func (w *Workflow[T]) Step(ctx context.Context, obj T, s State, wanted string) (Result, error) {
	r, err := w.step(ctx, obj, s, wanted)
	if err == nil {
		return r, nil
	}
	r.State = s
	if r.Phase != "" {
		err = refuse.In(err, "%s", r.Why)
	}
	r.Why = err.Error()
	switch wait := waiting.Only(err); {
	case wait != nil:
		r.Status = StatusWaiting
		r.RetryAfter = wait.RetryAfter
		return r, nil
	case r.Status == StatusBlocked || errors.Is(err, ErrManual):
		r.Status = StatusBlocked
	default:
		r.Status = StatusFailed
	}
	return r, err
}

// step returns what would be the result, and the error that stands in its way.
func (w *Workflow[T]) step(ctx context.Context, obj T, s State, wanted string) (r Result, err error) {
	defer caught(&err)
	course, target, err := w.courseOf(s, wanted)
	switch {
	case err != nil:
		return Result{Status: StatusBlocked}, err
	case course == stay:
		return Result{State: s, Status: StatusCurrent, Why: "at version " + text.Escape(s.version)}, nil
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	}
	var a action[T]
	switch course {
	case begin:
		s.hops++
		a = action[T]{then: s.headingFor(target), what: "begins"}
	case retarget:
		a = w.retarget(s, target)
	case goBack:
		a = w.back(s)
	default:
		a = w.forward(s)
	}
	r = Result{State: a.then, Status: StatusProgressing, Phase: a.phase, Why: a.describe(s)}
	if a.call != nil {
		hop, _ := s.Hop()
		err = a.call(ctx, obj, hop)
	}
	if err == nil && a.done != "" {
		r.Why += ": " + a.done
	}
	return r, err
}

// action is a change of the state, and the call that must succeed first, if any.
type action[T any] struct {
	call func(context.Context, T, Hop) error
	then State
	// The rest is for people: done follows what once the call has succeeded.
	phase, what, done string
}

func (a action[T]) describe(before State) string {
	hop, underWay := a.then.Hop()
	if !underWay {
		hop, _ = before.Hop()
	}
	return text.Escape(hop.From + " to " + hop.To + ": " + a.what)
}

// due returns the first phase that applies and is not done, or nil. One that has not started
// though a later one has was added by a new release, and its moment has passed.
func (w *Workflow[T]) due(s State) *Phase[T] {
	hop, _ := s.Hop()
	last := w.lastStarted(s)
	for i := range w.phases {
		p := &w.phases[i]
		applies := has(s.started, p.Name) || i > last && (p.When == nil || p.When(hop))
		if applies && !has(s.done, p.Name) {
			return p
		}
	}
	return nil
}

func (w *Workflow[T]) lastStarted(s State) int {
	for i := len(w.phases) - 1; i >= 0; i-- {
		if has(s.started, w.phases[i].Name) {
			return i
		}
	}
	return -1
}

func (w *Workflow[T]) forward(s State) action[T] {
	hop, _ := s.Hop()
	p := w.due(s)
	if p == nil {
		return action[T]{then: s.restingOn(hop.To), what: "finished"}
	}
	a := action[T]{then: s, phase: p.Name, what: "phase " + p.Name}
	if !has(s.started, p.Name) || !p.hasGiven(s, hop.To) {
		a.then = p.give(s, hop.To)
		a.then.started = with(s.started, p.Name)
		a.done = "started"
		return a
	}
	a.then.done = with(s.done, p.Name)
	a.call, a.done = w.workOf(p, p.Do, hop.To)
	return a
}

func (w *Workflow[T]) back(s State) action[T] {
	last := w.lastStarted(s)
	if last < 0 {
		return action[T]{then: s.restingOn(s.version), what: "taken back"}
	}
	p := &w.phases[last]
	a := action[T]{then: s, phase: p.Name, what: "undoing phase " + p.Name}
	if has(s.done, p.Name) || !p.hasGiven(s, s.version) {
		a.then = p.give(s, s.version)
		a.then.done = without(s.done, p.Name)
		a.done = "started"
		return a
	}
	a.then.started = without(s.started, p.Name)
	a.call, a.done = w.workOf(p, p.Undo, s.version)
	return a
}

// retarget makes the phases run again. In a move only the moves do, since a health check
// could not pass. Each workload keeps its version until its phase comes.
func (w *Workflow[T]) retarget(s State, target string) action[T] {
	inMove := w.inMove(s)
	for _, p := range w.phases {
		if !inMove || p.Moves != "" {
			s.done = without(s.done, p.Name)
		}
	}
	return action[T]{then: s.headingFor(target), what: "has this new target"}
}

// workOf returns the call that ends a phase in one direction, and the word for its end.
func (w *Workflow[T]) workOf(p *Phase[T], own func(context.Context, T, Hop) error, version string) (func(context.Context, T, Hop) error, string) {
	switch {
	case p.Moves != "":
		return func(ctx context.Context, obj T, _ Hop) error { return w.cfg.Runs(ctx, obj, p.Moves, version) }, "done"
	case has(w.skipped, p.Name):
		return nil, "skipped"
	}
	return own, "done"
}

func (p *Phase[T]) hasGiven(s State, version string) bool {
	return p.Moves == "" || s.Version(p.Moves) == version
}

func (p *Phase[T]) give(s State, version string) State {
	if p.Moves == "" {
		return s
	}
	return s.giving(p.Moves, version)
}
