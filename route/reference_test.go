package route_test

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

// A question is the arguments of Path, with every version read as a release.
type question struct {
	policy       route.Policy
	from, target semverx.Version
	releases     []semverx.Version
}

func (q question) atTarget(v semverx.Version) bool {
	return v.Within(q.target) && v.Compare(q.target) >= 0
}

func (q question) usable(v semverx.Version) bool {
	return q.released(v) && (isAlpine(v) == isAlpine(q.from) || isAlpine(v) == q.endsOnAlpine())
}

func (q question) released(v semverx.Version) bool {
	return v.Prerelease() == "" || q.target.Prerelease() != "" && v.Within(q.target)
}

func isAlpine(v semverx.Version) bool { return strings.HasSuffix(v.String(), "-alpine") }

func (q question) endsOnAlpine() bool {
	hasPlain := slices.ContainsFunc(q.releases, func(v semverx.Version) bool { return q.released(v) && !isAlpine(v) })
	return isAlpine(q.from) || isAlpine(q.target) || !hasPlain
}

// walk visits every allowed path that starts with path and keeps its direction.
func (q question) walk(path []semverx.Version, direction int, visit func([]semverx.Version)) {
	visit(path)
	here := path[len(path)-1]
	for _, next := range q.releases {
		turns := next.Compare(here) == -direction || isAlpine(here) && !isAlpine(next)
		if !turns && q.usable(next) && !slices.ContainsFunc(path, next.Equal) && q.policy.Check(here, next) == nil {
			q.walk(append(slices.Clone(path), next), direction, visit)
		}
	}
}

// better is negative if path a is better than path b.
func (q question) better(a, b []semverx.Version, direction int) int {
	if c := cmp.Or(b[len(b)-1].Compare(a[len(a)-1]), len(a)-len(b)); c != 0 {
		return c
	}
	changesOS := func(v semverx.Version) int {
		if isAlpine(v) == isAlpine(q.from) {
			return 0
		}
		return 1
	}
	return slices.CompareFunc(a, b, func(v, w semverx.Version) int {
		further := direction * cmp.Or(cmp.Compare(w.Major(), v.Major()), cmp.Compare(w.Minor(), v.Minor()))
		return cmp.Or(further, w.Compare(v), changesOS(v)-changesOS(w))
	})
}

// exhaust answers as outcome does, by trying every path.
func (q question) exhaust() string {
	var top semverx.Version
	for i, v := range append([]semverx.Version{q.from}, q.releases...) {
		if q.atTarget(v) && (i == 0 || q.usable(v)) && v.Compare(top) > 0 {
			top = v
		}
	}
	if top.IsZero() {
		return "NotOffered"
	}
	if rollback(q.policy.Rollback).Check(q.from, top) != nil {
		return "Downgrade"
	}
	direction := cmp.Or(top.Compare(q.from), +1)
	var best []semverx.Version
	q.walk([]semverx.Version{q.from}, direction, func(path []semverx.Version) {
		if q.atTarget(path[len(path)-1]) && (best == nil || q.better(path, best, direction) < 0) {
			best = path
		}
	})
	if best == nil {
		return "NoPath"
	}
	return strings.Trim(fmt.Sprint(best[1:]), "[]")
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomMinor(r *rand.Rand) string { return fmt.Sprintf("%d.%d", 1+r.IntN(2), r.IntN(4)) }

func randomVersion(r *rand.Rand) semverx.Version {
	suffix := pick(r, "", "", "", "", "-alpine", "-alpine", "-rc1", "-7")
	return v(fmt.Sprintf("%s.%d%s", randomMinor(r), r.IntN(2), suffix)).AsRelease()
}

func randomQuestion(r *rand.Rand) question {
	q := question{from: randomVersion(r)}
	for range 4 + r.IntN(9) {
		q.releases = append(q.releases, randomVersion(r))
	}
	minor := randomMinor(r)
	q.target = pick(r, pick(r, q.releases...), pick(r, q.releases...), v(minor), v(minor[:1]), v(minor[:1]+"-alpine"))
	q.policy.Rollback = pick(r, "", semverx.LevelPrerelease, semverx.LevelRevision, semverx.LevelPatch,
		semverx.LevelMinor, semverx.LevelMajor, semverx.LevelMajor, semverx.LevelMajor)

	salt := r.Int()
	arbitrary := func(from, to semverx.Version) error {
		if crc32.ChecksumIEEE(fmt.Append(nil, salt, from, to))%5 < 3 {
			return route.ErrNoEdge
		}
		return nil
	}
	for range 1 + r.IntN(2) {
		q.policy.Rules = append(q.policy.Rules, pick(r,
			arbitrary,
			arbitrary,
			route.Stops(v(randomMinor(r)), v(randomMinor(r))),
			route.MaxMinors(1+r.IntN(2)),
			route.Requires(span(randomMinor(r)), span(randomMinor(r))),
			route.Block(span(randomMinor(r)), span(randomMinor(r)), "bad"),
			route.NewestPatchFirst(q.releases...),
		))
	}
	return q
}

func TestPathAgainstAnExhaustiveSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	seen := map[string]int{}
	for i := range 5000 {
		q := randomQuestion(r)
		hops, err := q.policy.Path(q.from, q.target, q.releases)
		got := outcome(hops, err)
		require.Equal(t, q.exhaust(), got, "case %d: from %s to %s through %s", i, q.from, q.target, q.releases)
		explanation := fmt.Sprint(hops)
		if err != nil {
			explanation = err.Error()
		}
		require.NotContains(t, explanation, "<nil>", "case %d explains with a hop that is allowed", i)
		at := q.from
		for _, hop := range hops {
			require.Equal(t, at, hop.From)
			at = hop.To
		}
		if err == nil {
			got = fmt.Sprint(len(hops), " hops, direction ", at.Compare(q.from))
		}
		seen[got]++
	}
	for _, kind := range []string{"NoPath", "NotOffered", "Downgrade", "0 hops, direction 0", "1 hops, direction 0", "3 hops, direction 1", "3 hops, direction -1"} {
		require.Greater(t, seen[kind], 5, "too few cases of %s: %v", kind, seen)
	}
}

func TestStopsAgainstAScan(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		stops := []semverx.Version{v(randomMinor(r)), randomVersion(r).Core(), pick(r, v("2"), v("3"), randomVersion(r))}
		from, to := randomVersion(r), randomVersion(r)
		jumps := slices.ContainsFunc(stops, func(stop semverx.Version) bool {
			return from.Compare(stop)*to.Compare(stop) < 0 && !from.Within(stop) && !to.Within(stop)
		})
		require.Equal(t, jumps, route.Stops(stops...)(from, to) != nil, "from %s to %s over %s", from, to, stops)
	}
}
