package rollout

import (
	"strconv"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/text"
)

// The sentinels. The reason of each, as read by [upgradekit.Reason], is its name
// without "Err". A hold or a warning has a more exact one.
var (
	// ErrInvalid is for a policy or a member list that cannot be planned: no guards,
	// a nil selector, a repeated ID or guard name, an unknown state, a Leaving member
	// that is not Gone, or a bad group or amount.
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

// The reasons of holds and warnings, as read by [upgradekit.Reason].
const (
	ReasonBudgetExhausted = "BudgetExhausted" // by a [Budget]
	ReasonBelowFloor      = "BelowFloor"      // by a [Floor]
	ReasonQuorumAtRisk    = "QuorumAtRisk"    // by a [Quorum]
	ReasonNotItsTurn      = "NotItsTurn"      // by [After] or [KeepLast]
	ReasonOtherDomain     = "OtherDomain"     // by [OneDomain]
	ReasonStarting        = "Starting"        // the member is Starting
	ReasonGone            = "Gone"            // the member is Gone
	ReasonMayRecover      = "MayRecover"      // the member may recover, and an updated one is Down
	ReasonRepairLimit     = "RepairLimit"     // by [Policy.MaxRepairs]
	ReasonLowerNotUp      = "LowerNotUp"      // by [Member.Ordered]
	ReasonAllOrNone       = "AllOrNone"       // in a full restart, another member is held

	ReasonFloorLowered  = "FloorLowered"  // no restart could keep a floor or a quorum
	ReasonUnknownMember = "UnknownMember" // a group names a member that the cluster lacks
	ReasonNoVoters      = "NoVoters"      // a quorum selects no member
	ReasonNoMembers     = "NoMembers"     // a budget or a canary selects no member
	ReasonNoDomain      = "NoDomain"      // a member lacks the label of [OneDomain]
	ReasonUnknownGuard  = "UnknownGuard"  // there is no such guard to disable
	ReasonRequiredGuard = "RequiredGuard" // the guard cannot be disabled
)

// first stands for many names in a message. It keeps the lowest, so that the
// message does not depend on their order.
type first struct {
	name string
	n    int
}

func (f *first) add(name string) {
	f.n++
	if f.n == 1 || name < f.name {
		f.name = name
	}
}

func (f first) String() string { return text.AndMore(strconv.Quote(f.name), f.n-1) }
