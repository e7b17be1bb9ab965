package rollouttest

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// edge is a due event, and the node that it leads to.
type edge struct {
	by event
	to int32
}

// graph has the edges from each node.
type graph [][]edge

// livelock looks for a fair loop: one that neglects no duty, where to neglect is
// to leave undone what is possible all the way round. A strongly connected
// component has such a loop exactly if it neglects no duty as a whole.
func (c *search) livelock() error {
	g := c.afterSetbacks()
	component := g.components()
	neglected := map[int32]duties{} // only of the components that have a loop
	for n, own := range component {
		for _, e := range g[n] {
			if component[e.to] != own {
				continue
			}
			owed, ok := neglected[own]
			if !ok {
				owed = g.due(int32(n))
			}
			neglected[own] = g.stillOwed(owed, e)
		}
	}
	if c.symmetry != nil && len(neglected) > 0 {
		return errAsymmetric
	}
	for n, own := range component { // Nodes are in the order of their depth.
		owed, loops := neglected[own]
		if !loops || !owed.none() {
			continue
		}
		t := c.trace(c.nodes[n].first)
		from := len(t.steps) + 1
		for _, e := range g.fairLoop(int32(n), component) {
			t.steps = append(t.steps, step{e.by, c.known.at(e.to)})
		}
		return c.explain(refuse.With(ErrLivelock, "steps %d to %d can repeat for ever", from, len(t.steps)), t, nil)
	}
	return nil
}

// afterSetbacks returns the edges that can follow a setback. Every loop is among them.
func (c *search) afterSetbacks() graph {
	g := make(graph, len(c.nodes))
	for todo := c.setbacks; len(todo) > 0; {
		n := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if g[n] != nil {
			continue
		}
		s := c.known.at(n)
		c.events = c.appendDue(slices.AppendSeq(c.events[:0], c.nodes[n].batches.operatorEvents()), s)
		g[n] = make([]edge, len(c.events))
		for i, e := range c.events {
			c.apply(c.next, s, e)
			g[n][i] = edge{e, c.nodeOf(c.next)}
			todo = append(todo, g[n][i].to)
		}
	}
	return g
}

func (g graph) due(n int32) (d duties) {
	for _, e := range g[n] {
		d = d.with(e.by.duties())
	}
	return d
}

// stillOwed returns the duties that an edge neither carries out nor makes impossible.
func (g graph) stillOwed(owed duties, e edge) duties {
	if owed.none() {
		return owed
	}
	return owed.without(e.by.duties()).within(g.due(e.to))
}

// components names each node's strongly connected component by one of its nodes.
// This is Tarjan's algorithm.
func (g graph) components() []int32 {
	component := slices.Repeat([]int32{nobody}, len(g))
	order, seen := make([]int32, len(g)), int32(0)
	var open []int32
	var walk func(n int32) (low int32)
	walk = func(n int32) int32 {
		seen++
		low, base := seen, len(open)
		order[n] = seen
		open = append(open, n)
		for _, e := range g[n] {
			if order[e.to] == 0 {
				low = min(low, walk(e.to))
			} else if component[e.to] == nobody {
				low = min(low, order[e.to])
			}
		}
		if low == order[n] {
			for _, inside := range open[base:] {
				component[inside] = n
			}
			open = open[:base]
		}
		return low
	}
	for n := range g {
		if order[n] == 0 {
			walk(int32(n))
		}
	}
	return component
}

// fairLoop returns a loop from start that neglects no duty. Its component has one.
func (g graph) fairLoop(start int32, component []int32) []edge {
	var loop []edge
	at, owed := start, g.due(start)
	wanted := func(e edge) bool { return g.stillOwed(owed, e) != owed || owed.none() && e.to == start }
	for !owed.none() || at != start {
		path := g.path(at, component, wanted)
		for _, e := range path {
			at = e.to
			owed = g.stillOwed(owed, e)
		}
		loop = append(loop, path...)
	}
	return loop
}

// path returns a shortest path within a component that ends in a wanted edge.
func (g graph) path(from int32, component []int32, wanted func(edge) bool) []edge {
	paths := map[int32][]edge{from: nil}
	for queue := []int32{from}; ; queue = queue[1:] {
		for _, e := range g[queue[0]] {
			if component[e.to] != component[from] {
				continue
			}
			path := append(slices.Clip(paths[queue[0]]), e)
			if wanted(e) {
				return path
			}
			if _, seen := paths[e.to]; !seen {
				paths[e.to] = path
				queue = append(queue, e.to)
			}
		}
	}
}
