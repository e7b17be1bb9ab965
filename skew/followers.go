package skew

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

const whyTarget = "reaches the target"

// repair rolls the members that are already too old for an API server. Those
// that are too new can only be repaired by the control plane's hops.
func (p *planner) repair() error {
	if p.takesPoolsAlong(p.plane.low) && !reached(p.plane.low, p.target) {
		return nil
	}
	for _, u := range p.followers {
		for p.lag(u, p.plane) > 0 {
			if err := p.roll(u, "is already out of skew"); err != nil {
				return err
			}
		}
	}
	return nil
}

// complete takes the remaining members to the target, where the control plane is.
func (p *planner) complete() error {
	for _, u := range p.followers {
		for !u.at(p.target) {
			if err := p.roll(u, ""); err != nil {
				return err
			}
		}
	}
	if err := p.violation(); err != nil {
		return refuse.With(ErrNoPath, "all members would be within %s, but one is %w", p.target, err)
	}
	return nil
}

// followWithControlPlaneNodes brings their kubelets to the control plane's minor.
// No skew rule asks for that, so one that has nowhere to go is left where it is.
func (p *planner) followWithControlPlaneNodes() {
	for _, u := range p.followers {
		for u.controlPlaneNode && u.twin == nil && u.low().Minor() < p.plane.low.Minor() {
			if p.roll(u, "follows the control plane") != nil {
				break
			}
		}
	}
}

// roll takes one step that brings u forward. An empty why means that u is bound for
// the target. It is the first of these that is possible:
//
//  1. u moves as far as it may under the control plane, or its partner moves if only
//     that holds it back;
//  2. the control plane is patched, so that u can move next;
//  3. u or its partner moves to a higher patch than the control plane's.
func (p *planner) roll(u *unit, why string) error {
	if p.rollUnder(ceiling{version: p.plane.low}, u, why) {
		return nil
	}
	patch := p.patchFor(u)
	if !patch.IsZero() {
		return p.moveServers(patch, u.String()+" can only move after this patch", func(s *unit) bool { return above(patch, s.low()) })
	}
	if p.mayLead(u) && p.rollUnder(ceiling{version: p.plane.low, higherPatch: true}, u, why) {
		return nil
	}
	return p.stuck(u, why)
}

// rollUnder moves u or its partner, and reports whether it could.
func (p *planner) rollUnder(limit ceiling, u *unit, why string) bool {
	to, held := p.farthest(u, limit)
	if to.IsZero() && held && u.partner.twin == nil {
		partnerTo, _ := p.farthest(u.partner, limit)
		if !partnerTo.IsZero() {
			p.emit(u.partner, partnerTo, "would be too far from its "+string(u.component))
			return true
		}
	}
	switch {
	case to.IsZero():
		return false
	case why != "":
		p.emit(u, to, why)
	case reached(to, p.target):
		p.emit(u, to, whyTarget)
	default:
		p.emit(u, to, "cannot reach the target in one step")
	}
	return true
}

// patchFor returns the newest patch of the control plane that would let u move, or
// the unset version.
func (p *planner) patchFor(u *unit) semverx.Version {
	minor := p.plane.low.Minor()
	for _, patch := range slices.Backward(p.control.until(func(v semverx.Version) bool { return v.Minor() > minor })) {
		if !above(patch, p.plane.low) || above(p.plane.high, patch) {
			break
		}
		to, _ := p.farthest(u, ceiling{version: patch})
		if !to.IsZero() && p.mayPatch(patch) {
			return patch
		}
	}
	return semverx.Version{}
}

// mayLead reports whether u may have a higher patch than the control plane.
func (p *planner) mayLead(u *unit) bool { return u.takesNodeVersions() && p.policy.flavor != aks }

// ceiling is how high a member may go.
type ceiling struct {
	version     semverx.Version // the control plane's
	higherPatch bool            // any patch of its minor will do
}

func (c ceiling) isPassedBy(v semverx.Version) bool {
	return v.Minor() > c.version.Minor() || !c.higherPatch && above(v, c.version)
}

// farthest returns the highest version that u may move to with any gain, or the
// unset one. held reports that its partner ruled out a version.
func (p *planner) farthest(u *unit, limit ceiling) (to semverx.Version, held bool) {
	low := u.low().Minor()
	reach := p.ladderOf(u).until(func(v semverx.Version) bool {
		return excess(v.Minor(), low) > u.stride || v.Minor() > limit.version.Minor()
	})
	for _, v := range slices.Backward(reach) {
		if v.Minor() < u.high().Minor() {
			break
		}
		gain := v.Minor() > low || reached(v, p.target) && !u.at(p.target)
		if !gain || limit.isPassedBy(v) || above(u.high(), v) {
			continue
		}
		if p.checkPair(u, v) == nil {
			return v, held
		}
		held = true
	}
	return semverx.Version{}, held
}

// stuck explains why u, which has to move, has nowhere to go.
func (p *planner) stuck(u *unit, why string) error {
	if why == "" {
		why = "is not at the target " + p.target.String()
	}
	low, plane := u.low(), p.plane.low
	switch {
	case low.Minor() >= plane.Minor() && plane.Minor() < p.target.Minor():
		return refuse.With(ErrNoPath, "%s at %s %s, and may not go ahead of the control plane at %s", u, low, why, plane)
	case above(u.high(), plane):
		return refuse.With(ErrNoPath, "%s at %s %s, but part of it is at %s, above the control plane at %s", u, low, why, u.high(), plane)
	case u.high().Minor()-low.Minor() > u.stride:
		return refuse.With(ErrNoPath, "%s at %s %s, but part of it is at %s, and it moves at most %s at a time",
			u, low, why, u.high(), minors(u.stride))
	}
	from, to := minorOf(low, min(low.Minor()+1, plane.Minor())), plane.String()
	if u.high().Minor() > low.Minor() {
		from = u.high().String()
	}
	if plane.Minor()-low.Minor() > u.stride {
		to = minorOf(low, low.Minor()+u.stride)
	}
	return refuse.With(ErrNoPath, "%s at %s %s; it needs a release from %s up to %s, and that is %w",
		u, low, why, from, to, ErrNotOffered)
}
