package skew_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

var policies = []skew.Policy{skew.Upstream(), skew.Kubeadm(), skew.GKE(), skew.EKS(), skew.AKS(), skew.K3s(), skew.OpenShift()}

// standing is the policy table, written out: -1 too old, +1 too new, else 0.
func standing(policy string, c skew.Component, v, server semverx.Version) int {
	behind, ahead := 1, 0
	switch c {
	case skew.APIServer, skew.Kubectl:
		ahead = 1
	case skew.Kubelet, skew.KubeProxy:
		behind = 3
		if v.Minor() < 25 || policy == "gke" {
			behind = 2
		}
		if policy == "kubeadm" && server.Minor() < 29 {
			behind = 1
		}
		if policy == "openshift" {
			behind = []int{1, 2}[server.Minor()%2]
		}
		if policy == "openshift" && server.Minor() >= 36 {
			behind = []int{1, 2, 3}[(server.Minor()-36)%3]
		}
		if policy == "aks" && v.Minor() == server.Minor() && v.Patch() > server.Patch() && strings.Count(server.String(), ".") > 1 {
			return 1
		}
	}
	switch d := int(v.Minor()) - int(server.Minor()); {
	case d < -behind:
		return -1
	case d > ahead:
		return 1
	}
	return 0
}

// outOfSkew compares m with every other member.
func outOfSkew(p skew.Policy, c skew.Cluster, m skew.Member) bool {
	return slices.ContainsFunc(c, func(o skew.Member) bool {
		if m.Component == skew.KubeProxy && o.Component == skew.Kubelet && o.Name == m.Name {
			gap := max(m.Version.Minor(), o.Version.Minor()) - min(m.Version.Minor(), o.Version.Minor())
			return gap > 3 || gap > 2 && m.Version.Minor() < 25
		}
		return o.Component == skew.APIServer && standing(p.String(), m.Component, m.Version, o.Version) != 0
	})
}

type problem struct {
	policy  skew.Policy
	cluster skew.Cluster
	target  semverx.Version
	offer   skew.Offer
}

// randomProblem has one API server, first, and up to three pools. A wild one
// also has every other component, more API servers and any node lag.
func randomProblem(r *rand.Rand, wild bool) problem {
	base := 22 + r.IntN(9)
	version := func(minor int) semverx.Version { return semverx.New(1, uint64(minor), uint64(r.IntN(3))) }
	p := problem{policy: policies[r.IntN(len(policies))], target: version(base + r.IntN(5))}
	add := func(name string, c skew.Component, spread, maxStep int) {
		for range 1 + r.IntN(5)/4 {
			p.cluster = append(p.cluster, skew.Member{Name: name, Component: c, Version: version(base + r.IntN(12)/11 - r.IntN(spread)), MaxStep: maxStep})
		}
	}
	p.cluster = skew.Cluster{{Name: "cp", Component: skew.APIServer, Version: version(base)}}
	for _, name := range []string{"a", "b", "c"}[:r.IntN(4)] {
		add(name, skew.Kubelet, 5, max(0, r.IntN(6)-3))
		if wild && r.IntN(2) == 0 {
			add(name, skew.KubeProxy, 5, 0)
		}
	}
	for minor := base - 4; minor <= base+5; minor++ {
		for patch := range 3 {
			for _, list := range []*[]semverx.Version{&p.offer.ControlPlane, &p.offer.Nodes} {
				if x := semverx.New(1, uint64(minor), uint64(patch)); r.IntN(10) < 6 || x == p.target && r.IntN(10) > 0 {
					*list = append(*list, x)
				}
			}
		}
	}
	if !wild {
		return p
	}
	for i, c := range []skew.Component{skew.APIServer, skew.APIServer, skew.Scheduler, skew.ControllerManager, skew.Kubectl} {
		if r.IntN(3) == 0 {
			add(fmt.Sprint("x", i), c, 3, 0)
		}
	}
	if r.IntN(2) == 0 {
		respell := func(x *semverx.Version) {
			*x = v(x.String() + []string{"", "", "", "-rc.1", "+k3s1", "+k3s2", "-eks-a1", "-eks-b2"}[r.IntN(8)])
		}
		for i := range p.cluster {
			respell(&p.cluster[i].Version)
		}
		for i := range p.offer.ControlPlane {
			respell(&p.offer.ControlPlane[i])
		}
		respell(&p.target)
		p.offer.ControlPlane, p.offer.Nodes = append(p.offer.ControlPlane, p.target), append(p.offer.Nodes, p.target)
	}
	if r.IntN(3) == 0 {
		p.target = v(fmt.Sprint("1.", p.target.Minor()))
		for _, list := range [][]semverx.Version{p.offer.ControlPlane, p.offer.Nodes} {
			for i := range list[:len(list)*r.IntN(2)] {
				list[i] = v(fmt.Sprint("1.", list[i].Minor()))
			}
		}
	}
	return p
}

