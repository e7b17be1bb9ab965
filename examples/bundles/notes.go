package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/predicates/graph"
)

// printNotes prints what a reviewer should know, though it may well be right, and returns how many.
func printNotes(w io.Writer, before, after *fbc.Catalog, wholeBefore, wholeAfter []*predicates.Bundle) (notes int) {
	note := func(format, pkg, a, b string) {
		printf(w, "Note: %s: "+format+"\n", pkg, a, b)
		notes++
	}
	for _, name := range slices.Sorted(maps.Keys(after.Packages)) {
		old, current := before.Packages[name], after.Packages[name]
		if current.UnreadFolder != "" {
			note("not compared, as it has %s; compare its file-based catalogs, as with -catalog %s", name, "fbc.enabled", "catalogs/v4.18/"+name)
			continue
		}
		if old != nil && old.DefaultChannel != current.DefaultChannel {
			note("the default channel changes from %q to %q", name, old.DefaultChannel, current.DefaultChannel)
		}
		known := missingFor(old, wholeBefore)
		missing := missingFor(current, wholeAfter)
		for _, needed := range slices.Sorted(maps.Keys(missing)) {
			if known[needed] == "" {
				note("%s depends on %s", name, missing[needed], needed)
			}
		}
	}
	return notes
}

// missingFor describes what p requires and no bundle gives, each with a bundle that requires it.
func missingFor(p *fbc.Package, bundles []*predicates.Bundle) map[string]string {
	if p == nil {
		return nil
	}
	missing := map[string]string{}
	for _, b := range p.Bundles {
		for _, r := range b.Requires {
			isPackage := func(other *predicates.Bundle) bool { return other.Package == r.Package }
			inRange := func(other *predicates.Bundle) bool { return isPackage(other) && r.Range.Contains(other.Version) }
			provides := func(other *predicates.Bundle) bool { return slices.Contains(other.Provides, r.API) }
			switch {
			case r.Constraint != "":
				missing[fmt.Sprintf("the constraint %.200s, which is not checked", r.Constraint)] = b.Name
			case r.Package == "" && !slices.ContainsFunc(bundles, provides):
				missing[fmt.Sprintf("the API %s/%s %s, which this catalog lacks", r.API.Group, r.API.Version, r.API.Kind)] = b.Name
			case r.Package == "":
			case !slices.ContainsFunc(bundles, isPackage):
				missing[fmt.Sprintf("package %q, which this catalog lacks", r.Package)] = b.Name
			case !slices.ContainsFunc(bundles, inRange):
				missing[fmt.Sprintf("package %q in %q, which this catalog lacks", r.Package, r.Range)] = b.Name
			}
		}
	}
	return missing
}

func unreadIn(c *fbc.Catalog) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Packages)), func(name string) bool { return c.Packages[name].UnreadFolder == "" })
}

// changedUnread returns a finding for each operator that cannot be compared, and whose files differ.
func changedUnread(before, after side) (findings []graph.Finding, _ error) {
	names := slices.Concat(unreadIn(before.Catalog), unreadIn(after.Catalog))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		old, err := before.unreadFiles(name)
		if err != nil {
			return nil, err
		}
		current, err := after.unreadFiles(name)
		if err != nil {
			return nil, err
		}
		if !maps.Equal(old, current) {
			err := upgradekit.Refuse("NotCompared", "its files have changed, but with fbc.enabled its edges are in its file-based catalogs")
			findings = append(findings, graph.Finding{Package: name, Err: err})
		}
	}
	return findings, nil
}

// unreadFiles returns the digest of each file of a package, if it was not read.
func (s side) unreadFiles(name string) (map[string]string, error) {
	digests := map[string]string{}
	p := s.Packages[name]
	if p == nil || p.UnreadFolder == "" {
		return digests, nil
	}
	fsys := os.DirFS(filepath.Join(s.source, p.UnreadFolder))
	return digests, fs.WalkDir(fsys, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := fsys.Open(file)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // It is only read.
		sum := sha256.New()
		_, err = io.Copy(sum, f)
		digests[file] = string(sum.Sum(nil))
		return err
	})
}
