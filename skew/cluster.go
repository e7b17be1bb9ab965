package skew

import (
	"fmt"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Component is a Kubernetes program with a skew rule.
type Component string

// The components.
const (
	APIServer              Component = "kube-apiserver"
	ControllerManager      Component = "kube-controller-manager"
	Scheduler              Component = "kube-scheduler"
	CloudControllerManager Component = "cloud-controller-manager"
	Kubelet                Component = "kubelet"
	KubeProxy              Component = "kube-proxy"
	Kubectl                Component = "kubectl"
)

func (c Component) onNode() bool { return c == Kubelet || c == KubeProxy }

func (c Component) validate() error {
	switch c {
	case APIServer, ControllerManager, Scheduler, CloudControllerManager, Kubelet, KubeProxy, Kubectl:
		return nil
	}
	return refuse.With(ErrMalformed, "component %q, want one of %s", c,
		[]Component{APIServer, ControllerManager, Scheduler, CloudControllerManager, Kubelet, KubeProxy, Kubectl})
}

// Member is something upgraded as one, such as a node pool. It is identified
// by Name and Component. While half upgraded it appears once per version, and
// exact repeats are harmless, so you may list each node under its pool's name
// (see [PoolOf]). A kube-proxy shares its kubelet's Name.
type Member struct {
	Name      string
	Component Component
	Version   semverx.Version
	// MaxStep is the most minors that one step may move this member. It can
	// only tighten the policy, and 0 leaves it to the policy.
	MaxStep int
	// ControlPlaneNode marks a kubelet on a control-plane node; see
	// [IsControlPlaneNode]. Under [K3s], where one binary is both kubelet and API
	// server, it counts as an API server and moves with each hop. Under other
	// policies it is upgraded after each hop, before any other pool.
	ControlPlaneNode bool
	// Binary is set for an API server that emulates an older minor, which is then its
	// Version. No step installs less.
	Binary semverx.Version
}

// Cluster is what was observed to run, in any order.
type Cluster []Member

// label names a member in a message.
func label(c Component, name string) string {
	if name == "" {
		return string(c)
	}
	return fmt.Sprintf("%s %q", c, name)
}

// validate checks that the members can be compared with each other.
func (c Cluster) validate() error {
	var server semverx.Version
	for _, m := range c {
		if m.Component == APIServer && server.IsZero() {
			server = m.Version
		}
		if err := m.Component.validate(); err != nil {
			return refuse.In(err, "member %q", m.Name)
		}
		if m.Version.IsZero() {
			return refuse.With(ErrMalformed, "%s has no version", label(m.Component, m.Name))
		}
		if m.MaxStep < 0 {
			return refuse.With(ErrMalformed, "%s has MaxStep %d, want 0 or more", label(m.Component, m.Name), m.MaxStep)
		}
	}
	if server.IsZero() {
		return refuse.With(ErrMalformed, "the cluster has no %s", APIServer)
	}
	for _, m := range c {
		if err := sameMajor(m.Version, server); err != nil {
			return refuse.In(err, "%s", label(m.Component, m.Name))
		}
	}
	return nil
}

func sameMajor(a, b semverx.Version) error {
	if a.Major() != b.Major() {
		return refuse.With(ErrMalformed, "%s and %s have different majors, and skew is defined only within one", a, b)
	}
	return nil
}
