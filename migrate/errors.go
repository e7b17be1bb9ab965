package migrate

import "github.com/upgradekit/upgradekit"

// The sentinels. The reason of each, as read by [upgradekit.Reason], is its name
// without "Err".
var (
	// ErrInvalid is for a fault in a [Config] or its steps. [New] finds most, but a
	// Clone or SetMarker that does not work shows only during a migration.
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid registry")
	// ErrMalformed is for a marker or a version on an object that cannot be read.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed")
	// ErrStepsRemoved is for an object older than [Config.Oldest].
	ErrStepsRemoved = upgradekit.Refuse("StepsRemoved", "steps removed")
	// ErrOutOfOrder is for an object that lacks a step at or below its marker's
	// version, which means that the step was renamed or inserted late. Repeatable
	// steps are exempt; see also [Config.AllowOutOfOrder]. A renamed step above the
	// version of a half-migrated object cannot be told from a new one, but
	// migratetest's Frozen catches it before release.
	ErrOutOfOrder = upgradekit.Refuse("OutOfOrder", "step out of order")
	// ErrManual is wrapped by [Manual].
	ErrManual = upgradekit.Refuse("Manual", "a person must act")
	// ErrWaiting is what an error from [Wait] matches under [errors.Is].
	ErrWaiting = upgradekit.Refuse("Waiting", "a step is not finished")
	// ErrLossy is for a conversion or a store that drops a value.
	ErrLossy = upgradekit.Refuse("Lossy", "a value would be lost")

	// ErrConflict, from a [Store], says that the object changed since it was read.
	ErrConflict = upgradekit.Refuse("Conflict", "the object has changed")
	// ErrGone, from a [Store], says that the object was deleted.
	ErrGone = upgradekit.Refuse("Gone", "the object is gone")
	// ErrRejected, from a [Store], says that a write did not happen and that
	// repeating it is pointless, as after a failed validation.
	ErrRejected = upgradekit.Refuse("Rejected", "the write was rejected")
)
