package input

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// Cluster reads the output of
//
//	kubectl version -o json
//	kubectl get nodes -o json
//
// nodes may be nil. The API server comes first, named "control-plane", then kubectl,
// then the node pools by name, each once for each of its kubelet versions. Apart
// from kubectl, these are the members that kube.ReadCluster finds: a server that emulates
// an older minor counts as that minor, and kube-proxy is left out.
//
// The notes say what was left out or adjusted. A list without nodes is an error.
func Cluster(version, nodes io.Reader) (c skew.Cluster, notes []string, err error) {
	o, err := Observe(version, nodes)
	return o.Cluster, o.Notes, err
}

// Observed is all that the files of [Cluster] say.
type Observed struct {
	Cluster skew.Cluster
	// Policy is OpenShift's for the output of oc version or for its nodes, and else that of [skew.PolicyFor].
	Policy skew.Policy
	Nodes  []preflight.Node
	Notes  []string
}

// Observe is [Cluster] and [Nodes] in one reading, with the policy.
func Observe(version, nodes io.Reader) (o Observed, err error) {
	err = eachAnswer(version, func(n document.Node) (err error) {
		second := o.Cluster != nil
		o, err = readVersions(n)
		if err == nil && second {
			return n.Errorf("a second serverVersion, where one cluster has one")
		}
		return err
	})
	if err != nil {
		return Observed{}, wantOutputOf("kubectl version -o json or yaml, with the cluster in reach", err)
	}
	if nodes == nil {
		return o, nil
	}
	list, err := readNodes(nodes)
	if err != nil {
		return Observed{}, err
	}
	o.Cluster = append(o.Cluster, list.members()...)
	o.Nodes = list.nodes
	// kubectl does not print openshiftVersion, but only OpenShift runs on this OS.
	if slices.ContainsFunc(o.Nodes, func(n preflight.Node) bool { return strings.HasPrefix(n.OSImage, "Red Hat Enterprise Linux CoreOS") }) {
		o.Policy = skew.OpenShift()
	}
	return o, nil
}

// readVersions returns the API server, and kubectl if it can be checked.
func readVersions(n document.Node) (o Observed, err error) {
	var v struct {
		OpenshiftVersion string
		ClientVersion    struct{ GitVersion string }
		ServerVersion    struct {
			GitVersion                     semverx.Version
			EmulationMajor, EmulationMinor string
		}
	}
	if err := n.Decode(&v); err != nil {
		return o, err
	}
	binary := v.ServerVersion.GitVersion
	if binary.IsZero() {
		return o, n.Errorf("no serverVersion.gitVersion")
	}
	server, err := skew.ServerVersion(binary.String(), v.ServerVersion.EmulationMajor, v.ServerVersion.EmulationMinor)
	if err != nil {
		return o, n.Errorf("%w", err)
	}
	o.Policy = skew.PolicyFor(server)
	if v.OpenshiftVersion != "" {
		o.Policy = skew.OpenShift()
	}
	o.Cluster = skew.Cluster{{Name: "control-plane", Component: skew.APIServer, Version: server}}
	if server.Minor() != binary.Minor() {
		o.Cluster[0].Binary = binary.AsRelease()
		o.Notes = append(o.Notes, fmt.Sprintf("the API server is at %s and emulates %s, so it counts as that", binary, server))
	}

	// OpenShift's oc and development builds number themselves otherwise, and no plan needs them.
	text := v.ClientVersion.GitVersion
	client, err := semverx.ParseRelease(text)
	switch {
	case err == nil && client.Major() == server.Major():
		o.Cluster = append(o.Cluster, skew.Member{Name: "kubectl", Component: skew.Kubectl, Version: client})
	case text != "":
		o.Notes = append(o.Notes, fmt.Sprintf("kubectl is not checked: %.100q is not a Kubernetes version", text))
	}
	return o, nil
}
