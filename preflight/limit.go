package preflight

import (
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/semverx"
)

// maxPerMinor bounds the plans that a search makes. Providers offer a few dozen at most.
const maxPerMinor = 100

// stopShort reports the way to the highest version that nothing blocks, given that the
// way to the latest is blocked.
//
// That need not be a stop on the blocked way. Where a provider's hop goes from 1.30
// straight to 1.33, and an API is removed in 1.32, it is 1.31.
func (in Input) stopShort(latest answers) (Report, error) {
	nearest := latest // has the block in the lowest minor so far
	for _, target := range in.fallbacks(latest) {
		// Without listed hops, each plan passes through the same release of a minor.
		if len(in.Offer.Hops) == 0 && order(target, nearest.blocked()) >= 0 {
			continue
		}
		p := in.plan(target)
		if p.refusal != nil {
			continue
		}
		a, err := in.ask(p)
		if err != nil {
			return Report{}, err
		}
		if a.blockedHop == noHop {
			return a.limitedBy(nearest), nil
		}
		if compareMinors(a.blocked(), nearest.blocked()) < 0 {
			nearest = a
		}
	}
	return in.refused(latest)
}

// limitedBy reports a plan that nothing blocks, and what blocks a longer one.
func (a answers) limitedBy(longer answers) Report {
	r := a.report()
	// A check that ignores its versions has named the same block for both plans.
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		return f.Blocks && position(longer.versions, f.At) == longer.blockedHop
	})
	blockers := longer.blockers()
	// What blocks the next hop needs no warning too.
	blocks := map[[2]string]bool{}
	for _, f := range blockers {
		blocks[[2]string{f.Kind, f.Name}] = true
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		return errors.Is(f.Err, ErrRemoved) && f.Action == Warns && blocks[[2]string{f.Kind, f.Name}]
	})
	r.Limit = blockers[0].refusal()
	r.Findings = append(r.Findings, blockers...)
	return r
}

// blocked returns the first version that is blocked.
func (a answers) blocked() semverx.Version { return a.versions[a.blockedHop] }

// fallbacks returns the targets to try in place of the latest, the highest first.
//
// A patch of the minor that runs now is among them only if it is on the way to the
// latest, or the latest is such a patch. A cluster that cannot leave its minor must
// not look fine because it can still be patched.
func (in Input) fallbacks(latest answers) []semverx.Version {
	now := latest.versions[0]
	patchOnly := compareMinors(latest.target, now) == 0
	var targets []semverx.Version
	for _, v := range in.Offer.ControlPlane {
		gains := compareMinors(v, now) > 0 || patchOnly && v.AsRelease().Compare(now.AsRelease()) > 0
		if gains && order(v, latest.target) < 0 && isFinished(v) {
			targets = append(targets, v)
		}
	}
	targets = append(targets, latest.versions[1:latest.blockedHop]...)
	slices.SortFunc(targets, func(a, b semverx.Version) int { return order(b, a) })
	targets = slices.Compact(targets)

	var newest []semverx.Version
	for i, v := range targets {
		if i < maxPerMinor || compareMinors(v, targets[i-maxPerMinor]) != 0 {
			newest = append(newest, v)
		}
	}
	return newest
}

// isFinished reports whether v is neither a prerelease nor one of GKE's previews,
// which only a target that names them installs.
func isFinished(v semverx.Version) bool {
	isPreview := v.Vendor() == "gke" && v.Metadata() == "preview"
	return v.AsRelease().Prerelease() == "" && !isPreview
}
