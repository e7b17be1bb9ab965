package predicates

import (
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/identifiers"
	"github.com/upgradekit/upgradekit/semverx"
)

// Bundle is one installable version of an operator. Nothing in this module
// changes a Bundle, and results point to the bundles that were passed in.
type Bundle struct {
	Package, Name, Image string
	Version              semverx.Version
	// Release tells apart the rebuilds of one version; see [Compare].
	Release string
	// Entries has one entry for each channel that lists the bundle.
	Entries []Entry
	// Deprecated is the deprecation's message, or "" if there is none.
	Deprecated string
	// MinKubeVersion and MaxOpenShiftVersion are unset if there is no such limit.
	MinKubeVersion      semverx.Version
	MaxOpenShiftVersion semverx.Version
	// Requires is what the bundle needs of others, and Provides the APIs that it serves.
	Requires []Requirement
	Provides []API
	// Catalog names the source. Between catalogs, the higher Priority wins.
	Catalog  string
	Priority int
	// Properties holds raw JSON by type, for the types that the loader was asked to keep.
	Properties map[string][]string
	// LeftOut holds, by name, the entries of the package's bundles that could not
	// be loaded. They are never chosen, but they still link a chain and still skip.
	// All bundles of a package in one catalog share this map.
	LeftOut map[string][]Entry
}

// Entry is a bundle's place in a channel, with the edges that lead to it.
type Entry struct {
	Channel, Replaces string
	Skips             []string
	SkipRange         semverx.Range // in the blang dialect; may be unset
}

// Via returns the kind of edge that leads from i to this entry: "replaces",
// "skips", "skipRange", or "" if there is none. An empty name matches nothing.
func (e Entry) Via(i Installed) string {
	switch {
	case i.Name != "" && e.Replaces == i.Name:
		return "replaces"
	case i.Name != "" && slices.Contains(e.Skips, i.Name):
		return "skips"
	case e.SkipRange.Contains(i.Version):
		return "skipRange"
	}
	return ""
}

// in reports whether e is in one of the channels. No channels means all.
func (e Entry) in(channels []string) bool {
	return len(channels) == 0 || slices.Contains(channels, e.Channel)
}

// Installed returns what to record once b has been installed.
func (b *Bundle) Installed() Installed {
	return Installed{Name: b.Name, Version: b.Version, Release: b.Release, Package: b.Package}
}

// Compare orders bundles by SemVer, then by release. Without a Release, build
// metadata that reads as prerelease identifiers is the release, and having none
// is lowest: 1.0.0 < 1.0.0+2 < 1.0.0+10.
func Compare(a, b *Bundle) int { return compare(a.Installed(), b.Installed()) }

func compare(a, b Installed) int {
	if c := a.Version.CompareSemVer(b.Version); c != 0 {
		return c
	}
	return identifiers.Compare(a.release(), b.release())
}

func (i Installed) release() string {
	if i.Release != "" {
		return i.Release
	}
	metadata := i.Version.Metadata()
	for id := range strings.SplitSeq(metadata, ".") {
		if len(id) > 1 && id[0] == '0' && identifiers.IsNumber(id) || strings.ContainsAny(id, "+_") {
			return ""
		}
	}
	return metadata
}

// withoutNil copies only if there is a nil to drop.
func withoutNil(bundles []*Bundle) []*Bundle {
	if !slices.Contains(bundles, nil) {
		return bundles
	}
	return slices.DeleteFunc(slices.Clone(bundles), func(b *Bundle) bool { return b == nil })
}
