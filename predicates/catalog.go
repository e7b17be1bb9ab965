package predicates

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates/internal/chain"
)

// source identifies a catalog.
type source struct {
	name     string
	priority int
}

func (s source) String() string { return fmt.Sprintf("%q", s.name) }

// catalog is one source's part in a resolution.
type catalog struct {
	source
	names  map[string]bool
	winner *Bundle

	// For PolicyReplacesChain:
	channel chain.Channel
	depths  map[string]int
}

// catalogs holds the catalogs that have the package.
type catalogs map[source]*catalog

func (cs catalogs) of(b *Bundle) *catalog { return cs[source{b.Catalog, b.Priority}] }

// sorted returns the catalogs by falling priority, then by name.
func (cs catalogs) sorted() []*catalog {
	var list []*catalog
	for _, c := range cs {
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b *catalog) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), strings.Compare(a.name, b.name))
	})
	return list
}

func newCatalogs(bundles []*Bundle, q Query) (catalogs, error) {
	cs := catalogs{}
	for _, b := range bundles {
		c := cs.of(b)
		if c == nil {
			c = &catalog{source: source{b.Catalog, b.Priority}, names: map[string]bool{}}
			cs[c.source] = c
			for name, entries := range b.LeftOut {
				c.add(name, entries, q)
			}
		}
		if c.names[b.Name] {
			return nil, refuse.With(ErrAmbiguous, "catalog %s has two bundles named %s; give each catalog its own name", c.source, b.Name)
		}
		c.names[b.Name] = b.Name != ""
		c.add(b.Name, b.Entries, q)
	}
	for _, c := range cs.sorted() {
		if err := c.findChain(); err != nil {
			return nil, refuse.In(err, "channel %q of catalog %s", q.Channels[0], c.source)
		}
	}
	return cs, nil
}

// add puts a bundle's entry on the channel, if the policy needs its chain.
func (c *catalog) add(name string, entries []Entry, q Query) {
	for _, e := range entries {
		if q.Policy == PolicyReplacesChain && e.in(q.Channels) {
			c.channel.Add(name, e.Replaces, e.Skips)
		}
	}
}

// findChain sets depths, if any entries were added to the channel.
func (c *catalog) findChain() error {
	if c.channel.Len() == 0 {
		return nil
	}
	if faults := c.channel.Faults(ErrBrokenChannel); len(faults) > 0 {
		return faults[0].Err
	}
	c.depths = c.channel.Depths(c.channel.Heads()[0])
	return nil
}

// depth returns how far b is from the head; off the chain is farthest.
func (c *catalog) depth(b *Bundle) int {
	if depth, ok := c.depths[b.Name]; ok {
		return depth
	}
	return math.MaxInt
}

// offChain says why OLM v0 would never install b, or returns nil.
func (c *catalog) offChain(b *Bundle, sentinel error) error {
	switch {
	case c.channel.Skipped(b.Name):
		return refuse.As("Skipped", sentinel, "another entry of the channel skips it")
	case c.depth(b) == math.MaxInt:
		return refuse.As("OffChain", sentinel, "it is not on the chain of replaces from the channel's head")
	}
	return nil
}

// prefer is positive if a beats b in this catalog, and then says why.
func (c *catalog) prefer(a, b *Bundle, installed *Installed) (order int, why string) {
	if c.depths != nil {
		return cmp.Compare(c.depth(b), c.depth(a)), "is nearer the channel's head"
	}
	if order := compareBool(a.Deprecated == "", b.Deprecated == ""); order != 0 {
		return order, "is not deprecated"
	}
	if order := Compare(a, b); order != 0 {
		return order, "is higher"
	}
	if installed != nil && installed.Is(a) != installed.Is(b) {
		return compareBool(installed.Is(a), installed.Is(b)), "is the same version, and installed"
	}
	return strings.Compare(a.Name, b.Name), "is the same version, and later by name"
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// best returns the catalogs whose winners beat all others: not deprecated first,
// then by priority.
func (cs catalogs) best() []*catalog {
	var best []*catalog
	for _, c := range cs.sorted() {
		switch {
		case c.winner == nil:
		case best == nil || c.winner.Deprecated == "" && best[0].winner.Deprecated != "":
			best = []*catalog{c}
		case c.priority == best[0].priority && (c.winner.Deprecated == "") == (best[0].winner.Deprecated == ""):
			best = append(best, c)
		}
	}
	return best
}
