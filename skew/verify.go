package skew

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Verify replays steps, from [Policy.Plan] or from anywhere else, on c. It
// returns the first of these rules that is broken, and names the step:
//
//   - A step names a member of c, and its From is that member's lowest version,
//     or a partial version that it is within.
//   - A step passes [Policy.CheckUpgrade] and keeps to the member's MaxStep.
//   - No step puts a member out of skew, or leaves one that is already too old
//     further behind.
//   - The last state has no violation.
//
// A step moves every version of its member to To. kubectl is ignored, as a
// member and in a step.
func (p Policy) Verify(c Cluster, steps []Step) error {
	s, err := newState(p, c, order)
	if err != nil {
		return err
	}
	type id struct {
		name      string
		component Component
	}
	units := map[id]*unit{}
	for _, u := range slices.Concat(s.servers, s.followers) {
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
		if err := s.replay(u, step); err != nil {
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
	if u.component != APIServer {
		if s.policy.tooNew(u.component, step.To, s.plane) {
			return s.judge(u, step.To)
		}
		err := s.checkPair(u, step.To)
		u.move(step.To)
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
