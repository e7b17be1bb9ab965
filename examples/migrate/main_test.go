package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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

func TestFiles(t *testing.T) {
	const one = `{"kind": "Collector", "metadata": {"name": "a"}, "status": {"version": 0.10}}`
	for text, want := range map[string]string{
		one:                                      "a, at 0.10\n",
		"[" + one + "]":                          "Migrated: at 0.12.1",
		`{"kind":"List","items":[` + one + `]}`:  "Migrated: at 0.12.1",
		strings.Replace(one, "0.10", "0.7", 1):   "Blocked (StepsRemoved)",
		strings.Replace(one, "0.10", `"new"`, 1): "Blocked (Malformed)",
		"":                                       "empty input",
		"kind: Pod":                              `in:1: kind is "Pod"`,
		"kind: Collector":                        "in:1: the Collector has no metadata.name",
		"kind: Collector\nspec: {args: [a]}":     "in:2: spec.args",
	} {
		file := filepath.Join(t.TempDir(), "in")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		var out strings.Builder
		if err := run([]string{file}, &out); err != nil {
			out.WriteString(err.Error())
		}
		assert.Contains(t, out.String(), want)
	}
}
