package migratetest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/semverx"
)

// World returns a snapshot, as text, of what effects act on. Equal states must
// give equal text, so leave out counts of polls. One fact a line makes the best
// diffs. It may be called after every step, so keep it cheap.
type World func() string

// Suite is what the checks need to know. They never change it or its objects.
//
// A check runs a waiting step up to 100 times, without sleeping. An object that
// ends in [migrate.ErrManual] is taken at its last checkpoint, and any other
// error fails the check.
//
// An object ends as its view, after the InMemory steps. Objects are compared with the registry's Equal, and worlds as text. A failure
// shows the smallest object, with the shortest path or the earliest write. A
// difference that JSON hides, such as an unexported field or nil against empty, is
// shown by its Go path.
//
// A check that would test nothing gives [ErrInvalid]: one without the objects or
// releases that it needs, with effects but no World, or in which no object reaches
// a step or has a release to stop at.
//
// Before a check blames a path, a fault, a repeat or a file, it repeats the runs,
// including the one that failed. If the object can end in two ways, it fails as
// [Suite.Deterministic] does.
type Suite[T any] struct {
	// Objects are samples as past releases left them, by name. See [Load].
	Objects map[string]T
	// Releases are the versions that have shipped, in any order. None may be
	// above the registry's target.
	Releases []string
	// Setup returns a new registry whose effects act on a new world. It is called
	// for every trial. The World may be nil if no step is an effect.
	Setup func() (*migrate.Registry[T], World, error)
	// IgnoredKeys is for [Suite.Golden], as in [Load].
	IgnoredKeys []string
	// Update lets [Suite.Golden] and [Suite.Frozen] write their files.
	Update bool
}

func (s Suite[T]) setup() (*migrate.Registry[T], World, error) {
	if s.Setup == nil {
		return nil, nil, refuse.With(ErrInvalid, "Suite.Setup is nil")
	}
	r, world, err := s.Setup()
	switch {
	case err != nil:
		return nil, nil, refuse.With(ErrInvalid, "Suite.Setup: %w", err)
	case r == nil:
		return nil, nil, refuse.With(ErrInvalid, "Suite.Setup returned no registry")
	}
	return r, world, nil
}

// eachObject checks the objects from the smallest up, and stops at the first
// failure. It serves the checks that compare worlds.
func (s Suite[T]) eachObject(check func(obj T) error) error {
	r, world, err := s.setup()
	if err != nil {
		return err
	}
	for _, step := range r.Steps() {
		if step.Effect && world == nil {
			return refuse.With(ErrInvalid, "step %q is an effect, but Suite.Setup returned no World to observe it in", step.ID)
		}
	}
	if len(s.Objects) == 0 {
		return refuse.With(ErrInvalid, "Suite.Objects is empty")
	}
	names, size := slices.Sorted(maps.Keys(s.Objects)), map[string]int{}
	for _, name := range names {
		if isNil(s.Objects[name]) {
			return refuse.With(ErrInvalid, "object %q is nil", name)
		}
		size[name] = len(jsonOf(s.Objects[name]))
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(size[a], size[b]) })
	for _, name := range names {
		if err := check(s.Objects[name]); err != nil {
			return refuse.In(err, "object %q", name)
		}
	}
	return nil
}

// releases returns at least one release, in ascending order and without repeats.
func (s Suite[T]) releases(r *migrate.Registry[T]) ([]semverx.Version, error) {
	if len(s.Releases) == 0 {
		return nil, refuse.With(ErrInvalid, "Suite.Releases is empty")
	}
	target := checked(r.Config().Target)
	var releases []semverx.Version
	for _, text := range s.Releases {
		v, err := semverx.Parse(text)
		if err != nil {
			return nil, refuse.With(ErrInvalid, "Suite.Releases: %w", err)
		}
		if v.Compare(target) > 0 {
			return nil, refuse.With(ErrInvalid, "release %s is above the registry's target %s", v, target)
		}
		releases = append(releases, v)
	}
	slices.SortStableFunc(releases, semverx.Version.Compare)
	return slices.CompactFunc(releases, semverx.Version.Equal), nil
}

// checked parses a version that migrate.New has accepted. "" is the zero Version.
func checked(text string) semverx.Version {
	v, _ := semverx.Parse(text)
	return v
}

func isNil[T any](obj T) bool {
	v := reflect.ValueOf(obj)
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Map) && v.IsNil()
}
