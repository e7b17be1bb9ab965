package refuse

import (
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit"
)

// The sentinels that package kube exports.
var (
	ErrInvalid     = upgradekit.Refuse("Invalid", "invalid")
	ErrRaced       = upgradekit.Refuse("Raced", "someone else changed the record")
	ErrNotObserved = upgradekit.Refuse("NotObserved", "not yet observed by its controller")
)

// Invalid returns a refusal that wraps [ErrInvalid].
func Invalid(format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(ErrInvalid), "%w: "+format, append([]any{ErrInvalid}, args...)...)
}

// Plain quotes s if it has a character that a terminal would not just show.
func Plain(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
