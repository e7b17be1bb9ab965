// Package sharedtest finds the corpus of public files and expected answers,
// which is kept outside the repository.
package sharedtest

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the place of a slash-separated name, such as
// "cases/skew.json", under $UPGRADEKIT_SHARED. It skips the test if that
// variable is unset.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("UPGRADEKIT_SHARED")
	if root == "" {
		tb.Skip("UPGRADEKIT_SHARED is not set")
	}
	return filepath.Join(root, filepath.FromSlash(name))
}

// Read returns the content of the file that [Path] names.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(Path(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}
