package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestSample(t *testing.T) {
	for file, args := range map[string][]string{"testdata/sample.golden": nil, "testdata/sample.mmd": {"-mermaid"}} {
		var out strings.Builder
		require.NoError(t, run(args, nil, &out))
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(out.String()), 0o600))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, string(want), out.String())
	}
}

func TestFlags(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte(sample), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b"), []byte(strings.ReplaceAll(sample, "vault", "etcd")), 0o600))
	for args, want := range map[string]string{
		"-catalog -":                                 "Next: vault.v2.0.0",
		"-catalog sample.yaml -channel *":            "Next: vault.v2.1.0-rc.1",
		"-catalog " + dir:                            "etcd (bundles: 8)",
		"-catalog " + dir + " -package etcd":         "Next: etcd.v2.0.0",
		"-catalog " + dir + " -installed 1.0.0":      "want one of etcd, vault",
		"-installed vault.v1.4.0 -kubernetes 1.30":   "it needs Kubernetes 1.31.0",
		"-installed 1.0.0 -policy ReplacesChain":     "Next: stay",
		"-installed old@1.2.5":                       "Next: vault.v1.4.0",
		"-installed 1.2.5 -policy NoDowngrade":       "Next: vault.v2.0.0",
		"-installed 1.2.5":                           "give name@version",
		"-version 1.0.0":                             "Next: refused (Downgrade)",
		"-channel beta":                              "has fast, stable",
		"-catalog testdata/sample.mmd":               "Malformed",
		"-version 9 -mermaid -channel fast,stable":   "%% No path is marked",
		"-version 2.0.0 -installed 1.0.0 -channel *": "replaces in stable",
	} {
		var out strings.Builder
		if err := run(strings.Fields(args), strings.NewReader(sample), &out); err != nil {
			out.WriteString(upgradekit.Reason(err) + ": " + err.Error())
		}
		assert.Contains(t, out.String(), want, args)
	}
}
