// Package waiting has the error with which a step or a phase says that it is not finished.
package waiting

import "time"

// Error is a wait.
type Error struct {
	RetryAfter time.Duration
	Why        string
	sentinel   error
}

// New returns a wait that matches a sentinel. A retryAfter that is not positive becomes one
// second, since to a controller zero means never.
func New(sentinel error, retryAfter time.Duration, why string) *Error {
	if retryAfter <= 0 {
		retryAfter = time.Second
	}
	return &Error{retryAfter, why, sentinel}
}

func (w *Error) Error() string { return w.Why }

// Is matches the sentinel.
func (w *Error) Is(target error) bool { return target == w.sentinel }

// Only returns the soonest wait in err's tree, or nil if anything else is in it: a wait must
// not hide a failure that it was joined with.
func Only(err error) (soonest *Error) {
	switch err := err.(type) { //nolint:errorlint // This is the walk over the tree.
	case *Error:
		return err
	case interface{ Unwrap() error }:
		return Only(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, branch := range err.Unwrap() {
			w := Only(branch)
			if w == nil {
				return nil
			}
			if soonest == nil || w.RetryAfter < soonest.RetryAfter {
				soonest = w
			}
		}
	}
	return soonest
}
