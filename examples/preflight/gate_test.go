package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serverAt(t *testing.T, version, more string) string {
	t.Helper()
	return write(t, `{"serverVersion": {"gitVersion": "`+version+`"`+more+`}}`)
}

func nodeAt(t *testing.T, kubelet, info string) string {
	t.Helper()
	return write(t, `{"kind": "Node", "metadata": {"name": "n", "labels": {"agentpool": "pool"}}, "status": {"nodeInfo": {"kubeletVersion": "`+kubelet+`"`+info+`}}}`)
}

// openShiftCatalog has bundles that replace each other, each with a maxOpenShiftVersion.
func openShiftCatalog(t *testing.T, limits ...string) string {
	t.Helper()
	text, entries := `{"schema": "olm.package", "name": "op", "defaultChannel": "stable"}`, []string{}
	for i, limit := range limits {
		entries = append(entries, fmt.Sprintf(`{"name": "op.v%d.0.0", "replaces": "op.v%d.0.0"}`, i+1, i))
		text += fmt.Sprintf(`{"schema": "olm.bundle", "package": "op", "name": "op.v%d.0.0", "properties": [
{"type": "olm.package", "value": {"packageName": "op", "version": "%[1]d.0.0"}}, {"type": "olm.maxOpenShiftVersion", "value": %q}]}`, i+1, limit)
	}
	text += `{"schema": "olm.channel", "package": "op", "name": "stable", "entries": [` + strings.Join(entries, ",") + `]}`
	return filepath.Dir(write(t, text))
}

func eksAddon(t *testing.T, name string, releases ...string) string {
	t.Helper()
	text := "addons:\n- addonName: " + name + "\n  addonVersions:\n"
	for _, release := range releases {
		words := strings.Fields(release)
		text += "  - addonVersion: " + words[0] + "-eksbuild.1\n    compatibilities: [{clusterVersion: " + strings.Join(words[1:], "}, {clusterVersion: ") + "}]\n"
	}
	return write(t, text)
}

