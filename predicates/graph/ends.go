package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/upgradekit/upgradekit/predicates"
)

const (
	olmV0 = predicates.PolicyReplacesChain
	olmV1 = predicates.PolicyCatalogProvided
)

// flow says where [Follow] ends from every entry of one channel, under one OLM.
//
// An entry can always stay, so each hop is to an entry of a better rank. Hence there
// is no loop, and going from the best rank to the worst finds all ends in one pass:
// if 1.0 hops to 1.1, it ends where 1.1 does, and that is already known.
type flow struct {
	*channel
	policy predicates.UpgradePolicy
	rank   []int // by entry; Resolve prefers the lower
	end    []int // by entry

	open   []bool // by entry: whether a hop may lead there
	ranges []int  // the open entries with a skipRange, by rank
}

// newFlow needs a channel with a head.
func newFlow(c *channel, policy predicates.UpgradePolicy) *flow {
	n := len(c.entries)
	f := &flow{channel: c, policy: policy, rank: make([]int, n), end: make([]int, n), open: make([]bool, n)}
	byRank := make([]int, n)
	for i, e := range c.entries {
		byRank[i] = i
		f.rank[i] = f.rankOf(i)
		f.open[i] = policy == olmV1 || c.onChain(e.bundle)
	}
	slices.SortStableFunc(byRank, func(i, j int) int { return cmp.Compare(f.rank[i], f.rank[j]) })
	for _, i := range byRank {
		if f.open[i] && !c.entries[i].SkipRange.IsZero() {
			f.ranges = append(f.ranges, i)
		}
	}
	for _, i := range byRank {
		f.end[i] = i
		next := f.successor(c.entries[i].bundle.Installed(), f.rank[i])
		if next >= 0 && !f.ties(i, next) {
			f.end[i] = f.end[next]
		}
	}
	return f
}

func (f *flow) rankOf(i int) int {
	b := f.entries[i].bundle
	if f.policy == olmV0 {
		if depth, ok := f.depths[b.Name]; ok {
			return depth
		}
		return math.MaxInt
	}
	if b.Deprecated != "" {
		return 2*len(f.entries) - i
	}
	return len(f.entries) - i
}

// ties reports whether only their names rank two entries. Then the installed one wins.
func (f *flow) ties(i, j int) bool {
	a, b := f.entries[i].bundle, f.entries[j].bundle
	return f.policy == olmV1 && (a.Deprecated == "") == (b.Deprecated == "") && predicates.Compare(a, b) == 0
}

// successor returns the best entry one hop from a bundle whose rank is below
// limit, or -1.
func (f *flow) successor(from predicates.Installed, limit int) int {
	best := -1
	for _, i := range f.named[from.Name] {
		if f.open[i] && f.rank[i] < limit {
			best, limit = i, f.rank[i]
		}
	}
	for _, i := range f.ranges {
		if f.rank[i] >= limit {
			break
		}
		if f.entries[i].SkipRange.Contains(from.Version) {
			return i
		}
	}
	return best
}

// endFrom returns the entry where a bundle ends, which need not be in the channel.
// It is -1 if the bundle can neither stay nor hop.
func (f *flow) endFrom(from predicates.Installed) int {
	i := f.find(from)
	if i < 0 {
		i = f.successor(from, math.MaxInt)
	}
	if i < 0 {
		return -1
	}
	return f.end[i]
}

// arrives reports whether an entry ends at the head.
func (f *flow) arrives(i int) bool { return f.entries[f.end[i]].bundle == f.head }
