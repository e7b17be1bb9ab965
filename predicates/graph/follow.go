package graph

import (
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
)

// Follow returns the hops that [predicates.Resolve] takes when left alone: it
// installs each answer and asks again, until Resolve stays. Unlike with [Path],
// q.Range applies to every hop, and the end may be a dead end.
//
// With an error it returns the hops so far. The error is that of Resolve, or it
// wraps [ErrNoPath] with the reason Loop if the next hop would be to a bundle that
// an earlier hop installed.
func Follow(bundles []*predicates.Bundle, q predicates.Query) ([]Hop, error) {
	bundles = withoutNil(bundles)
	var hops []Hop
	var quick *shortcut
	visited := map[*predicates.Bundle]bool{}
	for {
		to := quick.next(q.Installed)
		if to == nil {
			res, err := predicates.Resolve(bundles, q)
			if err != nil || res.Stay {
				return hops, err
			}
			to = res.Bundle
		}
		if visited[to] {
			last := hops[len(hops)-1].To
			return hops, refuse.As(ReasonLoop, ErrNoPath, "the upgrades never end: %s leads back to %s", last.Name, to.Name)
		}
		visited[to] = true
		if len(hops) == 0 {
			hops = append(hops, hop(start(bundles, q), to, q.Channels))
			quick = newShortcut(bundles, q)
		} else {
			hops = append(hops, hop(*q.Installed, to, q.Channels))
		}
		installed := to.Installed()
		q.Installed = &installed
	}
}

// shortcut finds Resolve's next bundle among the successors alone. Resolve itself
// explains every bundle that it rejects, which is too slow for each hop of a long chain.
type shortcut struct {
	q        predicates.Query
	channels []*channel
}

// newShortcut takes a query that Resolve has accepted. It returns nil for a policy
// without edges.
func newShortcut(bundles []*predicates.Bundle, q predicates.Query) *shortcut {
	policy, err := predicates.ParseUpgradePolicy(string(q.Policy))
	if err != nil || policy != olmV0 && policy != olmV1 {
		return nil
	}
	q.Policy = policy
	if q.Require == nil {
		q.Require = predicates.And[*predicates.Bundle]()
	}
	return &shortcut{q: q, channels: channelsFor(bundles, q)}
}

// next returns the bundle to hop to. It returns nil if there is no hop or if it
// cannot tell, and then Resolve has the last word.
func (s *shortcut) next(from *predicates.Installed) *predicates.Bundle {
	if s == nil || from.Name == "" || from.Version.IsZero() {
		return nil
	}
	step := search{q: s.q}
	step.q.Installed = from
	var choices []*node
	seen := map[*predicates.Bundle]bool{}
	offer := func(c *channel, b *predicates.Bundle) {
		if seen[b] || !s.q.Range.IsZero() && !s.q.Range.Contains(b.Version) {
			return
		}
		seen[b] = true
		if n := step.admit(c, b); n != nil {
			choices = append(choices, n)
		}
	}
	for _, c := range s.channels {
		if i := c.find(*from); i >= 0 {
			offer(c, c.entries[i].bundle)
		}
		for i := range c.successors(*from) {
			offer(c, c.entries[i].bundle)
		}
	}
	best, err := step.best(choices)
	if err != nil || from.Is(best.bundle) {
		return nil
	}
	return best.bundle
}
