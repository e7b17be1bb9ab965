package rollout

import (
	"math"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Amount is a number of members, or a share of them. The zero Amount is none.
type Amount struct {
	n       int // -1: unlimited
	percent bool
}

const unlimited = "unlimited"

// Count returns an amount of n members. A negative n is unlimited, and so is one
// above the 32 bits of a Kubernetes count.
func Count(n int) Amount {
	if n < 0 || n > math.MaxInt32 {
		return Amount{n: -1}
	}
	return Amount{n: n}
}

// ParseAmount reads a count such as "2", a share from "1%" to "100%", or
// "unlimited". A share is rounded down, but is at least 1. The error wraps [ErrInvalid].
func ParseAmount(s string) (Amount, error) {
	if strings.TrimSpace(s) == unlimited {
		return Count(-1), nil
	}
	digits, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent && (n < 1 || n > 100) {
		return Amount{}, refuse.With(ErrInvalid, `amount %.64q, want a count such as "0" or "2", or a share from "1%%" to "100%%"`, s)
	}
	return Amount{n: int(n), percent: percent}, nil
}

// String returns a as [ParseAmount] reads it.
func (a Amount) String() string {
	switch {
	case a.n < 0:
		return unlimited
	case a.percent:
		return strconv.Itoa(a.n) + "%"
	}
	return strconv.Itoa(a.n)
}

// MarshalText returns the text of [Amount.String].
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads text as [ParseAmount] does.
func (a *Amount) UnmarshalText(text []byte) error {
	parsed, err := ParseAmount(string(text))
	if err == nil {
		*a = parsed
	}
	return err
}

// Equal reports whether a and b are the same amount.
func (a Amount) Equal(b Amount) bool { return a == b }

func (a Amount) of(total int) int {
	switch {
	case a.n < 0:
		return total
	case a.percent:
		return max(1, total*a.n/100)
	}
	return a.n
}

// Budget lets a selected member restart while the selected members that are
// unavailable or picked stay within maxUnavailable. A share is of the selected
// members, in any state. The name "*" in [Policy.Disabled] does not disable a budget.
//
// It ignores lag: a member that is Up but still catching up counts as available.
// For that, add a [Floor] or a [Quorum]. A budget that selects no member holds no one,
// and warns. It also selects a member that is not Up, if it would with the labels that
// the member lacks filled in from another of its set.
func Budget(name string, maxUnavailable Amount, of Selector) Guard {
	return newGuard(name, kindBudget, func(r *round, _ *part) tally {
		taken := func(m *Member) bool { return !m.available() }
		selected := r.selected(of)
		for i := range selected {
			selected[i] = selected[i] || r.joins(i, of)
		}
		return &budgetTally{slots: r.slots(maxUnavailable, selected, taken)}
	}, of)
}

type budgetTally struct {
	slots
	full *held[budgetFull] // shared, as it changes only with a pick
}

func (t *budgetTally) check(i int) error {
	if t.fits(i) {
		return nil
	}
	if t.full == nil || t.full.why.used != t.used {
		t.full = hold(budgetFull{limit: t.limit, used: t.used})
	}
	return t.full
}

// Canary lets the first members go. The rest wait while closed is not nil: for a
// soak time, an analysis, an approval. If waiting will not open it, wrap
// [ErrBlocked]. Selected members that are updated, Gone, prepared or picked count
// towards first. Like a budget, it does not apply to a full restart.
func Canary(name string, first Amount, closed error, of Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, _ *part) tally {
		taken := func(m *Member) bool { return !m.Outdated || m.State == StateGone || m.Prepared }
		return &canaryTally{slots: r.slots(first, r.selected(of), taken), closed: r.stillClosed(closed)}
	}, of)
}

type canaryTally struct {
	slots
	closed error
}

func (t *canaryTally) check(i int) error {
	if t.fits(i) {
		return nil
	}
	return t.closed
}

// slots counts some of the selected members against a limit.
type slots struct {
	members     []Member
	selected    []bool
	taken       func(*Member) bool // whether a member counts before it is picked
	used, limit int
}

func (r *round) slots(limit Amount, selected []bool, taken func(*Member) bool) slots {
	s := slots{members: r.members, selected: selected, taken: taken}
	total := 0
	for i := range r.members {
		if !s.selected[i] {
			continue
		}
		total++
		if taken(&r.members[i]) {
			s.used++
		}
	}
	if total == 0 && len(r.members) > 0 {
		r.warn(ReasonNoMembers, "the selector matches no member, so this guard holds no one")
	}
	s.limit = limit.of(total)
	return s
}

// cost is 1 if picking a member takes another slot.
func (s *slots) cost(i int) int {
	if s.selected[i] && !s.taken(&s.members[i]) {
		return 1
	}
	return 0
}

func (s *slots) fits(i int) bool { return !s.selected[i] || s.used+s.cost(i) <= s.limit }
func (s *slots) pick(i int)      { s.used += s.cost(i) }
