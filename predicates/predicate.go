package predicates

import (
	"errors"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Predicate accepts with nil. Its error is the reason for refusing.
//
// One that is built from a nil function or predicate, or from an unset version or
// range, is ill-formed: it refuses all with an error that wraps [ErrMalformed].
// [Not] passes that error on, and [Or] wraps it unless another alternative accepts.
// An [And] with an ill-formed part is ill-formed, wherever that part stands.
type Predicate[T any] func(T) error

// And accepts what all of ps accept, and otherwise gives the first refusal.
// With no predicates it accepts everything, and with a nil one nothing.
func And[T any](ps ...Predicate[T]) Predicate[T] {
	if i := slices.IndexFunc(ps, isIllFormed); i >= 0 {
		return ps[i]
	}
	ps = slices.Clone(ps)
	return combined("And", ps, func(item T) error {
		for _, p := range ps {
			if err := p(item); err != nil {
				return err
			}
		}
		return nil
	})
}

// Or accepts what any of ps accepts, and otherwise wraps every refusal, with the
// reason of the first. With no predicates, or a nil one, it accepts nothing.
func Or[T any](ps ...Predicate[T]) Predicate[T] {
	ps = slices.Clone(ps)
	or := combined("Or", ps, func(item T) error {
		var causes []any
		var first error
		for _, p := range ps {
			err := p(item)
			if err == nil {
				return nil
			}
			causes = append(causes, err)
			if first == nil {
				first = err
			}
		}
		if first == nil {
			return refuse.With(ErrNoMatch, "Or has no alternatives")
		}
		return upgradekit.Refuse(upgradekit.Reason(first), "%w"+strings.Repeat(", and %w", len(causes)-1), causes...)
	})
	if len(ps) > 0 && !slices.ContainsFunc(ps, func(p Predicate[T]) bool { return !isIllFormed(p) }) {
		return marked(or)
	}
	return or
}

// Not accepts what p refuses, and refuses the rest with [ErrNoMatch] and the
// message why. It passes on [ErrMalformed], which is a fault in p and not an answer.
func Not[T any](p Predicate[T], why string) Predicate[T] {
	if isIllFormed(p) {
		return p
	}
	refuseAll := Where(func(T) bool { return false }, why)
	return combined("Not", []Predicate[T]{p}, func(item T) error {
		switch err := p(item); {
		case err == nil:
			return refuseAll(item)
		case errors.Is(err, ErrMalformed):
			return err
		}
		return nil
	})
}

// Where accepts the items for which ok is true, and refuses the rest with
// [ErrNoMatch] and the message why.
func Where[T any](ok func(T) bool, why string) Predicate[T] {
	if ok == nil {
		return malformed[T]("Where was given a nil function")
	}
	err := refuse.As(upgradekit.Reason(ErrNoMatch), ErrNoMatch, "%s", why)
	return func(item T) error {
		if ok(item) {
			return nil
		}
		return err
	}
}

// Rejection is an item with the reason that it was refused.
type Rejection[T any] struct {
	Item T
	Err  error
}

// Filter splits items into those that p accepts and the rest, each in order.
// A nil p rejects all with [ErrMalformed].
func Filter[T any](items []T, p Predicate[T]) (kept []T, rejected []Rejection[T]) {
	if p == nil {
		p = malformed[T]("Filter was given a nil predicate")
	}
	for _, item := range items {
		if err := p(item); err != nil {
			rejected = append(rejected, Rejection[T]{Item: item, Err: err})
		} else {
			kept = append(kept, item)
		}
	}
	return kept, rejected
}
