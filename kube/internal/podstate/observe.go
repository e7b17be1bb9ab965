package podstate

import (
	"slices"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// Corrected returns the snapshot with what an Observe hook says of its members.
func (s Snapshot) Corrected(observed []rollout.Member) (Snapshot, error) {
	if len(observed) != len(s.Members) {
		return Snapshot{}, refuse.Invalid("Observe turned %d members into %d", len(s.Members), len(observed))
	}
	byID := map[string]rollout.Member{}
	for _, m := range observed {
		byID[m.ID] = m
	}
	s.Members = slices.Clone(s.Members)
	for i := range s.Members {
		m := &s.Members[i]
		corrected, found := byID[m.ID]
		if !found {
			return Snapshot{}, refuse.Invalid("Observe changed the ID of member %q", m.ID)
		}
		if s.Pods[m.ID] == nil && corrected.State != rollout.StateGone {
			return Snapshot{}, refuse.Invalid("Observe made member %q %.64q, but it has no pod and must stay Gone", m.ID, corrected.State)
		}
		m.Labels = corrected.Labels
		m.Outdated = corrected.Outdated
		// An application still counts a pod that is on its way out.
		if m.State != rollout.StateGone {
			m.State = corrected.State
		}
	}
	return s, nil
}
