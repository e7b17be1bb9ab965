package recipes

import (
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// Postgres restarts the standbys one at a time, and then the primary. It keeps two
// instances in sync, so that commits go on and a standby can be promoted. While a
// failover is under way, primary is empty.
func Postgres(instances, lagging []string, primary string) rollout.Policy {
	var failover error
	if !slices.Contains(instances, primary) {
		failover = upgradekit.Refuse("NoPrimary", "there is no primary")
	}
	return rollout.Policy{Guards: []rollout.Guard{
		rollout.Budget("one-at-a-time", rollout.Count(1), rollout.All),
		rollout.Gate("failover", failover, rollout.All),
		rollout.Floor("in-sync", rollout.Group{Name: "instances", Members: instances, Lagging: lagging, Min: 2}),
		rollout.After("primary-last", rollout.All, func(m rollout.Member) bool { return m.ID == primary }),
	}}
}

// PostgresModel has a primary and three standbys.
func PostgresModel() Model {
	instances := []string{"pg-0", "pg-1", "pg-2", "pg-3"}
	return Model{
		Cluster: rollouttest.Scenario{Members: nodes("pg", 4), Lags: rollout.All, Leads: rollout.All, BadRevision: rollout.All, Unready: rollout.All, Crashes: 2},
		Policy:  func(c rollouttest.Cluster) rollout.Policy { return Postgres(instances, c.Lagging, c.Leader) },
		Invariants: []rollouttest.Invariant{
			rollouttest.Availability(1, rollout.All),
			rollouttest.Copies(rollout.Group{Name: "instances", Members: instances, Min: 2}),
			never("failover", "an instance goes while there is no primary", func(r rollouttest.Restart) bool {
				return r.Disrupts(rollout.All) && r.Before.Leader == ""
			}),
			leaderLast(rollout.All),
			rollouttest.Finishes(),
		},
	}
}