// fewestRolls tries every legal order of steps. It returns -1 if none arrives.
func fewestRolls(p problem, c skew.Cluster, memo map[string]int) int {
	key := fmt.Sprint(c)
	if n, ok := memo[key]; ok {
		return n
	}
	if !slices.ContainsFunc(c, func(m skew.Member) bool { return m.Version != p.target }) {
		return 0
	}
	best := -1
	try := func(s skew.Step, cost int) {
		if n := fewestRolls(p, after(c, s), memo); n >= 0 && (best < 0 || n+cost < best) {
			best = n + cost
		}
	}
	server := c[0].Version
	var hop semverx.Version
	for _, x := range p.offer.ControlPlane {
		passes := x.Minor() == server.Minor()+1 && x.Minor() < p.target.Minor()
		ends := x == p.target && x.Compare(server) > 0 && x.Minor() <= server.Minor()+1
		if (passes || ends) && x.Compare(hop) > 0 {
			hop = x
		}
	}
	if !hop.IsZero() && !slices.ContainsFunc(c[1:], func(m skew.Member) bool {
		return standing(p.policy.String(), m.Component, m.Version, server) < 0 || standing(p.policy.String(), m.Component, m.Version, hop) < 0
	}) {
		try(skew.Step{Name: "cp", Component: skew.APIServer, To: hop}, 0)
	}
	for _, m := range c[1:] {
		for _, x := range p.offer.Nodes {
			if x.Compare(m.Version) > 0 && x.Compare(server) <= 0 && !slices.ContainsFunc(c, func(o skew.Member) bool {
				return o.Name == m.Name && (x.Compare(o.Version) < 0 || o.MaxStep > 0 && x.Minor() > o.Version.Minor()+uint64(o.MaxStep))
			}) {
				try(skew.Step{Name: m.Name, Component: m.Component, To: x}, 1)
			}
		}
	}
	memo[key] = best
	return best
}

// arrivesWithPatches also tries each patch of the control plane, and nodes at a
// higher patch than it where the policy allows that.
func arrivesWithPatches(p problem, c skew.Cluster, tried map[string]bool) bool {
	key := fmt.Sprint(c)
	if tried[key] {
		return false
	}
	tried[key] = true
	if !slices.ContainsFunc(c, func(m skew.Member) bool { return m.Version != p.target }) {
		return true
	}
	server := c[0].Version
	var moves []skew.Step
	for _, x := range p.offer.ControlPlane {
		strands := func(m skew.Member) bool { return standing(p.policy.String(), m.Component, m.Version, x) < 0 }
		if x.Compare(server) > 0 && (x.Minor() == server.Minor() || x.Minor() == server.Minor()+1 && !slices.ContainsFunc(c[1:], strands)) {
			moves = append(moves, skew.Step{Name: "cp", Component: skew.APIServer, To: x})
		}
	}
	for _, m := range c[1:] {
		for _, x := range p.offer.Nodes {
			outOfReach := func(o skew.Member) bool {
				return o.Name == m.Name && (x.Compare(o.Version) < 0 || o.MaxStep > 0 && x.Minor() > o.Version.Minor()+uint64(o.MaxStep))
			}
			if x.Compare(m.Version) > 0 && standing(p.policy.String(), m.Component, x, server) <= 0 && !slices.ContainsFunc(c, outOfReach) {
				moves = append(moves, skew.Step{Name: m.Name, Component: m.Component, To: x})
			}
		}
	}
	return slices.ContainsFunc(moves, func(s skew.Step) bool {
		return s.To.Compare(p.target) <= 0 && arrivesWithPatches(p, after(c, s), tried)
	})
}

