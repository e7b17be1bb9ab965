package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/text"
)

var (
	// ErrMalformed matches every [Error] whose reason is Malformed.
	ErrMalformed = upgradekit.Refuse("Malformed", "malformed input")
	// ErrTooLarge matches input over a limit on size, nesting or aliases.
	ErrTooLarge = upgradekit.Refuse("TooLarge", "too large")
	// ErrEmpty matches input without a document. Its reason is Malformed.
	ErrEmpty = upgradekit.Refuse("Malformed", "empty input: want a JSON or YAML document")

	errYAMLSyntax = errors.New("invalid YAML")
	errTooDeep    = fmt.Errorf("%w: nested more than %d deep", ErrTooLarge, maxDepth)
)

// Error is a fault at a place in the input. It holds on to none of the input.
type Error struct {
	File  string // "" if unknown
	Line  int    // from 1; 0 if unknown
	Field string // such as "items[2].metadata"; "" for a whole document
	Err   error
}

// Error returns "file:line: field: cause", without the unknown parts. It is
// escaped as a whole, as any part may repeat the input.
func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 && e.File != "" {
		place += fmt.Sprintf(":%d", e.Line)
	} else if e.Line > 0 {
		place = fmt.Sprintf("line %d", e.Line)
	}
	parts := slices.DeleteFunc([]string{place, e.Field, e.Err.Error()}, func(s string) bool { return s == "" })
	return text.Escape(strings.Join(parts, ": "))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Reason returns the reason of the cause, or Malformed if it has none.
func (e *Error) Reason() string {
	if reason := upgradekit.Reason(e.Err); reason != "Failed" {
		return reason
	}
	return "Malformed"
}

// Is reports whether target is [ErrMalformed] and describes e.
func (e *Error) Is(target error) bool { return target == ErrMalformed && e.Reason() == "Malformed" }

const maxShown = 80 // bytes of one key, value or line in a message

func quote(s string) string { return text.Quote(s, maxShown) }
