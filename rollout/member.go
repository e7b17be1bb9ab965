package rollout

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// State is how a member is doing.
type State string

// The states.
const (
	// StateUp is serving. It is the only state that counts as available.
	StateUp State = "Up"
	// StateStarting may recover by itself. A rolling plan does not restart it, unless
	// it is prepared and Running.
	StateStarting State = "Starting"
	// StateDown is stuck unready. If it is Running, it may serve all the same.
	StateDown State = "Down"
	// StateGone is terminating or missing.
	StateGone State = "Gone"
)

// Member is one pod, or anything else that is restarted as one. List the missing
// ones too, as [StateGone], or budgets and quorums will not know of them.
type Member struct {
	ID    string
	State State
	// Outdated says that the member must restart to get the wanted revision.
	Outdated bool
	// Ordered says that the member is created only while those of its set with a
	// lower ordinal are Up, as under OrderedReady. Set and ordinal come from the
	// ID. Plan holds an Up member while a lower one is not Up. Members of the same
	// batch, and full restarts, are exempt.
	Ordered bool
	// Leaving says that a Gone member is being scaled away, and will not come
	// back. It does not count towards [Policy.MaxRepairs], but is unavailable for
	// as long as it is listed.
	Leaving bool
	// Prepared says that the member was readied for a restart, by a drain for
	// instance, and not yet released. Guards count it as unavailable when they judge
	// the others, so a slow drain does not let a second one start. It is considered
	// first. Set it before the drain, and restart the member only if a later plan
	// picks it again.
	Prepared bool
	// Running says that a member which is not Up has its process running, and so may
	// still serve. Its repair is then a disruption, which [Budget], [Floor], [Quorum]
	// and [OneDomain] judge. An outdated, prepared member that is Starting and Running
	// is planned as Up, since its drain may be what made it unready.
	Running bool
	// MayRecover says that a Down member's trouble is recent, and may end by itself. It
	// is not repaired while an updated member is Down.
	MayRecover bool
	Labels     map[string]string
}

// normalize clears the facts that do not apply to a member's state, and makes a drained
// member Up. From then on, one that is Up and Running is only taken to be Up.
func normalize(members []Member) {
	for i := range members {
		m := &members[i]
		m.Running = m.Running && (m.State == StateStarting || m.State == StateDown)
		m.MayRecover = m.MayRecover && m.State == StateDown
		if m.State == StateStarting && m.Running && m.Prepared && m.Outdated {
			m.State = StateUp
		}
	}
}

// available reports whether the others can count on m.
func (m *Member) available() bool { return m.State == StateUp && !m.Prepared }

// Selector picks members. It must not change them. A nil Selector makes a policy
// invalid; use [All] or [None].
type Selector func(Member) bool

// All selects every member.
func All(Member) bool { return true }

// None selects no member.
func None(Member) bool { return false }

// Label selects the members that have a label with that value.
func Label(key, value string) Selector {
	return func(m Member) bool {
		v, ok := m.Labels[key]
		return ok && v == value
	}
}

// Not selects the members that s does not.
func Not(s Selector) Selector {
	if s == nil {
		return nil // Plan refuses it.
	}
	return func(m Member) bool { return !s(m) }
}

// And selects the members that all of ss select.
func And(ss ...Selector) Selector { return until(false, ss) }

// Or selects the members that any of ss selects.
func Or(ss ...Selector) Selector { return until(true, ss) }

// until asks each selector until one gives the deciding answer.
func until(deciding bool, ss []Selector) Selector {
	if anyNil(ss...) {
		return nil // Plan refuses it.
	}
	ss = slices.Clone(ss)
	return func(m Member) bool {
		for _, s := range ss {
			if s(m) == deciding {
				return deciding
			}
		}
		return !deciding
	}
}

func anyNil(ss ...Selector) bool {
	return slices.ContainsFunc(ss, func(s Selector) bool { return s == nil })
}

// ByOrdinal orders members by set name, then highest ordinal first, as a
// StatefulSet does. The ordinal is the digits that end an ID. It is a total order
// on any IDs.
func ByOrdinal(a, b Member) int { return ordinalOf(a.ID).compare(ordinalOf(b.ID)) }

// ordinal is an ID, taken apart.
type ordinal struct{ id, set, digits string }

func ordinalOf(id string) ordinal {
	i := len(id)
	for i > 0 && '0' <= id[i-1] && id[i-1] <= '9' {
		i--
	}
	o := ordinal{id, strings.TrimSuffix(id[:i], "-"), id[i:]}
	for len(o.digits) > 1 && o.digits[0] == '0' {
		o.digits = o.digits[1:]
	}
	return o
}

func (a ordinal) compare(b ordinal) int {
	switch {
	case a.set != b.set:
		return strings.Compare(a.set, b.set)
	case len(a.digits) != len(b.digits):
		return cmp.Compare(len(b.digits), len(a.digits))
	case a.digits != b.digits:
		return strings.Compare(b.digits, a.digits)
	}
	return strings.Compare(a.id, b.id)
}

// nilSelector is what a faulty OrderLast answers, so that Plan can refuse it.
const nilSelector = math.MinInt

// OrderLast puts the members that s selects after all others, and leaves the rest
// of the order to then, or to [ByOrdinal] if that is nil. An order is only a
// preference: if a member is held, a later one can restart first. For a rule, use
// [After].
func OrderLast(s Selector, then func(a, b Member) int) func(a, b Member) int {
	if s == nil {
		return func(Member, Member) int { return nilSelector }
	}
	if then == nil {
		then = ByOrdinal
	}
	return func(a, b Member) int {
		switch last := s(a); {
		case last == s(b):
			return then(a, b)
		case last:
			return 1
		}
		return -1
	}
}
