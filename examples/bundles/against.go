package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/predicates/graph"
)

// side is a catalog, and where it was read.
type side struct {
	*fbc.Catalog
	source string
}

// against prints what gets worse from one catalog to the next, and returns errRefused
// if anything does that is not accepted. Of q it takes the package and the channels, if they are set.
func against(out io.Writer, before, after side, q predicates.Query, accepted []string) error {
	wholeBefore, wholeAfter := before.Bundles(), after.Bundles()
	if q.Package != "" {
		before.Catalog, after.Catalog = only(before.Catalog, q.Package), only(after.Catalog, q.Package)
	}
	if err := checkScope(before.Catalog, after.Catalog, q); err != nil {
		return err
	}
	unread, err := changedUnread(before, after)
	if err != nil {
		return err
	}
	comparedBefore, comparedAfter := without(before.Catalog, unreadIn(after.Catalog)), without(after.Catalog, unreadIn(after.Catalog))
	old, current := comparedBefore.Bundles(), comparedAfter.Bundles()
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var failing []string
	for _, f := range slices.Concat(withNewLint(graph.Diff(old, current), old, current), unread) {
		switch {
		case f.Channel != "" && len(q.Channels) > 0 && !slices.Contains(q.Channels, f.Channel):
		case slices.ContainsFunc(accepted, func(name string) bool { return strings.HasPrefix(nameOf(f)+"/", name+"/") }):
			printf(w, "Accepted: %s: %v\n", nameOf(f), f.Err)
		default:
			failing = append(failing, nameOf(f))
			printf(w, "%s\t%s\t%s\t%s\t%v\n", f.Package, cmp.Or(f.Channel, "-"), cmp.Or(f.Bundle, "-"), upgradekit.Reason(f.Err), f.Err)
		}
	}

	// A new bundle that does not load strands nobody, but must not pass.
	added := printProblems(w, comparedBefore, comparedAfter)
	notes := printNotes(w, before.Catalog, after.Catalog, wholeBefore, wholeAfter)

	switch {
	case len(failing)+added > 0:
		if len(failing) > 0 {
			printf(w, "If a finding is meant, name it, as in -accept %s\n", failing[0])
		}
		fmt.Fprintf(w, "Worse than before (findings: %d, added problems: %d).\n", len(failing), added)
		return cmp.Or(w.Flush(), errRefused)
	case notes > 0:
		fmt.Fprintf(w, "No finding, but read the notes (%d).\n", notes)
	default:
		fmt.Fprintln(w, "Nothing gets worse.")
	}
	return w.Flush()
}

// nameOf returns what -accept calls a finding: its first four columns.
func nameOf(f graph.Finding) string {
	return strings.Join([]string{f.Package, cmp.Or(f.Channel, "-"), cmp.Or(f.Bundle, "-"), upgradekit.Reason(f.Err)}, "/")
}

// withNewLint adds the findings of Lint that old does not have. They go by name, since a
// message may mention the head, which each release changes.
func withNewLint(findings []graph.Finding, old, current []*predicates.Bundle) []graph.Finding {
	known := map[string]bool{}
	for _, f := range slices.Concat(findings, graph.Lint(old)) {
		known[nameOf(f)] = true
	}
	return append(findings, slices.DeleteFunc(graph.Lint(current), func(f graph.Finding) bool { return known[nameOf(f)] })...)
}

func only(c *fbc.Catalog, name string) *fbc.Catalog {
	packages := map[string]*fbc.Package{}
	if p := c.Packages[name]; p != nil {
		packages[name] = p
	}
	return &fbc.Catalog{Packages: packages, Problems: c.Problems}
}

func without(c *fbc.Catalog, names []string) *fbc.Catalog {
	packages := maps.Clone(c.Packages)
	maps.DeleteFunc(packages, func(name string, _ *fbc.Package) bool { return slices.Contains(names, name) })
	return &fbc.Catalog{Packages: packages, Problems: c.Problems}
}

// checkScope refuses a comparison of nothing, which would always pass.
func checkScope(before, after *fbc.Catalog, q predicates.Query) error {
	if q.Package != "" && len(before.Packages)+len(after.Packages) == 0 {
		return fmt.Errorf("-package %q: neither catalog has it", q.Package)
	}
	bundles := slices.Concat(before.Bundles(), after.Bundles())
	if len(bundles) == 0 && len(unreadIn(after)) == 0 {
		return noBundles(after)
	}
	for _, name := range q.Channels {
		inChannel := predicates.InChannel(name)
		if !slices.ContainsFunc(bundles, func(b *predicates.Bundle) bool { return inChannel(b) == nil }) {
			return fmt.Errorf("-channel %q: neither catalog has it", name)
		}
	}
	return nil
}

// noBundles explains an empty catalog by its first problem.
func noBundles(c *fbc.Catalog) error {
	problems := problemsOf(c)
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		if len(problems[name]) > 0 {
			return fmt.Errorf("no bundle can be used: %w", problems[name][0])
		}
	}
	return errors.New("no bundle can be used")
}
