package input_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/preflight/input"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

func TestCluster(t *testing.T) {
	const role = `"node-role.kubernetes.io/control-plane": ""`
	nodes := []string{
		node(`"agentpool": "a"`, "v1.30.4-custom.2"),
		node(`"agentpool": "a", `+role, "v1.30.4-custom.2"),
		node(`"node-role.kubernetes.io/GPU": "", "NodePool": "not a pool's label"`, "v1.29.1"),
	}
	release := semverx.MustParse("v1.30.4-custom.2").AsRelease()
	want := skew.Cluster{
		{Name: "control-plane", Component: skew.APIServer, Version: release},
		{Name: "GPU", Component: skew.Kubelet, Version: semverx.MustParse("v1.29.1")},
		{Name: "a", Component: skew.Kubelet, Version: release, ControlPlaneNode: true},
		{Name: "a", Component: skew.Kubelet, Version: release},
	}
	list := "[" + nodes[0] + "," + nodes[1] + "," + nodes[2] + "]"
	for _, text := range []string{list, `{"kind": "NodeList", "items": ` + list + "}", nodes[2] + nodes[1] + "\n---\n" + nodes[0] + nodes[0]} {
		got, notes, err := input.Cluster(in("serverVersion: {gitVersion: v1.30.4-custom.2}"), in(text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Empty(t, notes)
	}
}

func TestClusterNotes(t *testing.T) {
	for _, tt := range []struct{ client, emulation, members, note string }{
		{"v1.34.0", `"34"`, "v1.34.1-gke.5 v1.34.0 ", "[]"},
		{"", "32", "v1.32-gke.5 ", "[the API server is at v1.34.1-gke.5 and emulates v1.32-gke.5"},
		{"4.14.0-202310201027.p0.g0c63f9d", "null", "v1.34.1-gke.5 ", "[kubectl is not checked"},
	} {
		text := fmt.Sprintf("clientVersion: {gitVersion: %q}\nserverVersion: {gitVersion: v1.34.1-gke.5, emulationMinor: %s}", tt.client, tt.emulation)
		c, notes, err := input.Cluster(in(text), nil)
		require.NoError(t, err)
		members := ""
		for _, m := range c {
			members += m.Version.String() + " "
		}
		assert.Equal(t, tt.members, members)
		assert.Contains(t, fmt.Sprint(notes), tt.note)
	}
}

func TestAnnotations(t *testing.T) {
	m, err := input.Namespace(in(namespaceText))
	require.NoError(t, err)
	assert.Equal(t, "7", m.GetResourceVersion())
	assert.Equal(t, map[string]string{"addons.k8s.io/dns": `{"version":"1.0"}`}, m.GetAnnotations())
}

func corpus(t *testing.T, name string) *bytes.Reader {
	t.Helper()
	return bytes.NewReader(sharedtest.Read(t, "corpus/"+name))
}

func TestCorpusCluster(t *testing.T) {
	c, _, err := input.Cluster(corpus(t, "skew/kubectl-version-1.31-vs-1.29.json"), corpus(t, "skew/nodes-mixed.json"))
	require.NoError(t, err)
	violations, err := skew.Upstream().Check(c)
	require.NoError(t, err)
	assert.Len(t, violations, 3)
}
