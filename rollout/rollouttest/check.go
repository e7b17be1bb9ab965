package rollouttest

import (
	"cmp"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

const defaultMaxStates = 5_000_000

// Stats tells how much a search covered.
type Stats struct {
	// States is the number of different states that were reached.
	States int
}

// Check searches every run of a scenario of up to 30 members and 30 Elections:
// every order of partial batches, drains, recoveries, crashes and changes of leader,
// from each first leader, with and without the bad revision. It returns nil only if
// all the invariants hold in all of them.
//
// The search is breadth-first, so an error that wraps [ErrViolation] or
// [ErrDeadlock] shows a shortest run that fails, and always the same one. If there
// is none, [ErrLivelock] shows the shortest way into a loop, and the loop. Other
// errors wrap [ErrInconclusive], [ErrPlanFailed] or [ErrInvalid].
//
// The states multiply with each member, unless they are [Scenario.Interchangeable].
func Check(s Scenario, invariants ...Invariant) (Stats, error) {
	m, err := newModel(s)
	switch {
	case err != nil:
		return Stats{}, err
	case len(s.Members) > maxMembers:
		return Stats{}, refuse.With(ErrInvalid, "the scenario has %d members, want at most %d", len(s.Members), maxMembers)
	case len(s.Elections) > maxElections:
		return Stats{}, refuse.With(ErrInvalid, "the scenario has %d elections, want at most %d", len(s.Elections), maxElections)
	case len(invariants) == 0:
		return Stats{}, refuse.With(ErrInvalid, "there is no invariant to check")
	}
	alike := m.classes()
	for n, inv := range invariants {
		fault := inv.faultOn(Cluster{Members: s.Members})
		if fault == "" {
			fault = m.tellsApart(inv, alike)
		}
		if fault != "" {
			return Stats{}, refuse.With(ErrInvalid, "invariant %d (%q) %s", n+1, inv.name, fault)
		}
	}
	c := newSearch(m, invariants, alike)
	err = c.run()
	if err == errAsymmetric { //nolint:errorlint // It is never wrapped.
		c = newSearch(m, invariants, nil)
		err = c.run()
	}
	return Stats{States: len(c.nodes)}, err
}

func newSearch(m *model, invariants []Invariant, alike []class) *search {
	size := stateSize(len(m.Members), len(m.elections))
	c := &search{model: m, limit: cmp.Or(m.MaxStates, defaultMaxStates), known: newTable(size), next: make(state, size)}
	if len(alike) > 0 {
		c.symmetry = &symmetry{classes: alike, elections: len(m.elections), forms: newTable(size), form: make(state, size)}
	}
	for _, inv := range invariants {
		if inv.finishes {
			c.finishes = true
		} else {
			c.safety = append(c.safety, inv)
			c.custom = c.custom || !inv.builtIn
		}
	}
	return c
}

// search is one call of Check.
type search struct {
	*model
	safety   []Invariant
	custom   bool // one of those is the user's
	finishes bool
	limit    int
	symmetry *symmetry // nil in a full search

	known  table
	nodes  []node  // by the number of their state
	visits []visit // the queue, kept whole for the traces
	full   bool    // a state was left out for the limit
	// setbacks are the nodes whose plan restarts or prepares an updated member, or
	// releases an outdated one. Any other due event brings the end nearer, so every
	// loop has one.
	setbacks []int32

	// These are reused from one state to the next.
	next      state
	following []byte // several states
	hashes    []uint32
	events    []event
	orders    orders
	restart   Restart
}

// node is a state that was reached.
type node struct {
	crashes int32   // the fewest of any visit so far
	first   int32   // the first visit
	batches batches // known from the first visit on
}

// visit is an arrival at a node. A node is visited again only with fewer crashes:
// a later arrival with as many can lead nowhere new, and nowhere sooner.
type visit struct {
	node, from int32
	crashes    int32
	by         event
}

func (c *search) reach(s state, hash uint32, from, crashes int32, by event) {
	var form *standIn
	if c.symmetry != nil {
		form = c.symmetry.standInFor(s)
		if form.node != nobody && c.nodes[form.node].crashes <= crashes {
			return
		}
	}
	n := c.known.find(s, hash)
	switch {
	case n != nobody && c.nodes[n].crashes <= crashes:
		return
	case n != nobody:
		c.nodes[n].crashes = crashes
	case len(c.nodes) == c.limit:
		c.full = true
		return
	default:
		n = c.known.add(s, hash)
		c.nodes = append(doubled(c.nodes, 1), node{crashes: crashes, first: int32(len(c.visits))})
	}
	if form != nil {
		form.node = n
	}
	c.visits = append(doubled(c.visits, 1), visit{n, from, crashes, by})
}

// nodeOf returns the node of a state that was reached, or of its stand-in.
func (c *search) nodeOf(s state) int32 {
	if c.symmetry != nil {
		return c.symmetry.standInFor(s).node
	}
	return c.known.find(s, c.known.hash(s))
}

func (c *search) begin(bad bool) {
	for s := range c.starts(bad) {
		c.reach(s, c.known.hash(s), nobody, 0, event{})
		if c.full {
			return
		}
	}
}

func (c *search) run() error {
	c.begin(false)
	if c.BadRevision != nil {
		c.begin(true)
	}
	for v := int32(0); int(v) < len(c.visits); {
		// An unsafe restart is one step longer than a deadlock at the same depth,
		// so it waits until the depth is done.
		var unsafe error
		for end := int32(len(c.visits)); v < end; v++ {
			needsPlan := false
			if c.nodes[c.visits[v].node].first == v {
				needsPlan = !c.borrowPlan(v)
			}
			if needsPlan {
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
	if c.finishes && len(c.setbacks) > 0 {
		return c.livelock()
	}
	return nil
}

// expand reaches every state that follows a visit's.
func (c *search) expand(v int32) {
	n, crashes := c.visits[v].node, c.visits[v].crashes
	s := c.known.at(n)
	c.events = c.events[:0]
	for e := range c.nodes[n].batches.operatorEvents() {
		c.events = append(c.events, e)
		if len(c.events) == maxAtOnce {
			c.follow(v, crashes)
		}
		if c.full {
			return
		}
	}
	c.events = c.appendLuck(c.appendDue(c.events, s), s)
	c.follow(v, crashes)
	if int(crashes) < c.Crashes {
		c.events = c.appendCrashes(c.events, s)
		c.follow(v, crashes+1)
	}
}

// maxAtOnce bounds the list of events, as a batch can have a billion parts.
const maxAtOnce = 64

// follow reaches the state after each of c.events, and empties that list. It hashes
// all before it looks up any, so that their cache misses overlap.
func (c *search) follow(v, crashes int32) {
	s := c.known.at(c.visits[v].node)
	c.following = slices.Grow(c.following[:0], len(c.events)*len(s))
	next := func(i int) state { return c.following[i*len(s) : (i+1)*len(s)] }
	for i, e := range c.events {
		c.apply(next(i), s, e)
	}
	c.hashes = c.hashes[:0]
	for i := range c.events {
		c.hashes = append(c.hashes, c.known.hash(next(i)))
	}
	c.known.prefetch(c.hashes)
	for i, e := range c.events {
		c.reach(next(i), c.hashes[i], v, crashes, e)
	}
	c.events = c.events[:0]
}

// trace returns the run that led to a visit.
func (c *search) trace(v int32) trace {
	var t trace
	for ; c.visits[v].from != nobody; v = c.visits[v].from {
		t.steps = append(t.steps, step{c.visits[v].by, c.known.at(c.visits[v].node)})
	}
	slices.Reverse(t.steps)
	t.start = c.known.at(c.visits[v].node)
	return t
}
