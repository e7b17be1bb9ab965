package preflight

import (
	"cmp"
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// Check is one thing that depends on the Kubernetes version. It gets the control
// plane's version now and after each hop. Its error is for bad input, such as an
// unknown package.
//
// [Run] may call a check several times, with different versions, so it must keep
// no state between calls.
type Check func(versions []semverx.Version) ([]Finding, error)

// Finding is what a [Check] has to say about one version of the control plane.
type Finding struct {
	// At says when: it is to be done, or holds, while the control plane is at this
	// version. [Run] replaces a version that it did not pass with the first one that
	// is within or above it, and an unset one with the version that runs now.
	At semverx.Version
	// Kind and Name say what, such as "addon" and "coredns".
	Kind, Name string
	// Action is one of package channel's actions, [Absent], [Warns], [Refused] or [Blocks].
	Action string
	// From and To are a move. Each is unset where there is none, or it is unknown.
	From, To semverx.Version
	// Why is for people, and its wording may change.
	Why string
	// Err is set for a problem.
	Err error
	// Blocks says that the control plane may not go to At. No hop goes to the
	// version that runs now, so there it stops nothing. A block on the minor that
	// runs now stops a hop to another of its patches.
	Blocks bool
}

// The kinds of this package's findings.
const (
	KindAddon    = "addon"    // from [Addons] and [Compatible]
	KindOperator = "operator" // from [Operator]
	KindAPI      = "api"      // from [RemovedAPIs]
	KindNode     = "node"     // from [Nodes]
	KindBudget   = "budget"   // from [Drains]
)

// The actions of a finding that is not a move.
const (
	Absent  = "Absent"  // there is no entry for this version, and none is needed to go on
	Warns   = "Warns"   // it deserves a look, and does not fail the verdict
	Refused = "Refused" // a problem that does not stop the control plane
	Blocks  = "Blocks"  // a problem that does
)

// maxName is how many bytes of a name a message shows.
const maxName = 253

// withProblem returns f as a finding about err.
func (f Finding) withProblem(action string, err error) Finding {
	f.Action = action
	f.Why = err.Error()
	f.Err = err
	f.Blocks = action == Blocks
	return f
}

// refusal says that f blocks its hop.
func (f Finding) refusal() error {
	reason := "Blocked"
	if f.Kind == KindAddon {
		reason = "AddonBlocks"
	}
	cause := f.Err
	if cause == nil {
		cause = errors.New(text.Escape(cmp.Or(f.Why, "the check does not say why")))
	}
	kind := text.Escape(cmp.Or(f.Kind, "check"))
	return refuse.As(reason, ErrBlocked, "%s %s blocks the hop to %s: %w", kind, text.Quote(f.Name, maxName), f.At, cause)
}

// validate checks the argument of a [Check], which a program may call by itself.
func validate(versions []semverx.Version) error {
	if len(versions) == 0 || slices.ContainsFunc(versions, semverx.Version.IsZero) {
		return refuse.With(ErrMalformed, "a Kubernetes version is missing: want the one that runs now, and the one after each hop")
	}
	return nil
}
