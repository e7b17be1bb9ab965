package graph

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
)

// Finding is a fault that [Lint] or [Diff] found.
type Finding struct {
	Catalog, Package string
	Channel, Bundle  string // each is "" unless the fault is with just one
	Err              error
}

// Lint returns the faults of every channel, by catalog, package and channel. The
// reason of each Err says which it is:
//
//   - NoHead, SeveralHeads, Cycle and OffChain wrap [predicates.ErrBrokenChannel].
//     As in OLM v0, the chain goes on through a skipped entry; newer releases of opm
//     end it there.
//   - Stranded wraps [ErrNoPath]: from this version, [Follow] or [Path] ends elsewhere
//     than at the head, under OLM v0 or v1. It is looked for only where there is one chain.
//   - DownwardEdge and SkipRangeTooWide wrap [predicates.ErrDowngrade].
//   - EmptySkipRange wraps [predicates.ErrMalformed].
func Lint(bundles []*predicates.Bundle) []Finding {
	packages := map[channelID]*pkg{}
	for _, b := range sorted(bundles) {
		id := channelID{catalog: b.Catalog, priority: b.Priority, pkg: b.Package}
		if packages[id] == nil {
			packages[id] = &pkg{byName: map[string]*predicates.Bundle{}}
		}
		packages[id].add(b)
	}
	var findings []Finding
	for _, c := range channelsOf(bundles) {
		report := func(bundle string, err error) {
			if err != nil {
				findings = append(findings, Finding{Catalog: c.id.catalog, Package: c.id.pkg, Channel: c.id.name, Bundle: bundle, Err: err})
			}
		}
		for _, fault := range c.faults() {
			report(fault.Bundle, fault.Err)
		}
		p, stranded := packages[channelID{catalog: c.id.catalog, priority: c.id.priority, pkg: c.id.pkg}], c.stranded()
		for i, e := range c.entries {
			name := e.bundle.Name
			if c.head != nil && !c.onChain(e.bundle) && !c.chain.Skipped(name) {
				report(name, refuse.As(ReasonOffChain, predicates.ErrBrokenChannel, "it is neither skipped nor on the chain of replaces from the head %s", c.head.Name))
			}
			report(name, stranded[i])
			for _, from := range e.names() {
				report(name, downward(p.byName[from], e))
			}
			report(name, p.tooWide(e))
			report(name, c.emptySkipRange(i))
		}
	}
	return findings
}

// pkg is a package in one catalog. An edge may come from any of its channels.
type pkg struct {
	bundles []*predicates.Bundle // by version
	byName  map[string]*predicates.Bundle
}

func (p *pkg) add(b *predicates.Bundle) {
	p.bundles = append(p.bundles, b)
	p.byName[b.Name] = b
}

func downward(from *predicates.Bundle, e entry) error {
	if from == nil || predicates.Compare(from, e.bundle) <= 0 {
		return nil
	}
	return refuse.As(ReasonDownwardEdge, predicates.ErrDowngrade, "it %s %s, but its version %s is below %s",
		e.Via(from.Installed()), from.Name, e.bundle.Version, from.Version)
}

func (p *pkg) tooWide(e entry) error {
	if e.SkipRange.IsZero() {
		return nil
	}
	first, _ := slices.BinarySearchFunc(p.bundles, e.bundle, predicates.Compare)
	for _, b := range slices.Backward(p.bundles[first:]) {
		if e.SkipRange.Contains(b.Version) {
			which := "the later"
			if predicates.Compare(b, e.bundle) == 0 {
				which = "its own"
			}
			return refuse.As(ReasonSkipRangeTooWide, predicates.ErrDowngrade, "its skipRange %q contains %s version %s", e.SkipRange, which, b.Version)
		}
	}
	return nil
}
