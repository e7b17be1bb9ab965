package predicates

import (
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
)

// illFormed returns p, which has an unset argument and so refuses all. Its refusals
// keep their reason, and also wrap [ErrMalformed] so that [Not] never makes one a yes.
func illFormed[T any](p Predicate[T]) Predicate[T] {
	return marked(func(item T) error {
		err := p(item)
		return refuse.As(upgradekit.Reason(err), ErrMalformed, "%w (the predicate has an unset argument)", err)
	})
}

// marked returns p as a function that isIllFormed knows by its code. So [And] finds one without
// calling the parts after a refusal, which may rely on those before them.
//
//go:noinline
func marked[T any](p Predicate[T]) Predicate[T] {
	return func(item T) error { return p(item) }
}

func isIllFormed[T any](p Predicate[T]) bool {
	return reflect.ValueOf(p).Pointer() == reflect.ValueOf(marked[T](nil)).Pointer()
}

// malformed returns a predicate that refuses all with [ErrMalformed].
func malformed[T any](why string) Predicate[T] {
	err := refuse.With(ErrMalformed, "%s", why)
	return marked(func(T) error { return err })
}

// combined returns whole, which the named function made of parts, or a predicate
// that refuses all if a part is nil.
func combined[T any](name string, parts []Predicate[T], whole Predicate[T]) Predicate[T] {
	if slices.ContainsFunc(parts, func(p Predicate[T]) bool { return p == nil }) {
		return malformed[T](name + " was given a nil predicate")
	}
	return whole
}
