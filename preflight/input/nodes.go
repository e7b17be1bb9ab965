package input

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// Nodes reads the output of
//
//	kubectl get nodes -o json
//
// Beyond the result, memory follows the largest node; with -o yaml, the whole list.
// The limit is 256 MiB.
func Nodes(r io.Reader) ([]preflight.Node, error) {
	list, err := readNodes(r)
	return list.nodes, err
}

type nodeList struct {
	nodes    []preflight.Node
	kubelets map[skew.Member]bool
}

func readNodes(r io.Reader) (nodeList, error) {
	p := nodeList{kubelets: map[skew.Member]bool{}}
	if err := eachAnswer(r, func(n document.Node) error { return p.add(n, "") }); err != nil {
		return nodeList{}, wantOutputOf("kubectl get nodes -o json or yaml", err)
	}
	return p, nil
}

// members returns the pools by name and version.
func (p *nodeList) members() []skew.Member {
	return slices.SortedFunc(maps.Keys(p.kubelets), func(a, b skew.Member) int {
		order := cmp.Or(cmp.Compare(a.Name, b.Name), ascending(a.Version, b.Version))
		switch {
		case order != 0 || a == b:
			return order
		case a.ControlPlaneNode:
			return -1
		}
		return 1
	})
}

// add adds a Node or a list of them. The items of a list may omit their kind.
func (p *nodeList) add(n document.Node, defaultKind string) error {
	var v struct {
		Kind     string
		Items    []document.Node
		Metadata struct {
			Name, Continue string
			Labels         map[string]string
		}
		Status document.Node // only a Node's is sure to be a map
	}
	if err := n.Decode(&v); err != nil {
		return err
	}
	switch strings.ToLower(cmp.Or(strings.TrimSpace(v.Kind), defaultKind)) {
	case "node":
		// Its kubeProxyVersion only ever echoed the kubelet's.
		var status struct {
			NodeInfo struct {
				KubeletVersion                   semverx.Version
				OSImage, ContainerRuntimeVersion string
			}
			Conditions []struct{ Type, Status string }
		}
		if err := v.Status.Decode(&status); err != nil {
			return err
		}
		if status.NodeInfo.KubeletVersion.IsZero() {
			return n.Errorf("node %.253q has no status.nodeInfo.kubeletVersion", v.Metadata.Name)
		}
		labels := restoreCase(v.Metadata.Labels, n)
		info := status.NodeInfo
		node := preflight.Node{Name: v.Metadata.Name, Pool: skew.PoolOf(labels), OSImage: info.OSImage, Runtime: info.ContainerRuntimeVersion, Kubelet: info.KubeletVersion.AsRelease()}
		node.Ready = status.Conditions == nil // A file that was cut down to the versions says nothing against it.
		for _, c := range status.Conditions {
			node.Ready = node.Ready || strings.EqualFold(c.Type, "Ready") && strings.EqualFold(c.Status, "True")
		}
		p.nodes = append(p.nodes, node)
		p.kubelets[skew.Member{
			Name:             node.Pool,
			Component:        skew.Kubelet,
			Version:          node.Kubelet,
			ControlPlaneNode: skew.IsControlPlaneNode(labels),
		}] = true
		return nil
	case "list", "nodelist":
		switch {
		case defaultKind != "":
			// Each level would scan all that is inside it again.
			return n.Errorf("a list inside a list")
		case v.Metadata.Continue != "":
			return onePage(n)
		case len(v.Items) == 0:
			return n.Errorf("the list has no nodes (leave this file out if the cluster has none)")
		}
		for _, item := range v.Items {
			if err := p.add(item, "node"); err != nil {
				return err
			}
		}
		return nil
	case "":
		// kubectl prints the kind after the items, so this also catches YAML that was cut short.
		return n.Errorf("no kind")
	}
	return n.Errorf("kind is %.64q", v.Kind)
}

// restoreCase returns a node's labels in lower case if some program has changed the
// case of its keys. Otherwise they stay as written, since to Kubernetes NodePool and
// nodepool are two labels.
func restoreCase(labels map[string]string, node document.Node) map[string]string {
	if !recased(labels, node) {
		return labels
	}
	lower := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		lower[strings.ToLower(key)] = labels[key]
	}
	return lower
}

// recased looks for a capital where no API server prints one: in a label's prefix,
// or in the name of the field metadata.
func recased(labels map[string]string, node document.Node) bool {
	capitals := false
	for key := range labels {
		prefix, _, hasPrefix := strings.Cut(key, "/")
		if hasPrefix && prefix != strings.ToLower(prefix) {
			return true
		}
		capitals = capitals || key != strings.ToLower(key)
	}
	var fields map[string]document.Node
	return capitals && node.Decode(&fields) == nil && fields["metadata"].IsZero()
}