// fewestHops tries every way along the offer's hops. It returns -1 if none arrives.
func fewestHops(p problem, from semverx.Version) int {
	if from == p.target {
		return 0
	}
	best := -1
	for _, to := range p.offer.ControlPlane {
		listed := slices.ContainsFunc(p.offer.Hops, func(h skew.Hop) bool { return from.Within(h.From) && to.Within(h.To) })
		if !listed || to.Compare(from) <= 0 {
			continue
		}
		if n := fewestHops(p, to); n >= 0 && (best < 0 || n+1 < best) {
			best = n + 1
		}
	}
	return best
}

// addHops lists some moves of up to three minors, between minors or patches.
func addHops(r *rand.Rand, p *problem) {
	for from := p.cluster[0].Version.Minor(); from <= p.target.Minor(); from++ {
		for leap := range uint64(4) {
			patch := []string{"", "", ".1", ".2"}[r.IntN(4)]
			if r.IntN(4) > 0 {
				p.offer.Hops = append(p.offer.Hops, skew.Hop{From: v(fmt.Sprint("1.", from)), To: v(fmt.Sprint("1.", from+leap, patch))})
			}
		}
	}
}

func TestPlanTakesTheFewestHops(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	solved := 0
	for range 500 {
		p := randomProblem(r, false)
		p.cluster = p.cluster[:1]
		addHops(r, &p)
		if len(p.offer.Hops) == 0 {
			continue
		}
		want := fewestHops(p, p.cluster[0].Version)
		plan, err := p.policy.Plan(p.cluster, p.target, p.offer)
		require.Equal(t, want >= 0, err == nil, "%v: %v", p, err)
		if err == nil {
			solved++
			require.Len(t, plan, want, "%v", p)
		}
	}
	require.Greater(t, solved, 200)
}

func TestPlanMatchesExhaustiveSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	solved := 0
	const trials = 400
	for range trials {
		p := randomProblem(r, false)
		want := fewestRolls(p, p.cluster, map[string]int{})
		plan, err := p.policy.Plan(p.cluster, p.target, p.offer)
		if want < 0 {
			require.Equal(t, arrivesWithPatches(p, p.cluster, map[string]bool{}), err == nil, "%v: %v", p, err)
			continue
		}
		solved++
		require.NoError(t, err, "%v", p)
		rolls := slices.DeleteFunc(plan, func(s skew.Step) bool { return s.Component == skew.APIServer })
		require.Len(t, rolls, want, "%v", p)
	}
	require.Greater(t, solved, trials/3, "too few problems have a plan to prove much")
}

