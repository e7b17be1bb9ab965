package textdiff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Lines returns the hunks of a unified diff, or "" if the texts are equal.
// Where very many lines differ, the diff may not be the shortest one.
func Lines(before, after string) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")
}
