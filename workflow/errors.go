package workflow

import (
	"fmt"
	"time"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/waiting"
)

// Every error of this package wraps one of these, unless it passes on your own. Its
// reason, as read by [upgradekit.Reason], is the name without "Err".
var (
	// ErrInvalid is for a fault in the phases or the [Config], and for the zero [State].
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid workflow")
	// ErrMalformed is for a state that cannot be read.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed")
	// ErrManual is wrapped by [Manual].
	ErrManual = upgradekit.Refuse("Manual", "a person must act")
	// ErrWaiting is wrapped by [Wait]. [Workflow.Step] never returns it.
	ErrWaiting = upgradekit.Refuse("Waiting", "waiting")
	// ErrUnknownPhase is for a hop in which a phase has started that this workflow lacks.
	ErrUnknownPhase = upgradekit.Refuse("UnknownPhase", "unknown phase")
	// ErrPanicked is for a panic in one of your functions.
	ErrPanicked = upgradekit.Refuse("Panicked", "panicked")
)

// Wait says that a phase is not finished, and why. A retryAfter that is not positive means a second.
func Wait(retryAfter time.Duration, why string) error {
	return waiting.New(ErrWaiting, retryAfter, why)
}

// Manual says that a person must act, and how. The status is [StatusBlocked], and the phase is
// called again.
func Manual(advice string) error { return refuse.With(ErrManual, "%s", advice) }

// caught turns a panic into an error. It must be deferred.
func caught(err *error) {
	if value := recover(); value != nil {
		*err = refuse.With(ErrPanicked, "%s", fmt.Sprint(value))
	}
}
