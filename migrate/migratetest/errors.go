package migratetest

import "github.com/upgradekit/upgradekit"

// The sentinels. The reason of each, as read by [upgradekit.Reason], is its name
// without "Err".
var (
	// ErrInvalid is for a [Suite] or [Harness] that cannot prove anything.
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid test")
	// ErrViolation is for a registry or a store that fails a check.
	ErrViolation = upgradekit.Refuse("Violation", "check failed")
	// ErrStale is for a golden or lock file that [Suite.Update] would write.
	ErrStale = upgradekit.Refuse("Stale", "file out of date")

	// ErrCrashed is what a [Store] returns from a crash until [Store.Restart].
	ErrCrashed = upgradekit.Refuse("Crashed", "injected crash")
	// ErrLostReply is what a [Store] returns for [FaultLostReply].
	ErrLostReply = upgradekit.Refuse("LostReply", "injected loss of the reply")
)
