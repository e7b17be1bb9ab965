package addons

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Finding is a fault in the entries of one addon.
type Finding struct {
	Name string
	Err  error
}

// These bound the search for ties, which compares the entries of one version in
// pairs, at each version that their ranges name.
const (
	maxVariants = 100
	maxBounds   = 400
)

// probesPerBound is how many releases [probes] returns for a version in a range.
const probesPerBound = 4

// Lint returns the faults in f, by name. [channel.ErrMalformed] is for a bad
// name, version or range, and for a range that no Kubernetes release satisfies.
// [ErrTie] is for two entries of one version that fit the same Kubernetes, and
// [channel.ErrTooLarge] for too many of one version to compare.
func (f File) Lint() []Finding {
	var findings []Finding
	for _, indexes := range f.byName() {
		name := f.withDefaults(f.Entries[indexes[0]]).Name
		report := func(err error) { findings = append(findings, Finding{Name: name, Err: err}) }
		var good []numbered
		for _, i := range indexes {
			e, err := f.entry(i)
			switch {
			case err != nil:
				report(err)
			case !slices.ContainsFunc(probes(e.kubernetes), e.runsOn):
				report(refuse.With(channel.ErrMalformed, "entry %d: kubernetesVersion %.160q contains no release", i+1, e.kubernetes))
			default:
				good = append(good, numbered{e, i + 1})
			}
		}
		slices.SortStableFunc(good, func(a, b numbered) int { return a.version.Compare(b.version) })
		for len(good) > 0 {
			n := 1
			for n < len(good) && good[n].version.Compare(good[0].version) == 0 {
				n++
			}
			for _, err := range ties(good[:n]) {
				report(err)
			}
			good = good[n:]
		}
	}
	return findings
}

type numbered struct {
	entry
	number int
}

// ties returns an error for each entry that overlaps an earlier one of its version.
func ties(variants []numbered) []error {
	version := cmp.Or(variants[0].version.String(), "no version")
	if len(variants) > maxVariants {
		return []error{refuse.With(channel.ErrTooLarge, "%d entries have %s, and at most %d are checked for ties", len(variants), version, maxVariants)}
	}
	if len(variants) == 1 {
		return nil
	}
	points, bounds := make([][]semverx.Version, len(variants)), 0
	for i, e := range variants {
		points[i] = probes(e.kubernetes)
		bounds += len(points[i]) / probesPerBound
	}
	if bounds > maxBounds {
		return []error{refuse.With(channel.ErrTooLarge, "the ranges of the entries that have %s name %d versions, and at most %d are checked for ties", version, bounds, maxBounds)}
	}
	var errs []error
	for j, later := range variants {
		for i, earlier := range variants[:j] {
			common := slices.DeleteFunc(slices.Concat(points[i], points[j]), func(v semverx.Version) bool { return !earlier.runsOn(v) || !later.runsOn(v) })
			if len(common) == 0 {
				continue
			}
			where := "Kubernetes " + slices.MinFunc(common, semverx.Version.Compare).String()
			if earlier.runsOn(points[j][0]) && later.runsOn(points[j][0]) {
				where = "the same Kubernetes versions"
			}
			errs = append(errs, refuse.With(ErrTie, "entries %d and %d both have %s and fit %s, where the later one wins",
				earlier.number, later.number, version, where))
			break
		}
	}
	return errs
}

// probes returns 0.0.0 and the releases at which r can begin to hold. If ranges
// have a release in common, the lowest is a probe of one of them.
func probes(r semverx.Range) []semverx.Version {
	list := []semverx.Version{semverx.New(0, 0, 0)}
	for _, word := range strings.FieldsFunc(r.String(), func(c rune) bool { return strings.ContainsRune("<>=!| ", c) }) {
		if v, err := semverx.Parse(strings.ReplaceAll(word, "x", "0")); err == nil {
			major, minor, patch := v.Major(), v.Minor(), v.Patch()
			list = append(list, semverx.New(major, minor, patch), semverx.New(major, minor, patch+1), semverx.New(major, minor+1, 0), semverx.New(major+1, 0, 0))
		}
	}
	return list
}
