package skew

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Violation is a member that is out of skew.
type Violation struct {
	Member Member
	Err    error // wraps [ErrTooOld] or [ErrTooNew]
}

// CheckNode reports why a kubelet at version node may not run against the
// control plane: [ErrTooOld], [ErrTooNew] or [ErrMalformed].
func (p Policy) CheckNode(node, controlPlane semverx.Version) error {
	violations, err := p.Check(Cluster{{Component: APIServer, Version: controlPlane}, {Component: Kubelet, Version: node}})
	if len(violations) > 0 {
		return violations[0].Err
	}
	return err
}

// CheckUpgrade reports why a component may not go from one version to another
// in one step: [ErrDowngrade], [ErrNoChange], [ErrSkipsMinor] or
// [ErrMalformed]. A control-plane component moves one minor at a time; the
// others may skip. A rebuild of the same release, such as one -eks-<hash> to
// another, is allowed, and a provider's rollback is a downgrade. Skew against the
// rest of the cluster is left to [Policy.CheckNode] and [Policy.VerifyPlan].
func (p Policy) CheckUpgrade(c Component, from, to semverx.Version) error {
	if err := p.validate(); err != nil {
		return err
	}
	if err := c.validate(); err != nil {
		return err
	}
	if from.IsZero() {
		return refuse.With(ErrMalformed, "%s has no version to upgrade from", c)
	}
	u := unit{component: c, versions: []semverx.Version{from.AsRelease()}, stride: stride(c)}
	return u.checkMove(to.AsRelease())
}

// Check returns every member that is out of skew, once each and in the
// cluster's order. Where two API servers are too far apart, both are listed.
// The error is [ErrMalformed], for a cluster that cannot be judged.
func (p Policy) Check(c Cluster) ([]Violation, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	var plane controlPlane
	for _, m := range c {
		if p.roleOf(m) == APIServer {
			plane = plane.with(m.Version.AsRelease())
		}
	}
	kubelets := proxiedKubelets(c)
	var violations []Violation
	seen := map[Member]bool{}
	for _, m := range c {
		ends := kubelets[m.Name]
		err := p.judge(m, plane, ends[:])
		if err != nil && !seen[m] {
			seen[m] = true
			violations = append(violations, Violation{Member: m, Err: err})
		}
	}
	return violations, nil
}

// proxiedKubelets returns the lowest and highest kubelet of each pool, if any
// kube-proxy needs them.
func proxiedKubelets(c Cluster) map[string][2]semverx.Version {
	if !slices.ContainsFunc(c, func(m Member) bool { return m.Component == KubeProxy }) {
		return nil
	}
	kubelets := make(map[string][2]semverx.Version, len(c)/2)
	for _, m := range c {
		if m.Component == Kubelet {
			ends := kubelets[m.Name]
			kubelets[m.Name] = [2]semverx.Version{lower(ends[0], m.Version), higher(ends[1], m.Version)}
		}
	}
	return kubelets
}

// controlPlane holds the only API servers that can decide a skew rule.
type controlPlane struct {
	low, high semverx.Version
	// narrow is the highest server with kubeadm's narrow window. It can refuse
	// a node that a higher server accepts.
	narrow semverx.Version
}

func (c controlPlane) with(server semverx.Version) controlPlane {
	switch {
	case c.low.IsZero() || c.low.Minor() != server.Minor() || anyPatch(c.low) == anyPatch(server):
		c.low = lower(c.low, server)
	case anyPatch(c.low):
		c.low = server // An unknown patch must not hide a known one.
	}
	c.high = higher(c.high, server)
	if below(server, kubeadmWidens) {
		c.narrow = higher(c.narrow, server)
	}
	return c
}

// lag returns by how many minors c at v is too old, and for which server.
func (p Policy) lag(c Component, v semverx.Version, plane controlPlane) (uint64, semverx.Version) {
	lag := p.window(c, v, plane.high).lag(v, plane.high)
	if narrow := p.window(c, v, plane.narrow).lag(v, plane.narrow); narrow > lag {
		return narrow, plane.narrow
	}
	return lag, plane.high
}

func (p Policy) tooNew(c Component, v semverx.Version, plane controlPlane) bool {
	return p.window(c, v, plane.low).lead(v, plane.low) > 0 || p.newerPatch(c, v, plane.low)
}

// judge returns the first rule that m breaks. The versions of its pool's
// kubelets matter only to a kube-proxy, and unset ones are skipped.
func (p Policy) judge(m Member, plane controlPlane, kubelets []semverx.Version) error {
	c, v := p.roleOf(m), m.Version
	if lag, server := p.lag(c, v, plane); lag > 0 {
		return p.outside(m, p.window(c, v, server), APIServer, server)
	}
	if p.newerPatch(c, v, plane.low) {
		return refuse.With(ErrTooNew, "%s at %s has a newer patch than %s %s; policy %s allows none",
			label(c, m.Name), v, APIServer, plane.low, p)
	}
	if p.tooNew(c, v, plane) {
		return p.outside(m, p.window(c, v, plane.low), APIServer, plane.low)
	}
	if c == KubeProxy {
		for _, kubelet := range kubelets {
			if w := proxyWindow(v); !kubelet.IsZero() && !w.holds(v, kubelet) {
				return p.outside(m, w, Kubelet, kubelet)
			}
		}
	}
	return nil
}

// outside explains that m is outside the window w around a peer at ref.
func (p Policy) outside(m Member, w window, peer Component, ref semverx.Version) error {
	sentinel, side, gap, allowed := ErrTooOld, "behind", excess(ref.Minor(), m.Version.Minor()), w.behind
	if gap == 0 {
		sentinel, side, gap, allowed = ErrTooNew, "ahead of", m.Version.Minor()-ref.Minor(), w.ahead
	}
	return refuse.With(sentinel, "%s at %s is %s %s %s %s; policy %s allows %d",
		label(m.Component, m.Name), m.Version, minors(gap), side, peer, ref, p, allowed)
}
