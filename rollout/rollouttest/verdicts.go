package rollouttest

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// consult asks for the plan of a visit's state, and reports a deadlock.
func (c *search) consult(v int32) error {
	n := c.visits[v].node
	s, o := c.known.at(n), &c.orders
	plan, err := c.plan(s, o)
	if err != nil {
		return c.explain(err, c.trace(v), nil)
	}
	c.setBatches(n, batches{eventRestart: setOf(o.restart), eventPrepare: setOf(o.prepare), eventRelease: setOf(o.release)})
	if c.symmetry != nil && slices.ContainsFunc(o.restart, func(i int) bool { return !s.outdated(i) }) {
		return errAsymmetric
	}
	if !c.finishes || !o.empty() || c.done(s) {
		return nil
	}
	c.events = c.appendDue(c.events[:0], s)
	if len(c.events) > 0 {
		return nil
	}
	return c.explain(errStopped, c.trace(v), plan.Held)
}

var errStopped = refuse.With(ErrDeadlock, "the rollout is not done, and nothing is left to restart or to wait for")

// borrowPlan gives a visit's state the plan of an earlier one that looks the same
// to a policy and to an invariant, and reports whether it found one.
//
// The two differ only in a bad revision, which cannot be seen. So their restarts
// have been judged already. Nor is this state a deadlock: the spec is yet to be
// fixed, or a member to go Down.
func (c *search) borrowPlan(v int32) bool {
	if c.BadRevision == nil {
		return false
	}
	n, twin := c.visits[v].node, c.next
	copy(twin, c.known.at(n))
	twin.setBad(false)
	for i := range c.Members {
		if twin.phase(i) == phaseDoomed {
			twin.setPhase(i, phaseStarting)
		}
	}
	if slices.Equal(twin, c.known.at(n)) {
		return false
	}
	earlier := c.known.find(twin, c.known.hash(twin))
	if earlier == nobody || earlier > n {
		return false
	}
	c.setBatches(n, c.nodes[earlier].batches)
	return true
}

// setBatches records the plan of a node, and whether it is a setback.
func (c *search) setBatches(n int32, b batches) {
	c.nodes[n].batches = b
	s, outdated := c.known.at(n), set(0)
	for i := range (b[eventRestart] | b[eventPrepare] | b[eventRelease]).all() {
		if s.outdated(i) {
			outdated |= 1 << i
		}
	}
	if (b[eventRestart]|b[eventPrepare])&^outdated != 0 || b[eventRelease]&outdated != 0 {
		c.setbacks = append(c.setbacks, n)
	}
}

// judge tries the invariants on each part of what a visit's plan restarts or prepares.
func (c *search) judge(v int32) error {
	n := c.visits[v].node
	s, b := c.known.at(n), c.nodes[n].batches
	b[eventRelease] = 0
	if b == (batches{}) || len(c.safety) == 0 {
		return nil
	}
	r, tried := &c.restart, 0
	if c.custom {
		r.Before = Cluster{} // The user may keep what an invariant is given.
	}
	c.observeInto(&r.Before, s)
	for e := range b.operatorEvents() {
		tried++
		if tried > c.limit { // Each part leads to a state of its own.
			c.full = true
			break
		}
		if c.custom {
			*r = Restart{Before: r.Before}
		}
		c.apply(c.next, s, e)
		c.observeInto(&r.After, c.next)
		r.IDs = c.appendIDs(r.IDs[:0], e.who)
		if err := c.tryInvariants(e.kind, r); err != nil {
			t := c.trace(v)
			t.steps = append(t.steps, step{e, c.next})
			return c.explain(err, t, nil)
		}
	}
	return nil
}

func (c *search) tryInvariants(kind eventKind, r *Restart) error {
	for _, inv := range c.safety {
		if kind == eventPrepare && !inv.builtIn {
			continue
		}
		if err := inv.check(*r); err != nil {
			return refuse.With(ErrViolation, "%s: %w", inv.name, err)
		}
	}
	return nil
}
