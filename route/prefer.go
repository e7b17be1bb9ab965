package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/semverx"
)

// sortByPreference puts the best end of a hop first: the furthest minor, then the
// highest patch, then the build most like from's. The text breaks the last ties,
// so that the order of the releases does not matter.
func sortByPreference(stations []*station, from semverx.Version, direction int) {
	slices.SortStableFunc(stations, func(a, b *station) int {
		v, w := a.version, b.version
		if minorOf(v) != minorOf(w) {
			return direction * w.Compare(v)
		}
		if c := w.Compare(v); c != 0 {
			return c
		}
		return cmp.Or(
			cmp.Compare(likeness(from, w), likeness(from, v)),
			// The longer text comes first, which puts the rebuild -r12 before -r7.
			cmp.Compare(len(w.String()), len(v.String())),
			strings.Compare(w.String(), v.String()),
		)
	})
}

// likeness is higher the more v's build is like from's: the base OS's release, then the vendor.
func likeness(from, v semverx.Version) int {
	score := 0
	if v.BaseOS() == from.BaseOS() {
		score += 2
	}
	if v.Vendor() == from.Vendor() {
		score++
	}
	return score
}
