package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutsizeInputGetsAShortError(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	var channels strings.Builder
	for i := range 101 {
		fmt.Fprintf(&channels, "- channel: c%d\n", i)
	}
	for _, tt := range []struct{ flag, text, want string }{
		{"-nodes", "kind: " + long, "kind is"},
		{"-nodes", "kind: Node\nmetadata: {name: " + long + "}", "has no status"},
		{"-nodes", "{kind: List, items: [{kind: List, items: [{}]}]}", "a list inside a list"},
		{"-server-config", "channels:\n" + channels.String(), ":102: channels[100]: too large: over 100 channels"},
	} {
		code, _, stderr := invoke("-kubectl-version", "sample/version.yaml", tt.flag, write(t, tt.text))
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, tt.want)
		assert.Less(t, len(stderr), 600)
	}
}

func TestBadDefaultChannelIsNamed(t *testing.T) {
	dir := t.TempDir()
	text := strings.Replace(read(t, "sample/catalog/vault.yaml"), "defaultChannel: stable", "defaultChannel: Stable", 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "vault.yaml"), []byte(text), 0o600))
	code, _, stderr := invoke("-kubectl-version", "sample/version.yaml", "-catalog", dir, "-operator", "vault@1.1.0")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, `vault.yaml:1: defaultChannel "Stable" is not a channel`)
}

func TestManyPoolsGetNoTable(t *testing.T) {
	var nodes strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&nodes, `{"kind":"Node","metadata":{"labels":{"agentpool":"p%d"}},"status":{"nodeInfo":{"kubeletVersion":"1.30.1"}}}`, i)
	}
	code, stdout, stderr := invoke("-kubectl-version", "sample/version.yaml", "-nodes", write(t, nodes.String()), "-offer", "1.31.1")
	require.Equal(t, 0, code, stderr)
	assert.Contains(t, stdout, "too many pools for a table")
	assert.Contains(t, stdout, "\n5001.")
}
