package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestSample(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(nil, &out))
	if *update {
		require.NoError(t, os.WriteFile("testdata/sample.golden", []byte(out.String()), 0o600))
	}
	want, err := os.ReadFile("testdata/sample.golden")
	require.NoError(t, err)
	assert.Equal(t, string(want), out.String())
}

func TestInput(t *testing.T) {
	withNamespace := func(text string) string {
		name := filepath.Join(t.TempDir(), "in")
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
		return "-addons sample/addons.yaml -kubernetes 1.32 -namespace " + name
	}
	for args, want := range map[string]string{
		withNamespace(`{"kind":"Namespace","metadata":{"name":"kube-system","resourceVersion":"7"}}`): `1.12.1\",\"channel\":\"sample/addons.yaml\"}"},"resourceVersion":"7"`,
		withNamespace("kind: Namespace\nmetadata: {name: kube-system}"):                               "coredns: no patch: malformed: resourceVersion",
		withNamespace("kind: Namespace\nmetadata: {name: default}"):                                   "Refused (OtherNamespace)",
		withNamespace("kind: Namespace\nmetadata:\n  annotations:"):                                   "in:1: no metadata.name",
		withNamespace("kind: List"):                                                                   `in:1: kind is "List"`,
		"-addons sample/namespace.yaml -kubernetes 1.32 -namespace x":                                 `sample/namespace.yaml:1: kind is "Namespace"`,
		"-addons sample/addons.yaml":                                                                  "give all of",
		"-prefix example.com":                                                                         `prefix "example.com"`,
		"-allow-downgrade":                                                                            "ingress: {",
	} {
		var out strings.Builder
		if err := run(strings.Fields(args), &out); err != nil {
			out.WriteString(err.Error())
		}
		assert.Contains(t, out.String(), want)
	}
}
