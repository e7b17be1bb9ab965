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
	g := make(graph, len(c.nodes))
	for n, node := range c.nodes {
		for e, next := range c.progress(node.state, node.batch) {
			g[n] = append(g[n], edge{e, c.known[next]})
		}
	}
	component := g.components()
	met, loops := make([]duties, len(g)), make([]bool, len(g))
	for n, own := range component {
		met[own] |= ^g.due(int32(n))
		for _, e := range g[n] {
			if component[e.to] == own {
				met[own], loops[own] = met[own]|e.by.duties(), true
			}
		}
	}
	for n, own := range component { // Nodes are in the order of their depth.
		if !loops[own] || ^met[own] != 0 {
			continue
		}
		t := c.trace(c.nodes[n].first)
		from := len(t.steps) + 1
		for _, e := range g.fairLoop(int32(n), component) {
			t.steps = append(t.steps, step{e.by, c.nodes[e.to].state})
		}
		return c.explain(refuse.With(ErrLivelock, "steps %d to %d can repeat for ever", from, len(t.steps)), t, nil)
	}
	return nil
}

func (g graph) due(n int32) (d duties) {
	for _, e := range g[n] {
		d |= e.by.duties()
	}
	return d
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
		order[n], open = seen, append(open, n)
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
	meets := func(e edge) duties { return e.by.duties() | ^g.due(e.to) }
	for at, owed := start, g.due(start); owed != 0 || at != start; {
		for _, e := range g.path(at, component, func(e edge) bool { return owed&meets(e) != 0 || owed == 0 && e.to == start }) {
			loop, at, owed = append(loop, e), e.to, owed&^meets(e)
		}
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
				paths[e.to], queue = path, append(queue, e.to)
			}
		}
	}
}
