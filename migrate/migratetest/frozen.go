package migratetest

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/internal/textdiff"
	"github.com/upgradekit/upgradekit/migrate"
)

// Frozen checks, against a lock file kept in version control, that no released
// step was renamed, moved, reordered, inserted late, or removed while above
// [migrate.Config.Oldest]. A Repeatable or InMemory step may be inserted late, and so may any
// step under AllowOutOfOrder.
//
// A Repeatable step may become InMemory, and no step changes its kind otherwise. An InMemory
// step may be removed only once Oldest has reached a later, saved one, which must make the same move.
//
// The file must cover the highest of [Suite.Releases]. With [Suite.Update],
// Frozen creates or extends it, but never while there is a violation or the file
// is damaged.
//
// Release 2.2.0-rc.1 ships the steps of 2.2.0, but not those of 2.2.0-rc.2. Once a
// step of 2.2.0 has shipped, a step of 2.2.0-rc.2 is refused, as it would run
// before it: give that one 2.2.0 too. A step that the file lists stays frozen, even
// if it names a later prerelease than the file covers.
func (s Suite[T]) Frozen(file string) error {
	r, _, err := s.setup()
	if err != nil {
		return err
	}
	releases, err := s.releases(r)
	if err != nil {
		return err
	}
	name := text.Escape(file)
	old, err := readLock(file)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && !s.Update:
		return refuse.With(ErrStale, "%s is missing; restore it or, to start one, %s", name, howToUpdate)
	case err != nil && !missing:
		return err
	}
	next := lock{through: releases[len(releases)-1]}
	if next.through.Compare(old.through) < 0 {
		return refuse.With(ErrInvalid, "%s covers release %s, but Suite.Releases ends at %s", name, old.through, next.through)
	}
	if errs := append(altered(old, r), inserted(old, r)...); len(errs) > 0 {
		return refuse.In(errors.Join(errs...), "%s", name)
	}
	extend(&next, old, r.Steps())
	// A prerelease can ship a step without one that runs earlier. Its file would
	// fail the next check, so it is never written.
	if errs := inserted(next, r); len(errs) > 0 {
		return refuse.In(errors.Join(errs...), "%s", name)
	}
	switch {
	case next.through.Equal(old.through) && len(next.steps) == len(old.steps) && len(next.inMemory()) == len(old.inMemory()):
		return nil
	case s.Update:
		return writeFile(file, next.String())
	}
	return refuse.Lines(ErrStale, "%s lacks what has shipped (+); to extend it, %s\n%s",
		name, howToUpdate, strings.TrimSuffix(textdiff.Lines(old.String(), next.String()), "\n"))
}

// altered finds the locked steps that the registry no longer has as they were.
func altered[T any](l lock, r *migrate.Registry[T]) []error {
	steps, oldest := r.Steps(), checked(r.Config().Oldest)
	position := map[string]int{}
	for i, s := range steps {
		position[s.ID] = i
	}
	var errs []error
	last := -1
	for n, s := range l.steps {
		savedLater := func(later lockedStep) bool { return later.Kind != kindInMemory && later.Version.Compare(oldest) <= 0 }
		switch i, ok := position[s.ID]; {
		case !ok && s.Kind == kindInMemory && !slices.ContainsFunc(l.steps[n+1:], savedLater):
			errs = append(errs, refuse.With(ErrViolation, "released step %q of %s is InMemory, so stored objects still need it; "+
				"restore it, until a saved step with a new ID has made the same move and Config.Oldest has reached that", s.ID, s.Version))
		case !ok && s.Version.Compare(oldest) <= 0:
		case !ok:
			errs = append(errs, refuse.With(ErrViolation, "released step %q of %s was renamed or removed; "+
				"restore it, or raise Config.Oldest to %s", s.ID, s.Version, s.Version))
		case !checked(steps[i].Version).Equal(s.Version):
			errs = append(errs, refuse.With(ErrViolation, "released step %q was moved from %s to %s; move it back", s.ID, s.Version, steps[i].Version))
		case l.recordsKinds() && kindOf(steps[i]) != s.Kind && (s.Kind != kindRepeatable || !steps[i].InMemory):
			errs = append(errs, refuse.With(ErrViolation, "released step %q of %s has changed its kind, which only a Repeatable one may, to InMemory; "+
				"restore it, and add a step with a new ID", s.ID, s.Version))
		case i < last:
			errs = append(errs, refuse.With(ErrViolation, "released step %q of %s now runs before %q; restore their order", s.ID, s.Version, steps[last].ID))
		default:
			last = i
		}
	}
	return errs
}

// inserted finds the new steps that some objects are already past.
func inserted[T any](l lock, r *migrate.Registry[T]) []error {
	if r.Config().AllowOutOfOrder {
		return nil
	}
	locked := map[string]lockedStep{}
	for _, s := range l.steps {
		locked[s.ID] = s
	}
	var errs []error
	var following lockedStep // the next released step; it can be above a release candidate
	for _, s := range slices.Backward(r.Steps()) {
		switch was, ok := locked[s.ID]; {
		case ok && was.Version.Equal(checked(s.Version)):
			following = was
		case ok, s.Repeatable, s.InMemory:
		case checked(s.Version).Compare(l.through) <= 0:
			errs = append(errs, refuse.With(ErrViolation, "step %q of %s was inserted late or renamed, as %s shipped without it; "+
				"give it a version above %s, or restore its ID", s.ID, s.Version, l.through, l.through))
		case following.ID != "":
			advice := "put it after"
			if !following.Version.Equal(checked(s.Version)) {
				advice = "give it version " + following.Version.String() + " and " + advice
			}
			errs = append(errs, refuse.With(ErrViolation, "step %q of %s was inserted before released step %q; %s", s.ID, s.Version, following.ID, advice))
		}
	}
	slices.Reverse(errs)
	return errs
}

// extend lists the steps that next.through has. Whatever old lists stays in the
// list, so that the ID of a removed step is never used again.
func extend[T any](next *lock, old lock, steps []migrate.Step[T]) {
	var shipped []lockedStep
	present := map[string]bool{}
	for _, s := range steps {
		if v := checked(s.Version); shipsIn(next.through, v) {
			shipped, present[s.ID] = append(shipped, lockedStep{s.ID, v, kindOf(s)}), true
		}
	}
	removed := slices.DeleteFunc(slices.Clone(old.steps), func(s lockedStep) bool { return present[s.ID] })
	next.steps = slices.Concat(removed, shipped)
	slices.SortStableFunc(next.steps, func(a, b lockedStep) int { return a.Version.Compare(b.Version) })
	next.plain = len(next.steps) > 0 && !next.hasKind()
}
