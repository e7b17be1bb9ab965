package channel

import "github.com/upgradekit/upgradekit"

// Every error of this package wraps one of these. Its reason, as read by
// [upgradekit.Reason], is the name without "Err".
var (
	// ErrMalformed is for a bad record, version, name, prefix or resourceVersion.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed")
	// ErrDowngrade is for a candidate below the installed version.
	ErrDowngrade = upgradekit.Refuse("Downgrade", "downgrade")
	// ErrUnordered is for a candidate that cannot be compared with the
	// installed version, and so might be a downgrade.
	ErrUnordered = upgradekit.Refuse("Unordered", "versions cannot be ordered")
	// ErrNewerGeneration is for a record that a newer tool wrote.
	ErrNewerGeneration = upgradekit.Refuse("NewerGeneration", "installed by a newer tool")
	// ErrTooLarge is for input over a limit, such as 256 KiB of annotations.
	ErrTooLarge = upgradekit.Refuse("TooLarge", "too large")
)
