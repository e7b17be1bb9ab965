package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryNameStaysText(t *testing.T) {
	const name = "a\n\x1b[2J"
	named := strings.NewReplacer("@", `a\n\u001b[2J`).Replace
	nodes := write(t, named(`{"kind": "Node", "metadata": {"labels": {"cloud.google.com/gke-nodepool": "@"}}, "status": {"nodeInfo": {"kubeletVersion": "1.30.0"}}}`))
	version := write(t, `{"serverVersion": {"gitVersion": "1.30.0"}}`)
	addons := write(t, named(`{"kind": "Addons", "spec": {"addons": [{"name": "@"}, {"name": "b", "version": "1\r", "kubernetesVersion": ">=1.31.0"}]}}`))
	catalog := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(catalog, "c"), []byte(named(`{"schema": "olm.package", "name": "@", "defaultChannel": "@"}
{"schema": "olm.channel", "package": "@", "name": "@", "entries": [{"name": "@1"}, {"name": "@2", "replaces": "@1"}, {"name": "@lost"}]}
{"schema": "olm.bundle", "package": "@", "name": "@1", "properties": [{"type": "olm.package", "value": {"packageName": "@", "version": "1.0.0"}}]}
{"schema": "olm.bundle", "package": "@", "name": "@2", "properties": [{"type": "olm.package", "value": {"packageName": "@", "version": "2.0.0"}}]}`)), 0o600))
	for _, args := range [][]string{
		{"-kubectl-version", version, "-nodes", nodes, "-offer", "1.30.0,1.31.0"},
		{"-kubectl-version", version, "-addons", addons, "-offer", "1.30.0,1.31.0"},
		{"-kubectl-version", version, "-catalog", catalog, "-operator", name + "@1.0.0"},
		{"-operator", name},
		{"-kubectl-version", name},
	} {
		_, stdout, stderr := invoke(args...)
		out := stdout + stderr
		assert.Contains(t, out, `a\n\x1b[2J`)
		assert.False(t, strings.ContainsFunc(strings.ReplaceAll(out, "\n", ""), unicode.IsControl), "%q", out)
	}
}
