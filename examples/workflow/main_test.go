package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlays(t *testing.T) {
	for name, want := range map[string][]string{
		"upgrade": {"7.0.34   6.0.16   6.0.16 to 7.0.34: phase servers: started", "backups: 2, balancer running: true, feature version: 8.0"},
		"back":    {"7.0.34   6.0.16   6.0.16 to 7.0.34: undoing phase routers: started", "balancer running: true, feature version: 6.0"},
		"broken":  {"7.0.33   6.0.16   6.0.16 to 7.0.34: has this new target", "backups: 1, balancer running: true, feature version: 7.0"},
		"crash":   {"crashes before it saves", "backups: 1, balancer running: true, feature version: 7.0"},
	} {
		var out strings.Builder
		require.NoError(t, run([]string{"-play", name}, &out))
		for _, text := range want {
			assert.Contains(t, out.String(), text, name)
		}
	}
	assert.ErrorContains(t, run([]string{"-play", "other"}, io.Discard), "usage")
}
