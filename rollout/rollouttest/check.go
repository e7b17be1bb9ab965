package rollouttest

import (
	"cmp"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

const defaultMaxStates = 2_000_000

// Stats tells how much a search covered.
type Stats struct {
	// States is the number of different states that were reached.
	States int
}

// Check searches every run of a scenario of up to 30 members: every order of
// partial batches, recoveries, crashes and changes of leader, from each first
// leader, with and without the bad revision. It returns nil only if all the
// invariants hold in all of them.
//
// The search is breadth-first, so an error that wraps [ErrViolation] or
// [ErrDeadlock] shows a shortest run that fails, and always the same one. If there
// is none, [ErrLivelock] shows the shortest way into a loop, and the loop. Other
// errors wrap [ErrInconclusive], [ErrPlanFailed] or [ErrInvalid].
func Check(s Scenario, invariants ...Invariant) (Stats, error) {
	m, err := newModel(s)
	switch {
	case err != nil:
		return Stats{}, err
	case len(s.Members) > maxMembers:
		return Stats{}, refuse.With(ErrInvalid, "the scenario has %d members, want at most %d", len(s.Members), maxMembers)
	case len(invariants) == 0:
		return Stats{}, refuse.With(ErrInvalid, "there is no invariant to check")
	}
	c := &search{model: m, limit: cmp.Or(s.MaxStates, defaultMaxStates), known: map[state]int32{}}
	for n, inv := range invariants {
		if fault := inv.faultOn(Cluster{Members: s.Members}); fault != "" {
			return Stats{}, refuse.With(ErrInvalid, "invariant %d (%q) %s", n+1, inv.name, fault)
		}
		if inv.finishes {
			c.finishes = true
		} else {
			c.safety = append(c.safety, inv)
		}
	}
	err = c.run()
	return Stats{States: len(c.nodes)}, err
}

// search is one call of Check.
type search struct {
	*model
	safety   []Invariant
	finishes bool
	limit    int

	known  map[state]int32 // index in nodes
	nodes  []node
	visits []visit // the queue, kept whole for the traces
	full   bool    // a state was left out for the limit
	// mayLoop is set once a plan restarts an updated member. Without that each
	// due event brings the end nearer.
	mayLoop bool
}

// node is a state that was reached.
type node struct {
	state   state
	crashes int32 // the fewest of any visit so far
	first   int32 // the first visit
	batch   set   // known from the first visit on
}

// visit is an arrival at a node. A node is visited again only with fewer crashes:
// a later arrival with as many can lead nowhere new, and nowhere sooner.
type visit struct {
	node, from int32
	crashes    int32
	by         event
}

func (c *search) reach(s state, from, crashes int32, by event) {
	n, ok := c.known[s]
	switch {
	case ok && c.nodes[n].crashes <= crashes:
		return
	case ok:
		c.nodes[n].crashes = crashes
	case len(c.nodes) == c.limit:
		c.full = true
		return
	default:
		n = int32(len(c.nodes))
		c.known[s], c.nodes = n, append(c.nodes, node{state: s, crashes: crashes, first: int32(len(c.visits))})
	}
	c.visits = append(c.visits, visit{n, from, crashes, by})
}

func (c *search) run() error {
	starts := c.starts(false)
	if c.BadRevision != nil {
		starts = append(starts, c.starts(true)...)
	}
	for _, s := range starts {
		c.reach(s, nobody, 0, event{})
	}
	for v := int32(0); int(v) < len(c.visits); {
		// An unsafe restart is one step longer than a deadlock at the same depth,
		// so it waits until the depth is done.
		var unsafe error
		for end := int32(len(c.visits)); v < end; v++ {
			if c.nodes[c.visits[v].node].first == v {
				if err := c.consult(v); err != nil {
					return err
				}
				if unsafe == nil {
					unsafe = c.judge(v)
				}
			}
			if unsafe == nil && !c.full {
				c.expand(v)
			}
		}
		if unsafe != nil {
			return unsafe
		}
		if c.full {
			return refuse.With(ErrInconclusive, "no fault in the first %d states, but there are more; raise MaxStates, or use fewer members or crashes", c.limit)
		}
	}
	if c.finishes && c.mayLoop {
		return c.livelock()
	}
	return nil
}

// consult asks for the plan of a visit's state, and reports a deadlock.
func (c *search) consult(v int32) error {
	n := &c.nodes[c.visits[v].node]
	plan, batch, err := c.plan(n.state)
	if err != nil {
		return c.explain(err, c.trace(v), nil)
	}
	for _, i := range batch {
		n.batch |= 1 << i
		c.mayLoop = c.mayLoop || !n.state.outdated(i)
	}
	if !c.finishes || n.state.done() {
		return nil
	}
	for range c.progress(n.state, n.batch) {
		return nil
	}
	return c.explain(errStopped, c.trace(v), plan.Held)
}

var errStopped = refuse.With(ErrDeadlock, "the rollout is not done, and nothing is left to restart or to wait for")

// judge tries the invariants on each part of the batch of a visit's state.
func (c *search) judge(v int32) error {
	n := c.nodes[c.visits[v].node]
	if n.batch == 0 || len(c.safety) == 0 {
		return nil
	}
	before, tried := c.observe(n.state), 0
	for part := range parts(n.batch) {
		if tried++; tried > c.limit { // Each part leads to a state of its own.
			c.full = true
			break
		}
		after := n.state.move(phaseGone, part.list()...)
		r := Restart{IDs: c.ids(part), Before: before, After: c.observe(after)}
		for _, inv := range c.safety {
			if err := inv.check(r); err != nil {
				t := c.trace(v)
				t.steps = append(t.steps, step{event{eventRestart, part}, after})
				return c.explain(refuse.With(ErrViolation, "%s: %w", inv.name, err), t, nil)
			}
		}
	}
	return nil
}

func (c *search) expand(v int32) {
	n, crashes := c.nodes[c.visits[v].node], c.visits[v].crashes
	for e, next := range c.progress(n.state, n.batch) {
		if c.reach(next, v, crashes, e); c.full {
			return
		}
	}
	for e, next := range c.takeOvers(n.state) {
		c.reach(next, v, crashes, e)
	}
	if int(crashes) < c.Crashes {
		for e, next := range c.crashes(n.state) {
			c.reach(next, v, crashes+1, e)
		}
	}
}

// trace returns the run that led to a visit.
func (c *search) trace(v int32) trace {
	var t trace
	for ; c.visits[v].from != nobody; v = c.visits[v].from {
		t.steps = append(t.steps, step{c.visits[v].by, c.nodes[c.visits[v].node].state})
	}
	slices.Reverse(t.steps)
	t.start = c.nodes[c.visits[v].node].state
	return t
}
