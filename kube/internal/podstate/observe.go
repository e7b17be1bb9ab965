package podstate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
			m.Running = corrected.Running && m.State != rollout.StateGone
			m.MayRecover = corrected.MayRecover
		}
	}
	return s, nil
}

// WithCorrections returns a snapshot that was read after an Observe hook, with what the hook
// made of the one before it.
//
// A hook takes time, in which a node drain may take a pod. What it said of a member that has
// changed since is void, and so is what the policy was told about it, such as its lag. That
// member counts as Starting for this plan: it is neither counted on nor restarted.
func (s Snapshot) WithCorrections(before, corrected Snapshot) Snapshot {
	index := map[string]int{}
	for i, m := range before.Members {
		index[m.ID] = i
	}
	s.Members = slices.Clone(s.Members)
	for i, now := range s.Members {
		j, known := index[now.ID]
		if known && isSame(before.Members[j], now, before.Pods[now.ID], s.Pods[now.ID]) {
			s.Members[i] = corrected.Members[j]
		} else {
			s.Members[i] = unsure(now)
		}
		if known {
			s.Members[i].Labels = withChanges(corrected.Members[j].Labels, before.Members[j].Labels, now.Labels)
		}
	}
	return s
}

func isSame(a, b rollout.Member, podA, podB *corev1.Pod) bool {
	if a.State != b.State || a.Outdated != b.Outdated || a.Running != b.Running || a.Leaving != b.Leaving {
		return false
	}
	if podA == nil || podB == nil {
		return podA == podB
	}
	return podA.UID == podB.UID && unreadySince(podA).Equal(unreadySince(podB))
}

func unsure(m rollout.Member) rollout.Member {
	m.Running = false
	// A failing revision must still hold the repair of others.
	if m.State == rollout.StateUp || m.State == rollout.StateDown && m.Outdated {
		m.State = rollout.StateStarting
	}
	return m
}

// withChanges returns a copy of labels, with the changes that lead from before to after.
func withChanges(labels, before, after map[string]string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, labels)
	for key := range before {
		if _, stays := after[key]; !stays {
			delete(changed, key)
		}
	}
	for key, value := range after {
		if was, had := before[key]; !had || was != value {
			changed[key] = value
		}
	}
	return changed
}
