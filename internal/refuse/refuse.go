// Package refuse gives the refusals of every package one shape.
package refuse

import (
	"fmt"
	"strings"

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

// As returns an error that wraps sentinel without repeating its text, and has a
// more exact reason.
func As(reason string, sentinel error, format string, args ...any) error {
	return upgradekit.Refuse(reason, "%.0w%w", sentinel, fmt.Errorf(format, args...))
}

// List spells the first few items for a message.
func List(items []string) string {
	const most = 12
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
