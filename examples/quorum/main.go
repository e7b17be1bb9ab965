// Quorum is the README's example: it asks which of three pods may restart.
package main

import (
	"fmt"
	"log"

	"github.com/upgradekit/upgradekit/rollout"
)

func main() {
	policy := rollout.Policy{Guards: []rollout.Guard{rollout.Quorum("quorum", rollout.All, rollout.None)}}
	plan, err := policy.Plan([]rollout.Member{
		{ID: "db-0", State: rollout.StateUp, Outdated: true},
		{ID: "db-1", State: rollout.StateUp, Outdated: true},
		{ID: "db-2", State: rollout.StateStarting},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Status, plan.Held["db-1"][0].Err)
}
