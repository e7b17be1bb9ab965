package migrate

import (
	"context"
	"reflect"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Convert lets a step written against an older API type U run on T. The
// function to makes a U from a T, and back writes a U into a T.
//
// An older type often lacks newer fields. If the step changed nothing, the
// object is not converted back. Otherwise, if the round trip alone would alter
// the object, the step fails with [ErrLossy] and names the field: make back keep
// what U cannot hold.
func Convert[T, U any](s Step[U], to func(T) (U, error), back func(U, T) error) Step[T] {
	step := Step[T]{ID: s.ID, Version: s.Version, Description: s.Description, Effect: s.Effect, Repeatable: s.Repeatable, InMemory: s.InMemory}
	if s.Up == nil || to == nil || back == nil || !changesInPlace[U]() {
		return step // New refuses it.
	}
	if s.When != nil {
		step.When = func(obj T) bool {
			old, err := to(obj)
			return err != nil || s.When(old) // Up reports the error.
		}
	}
	step.Up = func(ctx context.Context, obj T, notes *Notes) error {
		clone, equal := handling[T](notes)
		// Each conversion gets a copy, as it may share maps and slices with its source.
		var old, untouched U
		for _, u := range []*U{&old, &untouched} {
			var err error
			if *u, err = to(clone(obj)); err != nil {
				return refuse.In(err, "converting to %T", old)
			}
		}
		if err := s.Up(ctx, old, notes); err != nil || reflect.DeepEqual(old, untouched) {
			return err
		}
		trial := clone(obj)
		err := back(untouched, trial)
		if err == nil && !equal(obj, trial) {
			// JSON turns an empty map or list into none, and nothing is lost by that.
			if a, b := withoutEmpty(obj), withoutEmpty(trial); !deepEqual(a, b) {
				return refuse.With(ErrLossy, "converting to %T and back changes %s", old, difference(a, b))
			}
		}
		if err == nil {
			err = back(old, obj)
		}
		if err != nil {
			return refuse.In(err, "converting back from %T", old)
		}
		return nil
	}
	return step
}

// handling returns the registry's Clone and Equal. There are none for a step
// that is called directly, or for the middle type of a nested Convert.
func handling[T any](notes *Notes) (clone func(T) T, equal func(a, b T) bool) {
	if notes != nil {
		if cfg, ok := notes.config.(*Config[T]); ok {
			return cfg.Clone, cfg.Equal
		}
	}
	return deepCopy[T], deepEqual[T]
}
