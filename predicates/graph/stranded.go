package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
)

// stranded returns an error for each entry from which [Follow] or [Path] does not
// end at the head.
func (c *channel) stranded() []error {
	errs := make([]error, len(c.entries))
	if c.head == nil {
		return errs
	}
	isHead := func(i int) bool { return c.entries[i].bundle == c.head }
	always := func(*predicates.Bundle) bool { return true }
	beatsHead := func(i int) bool {
		b := c.entries[i].bundle
		if deprecated := c.head.Deprecated != ""; deprecated != (b.Deprecated != "") {
			return deprecated
		}
		return order(b, c.head) > 0
	}
	v0, v1 := newFlow(c, olmV0), newFlow(c, olmV1)
	// What arrives by itself has a way, so only the rest is searched.
	wayV0 := c.leadsTo(v0.arrives, c.onChain)
	wayV1 := c.leadsTo(func(i int) bool { return isHead(i) || v1.arrives(i) }, always)
	detour := c.leadsTo(beatsHead, always)

	const offChain = "each way there passes an entry that is skipped or off the chain"
	staysV0, staysV1 := v0.explainer(), v1.explainer()
	for i := range c.entries {
		endV1 := c.entries[v1.end[i]].bundle
		if isHead(i) {
			if !v1.arrives(i) {
				errs[i] = refuse.As(ReasonStranded, ErrNoPath, "it is the head, but OLM v1 leaves it for %s", endV1.Name)
			}
			continue
		}
		var whyV0, whyV1 string
		switch {
		case wayV0[i] == nil:
			whyV0 = "as " + offChain
		case !v0.arrives(i):
			whyV0 = staysV0(v0.end[i])
		}
		switch {
		case detour[i] != nil && (v1.arrives(i) || detour[i] == endV1):
			whyV1 = "which prefers " + detour[i].Name
		case !v1.arrives(i):
			whyV1 = staysV1(v1.end[i])
		}
		why := underOLM(whyV0, whyV1)
		switch {
		case wayV1[i] == nil:
			why = "under OLM v0 or v1: no edges lead there"
		case wayV0[i] == nil && whyV1 == "":
			why = "under OLM v0: " + offChain
		}
		if why != "" {
			errs[i] = refuse.As(ReasonStranded, ErrNoPath, "it does not get to the head %s %s", c.head.Name, why)
		}
	}
	return errs
}

// underOLM joins what goes wrong under each OLM. It is "" if nothing does.
func underOLM(v0, v1 string) string {
	switch {
	case v0 != "" && v1 != "":
		return fmt.Sprintf("under OLM v0, %s, or under v1, %s", v0, v1)
	case v0 != "":
		return "under OLM v0, " + v0
	case v1 != "":
		return "under OLM v1, " + v1
	}
	return ""
}

// explainer returns a function that says why OLM stays at an entry. Many entries
// share one end, so it remembers its answers.
func (f *flow) explainer() func(end int) string {
	known := map[int]string{}
	return func(end int) string {
		if known[end] == "" {
			known[end] = "which stays at " + f.entries[end].bundle.Name + f.because(end)
		}
		return known[end]
	}
}

// because says why OLM v1 does not take the best edge from an end, if there is one.
func (f *flow) because(end int) string {
	if f.policy == olmV0 {
		return ""
	}
	here := f.entries[end].bundle
	i := f.successor(here.Installed(), math.MaxInt)
	if i < 0 || f.entries[i].bundle == here {
		return ""
	}
	next := f.entries[i].bundle
	if next.Deprecated != "" && here.Deprecated == "" {
		return " because " + next.Name + " is deprecated"
	}
	return " because " + next.Name + " is not higher"
}

// leadsTo returns for each entry a goal that it is or leads to, or nil. Every hop
// must be to an allowed bundle.
func (c *channel) leadsTo(goal func(int) bool, allowed func(*predicates.Bundle) bool) []*predicates.Bundle {
	found := make([]*predicates.Bundle, len(c.entries))
	var queue, rest []int
	for i, e := range c.entries {
		if goal(i) {
			found[i] = e.bundle
			queue = append(queue, i)
		} else {
			rest = append(rest, i)
		}
	}
	slices.Reverse(queue) // The highest goal is the one to name.
	for ; len(queue) > 0 && len(rest) > 0; queue = queue[1:] {
		to := c.entries[queue[0]]
		if !allowed(to.bundle) {
			continue
		}
		reach := func(i int) {
			if found[i] == nil {
				found[i] = found[queue[0]]
				queue = append(queue, i)
			}
		}
		for _, name := range to.names() {
			if i, ok := c.index[name]; ok {
				reach(i)
			}
		}
		if to.SkipRange.IsZero() {
			continue
		}
		for _, i := range rest {
			if found[i] == nil && to.SkipRange.Contains(c.entries[i].bundle.Version) {
				reach(i)
			}
		}
	}
	return found
}
