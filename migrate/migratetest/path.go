package migratetest

import (
	"context"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/semverx"
)

// EveryPath checks that one jump to the target leaves each object and its world
// as going release by release does, and as each single stopover does. Only the
// releases between the object's version and the target count.
//
// An earlier release is today's registry with that release as its target. If the
// jump needs a person, every path must too, and nothing else is compared.
//
// It also checks that migrating an object, and migrating its view, end in the same view. A
// saved step sees the stored object, so one that reads a new field must repeat the move.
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
		ref, err := s.reference(obj)
		if err != nil {
			return err
		}
		whole, err := routeOf(r, releases, obj)
		if err != nil {
			return err
		}
		proved = proved || len(whole.stops) > 0 || slices.ContainsFunc(ref.steps, isInMemory)
		if err := s.travel(ref, whole); err != nil {
			return err
		}
		return s.fromView(ref)
	})
	if err == nil && !proved {
		return refuse.With(ErrInvalid, "no release lies between an object's version and the target %s; add an older object or a release", r.Config().Target)
	}
	return err
}

// fromView checks that ref's object ends as it did there if its owner had written the new fields.
func (s Suite[T]) fromView(ref *trial[T]) error {
	if !slices.ContainsFunc(ref.steps, isInMemory) || ref.blocked != nil {
		return nil
	}
	r, _, err := s.setup()
	if err != nil {
		return err
	}
	view, _, err := r.View(context.Background(), ref.start)
	if err != nil {
		return nil // A saved step has mended that, as ref shows.
	}
	t, err := s.try(view, jump[T]())
	if err != nil {
		return err
	}
	if diff := t.diff(ref.end, t.end); diff != "" {
		return s.blame(t, refuse.Lines(ErrViolation, "migrating it (-) and migrating its view (+) end in different views%s", diff))
	}
	return nil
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

// route is the way of an object from its own version to the target.
type route struct {
	from, to semverx.Version
	stops    []semverx.Version
}

// routeOf stops at every release in between. A new object has none.
func routeOf[T any](r *migrate.Registry[T], releases []semverx.Version, obj T) (route, error) {
	plan, err := r.Plan(obj)
	if err != nil || plan.From.IsZero() {
		return route{}, err
	}
	stops := slices.DeleteFunc(slices.Clone(releases), func(v semverx.Version) bool {
		return v.Compare(plan.From) <= 0 || v.Compare(plan.To) >= 0
	})
	return route{from: plan.From, to: plan.To, stops: stops}, nil
}

func (r route) String() string {
	return join(slices.Concat([]semverx.Version{r.from}, r.stops, []semverx.Version{r.to}), " -> ")
}

func join(versions []semverx.Version, separator string) string {
	var names []string
	for _, v := range versions {
		names = append(names, v.String())
	}
	return strings.Join(names, separator)
}

// stopover goes to the target by way of some releases.
func stopover[T any](stops []semverx.Version) scenario[T] {
	return scenario[T]{
		name: "runs by way of " + join(stops, ", "),
		play: func(t *trial[T]) error {
			for _, stop := range stops {
				if err := t.run(stop.String()); err != nil {
					return err
				}
			}
			return t.run(t.cfg.Target)
		},
	}
}

// travel checks that ref's object ends as it did there, whichever stops of the
// route it makes.
func (s Suite[T]) travel(ref *trial[T], whole route) error {
	var suspect *trial[T] // the last to fail, which is the smallest
	err := smallestFailure(whole.stops, func(stops []semverx.Version) error {
		t, err := s.try(ref.start, stopover[T](stops))
		if err != nil {
			return err
		}
		err = arrived(ref, t)
		if err == nil {
			return nil
		}
		suspect = t
		return refuse.In(err, "path %s", route{from: whole.from, to: whole.to, stops: stops})
	})
	if suspect == nil {
		return err
	}
	return s.blame(suspect, err)
}

// arrived compares a trial that made stops with one that jumped.
func arrived[T any](ref, t *trial[T]) error {
	if t.failure != nil {
		return t.failure
	}
	if ref.blocked != nil && t.blocked != nil {
		return nil
	}
	if diff := t.diff(ref.end, t.end); diff != "" {
		return refuse.Lines(ErrViolation, "one jump (-) and this path (+) end differently%s", diff)
	}
	return nil
}
