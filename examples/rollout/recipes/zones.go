package recipes

import (
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// Zones is for a store that keeps one copy in each zone, as Mimir does. Several
// members can go at once, as long as all that are away share a zone.
func Zones(maxUnavailable rollout.Amount) rollout.Policy {
	return rollout.Policy{Guards: []rollout.Guard{
		rollout.Budget("budget", maxUnavailable, rollout.All),
		rollout.OneDomain("one-zone", "zone"),
	}}
}

// ZonesModel has three zones of three members, and a budget of two.
func ZonesModel() Model {
	var members []rollout.Member
	for _, zone := range []string{"a", "b", "c"} {
		members = append(members, rollouttest.Members("zone-"+zone, 3, map[string]string{"zone": zone})...)
	}
	return Model{
		Cluster: rollouttest.Scenario{Members: members, BadRevision: rollout.All, Unready: rollout.All, Crashes: 1},
		Policy:  func(rollouttest.Cluster) rollout.Policy { return Zones(rollout.Count(2)) },
		Invariants: []rollouttest.Invariant{
			rollouttest.Availability(2, rollout.All),
			never("zones", "members of two zones are unavailable", func(r rollouttest.Restart) bool {
				away := map[string]bool{}
				for _, m := range r.After.Members {
					if m.State != rollout.StateUp {
						away[m.Labels["zone"]] = true
					}
				}
				return r.Disrupts(rollout.All) && len(away) > 1
			}),
			rollouttest.Finishes(),
		},
	}
}
