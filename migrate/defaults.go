package migrate

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// DryRunner is a [Store] that fills in defaults, as an API server does, and can
// show them before it writes. [Registry.Run] asks it if there are repeatable
// steps, since a removed field that comes back as its default makes such a step
// run again. If the step would then overwrite a value, Run writes nothing and
// fails with [ErrLossy]. T must survive JSON.
type DryRunner[T any] interface {
	Store[T]

	// DryRun returns what Commit would, errors included, and stores nothing. It
	// must change neither argument.
	DryRun(ctx context.Context, before, after T) (T, error)
}

// checkDefaults refuses a write if a default makes a repeatable step overwrite a
// value. It runs the steps with and without the defaults, and blames those for a
// change that happens only with them.
//
// Say a step moves size to replicas, and size defaults to 3:
//
//	before               after        predicted
//	size 5               replicas 5   size 3, replicas 5   the next run loses 5
//	size 3, replicas 5   replicas 3   size 3, replicas 3   this run loses 5
//	size 3               replicas 3   size 3, replicas 3   nothing is lost
func (p *pass[T]) checkDefaults(ctx context.Context, before, after T, staged Staged[T]) error {
	predicted := staged.Predicted
	next := p.repeated(ctx, predicted)
	if p.cfg.Equal(next, predicted) {
		return nil
	}
	var j jsonView[T]
	was, written, stored := j.leaves(before), j.leaves(after), j.leaves(predicted)
	var returned []string
	for _, path := range slices.Sorted(maps.Keys(was)) {
		if written[path] != was[path] && stored[path] != written[path] {
			returned = append(returned, path)
		}
	}

	// The next run. A zero that was moved may be left out of after, so once a
	// field has returned, filling in another counts as overwriting too.
	with, without := j.leaves(next), j.leaves(p.repeated(ctx, after))
	for _, path := range pathsOf(written, with) {
		value := written[path]
		if (value != "" || len(returned) > 0) && stored[path] == value && without[path] == value && with[path] != value {
			if err := staged.excused(path, overwriteError(path, value, with[path], returned)); err != nil {
				return err
			}
		}
	}

	// This run, if the field that returns was a default to begin with.
	undefaulted := j.decode(withoutReturned(j.tree(before), j.tree(after), j.tree(predicted)), before)
	if j.err != nil {
		return refuse.With(ErrInvalid, "the objects of a DryRunner must survive JSON: %w", j.err)
	}
	with, without = j.leaves(p.repeated(ctx, before)), j.leaves(p.repeated(ctx, undefaulted))
	for _, path := range pathsOf(was) {
		value := was[path]
		if !isZeroLeaf(value) && without[path] == value && with[path] != value && written[path] != value {
			if err := staged.excused(path, overwriteError(path, value, with[path], returned)); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeated returns a copy of obj after the repeatable steps that it has reached.
// A step that fails is skipped, as its changes would never be saved.
func (p *pass[T]) repeated(ctx context.Context, obj T) T {
	for _, s := range p.repeatable {
		if !p.marker.version.IsZero() && !p.marker.has(s.ID) {
			continue
		}
		changed := p.cfg.Clone(obj)
		if wanted, err := s.wanted(changed); err != nil || !wanted {
			continue
		}
		if _, err := p.up(ctx, s, changed); err == nil {
			obj = changed
		}
	}
	return obj
}

// withoutReturned returns before, with after's value wherever the store would
// put before's back. All three are decoded JSON, and before is changed in place.
func withoutReturned(before, after, predicted any) any {
	if reflect.DeepEqual(before, predicted) {
		return after
	}
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		predicted, _ := predicted.(map[string]any)
		for key, value := range before {
			before[key] = withoutReturned(value, after[key], predicted[key])
			if before[key] == nil && value != nil {
				delete(before, key)
			}
		}
	case []any:
		after, _ := after.([]any)
		predicted, _ := predicted.([]any)
		for i := range min(len(before), len(after), len(predicted)) {
			before[i] = withoutReturned(before[i], after[i], predicted[i])
		}
	}
	return before
}

func overwriteError(path, value, replacement string, returned []string) error {
	cause := "a default"
	if len(returned) > 0 {
		cause = "the default of " + text.List(returned)
	}
	return refuse.With(ErrLossy, "%s is %s, and %s would make a repeatable step overwrite it with %s; "+
		"remove that default from the CRD, or have the step keep a value that is set", path, spell(value), cause, spell(replacement))
}
