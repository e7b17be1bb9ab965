package graph

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
)

// search is a breadth-first search from the installed bundle. It stores no
// edges, since skipRanges can make quadratically many.
type search struct {
	q        predicates.Query
	channels []*channel
	nodes    [][]*node // for each entry of each channel; nil if it may not be installed
	levels   [][]*node // by number of hops; level 0 is the installed bundle, if it may stay
}

type node struct {
	bundle *predicates.Bundle
	depth  int // from the head under PolicyReplacesChain
	level  int // -1 until reached
	onPath bool
}

func newSearch(bundles []*predicates.Bundle, q predicates.Query) *search {
	s := &search{q: q, levels: [][]*node{nil}}
	nodes := map[*predicates.Bundle]*node{}
	for _, c := range channelsFor(bundles, q) {
		row := make([]*node, len(c.entries))
		for i, e := range c.entries {
			n, seen := nodes[e.bundle]
			if !seen {
				n = s.admit(c, e.bundle)
				nodes[e.bundle] = n
				if n != nil && n.level == 0 {
					s.levels[0] = append(s.levels[0], n)
				}
			}
			row[i] = n
		}
		s.channels, s.nodes = append(s.channels, c), append(s.nodes, row)
	}

	for from := []predicates.Installed{*q.Installed}; len(from) > 0; {
		var level []*node
		var next []predicates.Installed
		for _, f := range from {
			for n := range s.successors(f) {
				if n.level < 0 {
					n.level = len(s.levels)
					level, next = append(level, n), append(next, n.bundle.Installed())
				}
			}
		}
		s.levels, from = append(s.levels, level), next
	}
	return s
}

// admit returns a node for b, or nil if no hop may end there.
func (s *search) admit(c *channel, b *predicates.Bundle) *node {
	installed, chained := s.q.Installed.Is(b), s.q.Policy == predicates.PolicyReplacesChain
	if chained && !installed && !c.onChain(b) || s.q.Require(b) != nil {
		return nil
	}
	n := &node{bundle: b, level: -1, depth: math.MaxInt}
	if depth, ok := c.depths[b.Name]; ok {
		n.depth = depth
	}
	if installed {
		n.level = 0
	}
	return n
}

func (s *search) successors(from predicates.Installed) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i, c := range s.channels {
			for j := range c.successors(from) {
				if n := s.nodes[i][j]; n != nil && !yield(n) {
					return
				}
			}
		}
	}
}

// best returns the node that Resolve would prefer.
func (s *search) best(nodes []*node) (*node, error) {
	if s.q.Policy == predicates.PolicyReplacesChain {
		nearest := map[channelID]int{}
		catalogOf := func(n *node) channelID { return channelID{catalog: n.bundle.Catalog, priority: n.bundle.Priority} }
		for _, n := range nodes {
			if depth, ok := nearest[catalogOf(n)]; !ok || n.depth < depth {
				nearest[catalogOf(n)] = n.depth
			}
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.depth > nearest[catalogOf(n)] })
	}
	var bundles []*predicates.Bundle
	for _, n := range nodes {
		bundles = append(bundles, n.bundle)
	}
	res, err := predicates.Resolve(bundles, predicates.Query{Package: s.q.Package, Installed: s.q.Installed, Policy: predicates.PolicySelfCertified})
	if err != nil {
		return nil, err
	}
	return nodes[slices.Index(bundles, res.Bundle)], nil
}

// onward returns the successors at a level that lie on a shortest path.
func (s *search) onward(from predicates.Installed, level int) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for n := range s.successors(from) {
			if n.level == level && n.onPath && !yield(n) {
				return
			}
		}
	}
}

func (s *search) pathTo(end *node) ([]Hop, error) {
	end.onPath = true
	for level := end.level - 1; level > 0; level-- {
		for _, n := range s.levels[level] {
			for range s.onward(n.bundle.Installed(), level+1) {
				n.onPath = true
				break
			}
		}
	}
	var hops []Hop
	for from := *s.q.Installed; len(hops) < end.level; {
		var choices []*node
		for n := range s.onward(from, len(hops)+1) {
			choices, n.onPath = append(choices, n), false // so that it comes only once
		}
		n, err := s.best(choices)
		if err != nil {
			return nil, err
		}
		hops, from = append(hops, hop(from, n.bundle, s.q.Channels)), n.bundle.Installed()
	}
	return hops, nil
}

// noPath says why nothing that was reached will do.
func (s *search) noPath(bundles []*predicates.Bundle, goal predicates.Predicate[*predicates.Bundle]) error {
	q := s.q
	if q.Policy = predicates.PolicyNoDowngrade; goal != nil {
		q.Require = predicates.And(q.Require, goal)
	}
	wanted, err := predicates.Resolve(bundles, q)
	if err != nil && !errors.Is(err, predicates.ErrAmbiguous) {
		return refuse.With(ErrNoPath, "%w", err)
	}
	target := "what was asked for"
	if err == nil {
		target = wanted.Bundle.Name
	}
	how := "no allowed edge leaves it"
	if reached := slices.Concat(s.levels[1:]...); len(reached) > 0 {
		how = "the highest that it leads to is " + slices.MaxFunc(reached, func(a, b *node) int { return order(a.bundle, b.bundle) }).bundle.Name
	}
	detail := fmt.Sprintf("from %s to %s under policy %s: %s", q.Installed.Name, target, s.q.Policy, how)
	if b, why := s.requireBlocks(); b != nil {
		return refuse.With(ErrNoPath, "%s; %s would be next, but %w", detail, b.Name, why)
	}
	return refuse.With(ErrNoPath, "%s", detail)
}

// requireBlocks returns the highest bundle that is one edge from what was reached
// and that Require refuses, or nil.
func (s *search) requireBlocks() (blocked *predicates.Bundle, why error) {
	from := []predicates.Installed{*s.q.Installed}
	for _, n := range slices.Concat(s.levels[1:]...) {
		from = append(from, n.bundle.Installed())
	}
	refused := map[*predicates.Bundle]bool{}
	for _, f := range from {
		for i, c := range s.channels {
			for j := range c.successors(f) {
				if s.nodes[i][j] == nil {
					refused[c.entries[j].bundle] = true
				}
			}
		}
	}
	for _, b := range slices.Backward(slices.SortedFunc(maps.Keys(refused), order)) {
		if err := s.q.Require(b); err != nil {
			return b, err
		}
	}
	return nil, nil
}
