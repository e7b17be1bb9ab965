package roll

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// observe lets the hook correct the members, in place. It returns the policy to ask.
func (a *attempt) observe(ctx context.Context, seen snapshot) (rollout.Policy, error) {
	if a.Observe == nil {
		return a.policy, nil
	}
	o := &Observation{Members: slices.Clone(seen.members), Pods: maps.Clone(seen.pods), Policy: a.policy}
	o.Policy.Guards = slices.Clone(a.policy.Guards)
	o.Policy.Disabled = slices.Clone(a.policy.Disabled)
	if err := a.Observe(ctx, a.owner, o); err != nil {
		return rollout.Policy{}, fmt.Errorf("observing the cluster: %w", err)
	}

	if len(o.Members) != len(seen.members) {
		return rollout.Policy{}, refuse.Invalid("Observe turned %d members into %d", len(seen.members), len(o.Members))
	}
	byID := map[string]rollout.Member{}
	for _, m := range o.Members {
		byID[m.ID] = m
	}
	for i := range seen.members {
		m := &seen.members[i]
		corrected, found := byID[m.ID]
		if !found {
			return rollout.Policy{}, refuse.Invalid("Observe changed the ID of member %q", m.ID)
		}
		if seen.pods[m.ID] == nil && corrected.State != rollout.StateGone {
			return rollout.Policy{}, refuse.Invalid("Observe made member %q %.64q, but it has no pod and must stay Gone", m.ID, corrected.State)
		}
		m.Labels = corrected.Labels
		m.Outdated = corrected.Outdated
		// An application still counts a pod that is on its way out.
		if m.State != rollout.StateGone {
			m.State = corrected.State
		}
	}
	return o.Policy, nil
}
