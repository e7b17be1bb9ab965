package predicates

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// checkPackage refuses a record of another package that one of pkg's skipRanges
// contains. The other edges go by name, so they cannot be taken by mistake.
func (i Installed) checkPackage(bundles []*Bundle, pkg string) error {
	contains := func(e Entry) bool { return e.SkipRange.Contains(i.Version) }
	leadsOn := func(b *Bundle) bool { return b.Package == pkg && slices.ContainsFunc(b.Entries, contains) }
	switch {
	case i.Package == pkg, i.Package == "" && !isForeign(i.Name, bundles, pkg), !slices.ContainsFunc(bundles, leadsOn):
		return nil
	case i.Package != "":
		return refuse.As("OtherPackage", ErrNoMatch, "the installed %s is of package %q, so no skipRange of %q applies to it", i.describe(), i.Package, pkg)
	}
	return refuse.As("OtherPackage", ErrNoMatch,
		"the installed %s is not named like a bundle of package %q, so no skipRange applies to it; if it was renamed, record its package, name it in skips, or use policy %s",
		i.describe(), pkg, PolicyNoDowngrade)
}

// isForeign reports whether a bundle's name is of another package than pkg.
//
// It is for a record without a package, whose bundle may have left the catalog. So
// names are compared by stem: "kv.v1.0.0" is of a package that is called "kv", or
// that mentions "kv.v2.0.0". A name with no stem is foreign only if another package
// lists it.
func isForeign(name string, bundles []*Bundle, pkg string) bool {
	stem := stemOf(name)
	if stem == pkg {
		return false
	}
	alike := func(other string) bool {
		return other == name || stem != "" && strings.HasPrefix(other, stem) && stemOf(other) == stem
	}
	for own := range mentioned(bundles, pkg) {
		if alike(own) {
			return false
		}
	}
	if slices.ContainsFunc(bundles, func(b *Bundle) bool { return alike(b.Name) }) {
		return true
	}
	if stem == "" || plain(stem) == plain(pkg) {
		return false
	}
	return !slices.ContainsFunc(bundles, func(b *Bundle) bool { return b.Package == pkg && plain(stemOf(b.Name)) == plain(stem) })
}

// beforeVersion has the ways to spell a version in a name, in the order to try them.
var beforeVersion = []*regexp.Regexp{
	regexp.MustCompile(`^([^.]*?[a-zA-Z\d][a-zA-Z])v?\d+\.\d+\.\d+(?:[+-]|$)`), // etcdv1.0.0, etcd1.0.0
	regexp.MustCompile(`^(|.+?[._-])(?:v\d+\.\d|\d+\.\d+(?:\.\d|$))`),          // etcd.v1.0.0, etcd-1.0, v1.0.0
	regexp.MustCompile(`^(.+?[._-])v\d+(?:[_-]\d+)*$`),                         // etcd.v1, etcd-v1-0-0
}

// stemOf returns what comes before the version in a bundle's name, or "".
func stemOf(name string) string {
	for _, pattern := range beforeVersion {
		if match := pattern.FindStringSubmatch(name); match != nil {
			return strings.TrimRight(match[1], "._-")
		}
	}
	return ""
}

// plain drops what a rename most often changes, so that "etcd", "etcdoperator" and
// "etcd-operator" are the same.
func plain(stem string) string {
	return strings.TrimSuffix(strings.ReplaceAll(stem, "-", ""), "operator")
}

// mentioned yields the names of a package's bundles, and those that their edges name.
func mentioned(bundles []*Bundle, pkg string) iter.Seq[string] {
	return func(yield func(string) bool) {
		visit := func(name string, entries []Entry) bool {
			for _, e := range entries {
				if !yield(e.Replaces) || slices.ContainsFunc(e.Skips, func(skipped string) bool { return !yield(skipped) }) {
					return false
				}
			}
			return yield(name)
		}
		seen := map[source]bool{} // The bundles of one catalog share their LeftOut.
		for _, b := range bundles {
			if b.Package != pkg {
				continue
			}
			if !visit(b.Name, b.Entries) {
				return
			}
			from := source{b.Catalog, b.Priority}
			if seen[from] {
				continue
			}
			seen[from] = true
			for name, entries := range b.LeftOut {
				if !visit(name, entries) {
					return
				}
			}
		}
	}
}
