package preflight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// Node is what a node says of itself.
type Node struct {
	Name, Pool, OSImage, Runtime string
	Kubelet                      semverx.Version
	Ready                        bool
}

// nodeLimits has what ends with a minor of Kubernetes.
var nodeLimits = []struct {
	applies func(n Node, versions []semverx.Version) bool
	last    uint64
	action  string
	reason  string
	advice  string
}{
	// EKS user guide, in the release notes for Kubernetes 1.33.
	{isAmazonLinux2OnEKS, 32, Blocks, "NoImage", "EKS has no image of Amazon Linux 2 after 1.32; move the pool to Amazon Linux 2023 or Bottlerocket first"},
	// Kubernetes, "Dockershim Removal FAQ".
	{usesDocker, 23, Warns, "RuntimeDropped", "the kubelet drops Docker in 1.24; move the pool to containerd, or make sure that it has cri-dockerd"},
}

func isAmazonLinux2OnEKS(n Node, versions []semverx.Version) bool {
	// EKS names a cluster's version without a patch. Fargate chooses its own OS.
	onEKS := n.Kubelet.Vendor() == "eks" || versions[0].Vendor() == "eks" || anyPatch(versions[0])
	return onEKS && !strings.HasPrefix(n.Name, "fargate-") &&
		strings.HasPrefix(strings.ToLower(strings.TrimSpace(n.OSImage))+" ", "amazon linux 2 ")
}

func usesDocker(n Node, _ []semverx.Version) bool {
	return strings.HasPrefix(strings.ToLower(n.Runtime), "docker")
}

// Nodes blocks a hop for which the provider has no image of a pool's OS, such as Amazon Linux 2
// on EKS past 1.32. If the control plane is past that already, the pool is [Refused].
//
// It [Warns] of a node that is not ready, and of a runtime that a version drops, such as Docker
// at 1.24. A node that runs a later kubelet all the same has found its own way.
func Nodes(nodes ...Node) Check {
	nodes = slices.Clone(nodes)
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name)) })
	return func(versions []semverx.Version) ([]Finding, error) {
		if err := validate(versions); err != nil {
			return nil, err
		}
		var findings []Finding
		for _, n := range nodes {
			if !n.Ready {
				err := refuse.As("NotReady", ErrWarning, "node %s is not ready, and may stall its pool's upgrade", text.Quote(n.Name, maxName))
				findings = append(findings, Finding{At: versions[noHop], Kind: KindNode, Name: n.Name}.withProblem(Warns, err))
			}
		}
		for _, limit := range nodeLimits {
			isPast := func(v semverx.Version) bool { return compareMinors(v, release1(limit.last)) > 0 }
			at := slices.IndexFunc(versions, isPast)
			action, sentinel := limit.action, ErrUnsupported
			switch {
			case at < 0:
				continue
			case action == Warns:
				sentinel = ErrWarning
			case at == noHop:
				action = Refused
			}
			told := map[string]bool{}
			for _, n := range nodes {
				if !told[n.Pool] && !isPast(n.Kubelet) && limit.applies(n, versions) {
					told[n.Pool] = true
					err := refuse.As(limit.reason, sentinel, "pool %s: %s", text.Quote(n.Pool, maxName), limit.advice)
					findings = append(findings, Finding{At: versions[at], Kind: KindNode, Name: n.Pool}.withProblem(action, err))
				}
			}
		}
		return findings, nil
	}
}
