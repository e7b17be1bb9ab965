// Package refuse gives the refusals of every package one shape.
package refuse

import (
	"fmt"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/text"
)

// With returns "sentinel: detail", with the sentinel's reason. As in [In] and [As],
// the detail is escaped as a whole, so it may hold users' text.
func With(sentinel error, format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(sentinel), "%w: %w", sentinel, text.Escaped(fmt.Errorf(format, args...)))
}

// Lines is [With] for a detail of several lines, which the caller has escaped.
func Lines(sentinel error, format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(sentinel), "%w: %w", sentinel, fmt.Errorf(format, args...))
}

// In returns "place: err", with err's reason.
func In(err error, format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(err), "%s: %w", text.Escape(fmt.Sprintf(format, args...)), err)
}

// As returns an error that wraps sentinel without repeating its text, and has a
// more exact reason.
func As(reason string, sentinel error, format string, args ...any) error {
	return upgradekit.Refuse(reason, "%w%w", unsaid{sentinel}, text.Escaped(fmt.Errorf(format, args...)))
}

// unsaid wraps an error, and has no text.
type unsaid struct{ err error }

func (unsaid) Error() string   { return "" }
func (u unsaid) Unwrap() error { return u.err }
