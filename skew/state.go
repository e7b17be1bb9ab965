package skew

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// unit is the members of one name and component, which a step moves together.
type unit struct {
	name      string
	component Component
	versions  []semverx.Version // ascending, never empty
	stride    uint64            // most minors per step
	partner   *unit             // a kubelet's kube-proxy, and the reverse
}

func (u *unit) String() string        { return label(u.component, u.name) }
func (u *unit) low() semverx.Version  { return u.versions[0] }
func (u *unit) high() semverx.Version { return u.versions[len(u.versions)-1] }

func (u *unit) at(target semverx.Version) bool {
	return !slices.ContainsFunc(u.versions, func(v semverx.Version) bool { return !reached(v, target) })
}

// checkMove applies the rules that do not depend on the rest of the cluster.
func (u *unit) checkMove(to semverx.Version) error {
	if to.IsZero() {
		return refuse.With(ErrMalformed, "%s has no version to upgrade to", u)
	}
	if to.Compare(u.high()) < 0 {
		return refuse.With(ErrDowngrade, "%s is at %s, and %s is lower", u, u.high(), to)
	}
	if err := sameMajor(u.low(), to); err != nil {
		return refuse.In(err, "%s", u)
	}
	if u.low().Equal(to) && u.high().Equal(to) {
		return refuse.With(ErrNoChange, "%s is already at %s", u, to)
	}
	if to.Minor()-u.low().Minor() > u.stride {
		return refuse.With(ErrSkipsMinor, "%s moves at most %s at a time, so from %s it can reach %s but not %s",
			u, minors(u.stride), u.low(), minorOf(to, u.low().Minor()+u.stride), to)
	}
	return nil
}

// state is a cluster that steps can be played on. It has no kubectl.
type state struct {
	policy    Policy
	servers   []*unit
	followers []*unit // the controllers, then the pools by name
	plane     controlPlane
}

// newState groups c into units, with their versions in the given order.
func newState(p Policy, c Cluster, compare func(a, b semverx.Version) int) (*state, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if isKubectl := func(m Member) bool { return m.Component == Kubectl }; slices.ContainsFunc(c, isKubectl) {
		c = slices.DeleteFunc(slices.Clone(c), isKubectl)
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &state{policy: p, followers: make([]*unit, 0, len(c))}
	// Three allocations serve all units; units must not grow, as it is pointed into.
	units := make([]unit, 0, len(c))
	versions := make([]semverx.Version, len(c))
	var u *unit
	for i, m := range inPlanOrder(c) {
		versions[i] = m.Version
		if u != nil && u.name == m.Name && u.component == m.Component {
			u.versions = u.versions[:len(u.versions)+1]
		} else {
			previous := u
			units = append(units, unit{name: m.Name, component: m.Component, versions: versions[i : i+1], stride: stride(m.Component)})
			u = &units[len(units)-1]
			s.add(u, previous)
		}
		if m.MaxStep > 0 {
			u.stride = min(u.stride, uint64(m.MaxStep))
		}
	}
	for i := range units {
		slices.SortFunc(units[i].versions, compare)
		units[i].versions = slices.Compact(units[i].versions)
	}
	s.observe()
	return s, nil
}

// inPlanOrder sorts the control plane first, then pools by name with each
// kubelet before its kube-proxy.
func inPlanOrder(c Cluster) []*Member {
	rank := func(c Component) int {
		return slices.Index([]Component{APIServer, ControllerManager, Scheduler, CloudControllerManager, Kubelet, KubeProxy}, c)
	}
	var control, nodes []*Member
	for i := range c {
		if m := &c[i]; m.Component.onNode() {
			nodes = append(nodes, m)
		} else {
			control = append(control, m)
		}
	}
	slices.SortFunc(control, func(a, b *Member) int {
		return cmp.Or(rank(a.Component)-rank(b.Component), strings.Compare(a.Name, b.Name))
	})
	slices.SortFunc(nodes, func(a, b *Member) int {
		if c := strings.Compare(a.Name, b.Name); c != 0 {
			return c
		}
		return rank(a.Component) - rank(b.Component)
	})
	return append(control, nodes...)
}

func (s *state) add(u, previous *unit) {
	if u.component == APIServer {
		s.servers = append(s.servers, u)
		return
	}
	s.followers = append(s.followers, u)
	if u.component == KubeProxy && previous.component == Kubelet && previous.name == u.name {
		u.partner, previous.partner = previous, u
	}
}

// observe brings plane up to date after API servers have moved.
func (s *state) observe() {
	s.plane = controlPlane{}
	for _, u := range s.servers {
		for _, v := range u.versions {
			s.plane = s.plane.with(v)
		}
	}
}

func (u *unit) move(to semverx.Version) { u.versions = append(u.versions[:0], to) }

// lag returns by how many minors u is too old for plane.
func (s *state) lag(u *unit, plane controlPlane) uint64 {
	lag, _ := s.policy.lag(u.component, u.low(), plane)
	return lag
}

// judge returns the rule that u would break at v.
func (s *state) judge(u *unit, v semverx.Version) error {
	var kubelets [2]semverx.Version
	if u.partner != nil {
		kubelets = [2]semverx.Version{u.partner.low(), u.partner.high()}
	}
	return s.policy.judge(Member{Name: u.name, Component: u.component, Version: v}, s.plane, kubelets[:])
}

// violation returns the first rule that any member breaks.
func (s *state) violation() error {
	for _, units := range [][]*unit{s.servers, s.followers} {
		for _, u := range units {
			for _, v := range u.versions {
				if err := s.judge(u, v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkPair reports whether moving u would put a kube-proxy that is within skew
// too far from its kubelet.
func (s *state) checkPair(u *unit, to semverx.Version) error {
	if u.partner == nil {
		return nil
	}
	proxy := u
	if u.component == Kubelet {
		proxy = u.partner
	}
	for _, v := range proxy.versions {
		if s.judge(proxy, v) != nil {
			continue
		}
		kubelet := to
		if u == proxy {
			v, kubelet = to, u.partner.low()
		}
		if w := proxyWindow(v); !w.holds(v, kubelet) {
			return s.policy.outside(Member{Name: u.name, Component: KubeProxy, Version: v}, w, Kubelet, kubelet)
		}
	}
	return nil
}
