package skew

import (
	"slices"
	"sort"

	"github.com/upgradekit/upgradekit/semverx"
)

// ladder is the versions that a plan may choose from, in ascending order.
type ladder []semverx.Version

// installable returns the offered versions up to the target, without the
// prereleases and previews that it does not name.
func installable(offered []semverx.Version, target semverx.Version) ladder {
	var l ladder
	for _, v := range offered {
		unfinished := v.Prerelease() != "" || isPreview(v)
		named := v.Prerelease() != "" && target.Prerelease() != "" || isPreview(target)
		// A minor alone may install a patch above the target.
		mayPass := anyPatch(v) && v.Minor() == target.Minor()
		switch {
		case installs(v, target):
			if !unfinished || named {
				l = append(l, v)
			}
		case !unfinished && !mayPass && v.Major() == target.Major() && v.Compare(target) < 0:
			l = append(l, v)
		}
	}
	slices.SortFunc(l, orderToward(target))
	return l
}

// until returns the part of l before the first version that is too high.
func (l ladder) until(tooHigh func(semverx.Version) bool) ladder {
	return l[:sort.Search(len(l), func(i int) bool { return tooHigh(l[i]) })]
}

func (l ladder) top() semverx.Version {
	if len(l) == 0 {
		return semverx.Version{}
	}
	return l[len(l)-1]
}
