package roll

import (
	"fmt"
	"slices"
	"time"

	"github.com/upgradekit/upgradekit/rollout"
)

// A plan knows no time: it counts on each Gone member to come back, and on no Down
// one. This file corrects its status from the clock. It never changes what restarts.

// missingSince returns the edit that records since when each due pod is missing.
func (a *attempt) missingSince() edit {
	if a.StalledAfter == 0 {
		return edit{}
	}
	recorded := a.ourPods(MissingSinceAnnotation)
	want := entries{}
	for _, name := range a.seen.due {
		since := recorded[name]
		if _, err := time.Parse(time.RFC3339, since); err != nil {
			since = a.seen.now.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
		}
		want[a.entryOf(name)] = since
	}
	return edit{annotation: MissingSinceAnnotation, ours: a.isOurEntry, want: want}
}

// stalls says, by ID, why some Gone members are not coming back.
func (a *attempt) stalls() map[string]string {
	stalls := map[string]string{}
	for name, pod := range a.seen.pods {
		if pod.DeletionTimestamp == nil || a.seen.now.Sub(pod.DeletionTimestamp.Time) < a.downAfter() {
			continue
		}
		stalls[name] = "has been terminating since " + pod.DeletionTimestamp.UTC().Format(time.RFC3339)
		if len(pod.Finalizers) > 0 {
			stalls[name] += fmt.Sprintf(", with the finalizers %q", pod.Finalizers)
		}
	}
	for entry, recorded := range a.missingSince().want {
		since, err := time.Parse(time.RFC3339, recorded)
		if err == nil && a.seen.now.Sub(since) >= a.StalledAfter {
			stalls[podOf(entry)] = "has been missing since " + since.UTC().Format(time.RFC3339)
		}
	}
	return stalls
}

// mayClear reports whether the rollout is blocked only by updated pods whose
// trouble often passes. Flux fails a release as soon as it is Stalled, so those get
// until DownAfter.
func (a *attempt) mayClear(policy rollout.Policy) bool {
	members := slices.Clone(a.seen.members)
	hopeful := false
	for i, m := range members {
		if m.State == rollout.StateDown && !m.Outdated && a.seen.troubleOf(a.seen.pods[m.ID]) == passingTrouble {
			members[i].State = rollout.StateStarting
			hopeful = true
		}
	}
	if !hopeful {
		return false
	}
	plan, err := a.ask(policy, members)
	return err == nil && plan.Status != rollout.StatusBlocked
}
