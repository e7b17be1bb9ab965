package skew

import (
	"cmp"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// finishControlPlane brings the API servers that lag up to the highest one.
//
// Invariant: no server leaves the highest one's minor, so finishing takes the cluster
// no further than someone has already decided. With servers at 1.28 and 1.30.2, the
// first goes to the newest 1.29 and then to 1.30.2, even if 1.30.5 is offered.
func (p *planner) finishControlPlane() error {
	for above(p.plane.high, p.plane.low) && !reached(p.plane.low, p.target) {
		minor := min(p.plane.low.Minor()+1, p.plane.high.Minor())
		if p.hops.has(p.plane.low, p.plane.high) {
			minor = p.plane.high.Minor()
		} else if len(p.hops) > 0 && p.plane.low.Minor() == p.plane.high.Minor() {
			return nil // The provider has no hop that levels them, but the next one does.
		}
		to := p.offeredBuild(p.plane.high)
		canJoin := minor == p.plane.high.Minor() && !to.IsZero()
		if !canJoin {
			if minor == p.plane.low.Minor() {
				return nil // They differ within a minor, so any next hop levels them.
			}
			newest, err := p.newestOf(minor)
			if err != nil {
				return err
			}
			to = newest
		}
		// Within its minor, a server moves only to join the highest one.
		joins := to.Compare(p.plane.high) >= 0
		lags := func(u *unit) bool {
			return u.low().Minor() < minor || joins && above(to, u.low())
		}
		planned := len(p.steps)
		if err := p.hop(to, lags); err != nil {
			return err
		}
		if len(p.steps) == planned {
			return nil // Those that lag are at the target.
		}
	}
	return nil
}

// offeredBuild returns v as it is offered, or failing that an offered rebuild of it, or
// the unset version.
func (p *planner) offeredBuild(v semverx.Version) semverx.Version {
	var same, rebuild semverx.Version
	for _, offered := range p.offer.ControlPlane {
		if anyPatch(offered) != anyPatch(v) {
			continue
		}
		if offered.Equal(v) || omitsRevision(v, offered) {
			same = higher(same, offered)
		} else if offered.Compare(v) == 0 {
			rebuild = higher(rebuild, offered)
		}
	}
	return cmp.Or(same, rebuild)
}

// climb takes the control plane to the target, one hop at a time.
//
// Invariant: each turn raises the lowest API server, so the loop ends.
func (p *planner) climb() error {
	isBehind := func(u *unit) bool { return !u.at(p.target) }
	for slices.ContainsFunc(p.servers, isBehind) {
		to, err := p.nextStop()
		if err != nil {
			return err
		}
		if err := p.hop(to, isBehind); err != nil {
			return err
		}
		p.followWithControlPlaneNodes()
	}
	return nil
}

func (p *planner) nextStop() (semverx.Version, error) {
	if len(p.hops) > 0 {
		return p.nextHop()
	}
	minor := p.plane.low.Minor()
	if minor < p.target.Minor() {
		minor++
	}
	return p.newestOf(minor)
}

func (p *planner) newestOf(minor uint64) (semverx.Version, error) {
	v := p.control.until(func(v semverx.Version) bool { return v.Minor() > minor }).top()
	if v.IsZero() || v.Minor() != minor {
		return v, refuse.With(ErrNoPath, "the control plane must pass through %s on its way from %s to %s, and that minor is %w",
			minorOf(p.target, minor), p.plane.low, p.target, ErrNotOffered)
	}
	return v, nil
}

// hop rolls the members that API servers at version to would strand, and then
// moves the chosen servers, unless they are at the target. If a roll needs a patch of
// the control plane, hop ends after that, since another stop may then be better.
//
// Invariant: a member is rolled only if the hop would leave it further out of skew
// than it is. Each roll goes as far as it may, so the rolls are the fewest.
func (p *planner) hop(to semverx.Version, chosen func(*unit) bool) error {
	if err := p.checkLeap(p.plane.low, to); err != nil {
		return err
	}
	if p.takesPoolsAlong(p.plane.low) {
		return p.hopWithPools(to, chosen)
	}
	start := p.plane
	next := start.with(to)
	why := "would be too old for control plane " + minorOf(to, to.Minor())
	for _, u := range p.followers {
		// A pool with a twin takes the hop itself, so it must be near enough for that.
		for p.lag(u, next) > p.lag(u, p.plane) || u.twin != nil && u.checkStride(to) != nil {
			if err := p.roll(u, why); err != nil {
				return err
			}
			if above(p.plane.low, start.low) {
				return nil
			}
		}
	}

	switch {
	case reached(to, p.target):
		why = whyTarget
	case len(p.hops) > 0:
		why = "is on the shortest way that the provider offers"
	default:
		why = "the control plane cannot skip " + minorOf(to, to.Minor())
	}
	return p.moveServers(to, why, func(u *unit) bool { return !u.at(p.target) && chosen(u) })
}

// takesPoolsAlong reports whether a control plane can leave a version only with its pools.
func (p *planner) takesPoolsAlong(from semverx.Version) bool {
	return slices.ContainsFunc(p.hops, func(h Hop) bool { return h.WithPools && from.Within(h.From) })
}

func (p *planner) hopWithPools(to semverx.Version, chosen func(*unit) bool) error {
	if err := p.moveServers(to, "goes together with all pools, as the provider upgrades only the whole cluster from here", chosen); err != nil {
		return err
	}
	for _, u := range p.followers {
		for u.low().Minor() < to.Minor() {
			if err := p.roll(u, "goes with the control plane, in one upgrade of the whole cluster"); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveServers moves the chosen API servers, the lowest first. why is for the first
// one to arrive.
func (p *planner) moveServers(to semverx.Version, why string, chosen func(*unit) bool) error {
	const whyFinish = "finishes the control plane's upgrade"
	var behind []*unit
	for _, u := range p.servers {
		if u.high().Equal(to) {
			why = whyFinish
		}
		if chosen(u) {
			behind = append(behind, u)
		}
	}
	slices.SortStableFunc(behind, func(a, b *unit) int { return a.low().Compare(b.low()) })
	if reached(p.plane.low, p.target) {
		// Only the lowest server shows a later plan that this patch is still needed.
		slices.Reverse(behind)
	}
	for _, u := range behind {
		m := u.member()
		if above(m.high(), to) {
			return refuse.With(ErrNoPath, "%s runs both %s and %s, and its next step, to %s, would take part of it down",
				m, m.low(), m.high(), to)
		}
		if len(p.hops) > 0 && !p.hops.has(u.low(), to) {
			return refuse.With(ErrNoPath, "%s must go from %s to %s, and that hop is %w", u, u.low(), to, ErrNotOffered)
		}
		p.emit(u, to, why)
		why = whyFinish
	}
	return nil
}
