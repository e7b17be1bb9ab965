package input

import (
	"iter"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// maxHops is hundreds of times what AKS lists.
const maxHops = 100_000

// aksHops returns the hops to the offered versions, which are in ascending order.
// They start at every minor, as a cluster may run one that its plan no longer covers.
func aksHops(minors []aksMinor, plan AKSPlan, offered []semverx.Version) ([]skew.Hop, error) {
	var hops []skew.Hop
	for _, m := range minors {
		allowed := offered
		if plan == AKSOfficial && !m.offeredIn(plan) {
			// The longer upgrades in this minor's list are for long-term support.
			allowed = nextMinor(offered, m.newest())
		}
		for hop := range m.hops(func(to semverx.Version) bool { return has(allowed, to) }) {
			if len(hops) == maxHops {
				return nil, refuse.With(ErrTooLarge, "over %d hops", maxHops)
			}
			hop.WithPools = !m.offeredIn(plan) && !m.isPreview
			hops = append(hops, hop)
		}
	}
	if len(hops) == 0 {
		// An offer without hops would allow every move. This one leads nowhere.
		hops = []skew.Hop{{From: offered[0], To: offered[0]}}
	}
	return hops, nil
}

// nextMinor returns the patches of the first minor above v.
func nextMinor(ascendingVersions []semverx.Version, v semverx.Version) []semverx.Version {
	start, _ := slices.BinarySearchFunc(ascendingVersions, v, semverx.Version.Compare)
	above := ascendingVersions[start:]
	if len(above) == 0 {
		return nil
	}
	end, _ := slices.BinarySearchFunc(above, minorOf(above[0]).version(), func(w, first semverx.Version) int {
		if w.Within(first) {
			return -1
		}
		return 1
	})
	return above[:end]
}

func has(ascendingVersions []semverx.Version, v semverx.Version) bool {
	_, found := slices.BinarySearchFunc(ascendingVersions, v, semverx.Version.Compare)
	return found
}

// hops yields the listed upgrades of m's patches, and then those of its unlisted ones.
func (m aksMinor) hops(allowed func(to semverx.Version) bool) iter.Seq[skew.Hop] {
	return func(yield func(skew.Hop) bool) {
		for _, from := range m.patches {
			for _, to := range m.upgrades[from] {
				if to.Compare(from) > 0 && allowed(to) && !yield(skew.Hop{From: from, To: to}) {
					return
				}
			}
		}
		for _, to := range append([]semverx.Version{m.newest()}, m.upgrades[m.newest()]...) {
			if to.Compare(m.newest()) < 0 || to.Equal(m.version) || !allowed(to) {
				continue
			}
			for from := range m.unlisted(to) {
				if !yield(skew.Hop{From: from, To: to}) {
					return
				}
			}
		}
	}
}

// unlisted yields versions that match the patches that m does not list, and that give
// no listed patch a way to a version that its own list lacks.
//
// The minor alone matches every patch, so it serves only if all of them may go there.
// If 1.32.2 may go to 1.33.0 and 1.32.1 may not, the answer is 1.32.0 and not 1.32.
func (m aksMinor) unlisted(to semverx.Version) iter.Seq[semverx.Version] {
	barred := func(patch semverx.Version) bool { return patch != to && !has(m.upgrades[patch], to) }
	if !slices.ContainsFunc(m.patches, barred) {
		return slices.Values([]semverx.Version{m.version})
	}
	return func(yield func(semverx.Version) bool) {
		for number := range m.newest().Patch() {
			patch := semverx.New(m.version.Major(), m.version.Minor(), number)
			if !has(m.patches, patch) && !yield(patch) {
				return
			}
		}
	}
}
