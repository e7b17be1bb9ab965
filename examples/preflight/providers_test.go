package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProvidersAndAPIs(t *testing.T) {
	const (
		eks     = "-kubectl-version testdata/eks-version.json -eks-versions testdata/eks-versions.yaml "
		managed = eks + "-eks-addons testdata/eks-addons.yaml -addon "
		app     = eks + "-manifests testdata/app.yaml "
		flow    = "flowcontrol.apiserver.k8s.io/v1beta3"
	)
	aks := "-kubectl-version " + write(t, "serverVersion: {gitVersion: v1.30.1}") + " -aks-versions " + write(t, `values:
- {version: "1.30", capabilities: {supportPlan: [AKSLongTermSupport]}, patchVersions: {1.30.1: {upgrades: [1.31.1, 1.32.1]}}}
- {version: "1.31", capabilities: {supportPlan: [KubernetesOfficial, AKSLongTermSupport]}, patchVersions: {1.31.1: {upgrades: [1.32.1]}}}
- {version: "1.32", capabilities: {supportPlan: [KubernetesOfficial, AKSLongTermSupport]}, patchVersions: {1.32.1: {upgrades: []}}}`)
	pool := "-nodes " + write(t, node("a", "v1.30.8")) + " "
	served := write(t, "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, uid: 1b4e28ba, resourceVersion: '7'}")
	tests := []struct {
		name, args string
		code       int
		want, not  string
	}{
		{"AKS", aks, 0, "Policy: aks Target: 1.32.1 Violations: none STEP CONTROL PLANE now 1.30.1 1 [1.31.1] 2 [1.32.1]", "Refused"},
		{"long-term support", aks + " -lts", 0, "now 1.30.1 1 [1.32.1]", "1.31.1"},
		{"a long hop is cut short", aks + " -lts -manifests testdata/app.yaml", 0, "Target: 1.31.1", "Refused"},
		{"a pool skips a minor", eks + pool, 0, "3. a 1.32", "a 1.31"},
		{"but not in place", eks + pool + "-in-place", 0, "3. a 1.31", "Refused"},
		{"a blocked target", app + "-to 1.32", 1, "Refused (Blocked)", "No further"},
		{"ignored by its resource", app + "-ignore-api " + flow + "/flowschemas", 0, "ignored: 1", "Blocks"},
		{"another API is ignored", app + "-ignore-api v1/Pod", 0, "Blocks: " + flow, "Target: 1.32"},
		{"served objects", eks + "-manifests " + served, 0, "Note: ", "Blocks"},
		{"above all that is listed", managed + "coredns@v2.0.0", 1, "must not be filtered", "Upgrade"},
		{"an unknown add-on", managed + "dns@v1.0.0", 2, "does not list it", "Policy"},
		{"an add-on twice", managed + "agent@1.0.0 -addon agent@2.0.0", 2, "twice", "Policy"},
		{"no version", managed + "agent", 2, "want name@version", "Policy"},
		{"no list", eks + "-addon agent@1.0.0", 2, "together", "Policy"},
		{"no kind", app + "-ignore-api batch/v1beta1", 2, "want apiversion/kind", "Policy"},
		{"nothing to ignore", eks + "-ignore-api v1/Pod", 2, "needs -manifests", "Policy"},
		{"two offers", eks + "-offer 1.31", 2, "give -eks-versions or -offer, not both", "Policy"},
		{"not AKS", eks + "-lts", 2, "-lts needs -aks-versions", "Policy"},
		{"no nodes", eks + "-in-place", 2, "-in-place needs -nodes", "Policy"},
		{"an empty name", eks + "-manifests=", 2, "empty", "Policy"},
		{"another command's output", eks + "-metrics testdata/app.yaml", 2, "kubectl get --raw /metrics", "Policy"},
	}
	for _, tt := range tests {
		code, stdout, stderr := invoke(strings.Fields(tt.args)...)
		out := strings.Join(strings.Fields(stdout+stderr), " ")
		assert.Equal(t, tt.code, code, tt.name)
		assert.Contains(t, out, tt.want, tt.name)
		assert.NotContains(t, out, tt.not, tt.name)
	}
}

func TestCorpusProviders(t *testing.T) {
	server := func(version string) string { return write(t, "serverVersion: {gitVersion: "+version+"}") }
	aks := []string{"-kubectl-version", server("v1.30.100"), "-aks-versions", corpus(t, "providers/aks-versions-2026-04.json"), "-lts"}
	assert.Equal(t, []string{"control-plane 1.32.11", "control-plane 1.35.1"}, summary(t, 0, aks...))

	code, stdout, stderr := invoke("-kubectl-version", server("v1.21.1"), "-offer", "1.22.1", "-metrics", corpus(t, "removed-apis/deprecated-apis-1.21.prom"))
	assert.Equal(t, 1, code, stderr)
	assert.Contains(t, stdout, "removed in 1.22; use networking.k8s.io/v1 (served since 1.19)")
	assert.NotContains(t, stdout, "cronjobs")
}
