package preflight

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Budget is a PodDisruptionBudget's name and status.
type Budget struct {
	Namespace, Name                     string
	Expected, Desired, Healthy, Allowed int
	// SyncFailed says that the controller cannot count its pods, and so allows no eviction.
	SyncFailed bool
}

// Drains [Warns] of a budget that can never allow an eviction, and of one that allows none now.
// Either stalls a node's drain. It blocks nothing, as some operators keep such a budget on purpose.
func Drains(budgets ...Budget) Check {
	budgets = slices.Clone(budgets)
	return func(versions []semverx.Version) ([]Finding, error) {
		if err := validate(versions); err != nil {
			return nil, err
		}
		var findings []Finding
		for _, b := range budgets {
			var err error
			switch {
			case b.SyncFailed:
				err = refuse.As("NoEvictionNow", ErrWarning, "it allows no eviction, as its pods cannot be counted; see its condition DisruptionAllowed")
			case b.Expected == 0 && b.Healthy == 0 || b.Allowed > 0:
				continue
			case b.Expected > 0 && b.Desired >= b.Expected:
				err = refuse.As("NeverEvicts", ErrWarning, "it can never allow an eviction, as it wants %d of %d pods healthy; loosen it, or add a replica", b.Desired, b.Expected)
			default:
				err = refuse.As("NoEvictionNow", ErrWarning, "it allows no eviction now: %d of %d pods are healthy, and it wants %d", b.Healthy, b.Expected, b.Desired)
			}
			findings = append(findings, Finding{At: versions[noHop], Kind: KindBudget, Name: b.Namespace + "/" + b.Name}.withProblem(Warns, err))
		}
		return findings, nil
	}
}
