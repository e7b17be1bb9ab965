package skew

import (
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// VerifyPlan replays steps, from [Policy.Plan] or from anywhere else, on c. It
// returns the first of these rules that is broken, and names the step:
//
//   - A step names a member of c, and its From is that member's lowest version,
//     or a partial version that it is within.
//   - A step is offered ([ErrNotOffered]). It is a hop of the offer, or passes
//     [Policy.CheckUpgrade] and keeps to the member's MaxStep.
//   - No step puts a member out of skew, or leaves one that is already too old
//     further behind.
//   - The last state has no violation, and is at the target ([ErrIncomplete]).
//
// A step moves every version of its member to To. kubectl is ignored, as a
// member and in a step.
func (p Policy) VerifyPlan(c Cluster, target semverx.Version, o Offer, steps []Step) error {
	pl, err := newPlanner(p, c, target, o)
	if err != nil {
		return err
	}
	moved := map[*unit]bool{}
	err = pl.replayAll(steps, func(u *unit, step Step) error {
		moved[u] = true
		return pl.replayOffered(u, step)
	})
	if err != nil {
		return err
	}
	for _, u := range slices.Concat(pl.servers, pl.followers) {
		if !u.at(pl.target) || moved[u] && !installs(u.low(), pl.target) {
			return refuse.With(ErrIncomplete, "%s ends at %s, and the target is %s", u, u.low(), pl.target)
		}
	}
	return nil
}

func (p *planner) replayOffered(u *unit, step Step) error {
	var unlisted error
	server := u.apiServer()
	if server != nil && len(p.hops) > 0 && !server.low().Equal(step.To) {
		server.stride = 1
		if p.hops.has(server.low(), step.To) {
			server.stride = server.maxStep
		} else {
			unlisted = refuse.With(ErrNotOffered, "the offer has no hop from %s to %s", server.low(), step.To)
		}
	}
	along := server != nil && p.takesPoolsAlong(server.low())
	if err := p.replay(u, step); err != nil && (!along || !errors.Is(err, ErrTooOld)) {
		return err
	}
	isStep := func(v semverx.Version) bool { return v.Equal(step.To) && anyPatch(v) == anyPatch(step.To) }
	if !slices.ContainsFunc(p.offered(u), isStep) {
		return refuse.With(ErrNotOffered, "%s cannot go to %s; %s", u, step.To, summarize(p.offered(u), step.To))
	}
	return unlisted
}

// replayAll finds each step's unit for replay, and then checks the last state.
func (s *state) replayAll(steps []Step, replay func(*unit, Step) error) error {
	type id struct {
		name      string
		component Component
	}
	units := map[id]*unit{}
	for _, u := range slices.Concat(s.servers, s.followers) {
		u = u.member()
		units[id{u.name, u.component}] = u
	}
	for i, step := range steps {
		if step.Component == Kubectl {
			continue
		}
		u := units[id{step.Name, step.Component}]
		if u == nil {
			return refuse.With(ErrMalformed, "step %d: the cluster has no %s", i+1, label(step.Component, step.Name))
		}
		step.From = step.From.AsRelease()
		step.To = step.To.AsRelease()
		if err := replay(u, step); err != nil {
			return refuse.In(err, "step %d", i+1)
		}
	}
	if err := s.violation(); err != nil {
		return refuse.In(err, "at the end")
	}
	return nil
}

func (s *state) replay(u *unit, step Step) error {
	if step.From.IsZero() || u.low().Compare(step.From) != 0 && !u.low().Within(step.From) {
		return refuse.With(ErrMalformed, "%s is at %s, but the step starts from %q", u, u.low(), step.From)
	}
	if err := u.checkMove(step.To); err != nil {
		return err
	}
	server := u.apiServer()
	if server == nil {
		if s.policy.tooNew(u.component, step.To, s.plane) {
			return s.judge(u, step.To)
		}
		err := s.checkPair(u, step.To)
		u.move(step.To)
		return err
	}
	if err := server.checkStride(step.To); err != nil {
		return err
	}
	before := s.plane
	u.move(step.To)
	s.observe()
	for _, other := range slices.Concat(s.servers, s.followers) {
		if s.lag(other, s.plane) > s.lag(other, before) {
			return s.judge(other, other.low())
		}
	}
	return nil
}
