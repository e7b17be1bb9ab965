package rollout

import (
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Amount is a number of members, or a share of them. The zero Amount is none.
type Amount struct {
	n       int // -1: unlimited
	percent bool
}

// Count returns an amount of n members. A negative n is unlimited.
func Count(n int) Amount { return Amount{n: max(n, -1)} }

// ParseAmount reads a count such as "2", or a share from "1%" to "100%". A share
// is rounded down, but is at least 1. The error wraps [ErrInvalid].
func ParseAmount(s string) (Amount, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent && (n < 1 || n > 100) {
		return Amount{}, refuse.With(ErrInvalid, `amount %.64q, want a count such as "0" or "2", or a share from "1%%" to "100%%"`, s)
	}
	return Amount{n: int(n), percent: percent}, nil
}

// String returns a as [ParseAmount] reads it, or "unlimited".
func (a Amount) String() string {
	switch {
	case a.n < 0:
		return "unlimited"
	case a.percent:
		return strconv.Itoa(a.n) + "%"
	}
	return strconv.Itoa(a.n)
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

// Budget lets a selected member go while the selected members that are
// unavailable or picked stay within maxUnavailable. A share is of the selected
// members, in any state. The name "*" in [Policy.Disabled] spares a budget.
func Budget(name string, maxUnavailable Amount, of Selector) Guard {
	return newGuard(name, kindBudget, func(r *round, _ *part) tally {
		selected, total, used := r.selected(of), 0, 0
		for i := range r.members {
			if selected[i] {
				total++
				used += 1 - r.cost(i)
			}
		}
		limit := maxUnavailable.of(total)
		var full *held // shared, as it changes only with a pick
		return tally{
			check: func(i int) error {
				if !selected[i] || used+r.cost(i) <= limit {
					return nil
				}
				if full == nil || full.n[0] != used {
					full = &held{reason: "BudgetExhausted", format: "the budget is %[3]d, with %[2]d unavailable or restarting", n: [3]int{used, limit}}
				}
				return full
			},
			pick: func(i int) {
				if selected[i] {
					used += r.cost(i)
				}
			},
		}
	}, of)
}