func TestGate(t *testing.T) {
	const cronJob = "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a, namespace: b, namespace: b}}"
	on := func(version string, args ...string) []string {
		return append([]string{"-kubectl-version", serverAt(t, version, "")}, args...)
	}
	openShift := func(args ...string) []string {
		version := write(t, `{"serverVersion": {"gitVersion": "v1.29.6+aba1e8d"}, "openshiftVersion": "4.16.3"}`)
		return append([]string{"-kubectl-version", version, "-offer", "1.29.9,1.30.4", "-operator", "op@1.0.0"}, args...)
	}
	emulating := func(offer, to string) []string {
		return []string{"-kubectl-version", serverAt(t, "v1.34.5-gke.100", `, "emulationMinor": "33"`), "-offer", offer, "-to", to}
	}
	aks := write(t, `{"values": [
{"version": "1.29", "capabilities": {"supportPlan": ["AKSLongTermSupport"]}, "patchVersions": {"1.29.9": {"upgrades": ["1.33.1"]}}},
{"version": "1.33", "capabilities": {"supportPlan": ["KubernetesOfficial"]}, "patchVersions": {"1.33.1": {"upgrades": ["1.34.1"]}}},
{"version": "1.34", "capabilities": {"supportPlan": ["KubernetesOfficial"]}, "patchVersions": {"1.34.1": {"upgrades": []}}}]}`)
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, fstest.MapFS{
		"a/job.YML": {Data: []byte(cronJob)}, "README.md": {Data: []byte("x")}, "kustomization.yaml": {Data: []byte("x")}, ".git/a.json": {Data: []byte("x")},
	}))
	budgets := write(t, `{"kind": "PodDisruptionBudget", "metadata": {"name": "db"}, "status": {"expectedPods": 1, "desiredHealthy": 1, "disruptionsAllowed": 0}}`)
	dns := eksAddon(t, "dns", "v1.0.0 1.29", "v1.1.0 1.30 1.31")

	for name, tt := range map[string]struct {
		args []string
		code int
		want string
	}{
		"an API that is gone already":  {on("1.25.1", "-manifests", write(t, cronJob)), 1, `Refused \(Removed\)`},
		"an unsupported add-on":        {on("1.30.1", "-eks-addons", dns, "-addon", "dns@v1.0.0-eksbuild.1"), 1, "does not support"},
		"the same, with a plan":        {on("1.30.1", "-eks-addons", dns, "-addon", "dns@v1.0.0-eksbuild.1", "-offer", "1.31"), 1, `Refused \(Unsupported\)`},
		"manifests alone":              {[]string{"-manifests", write(t, cronJob)}, 2, "-kubectl-version is needed"},
		"no manifests":                 {on("1.25.1"), 0, "Not checked: .* manifests: give -manifests"},
		"an operator blocks OpenShift": {openShift("-catalog", openShiftCatalog(t, "4.16")), 1, "has maxOpenShiftVersion 4.16"},
		"or moves first":               {openShift("-catalog", openShiftCatalog(t, "4.16", "4.17")), 0, "operator op 2.0.0 .* 1. CONTROL PLANE 1.30.4"},
		"or stops short of its newest": {openShift("-catalog", openShiftCatalog(t, "4.16", "4.17", "4.16"), "-policy", "upstream"), 0, "1.0.0 -> 2.0.0 -> 3.0.0"},
		"oc version":                   {openShift("-catalog", openShiftCatalog(t, "4.17"), "-nodes", nodeAt(t, "1.26.1", "")), 0, "Policy: openshift .* TooOld"},
		"vpc-cni": {
			on("1.30.1", "-offer", "1.31", "-addon", "vpc-cni@v1.16.0-eksbuild.1", "-eks-addons", eksAddon(t, "vpc-cni", "v1.16.0 1.30", "v1.17.0 1.30", "v1.18.0 1.30", "v1.19.0 1.30 1.31")),
			0, "-> v1.17.0.* -> v1.18.0.* -> v1.19.0",
		},
		"a filtered list":       {on("1.30.1", "-eks-addons", eksAddon(t, "a", "v1.0.0 1.30", "v1.1.0 1.30"), "-addon", "a@1.0.0"), 2, "filtered with --kubernetes-version"},
		"AKS, out of support":   {on("1.29.9", "-aks-versions", aks, "-nodes", nodeAt(t, "1.29.9", "")), 0, "1. CONTROL PLANE 1.33.1 .* 2. pool 1.33.1 goes with .* 3. CONTROL PLANE 1.34.1"},
		"emulation ends":        {emulating("1.33.5-gke.1,1.34.3-gke.1", "latest"), 0, "1. CONTROL PLANE v1.34.5-gke.100"},
		"not below the binary":  {emulating("1.33.5-gke.1,1.34.3-gke.1", "1.33.5"), 1, "its binary is at"},
		"Amazon Linux 2":        {on("v1.32.3-eks-1", "-offer", "1.33", "-nodes", nodeAt(t, "v1.32.3-eks-1", `, "osImage": "Amazon Linux 2"`)), 1, "move the pool to Amazon Linux 2023"},
		"Amazon Linux 2023":     {on("v1.32.3-eks-1", "-offer", "1.33", "-nodes", nodeAt(t, "v1.32.3-eks-1", `, "osImage": "Amazon Linux 2023.6"`)), 0, "pool 1.33"},
		"Docker":                {on("1.23.1", "-offer", "1.24.1", "-nodes", nodeAt(t, "1.23.1", `, "containerRuntimeVersion": "docker://20"`)), 0, "Warns: .* drops Docker"},
		"an audit policy":       {on("1.23.1", "-offer", "1.24.1", "-manifests", write(t, "{apiVersion: audit.k8s.io/v1beta1, kind: Policy}")), 1, "use audit.k8s.io/v1 "},
		"a folder":              {on("1.25.1", "-manifests", folder), 1, "job.YML: CronJob b/a"},
		"a registry's chart":    {on("1.25.1", "-manifests", write(t, "Pulled: example.com/a:1\nDigest: sha256:ab\n---\n"+cronJob)), 1, "Removed"},
		"a warning among them":  {on("1.25.1", "-manifests", write(t, "WARNING: this chart is deprecated\n---\n"+cronJob)), 2, `"WARNING: this chart is deprecated"`},
		"nothing rendered":      {on("1.25.1", "-manifests", write(t, "\n"), "-metrics", write(t, "")), 0, "there is no object.* names no deprecated API"},
		"a budget":              {on("1.25.1", "-budgets", budgets), 0, "can never allow an eviction"},
		"a budget, with strict": {on("1.25.1", "-budgets", budgets, "-strict"), 1, "Warns"},
	} {
		code, stdout, stderr := invoke(tt.args...)
		out := strings.Join(strings.Fields(stdout+stderr), " ")
		assert.Equal(t, tt.code, code, "%s: %s", name, out)
		assert.Regexp(t, tt.want, out, name)
	}
}

func TestStandardInput(t *testing.T) {
	f, err := os.Open(write(t, "{apiVersion: batch/v1beta1, kind: CronJob}"))
	require.NoError(t, err)
	defer func(stdin *os.File) {
		os.Stdin = stdin
		assert.NoError(t, f.Close())
	}(os.Stdin)
	os.Stdin = f
	code, stdout, _ := invoke("-kubectl-version", serverAt(t, "1.25.1", ""), "-manifests", "-")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "CronJob")
}
