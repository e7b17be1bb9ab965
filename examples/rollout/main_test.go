package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the golden files")

// Each golden file is a transcript of one recipe under each flag.
func TestGolden(t *testing.T) {
	for recipe, extra := range map[string][]string{
		"elasticsearch": {"-crash hot-1"},
		"kafka":         {"-crash broker-0"},
		"etcd":          {"-crash etcd-4", "-bad -crash etcd-2@4 -crash etcd-4@4 -crash etcd-3@7 -crash etcd-4@9 -crash etcd-1@11 -crash etcd-2@12"},
		"postgres":      {"-crash pg-0", "-check", "-disable one-at-a-time"},
		"zones":         {"-crash zone-c-0"},
	} {
		var out strings.Builder
		for _, flags := range append([]string{"", "-bad", "-faulty"}, extra...) {
			args := append(strings.Fields(flags), recipe)
			fmt.Fprintf(&out, "$ rollout %s\n", strings.Join(args, " "))
			var text strings.Builder
			status := run(args, &text, &text)
			assert.Equal(t, map[bool]int{true: 1}[flags == "-faulty"], status, args)
			for line := range strings.SplitSeq(text.String(), "\n") {
				assert.LessOrEqual(t, len(line), screen, line)
			}
			fmt.Fprintln(&out, text.String())
		}
		file := "testdata/" + recipe + ".golden"
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(out.String()), 0o600))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, string(want), out.String())
	}
}

func TestBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"redis":                "the recipes are elasticsearch, etcd, kafka, postgres, zones",
		"etcd kafka":           "want only one",
		"-fast":                "not defined: -fast",
		"etcd -crash pg-0":     `"pg-0" cannot crash, as it is not a member`,
		"etcd -crash etcd-0@x": "want POD or POD@WAVE",
		"etcd -crash etcd-0@9": "done after wave 5",
		"etcd -disable qourum": "its guards are one-at-a-time, quorum, leader-last",
		"-faulty -bad":         "take no -crash or -bad",
	} {
		var stdout, stderr strings.Builder
		assert.Equal(t, 2, run(strings.Fields(args), &stdout, &stderr), args)
		assert.Contains(t, stderr.String(), want)
		assert.Empty(t, stdout.String())
	}
}

func TestHelp(t *testing.T) {
	var out strings.Builder
	assert.Zero(t, run([]string{"-h"}, &out, &out))
	assert.Contains(t, out.String(), "-crash POD[@WAVE]")
}
