// Package release holds the one rule for a bundle's explicit release, so that
// what a catalog gives can always be read back from an annotation.
package release

import "github.com/upgradekit/upgradekit/semverx"

// Valid reports whether s is empty, or SemVer prerelease identifiers.
func Valid(s string) bool {
	if s == "" {
		return true
	}
	v, err := semverx.ParseStrict("0.0.0-" + s)
	return err == nil && v.Metadata() == ""
}
