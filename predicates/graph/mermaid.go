package graph

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/semverx"
)

// Mermaid writes the bundles' graph as a Mermaid flowchart, with a box for each
// channel. A replaces is a solid arrow, and a skips a dotted one. A skipRange is
// one dotted arrow from the lowest entry that it contains, since drawing all
// would hide the rest. Heads are rounded and deprecated bundles grey.
//
// The bundles and edges of highlight are marked. A path does not say where it
// starts, so to mark its first edge, put a Hop to the installed bundle before it.
func Mermaid(w io.Writer, bundles []*predicates.Bundle, highlight []Hop) error {
	d := drawing{path: newTrail(highlight)}
	d.WriteString("flowchart LR\n")
	for i, c := range channelsOf(bundles) {
		d.channel("c"+strconv.Itoa(i), c)
	}
	d.WriteString("  classDef deprecated fill:#eee,stroke:#999,color:#666\n")
	d.WriteString("  classDef path stroke:#d9480f,stroke-width:4px\n")
	if len(d.marked) > 0 {
		fmt.Fprintf(&d, "  linkStyle %s stroke:#d9480f,stroke-width:4px\n", strings.Join(d.marked, ","))
	}
	_, err := io.WriteString(w, d.String())
	return err
}

type drawing struct {
	strings.Builder
	path   trail
	links  int
	marked []string // numbers of links
}

func (d *drawing) channel(id string, c *channel) {
	title := c.id.pkg + "/" + c.id.name
	if c.id.catalog != "" {
		title = c.id.catalog + "/" + title
	}
	fmt.Fprintf(d, "  subgraph %s[\"%s\"]\n    direction LR\n", id, escape(title))
	index := map[string]int{}
	for i, e := range c.entries {
		index[e.bundle.Name] = i
	}
	for i, e := range c.entries {
		shape := `["%s"]`
		if e.bundle == c.head {
			shape = `(["%s"])`
		}
		fmt.Fprintf(d, "    %sn%d"+shape+"\n", id, i, escape(e.bundle.Name))
		if e.bundle.Deprecated != "" {
			fmt.Fprintf(d, "    class %sn%d deprecated\n", id, i)
		}
		if d.path.visits(c, e.bundle.Name) {
			fmt.Fprintf(d, "    class %sn%d path\n", id, i)
		}
	}
	for to, e := range c.entries {
		named := e.names()
		cameFrom := d.path.before(c, e.bundle.Name)
		sources := append([]string{cameFrom, c.lowestIn(e.SkipRange)}, named...)
		slices.Sort(sources)
		for _, name := range slices.Compact(sources) {
			from, ok := index[name]
			if !ok || name == "" {
				continue
			}
			// Via would search a long list of skips again for each of them.
			edge := *e.Entry
			edge.Skips = nil
			if _, found := slices.BinarySearch(named, name); found {
				edge.Skips = []string{name}
			}
			d.link(fmt.Sprintf("%sn%d", id, from), fmt.Sprintf("%sn%d", id, to), edge, c.entries[from].bundle, name == cameFrom)
		}
	}
	d.WriteString("  end\n")
}

func (d *drawing) link(fromID, toID string, to predicates.Entry, from *predicates.Bundle, marked bool) {
	arrow := "-->"
	switch to.Via(from.Installed()) {
	case ViaSkips:
		arrow = "-.->"
	case ViaSkipRange:
		arrow = `-.->|"` + escape(to.SkipRange.String()) + `"|`
	case "":
		arrow = `-.->|"no edge"|`
	}
	fmt.Fprintf(d, "    %s %s %s\n", fromID, arrow, toID)
	if marked {
		d.marked = append(d.marked, strconv.Itoa(d.links))
	}
	d.links++
}

// escape keeps a name text. A label may hold HTML, Markdown and directives, so
// all but a few harmless characters become entity codes.
func escape(s string) string {
	var b strings.Builder
	for i, r := range s {
		plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		// Markdown makes a list of a leading "-" or a final "1.", and a link of "www.".
		inner := i > 0 && i < len(s)-1 && strings.ContainsRune(".-+/", r) && !strings.EqualFold(s[max(0, i-3):i], "www")
		if plain || inner {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return cmp.Or(b.String(), "#32;")
}

// lowestIn returns the name of the lowest entry in r, or "".
func (c *channel) lowestIn(r semverx.Range) string {
	for i := 0; !r.IsZero() && i < len(c.entries); i++ {
		if b := c.entries[i].bundle; r.Contains(b.Version) {
			return b.Name
		}
	}
	return ""
}
