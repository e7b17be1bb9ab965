package preflight

import (
	"errors"
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

// Component is something installed that has a support matrix: an EKS add-on, a Helm
// chart, a CNI.
type Component struct {
	Name      string
	Installed semverx.Version
	// Releases may be in any order. One that is listed twice supports both ranges.
	Releases []Release
	// Route limits each of its own moves, as for a CNI that goes one minor at a time.
	// If it has no rules, the EKS add-ons that AWS limits in that way get that rule.
	Route route.Policy
}

// Release is one version of a [Component], and the Kubernetes versions that it supports.
type Release struct {
	Version    semverx.Version
	Kubernetes semverx.Range
}

// Compatible keeps a component on releases that support the control plane.
//
// Before a hop that the installed release does not support, it moves to the highest
// release that supports both sides. If there is none, it moves right after the hop,
// and says that there is a gap: a time in which the component is unsupported. If no
// release supports the new version, it blocks.
//
// It never downgrades, and takes no prerelease; versions are read as by
// [semverx.ParseRelease]. Under a Route it may take several moves, each to a release
// that supports the control plane of that moment, and blocks if they lead nowhere.
//
// An installed release that is not listed is taken to support only the version that
// runs now. If one that is listed does not support that, and there is no hop, it is
// [Refused]. [Run] asks that too.
func Compatible(c Component) Check {
	return func(versions []semverx.Version) ([]Finding, error) {
		if err := validate(versions); err != nil {
			return nil, err
		}
		m, err := newMatrix(c)
		if err != nil {
			return nil, refuse.In(err, "component %s", text.Quote(c.Name, maxName))
		}
		findings, err := m.follow(versions)
		if err != nil {
			return nil, refuse.In(err, "component %s", text.Quote(c.Name, maxName))
		}
		return findings, nil
	}
}

// matrix is a component, ready for look-ups.
type matrix struct {
	Component
	installed *release
	upgrades  []*release // those above the installed one, the highest first
}

// release is one version with all that is listed for it.
type release struct {
	version semverx.Version
	ranges  []semverx.Range // none if it is not listed
}

func (r *release) supports(kubernetes semverx.Version) bool {
	return slices.ContainsFunc(r.ranges, func(limit semverx.Range) bool { return admits(limit, kubernetes) })
}

func (r *release) isAbove(other *release) bool {
	return r.version.AsRelease().Compare(other.version.AsRelease()) > 0
}

// oneMinorOnEKS has the add-ons that move one minor at a time. The source is "AWS add-ons"
// in the EKS user guide, under each one's "Update information".
var oneMinorOnEKS = []string{"vpc-cni", "eks-pod-identity-agent"}

func newMatrix(c Component) (matrix, error) {
	if c.Installed.IsZero() {
		return matrix{}, refuse.With(ErrMalformed, "the installed version is unset")
	}
	if i := slices.IndexFunc(c.Releases, func(r Release) bool { return r.Version.IsZero() }); i >= 0 {
		return matrix{}, refuse.With(ErrMalformed, "the release at index %d has no version", i)
	}
	if err := c.Route.Check(c.Installed, c.Installed); err != nil {
		return matrix{}, err
	}

	byEKS := c.Installed.Vendor() == "eks" || slices.ContainsFunc(c.Releases, func(r Release) bool { return r.Version.Vendor() == "eks" })
	if len(c.Route.Rules) == 0 && slices.Contains(oneMinorOnEKS, c.Name) && byEKS {
		c.Route.Rules = []route.Rule{route.MaxMinors(1)}
	}
	m := matrix{Component: c, installed: &release{version: c.Installed}}
	last := m.installed
	highestFirst := func(a, b Release) int { return order(b.Version, a.Version) }
	for _, listed := range slices.SortedFunc(slices.Values(c.Releases), highestFirst) {
		v := listed.Version.AsRelease()
		switch {
		case v.Equal(c.Installed.AsRelease()):
			m.installed.ranges = append(m.installed.ranges, listed.Kubernetes)
		case v.Equal(last.version.AsRelease()):
			last.ranges = append(last.ranges, listed.Kubernetes)
		case v.Prerelease() == "" && v.Compare(c.Installed.AsRelease()) > 0:
			last = &release{version: listed.Version, ranges: []semverx.Range{listed.Kubernetes}}
			m.upgrades = append(m.upgrades, last)
		}
	}
	return m, nil
}

// follow takes the component through each hop, up to the first that it blocks.
func (m matrix) follow(versions []semverx.Version) ([]Finding, error) {
	running := m.installed
	if len(versions) == 1 && len(running.ranges) > 0 && !running.supports(versions[0]) {
		err := refuse.With(ErrUnsupported, "the installed %s does not support Kubernetes %s", running.version, versions[0])
		return []Finding{m.finding(versions[0], running).withProblem(Refused, err)}, nil
	}

	var findings []Finding
	for i, after := range versions[1:] {
		before := versions[i]
		if running.supports(after) {
			continue
		}
		end, err := m.cross(running, before, after)
		if err != nil {
			return nil, err
		}
		if end == nil {
			return append(findings, m.finding(after, running).withProblem(Blocks, m.whyBlocked(running, after))), nil
		}
		findings = append(findings, m.moves(end, before, after)...)
		running = end.release
	}
	return findings, nil
}

func (m matrix) finding(at semverx.Version, running *release) Finding {
	return Finding{At: at, Kind: KindAddon, Name: m.Name, From: running.version}
}

// stop is a release on a way across a hop.
type stop struct {
	*release
	previous *stop // nil for the release that was running
	afterHop bool
}

// cross returns the end of the best way across a hop, or nil if there is none.
//
// Invariant: each release that is installed supports the control plane of that moment.
// With 1.0 for Kubernetes 1.30, 1.1 for 1.30, 1.2 for 1.31, and one minor a move, the
// way is 1.1, then the hop, then 1.2.
func (m matrix) cross(running *release, before, after semverx.Version) (*stop, error) {
	early, err := m.spread([]*stop{{release: running}}, before, false)
	if err != nil {
		return nil, err
	}
	if end := highest(early, after); end != nil {
		return end, nil
	}
	late, err := m.spread(early, after, true)
	return highest(late, after), err
}

// spread returns the starts, and a stop for each release that moves under one
// Kubernetes version lead to. It searches breadth first, and the highest first, so each
// way has the fewest moves, and among equals the longest come first.
func (m matrix) spread(starts []*stop, kubernetes semverx.Version, afterHop bool) ([]*stop, error) {
	unreached := slices.DeleteFunc(slices.Clone(m.upgrades), func(r *release) bool {
		return !r.isAbove(starts[0].release) || !r.supports(kubernetes)
	})
	queue := slices.Clone(starts)
	for i := 0; i < len(queue) && len(unreached) > 0; i++ {
		here := queue[i]
		left := unreached[:0]
		for _, next := range unreached {
			allowed, err := m.allows(here.release, next)
			if err != nil {
				return nil, err
			}
			if allowed {
				queue = append(queue, &stop{release: next, previous: here, afterHop: afterHop})
			} else {
				left = append(left, next)
			}
		}
		unreached = left
	}
	return queue, nil
}

// allows reports whether one move is allowed. Only a faulty route is an error.
func (m matrix) allows(from, to *release) (bool, error) {
	if !to.isAbove(from) {
		return false, nil
	}
	err := m.Route.Check(from.version, to.version)
	if errors.Is(err, route.ErrInvalid) {
		return false, err
	}
	return err == nil, nil
}

// highest returns the highest stop that supports a Kubernetes version, or nil.
func highest(stops []*stop, kubernetes semverx.Version) *stop {
	var best *stop
	for _, s := range stops {
		if (best == nil || s.isAbove(best.release)) && s.supports(kubernetes) {
			best = s
		}
	}
	return best
}

// moves returns a finding for each move on the way to end.
func (m matrix) moves(end *stop, before, after semverx.Version) []Finding {
	var findings []Finding
	for s := end; s.previous != nil; s = s.previous {
		f := m.finding(before, s.previous.release)
		f.Action = string(channel.ActionUpgrade)
		f.To = s.version
		if s.afterHop {
			f.At = after
		}
		switch {
		case s.afterHop && !s.previous.afterHop:
			f.Why = fmt.Sprintf("move right after the hop: there is a gap, as no release within reach supports both %s and %s", before, after)
		case s != end:
			f.Why = fmt.Sprintf("it is on the way to %s, for Kubernetes %s", end.version, after)
		case s.afterHop:
			f.Why = fmt.Sprintf("it is the highest within reach for Kubernetes %s", after)
		case len(s.previous.ranges) == 0:
			f.Why = fmt.Sprintf("%s is not listed, and may not support Kubernetes %s, which comes next", f.From, after)
		default:
			f.Why = fmt.Sprintf("%s does not support Kubernetes %s, which comes next", f.From, after)
		}
		findings = append(findings, f)
	}
	slices.Reverse(findings)
	return findings
}

// whyBlocked says why no way leads from the running release to one for a Kubernetes version.
func (m matrix) whyBlocked(running *release, kubernetes semverx.Version) error {
	for _, r := range slices.Backward(m.upgrades) {
		if r.isAbove(running) && r.supports(kubernetes) {
			// Had the route allowed this move, it would have been a way.
			return refuse.As("NoPath", ErrUnsupported, "%s is the lowest release for Kubernetes %s, and no supported releases lead there: %w",
				r.version, kubernetes, m.Route.Check(running.version, r.version))
		}
	}
	return refuse.With(ErrUnsupported, "no release from %s up supports %s; the list of releases must not be filtered by Kubernetes version",
		running.version, kubernetes)
}
