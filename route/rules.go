package route

import (
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// A Rule returns nil if it allows a hop. A [Policy] passes it two
// versions that are set, not equal, and read as by [semverx.ParseRelease].
//
// [Policy.Path] may ask about every pair of releases, with the rules in any order,
// and discards nearly all refusals. So give the same answer each time, and make a
// refusal once, outside the function, as the rules of this package do. It need not
// name the hop, which the policy adds.
//
// A rule of this package that is made from bad arguments refuses every hop with
// [ErrInvalid].
type Rule func(from, to semverx.Version) error

// newRule makes judge safe to call without a [Policy].
func newRule(judge Rule) Rule {
	return func(from, to semverx.Version) error {
		if from.IsZero() || to.IsZero() {
			return checkSet(from, to)
		}
		return judge(from.AsRelease(), to.AsRelease())
	}
}

// invalid returns a rule that reports a fault in its own arguments.
func invalid(format string, args ...any) Rule {
	err := refuse.With(ErrInvalid, format, args...)
	return func(_, _ semverx.Version) error { return err }
}

// Stops lets no hop jump over a stop, up or down. A stop may be partial, such as
// 16.11, and any version within it will do. The refusal wraps [ErrSkipsStop] and
// names the first stop on the way.
func Stops(stops ...semverx.Version) Rule {
	sorted := make([]semverx.Version, len(stops))
	for i, stop := range stops {
		if stop.IsZero() {
			return invalid("Stops: the stop at index %d is unset", i)
		}
		sorted[i] = stop.AsRelease()
	}
	slices.SortStableFunc(sorted, semverx.Version.Compare)
	refusals := make([]error, len(sorted))
	for i, stop := range sorted {
		refusals[i] = refuse.With(ErrSkipsStop, "%w", skippedStop{stop})
	}

	return newRule(func(from, to semverx.Version) error {
		// Start among the stops at from, and walk towards to.
		direction := to.Compare(from)
		i, _ := slices.BinarySearchFunc(sorted, from, semverx.Version.Compare)
		if direction < 0 {
			i--
		}
		for ; direction != 0 && i >= 0 && i < len(sorted); i += direction {
			stop := sorted[i]
			if to.Compare(stop) != direction {
				break
			}
			if from.Compare(stop) != 0 && !from.Within(stop) && !to.Within(stop) {
				return refusals[i]
			}
		}
		return nil
	})
}

// skippedStop lets [Policy.Path] find out which stop a refusal is about.
type skippedStop struct{ stop semverx.Version }

func (s skippedStop) Error() string { return fmt.Sprintf("%s must come first", s.stop) }

// MaxMinors lets a hop cross at most n minors, up or down. The next major's x.0 is
// one minor away from every minor before it, and further majors are too far. Add a
// stop if a major may be left only from its last minor. The refusal wraps [ErrTooFar].
func MaxMinors(n int) Rule {
	if n < 0 {
		return invalid("MaxMinors(%d): want 0 or more", n)
	}
	limit := uint64(n)
	tooFar := refuse.With(ErrTooFar, "a hop may cross %s", atMost(n, "minor"))
	return newRule(func(from, to semverx.Version) error {
		low, high := ordered(from, to)
		majors := high.Major() - low.Major()
		if majors == 0 && high.Minor()-low.Minor() <= limit || majors == 1 && high.Minor() < limit {
			return nil
		}
		return tooFar
	})
}

// MaxMajors lets a hop cross at most n majors, up or down. The refusal wraps [ErrTooFar].
func MaxMajors(n int) Rule {
	if n < 0 {
		return invalid("MaxMajors(%d): want 0 or more", n)
	}
	tooFar := refuse.With(ErrTooFar, "a hop may cross %s", atMost(n, "major"))
	return newRule(func(from, to semverx.Version) error {
		low, high := ordered(from, to)
		if high.Major()-low.Major() > uint64(n) {
			return tooFar
		}
		return nil
	})
}

func ordered(a, b semverx.Version) (low, high semverx.Version) {
	if a.Compare(b) > 0 {
		return b, a
	}
	return a, b
}

func atMost(n int, unit string) string {
	switch n {
	case 0:
		return "no " + unit
	case 1:
		return "at most 1 " + unit
	}
	return fmt.Sprintf("at most %d %ss", n, unit)
}

// Requires allows an upgrade into the range to only if it starts in the range from,
// or already in to. A range matches a version if it contains the version or its
// [semverx.Version.Core], so a rule for 8.x also applies to 8.0.0-rc1. The refusal
// wraps [ErrSkipsStop].
func Requires(to, from semverx.Range) Rule {
	if to.IsZero() || from.IsZero() {
		return invalid("Requires(%q, %q): a range is unset", to, from)
	}
	skips := refuse.With(ErrSkipsStop, "%q must come before %q", from, to)
	return newRule(func(start, end semverx.Version) error {
		if end.Compare(start) > 0 && matches(to, end) && !matches(from, start) && !matches(to, start) {
			return skips
		}
		return nil
	})
}

// Block refuses a known bad hop, up or down: one that starts in from and ends in to.
// The ranges match as in [Requires]. The refusal wraps [ErrBlocked] and says why.
func Block(from, to semverx.Range, why string) Rule {
	if from.IsZero() || to.IsZero() {
		return invalid("Block(%q, %q): a range is unset", from, to)
	}
	if why == "" {
		why = fmt.Sprintf("no hop may go from %q to %q", from, to)
	}
	blocked := refuse.With(ErrBlocked, "%s", why)
	return newRule(func(start, end semverx.Version) error {
		if matches(to, end) && matches(from, start) {
			return blocked
		}
		return nil
	})
}

func matches(r semverx.Range, v semverx.Version) bool {
	return r.Contains(v) || r.Contains(v.Core())
}

// NewestPatchFirst allows an upgrade to a later minor only from the current minor's
// newest patch among releases, or from a later patch. Where releases have the flavour and
// vendor that a hop starts from, only those count. Prereleases never do, and a minor
// without a release is not restricted. The refusal wraps [ErrSkipsStop].
func NewestPatchFirst(releases ...semverx.Version) Rule {
	if i := slices.IndexFunc(releases, semverx.Version.IsZero); i >= 0 {
		return invalid("NewestPatchFirst: the release at index %d is unset", i)
	}
	product := func(v semverx.Version) string { return describeFlavour(v.Flavour(), v.Vendor()) }
	products := map[string][]semverx.Version{}
	for _, release := range releases {
		products[product(release)] = append(products[product(release)], release.AsRelease())
	}
	ofAll := newestPatchFirst(releases)
	if len(products) < 2 {
		return newRule(ofAll)
	}
	// Finding a flavour is slow beside a search's many questions, so the listed ones are looked up.
	byProduct, byRelease := map[string]Rule{}, map[semverx.Version]Rule{}
	for name, own := range products {
		byProduct[name] = newestPatchFirst(own)
		for _, release := range own {
			byRelease[release] = byProduct[name]
		}
	}
	return newRule(func(from, to semverx.Version) error {
		if rule := byRelease[from]; rule != nil {
			return rule(from, to)
		}
		if rule := byProduct[product(from)]; rule != nil {
			return rule(from, to)
		}
		return ofAll(from, to)
	})
}

func newestPatchFirst(releases []semverx.Version) Rule {
	newest := map[minor]semverx.Version{}
	for _, release := range releases {
		core := release.Core()
		if release.AsRelease().Prerelease() == "" && core.Compare(newest[minorOf(core)]) > 0 {
			newest[minorOf(core)] = core
		}
	}
	refusals := make(map[minor]error, len(newest))
	for m, patch := range newest {
		refusals[m] = refuse.With(ErrSkipsStop, "%w, as the newest patch of %d.%d", skippedStop{patch}, m.major, m.minor)
	}

	return func(from, to semverx.Version) error {
		m := minorOf(from)
		if to.Compare(from) <= 0 || minorOf(to) == m {
			return nil
		}
		patch := newest[m]
		if from.Compare(patch) < 0 || from.Prerelease() != "" && from.Core() == patch {
			return refusals[m]
		}
		return nil
	}
}

// A minor is a version's first two numbers.
type minor struct{ major, minor uint64 }

func minorOf(v semverx.Version) minor { return minor{v.Major(), v.Minor()} }
