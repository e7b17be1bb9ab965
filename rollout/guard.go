package rollout

import (
	"slices"
	"strconv"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Guard is a named rule that can hold a member back. It is immutable. A fault in
// its arguments is reported by [Policy.Plan]. The zero Guard is invalid.
type Guard struct {
	name  string
	parts []part
	fault string
}

// part is one rule of a guard. Only AllOf makes a guard of several.
type part struct {
	kind                     kind
	always, required, strict bool
	// start sets up the rule for one plan.
	start func(r *round, p *part) tally
}

type kind byte

const (
	kindRolling  kind = iota // only for a rolling plan
	kindCapacity             // the same, and it judges the repair of a Running member
	kindBudget               // like kindCapacity, and not disabled by "*"
	kindGate                 // also for a full restart
)

// tally is a rule's running count during one plan. Members are given by their
// index in the round.
type tally interface {
	// check says why a member may not go, given the picks so far, or returns nil.
	check(i int) error
	// pick counts a member as restarting.
	pick(i int)
}

func newGuard(name string, k kind, start func(*round, *part) tally, selectors ...Selector) Guard {
	g := Guard{name: name, parts: []part{{kind: k, start: start}}}
	if anyNil(selectors...) {
		g.fault = "has a nil selector; use All or None"
	}
	return g
}

// Name returns the name that holds report and [Policy.Disabled] matches.
func (g Guard) Name() string { return g.name }

// MarshalJSON always fails, as a guard would not survive it.
func (g Guard) MarshalJSON() ([]byte, error) {
	return nil, refuse.With(ErrInvalid, "guard %q is code, and has no JSON form", g.name)
}

// Always returns a guard that holds Down members too: for a pause or an approval. On a
// guard that orders members, it can keep crashed ones waiting for each other, which
// rollouttest finds. It cannot keep an order between versions, since an evicted pod
// comes back on its template.
func (g Guard) Always() Guard { return g.with(func(p *part) { p.always = true }) }

// Required returns a guard that cannot be disabled.
func (g Guard) Required() Guard { return g.with(func(p *part) { p.required = true }) }

// Strict returns a guard that never lowers a floor, even if that means the
// rollout cannot finish.
func (g Guard) Strict() Guard { return g.with(func(p *part) { p.strict = true }) }

func (g Guard) with(change func(*part)) Guard {
	g.parts = slices.Clone(g.parts)
	for i := range g.parts {
		change(&g.parts[i])
	}
	return g
}

// AllOf joins guards under one name, by which they are reported and disabled.
// Each keeps its own modifiers, so a required part still runs when the whole is
// disabled, and a budget still runs under "*". A hold has the error of the first
// part that refuses.
func AllOf(name string, guards ...Guard) Guard {
	all := Guard{name: name}
	for _, g := range guards {
		all.parts = append(all.parts, g.parts...)
		if fault := g.check(); all.fault == "" && fault != "" {
			all.fault = "has a part " + strconv.Quote(g.name) + " that " + fault
		}
	}
	return all
}

// check returns what is wrong with g, or "".
func (g Guard) check() string {
	if g.fault == "" && len(g.parts) == 0 {
		return "has no rule"
	}
	return g.fault
}

// Gate holds the selected members with the error closed, and is open while that
// is nil. Use it for cluster health, soak time, an approval, a pause or a
// failed lookup. If waiting will not open it, wrap [ErrBlocked].
func Gate(name string, closed error, of Selector) Guard {
	return newGuard(name, kindGate, func(r *round, _ *part) tally {
		return &gateTally{round: r, closed: r.stillClosed(closed), of: of}
	}, of)
}

type gateTally struct {
	round  *round
	closed error
	of     Selector
}

func (t *gateTally) check(i int) error {
	if t.closed != nil && t.of(t.round.members[i]) {
		return t.closed
	}
	return nil
}

func (*gateTally) pick(int) {}

// View is what a custom guard sees, and must not change or keep.
type View struct {
	// Members is the whole cluster, in the policy's order. Picked are those in
	// this plan so far; they still have the state that they were observed in.
	//
	// In a rolling plan, Members shows a prepared member that is Up as Starting,
	// unless it is the candidate.
	Members, Picked []Member
}

// NewGuard returns a guard that holds a candidate for which check returns an
// error. If waiting will not help, wrap [ErrBlocked]. To tell Waiting from
// Blocked, check is also asked about a cluster that has recovered, so it must have
// no effects.
func NewGuard(name string, check func(candidate Member, v View) error) Guard {
	g := newGuard(name, kindGate, func(r *round, _ *part) tally {
		t := &customTally{round: r, ask: check, shown: slices.Clip(r.members)}
		if r.rolling && anyPrepared(r.members) {
			t.shown = slices.Clone(r.members)
			for i := range t.shown {
				if t.shown[i].Prepared && t.shown[i].State == StateUp {
					t.shown[i].State = StateStarting
				}
			}
		}
		return t
	})
	if check == nil {
		g.fault = "has a nil function"
	}
	return g
}

type customTally struct {
	round  *round
	ask    func(Member, View) error
	shown  []Member
	picked []Member
}

func (t *customTally) check(i int) error {
	candidate, toOthers := t.round.members[i], t.shown[i]
	t.shown[i] = candidate
	err := t.ask(candidate, View{Members: t.shown, Picked: slices.Clip(t.picked)})
	t.shown[i] = toOthers
	return t.round.stillClosed(err)
}

func (t *customTally) pick(i int) { t.picked = append(t.picked, t.round.members[i]) }
