package route

import (
	"cmp"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Next returns a function for workflow.Config.Next. It gives the end of the first hop of
// [Policy.Path], as the release spells it, or from if no hop is needed.
//
// A from that equals wanted will always do, listed or not. A partial wanted, such as 8.0,
// means its highest release, so a new release then starts an upgrade.
func (p Policy) Next(releases ...semverx.Version) func(from, wanted string) (string, error) {
	p.Rules = slices.Clone(p.Rules)
	releases = slices.Clone(releases)
	return func(from, wanted string) (string, error) {
		if from == wanted {
			return from, nil
		}
		start, errFrom := semverx.Parse(from)
		target, errWanted := semverx.Parse(wanted)
		if err := cmp.Or(errFrom, errWanted); err != nil {
			return "", refuse.With(ErrMalformed, "%w", err)
		}
		hops, err := p.Path(start, target, releases)
		if err != nil {
			return "", err
		}
		if len(hops) == 0 {
			return from, nil
		}
		return hops[0].To.String(), nil
	}
}
