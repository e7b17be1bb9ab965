// Package refuse gives the refusals of every package one shape.
package refuse

import (
	"fmt"

	"github.com/upgradekit/upgradekit"
)

// With returns "sentinel: detail", with the sentinel's reason.
func With(sentinel error, format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(sentinel), "%w: %w", sentinel, fmt.Errorf(format, args...))
}

// In returns "place: err", with err's reason.
func In(err error, format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(err), "%s: %w", fmt.Sprintf(format, args...), err)
}