func TestPlanIsSafeAndStable(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	solved := 0
	const trials = 4000
	for range trials {
		p := randomProblem(r, true)
		ownLag := r.IntN(4) == 0
		if ownLag {
			p.policy = p.policy.WithNodeLag(r.IntN(7))
		}
		if r.IntN(4) == 0 {
			addHops(r, &p)
		}
		marked := r.IntN(3) == 0
		for i, m := range p.cluster {
			p.cluster[i].ControlPlaneNode = marked && m.Name == "b" && m.Component == skew.Kubelet
		}
		oneBinary := marked && strings.HasPrefix(p.policy.String(), "k3s")
		plan, err := p.policy.Plan(p.cluster, p.target, p.offer)
		if err != nil {
			continue
		}
		solved++
		require.NoError(t, p.policy.VerifyPlan(p.cluster, p.target, p.offer, plan), "%v\n%v", p, plan)
		c := p.cluster
		for i, step := range plan {
			offered := p.offer.ControlPlane
			if step.Component == skew.Kubelet && (!oneBinary || step.Name != "b") || step.Component == skew.KubeProxy {
				offered = p.offer.Nodes
			}
			require.True(t, slices.Contains(offered, step.To), "%v is not offered", step)

			next := after(c, step)
			for j, m := range c {
				if !ownLag && !oneBinary && m.Component != skew.Kubectl && !outOfSkew(p.policy, c, m) {
					require.False(t, outOfSkew(p.policy, next, next[j]), "%v strands %v in %v", step, m, p)
				}
			}
			c = next
			r.Shuffle(len(c), func(i, j int) { c[i], c[j] = c[j], c[i] })
			rest, err := p.policy.Plan(c, p.target, p.offer)
			require.NoError(t, err, "%v", p)
			if !slices.Equal(plan[i+1:], rest) {
				require.Equal(t, fmt.Sprint(plan[i+1:]), fmt.Sprint(rest), "after step %d of %v", i+1, p)
			}
		}
		for _, m := range c {
			require.True(t, m.Component == skew.Kubectl || m.Version.Within(p.target), "%v in %v", m, p)
		}
	}
	require.Greater(t, solved, trials/4, "too few problems have a plan to prove much")
}

func TestCheckMatchesTheTable(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		p := randomProblem(r, true)
		var want, got []skew.Member
		for _, m := range p.cluster {
			if outOfSkew(p.policy, p.cluster, m) && !slices.Contains(want, m) {
				want = append(want, m)
			}
		}
		violations, err := p.policy.Check(p.cluster)
		require.NoError(t, err)
		for _, x := range violations {
			got = append(got, x.Member)
		}
		require.Equal(t, want, got, "%v", p)
	}
}

// Odd spellings must not make the planner loop, panic or write an illegal plan.
func FuzzPlan(f *testing.F) {
	f.Add("1.30.1", "1.30.2", "1.27.0", "1.31", "1.30.2", "1.31.0")
	f.Add("1.30.4-eks-aaaaaaa", "1.30.4", "1.30.4+x", "1.30.4+y", "1.30.4+y", "1.30.4")
	f.Add("1.30.0-rc.1", "1.29.0+k3s1", "1.30.0-rc1+k3s1", "1.30+k3s2", "1.30.5+k3s2", "1.30.0.1")
	f.Fuzz(func(t *testing.T, server1, server2, pool, target, offered1, offered2 string) {
		all, err := skew.ParseOffer(server1, server2, pool, target, offered1, offered2)
		if err != nil {
			return
		}
		x := all.Nodes
		c := skew.Cluster{
			{Name: "cp1", Component: skew.APIServer, Version: x[0]},
			{Name: "cp2", Component: skew.APIServer, Version: x[1]},
			{Name: "a", Component: skew.Kubelet, Version: x[2]},
			{Name: "a", Component: skew.Kubelet, Version: x[1]},
		}
		if plan, err := skew.Upstream().Plan(c, x[3], skew.Offer{ControlPlane: x[4:], Nodes: x[4:]}); err == nil {
			require.NoError(t, skew.Upstream().Replay(c, plan))
		}
	})
}

// String is short enough to turn into a row of a table test.
func (p problem) String() string {
	var members []string
	for _, m := range p.cluster {
		members = append(members, fmt.Sprintf("%s:%s=%s/%d/%t", m.Name, m.Component, m.Version, m.MaxStep, m.ControlPlaneNode))
	}
	return fmt.Sprintf("%s %v to %s from %v | %v by %v", p.policy, members, p.target, p.offer.ControlPlane, p.offer.Nodes, p.offer.Hops)
}
