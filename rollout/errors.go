package rollout

import (
	"fmt"

	"github.com/upgradekit/upgradekit"
)

// The sentinels. The reason of each, as read by [upgradekit.Reason], is its name
// without "Err". A hold or a warning has a more exact one.
var (
	// ErrInvalid is for a policy or a member list that cannot be planned.
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid")
	// ErrBlocked is for the error of a [Gate] or a [NewGuard] to wrap. It says
	// that waiting will not help, which can make the status [StatusBlocked].
	ErrBlocked = upgradekit.Refuse("Blocked", "blocked")
	// ErrHeld is wrapped by every hold but those of gates and custom guards,
	// which are the caller's own errors.
	ErrHeld = upgradekit.Refuse("Held", "held")
	// ErrWarning is wrapped by every warning.
	ErrWarning = upgradekit.Refuse("Warning", "warning")
)

// held is formatted only when it is read: a large cluster has thousands of holds
// in each plan, and few are ever shown.
type held struct {
	reason string
	format string // text is argument 1, and the numbers follow
	text   string
	n      [3]int
}

func (h *held) Error() string  { return fmt.Sprintf(h.format, h.text, h.n[0], h.n[1], h.n[2]) }
func (h *held) Reason() string { return h.reason }
func (h *held) Unwrap() error  { return ErrHeld }

// Equal lets cmp.Diff compare plans.
func (h *held) Equal(o *held) bool { return *h == *o }

// first stands for many names in a message. It keeps the lowest, so that the
// message does not depend on their order.
type first struct {
	name string
	n    int
}

func (f *first) add(name string) {
	if f.n++; f.n == 1 || name < f.name {
		f.name = name
	}
}

func (f first) String() string {
	if f.n > 1 {
		return fmt.Sprintf("%q and %d more", f.name, f.n-1)
	}
	return fmt.Sprintf("%q", f.name)
}
