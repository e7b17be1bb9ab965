package migratetest

import (
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// EveryPath checks that one jump to the target leaves each object and its world
// as going release by release does, and as each single stopover does. Only the
// releases between the object's version and the target count.
//
// An earlier release is today's registry with that release as its target. If the
// jump needs a person, every path must too, and nothing else is compared.
func (s Suite[T]) EveryPath() error {
	r, _, err := s.setup()
	if err != nil {
		return err
	}
	releases, err := s.releases(r)
	if err != nil {
		return err
	}
	proved := false
	err = s.eachObject(func(obj T) error {
		_, want, err := s.reference(obj)
		if err != nil {
			return err
		}
		plan, err := r.Plan(obj)
		if err != nil || plan.From.IsZero() {
			return err
		}
		stops := slices.DeleteFunc(slices.Clone(releases), func(v semverx.Version) bool {
			return v.Compare(plan.From) <= 0 || v.Compare(plan.To) >= 0
		})
		proved = proved || len(stops) > 0
		return smallestFailure(stops, func(stops []semverx.Version) error {
			return s.travel(obj, slices.Concat([]semverx.Version{plan.From}, stops, []semverx.Version{plan.To}), want)
		})
	})
	if err == nil && !proved {
		return refuse.With(ErrInvalid, "no release lies between an object's version and the target %s; add an older object or a release", r.Config().Target)
	}
	return err
}

// smallestFailure tries each stop alone and then all together. If only that
// fails, it drops the stops that the failure does not need.
func smallestFailure(stops []semverx.Version, try func([]semverx.Version) error) error {
	for i := range stops {
		if err := try(stops[i : i+1]); err != nil {
			return err
		}
	}
	if len(stops) < 2 {
		return nil
	}
	failure := try(stops)
	for i := len(stops) - 1; failure != nil && i >= 0; i-- {
		fewer := slices.Concat(stops[:i], stops[i+1:])
		if err := try(fewer); err != nil {
			stops, failure = fewer, err
		}
	}
	return failure
}

// travel takes obj along a path that starts at its own version.
func (s Suite[T]) travel(obj T, path []semverx.Version, want state[T]) error {
	t, err := s.newTrial(obj)
	if err != nil {
		return err
	}
	names := make([]string, len(path))
	for i, v := range path {
		if names[i] = v.String(); i > 0 && err == nil {
			err = t.run(names[i])
		}
	}
	if err == nil && (want.blocked == nil || t.blocked == nil) {
		if diff := t.diff(want, t.state()); diff != "" {
			err = refuse.With(ErrViolation, "one jump (-) and this path (+) end differently%s", diff)
		}
	}
	if err != nil {
		return refuse.In(err, "path %s", strings.Join(names, " -> "))
	}
	return nil
}
