package preflight

import "github.com/upgradekit/upgradekit"

// The errors of this package wrap one of these, or pass on an error of the package
// that was asked. The reason of each, as read by [upgradekit.Reason], is its name
// without "Err".
var (
	// ErrBlocked is for a hop that a finding blocks. The error also wraps the
	// finding's Err. For the kind "addon" its reason is "AddonBlocks".
	ErrBlocked = upgradekit.Refuse("Blocked", "blocked")
	// ErrNoOffer is for a target without an offer.
	ErrNoOffer = upgradekit.Refuse("NoOffer", "no offer")
	// ErrRemoved is for an API that a Kubernetes version does not serve any more.
	ErrRemoved = upgradekit.Refuse("Removed", "removed API")
	// ErrUnchecked is for a Kubernetes version that is newer than the table of removals.
	ErrUnchecked = upgradekit.Refuse("Unchecked", "unchecked")
	// ErrUnsupported is for a Kubernetes version that a [Component] cannot get a release for.
	// Its more exact reasons are NoPath, NoImage for a pool's OS, and NeedsKubernetes for an operator.
	ErrUnsupported = upgradekit.Refuse("Unsupported", "unsupported Kubernetes version")
	// ErrWarning is for what may stall an upgrade. Its reason is NotReady,
	// RuntimeDropped, NeverEvicts, NoEvictionNow or another more exact one.
	ErrWarning = upgradekit.Refuse("Warning", "warning")
	// ErrMalformed is for input that makes no sense, such as an unset version.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed")
	// ErrInvalid is for a fault in the calling program: a nil check, or a finding
	// that blocks and does not say where.
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid check")
)
