package graph

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/semverx"
)

// emptySkipRange returns an error if the skipRange of an entry can contain nothing.
func (c *channel) emptySkipRange(i int) error {
	r := c.entries[i].SkipRange
	// Most ranges contain the entry before, which saves parsing them again.
	if r.IsZero() || i > 0 && r.Contains(c.entries[i-1].bundle.Version) || !isEmpty(r) {
		return nil
	}
	return refuse.As(ReasonEmptySkipRange, predicates.ErrMalformed, "its skipRange %q can contain no version", r)
}

// isEmpty reports whether r is in the blang dialect and contains no version at all.
//
// The lowest version in a range is the lowest that there is, one of its bounds, or
// the next above a bound. For ">1.0.0 <1.0.1" it is 1.0.1-0.
func isEmpty(r semverx.Range) bool {
	bounds, ok := boundsOf(r)
	if !ok {
		return false
	}
	candidates := []semverx.Version{firstPrerelease(0, 0, 0)}
	for _, bound := range bounds {
		candidates = append(candidates, bound, justAbove(bound))
	}
	return !slices.ContainsFunc(candidates, r.Contains)
}

// justAbove returns the next version in SemVer's order. It is unset if there is none.
func justAbove(v semverx.Version) semverx.Version {
	withoutBuild, _, _ := strings.Cut(v.String(), "+")
	switch {
	case strings.Contains(withoutBuild, "-"):
		next, _ := semverx.Parse(withoutBuild + ".0")
		return next
	case v.Patch() < math.MaxUint64:
		return firstPrerelease(v.Major(), v.Minor(), v.Patch()+1)
	case v.Minor() < math.MaxUint64:
		return firstPrerelease(v.Major(), v.Minor()+1, 0)
	case v.Major() < math.MaxUint64:
		return firstPrerelease(v.Major()+1, 0, 0)
	}
	return semverx.Version{}
}

func firstPrerelease(major, minor, patch uint64) semverx.Version {
	return semverx.MustParse(semverx.New(major, minor, patch).String() + "-0")
}

// boundsOf returns the versions that r names, and where its wildcards may end. It
// fails for a range in another dialect than blang.
func boundsOf(r semverx.Range) (bounds []semverx.Version, ok bool) {
	asBlang, err := semverx.ParseBlangRange(r.String())
	if err != nil || !asBlang.Equal(r) {
		return nil, false
	}
	separates := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("<>=!|", c) }
	for _, word := range strings.FieldsFunc(r.String(), separates) {
		v, err := semverx.Parse(strings.ReplaceAll(word, ".x", ".0"))
		if err != nil {
			return nil, false
		}
		bounds = append(bounds, v)
		if strings.Contains(word, ".x") {
			bounds = append(bounds, semverx.New(v.Major(), v.Minor()+1, 0), semverx.New(v.Major()+1, 0, 0))
		}
	}
	return bounds, true
}
