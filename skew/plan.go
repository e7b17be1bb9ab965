package skew

import (
	"encoding/json"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Step moves one member to one version.
type Step struct {
	Name      string
	Component Component
	From, To  semverx.Version // From is the lowest version of a mixed member
	Why       string          // for people; the wording may change
}

// UnmarshalJSON reads both versions as releases, which is how a plan takes them.
func (s *Step) UnmarshalJSON(data []byte) error {
	type plain Step
	err := json.Unmarshal(data, (*plain)(s))
	s.From, s.To = s.From.AsRelease(), s.To.AsRelease()
	return err
}

// Plan returns the steps that bring every member [semverx.Version.Within] the
// target, which may be partial. A member that is there already is not moved:
// v1.30.4-eks-a737599 is at 1.30 and at 1.30.4, but 1.31.0-rc.1 is not yet at
// 1.31.0. Every version that a step installs is offered. kubectl is ignored.
//
// The steps come in this order:
//
//  1. A half-upgraded control plane is finished, at the version of its highest
//     server. If that is no longer offered, the newest offered release of its minor
//     is used.
//  2. Members that are already too old are upgraded. Those that are too new wait
//     for the control plane.
//  3. The control plane hops to the newest offered release of each minor up to the
//     target, or takes the fewest of [Offer.Hops]. Before each hop, only the members
//     that it would leave too old are upgraded, each as far as it may go. After each
//     hop, the control-plane nodes follow.
//  4. The rest go to the target: controllers first, then pools by name.
//
// No plan with the same hops upgrades pools fewer times, apart from control-plane
// nodes. The other exception is a node lag above 3 in a cluster with kube-proxy
// members. Kubelet and kube-proxy then take turns, and a gap that they start with
// closes only when one of them is next upgraded.
//
// A mixed member counts at its lowest version and is never moved below its highest.
// If a pool can only move to a higher patch than the control plane's, the control
// plane is patched first. If no such patch is offered, the pool goes ahead, except
// under [AKS]. A prerelease or a GKE preview is chosen only if the target names it,
// or to finish the control plane.
//
// The plan depends only on what c holds, not on its order. A controller can take
// the first step and plan again: the rest stays the same, but for a [Hop.WithPools].
//
// The error wraps [ErrDowngrade] for a member above the target, [ErrNotOffered]
// for a target that is not on offer, [ErrNoPath] naming the missing minor or the
// member that is stuck, or [ErrMalformed].
func (p Policy) Plan(c Cluster, target semverx.Version, o Offer) ([]Step, error) {
	pl, err := newPlanner(p, c, target, o)
	if err != nil {
		return nil, err
	}
	if err := pl.run(); err != nil {
		return nil, err
	}
	return pl.steps, nil
}

// planner plays a plan on its state while it writes it.
//
// Invariant: no step puts a member out of skew, or leaves one further behind. Each
// choice, and each Why, depends on the state alone, so planning again gives the rest.
type planner struct {
	*state
	target         semverx.Version
	offer          Offer
	hops           hopList
	spelled        spellings // of the offer
	control, nodes ladder
	steps          []Step
}

func newPlanner(p Policy, c Cluster, target semverx.Version, o Offer) (*planner, error) {
	if target.IsZero() {
		return nil, refuse.With(ErrMalformed, "the target version is unset")
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	target = target.AsRelease()
	s, err := newState(p, c, orderToward(target))
	if err != nil {
		return nil, err
	}
	pl := &planner{state: s, target: target, hops: newHopList(o.Hops), spelled: spellings{}}
	pl.offer = Offer{ControlPlane: pl.spelled.read(o.ControlPlane), Nodes: pl.spelled.read(o.Nodes)}
	if err := pl.keepBinaries(c); err != nil {
		return nil, err
	}
	pl.control = installable(pl.offer.ControlPlane, target)
	pl.nodes = installable(pl.offer.Nodes, target)
	return pl, nil
}

// keepBinaries leaves an API server that emulates an older minor only the way forward: to
// end the emulation, which needs no offer, or to a higher release.
func (p *planner) keepBinaries(c Cluster) error {
	for _, m := range c {
		if m.Component != APIServer || m.Binary.IsZero() {
			continue
		}
		binary := p.spelled.readOne(m.Binary)
		if !reached(m.Version.AsRelease(), p.target) && !reached(binary, p.target) && binary.Compare(p.target) > 0 {
			return refuse.With(ErrDowngrade, "%s emulates %s, but its binary is at %s, above the target %s", label(m.Component, m.Name), m.Version, binary, p.target)
		}
		p.offer.ControlPlane = append(slices.DeleteFunc(p.offer.ControlPlane, func(v semverx.Version) bool { return above(binary, v) }), binary)
	}
	return nil
}

// run writes the plan in stages.
//
// Invariant: no stage undoes an earlier one, and a stage whose work is done adds no
// step. So a cluster that has taken part of the plan gets the rest of it.
//
// Under GKE's lag of two, from a control plane at 1.29 and a pool at 1.28 to 1.31:
//
//	climb     control plane to 1.30
//	climb     pool to 1.30, as 1.31 would strand it
//	climb     control plane to 1.31
//	complete  pool to 1.31
func (p *planner) run() error {
	if err := p.checkTarget(); err != nil {
		return err
	}
	if err := p.finishControlPlane(); err != nil {
		return err
	}
	p.followWithControlPlaneNodes()
	if err := p.repair(); err != nil {
		return err
	}
	if err := p.climb(); err != nil {
		return err
	}
	return p.complete()
}

// takesNodeVersions reports whether u is installed from the offer's Nodes.
func (u *unit) takesNodeVersions() bool { return u.component.onNode() && u.twin == nil }

func (p *planner) offered(u *unit) []semverx.Version {
	if u.takesNodeVersions() {
		return p.offer.Nodes
	}
	return p.offer.ControlPlane
}

func (p *planner) ladderOf(u *unit) ladder {
	if u.takesNodeVersions() {
		return p.nodes
	}
	return p.control
}

func (p *planner) emit(u *unit, to semverx.Version, why string) {
	if len(p.steps) == cap(p.steps) {
		// Most members move about twice, and append grows a large slice slowly.
		p.steps = slices.Grow(p.steps, len(p.steps)+2*len(p.followers))
	}
	u = u.member()
	step := Step{Name: u.name, Component: u.component, From: u.own, To: p.spelled.own(to), Why: why}
	p.steps = append(p.steps, step)
	u.move(to)
	u.own = step.To
	if u.apiServer() != nil {
		p.observe()
	}
}

// checkTarget refuses what no order of steps could fix.
func (p *planner) checkTarget() error {
	units := slices.Concat(p.servers, p.followers)
	for _, u := range units {
		for _, v := range u.versions {
			if !reached(v, p.target) && v.Compare(p.target) > 0 {
				return refuse.With(ErrDowngrade, "%s is at %s, above the target %s", u, v, p.target)
			}
		}
	}
	if err := sameMajor(p.target, p.plane.low); err != nil {
		return refuse.In(err, "target")
	}
	for _, u := range units {
		highest := p.ladderOf(u).top()
		if !u.at(p.target) && !reached(highest, p.target) {
			return p.notOffered(u)
		}
	}
	return nil
}

func (p *planner) notOffered(u *unit) error {
	offered := p.offered(u)
	hint := ""
	if slices.ContainsFunc(offered, func(v semverx.Version) bool { return v.Within(p.target) && (v.Prerelease() != "" || isPreview(v)) }) {
		hint = "; to install a prerelease, name it as the target"
	}
	return refuse.With(ErrNotOffered, "%s needs a release within %s; %s%s", u, p.target, summarize(offered, p.target), hint)
}
