package rollstate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upgradekit/upgradekit/rollout"
)

// A plan knows no time: it counts on each Gone member to come back, and on no Down
// one. This file has what the clock says about that. It never changes what restarts.

// missingSince returns the edit that records since when each due pod is missing.
func (f *Facts) missingSince() Edit {
	recorded := f.ourPods(MissingSinceAnnotation)
	want := entries{}
	for _, name := range f.Due {
		since := recorded[name]
		if _, err := time.Parse(time.RFC3339, since); err != nil {
			since = f.Now.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
		}
		want[f.entryOf(name)] = since
	}
	return Edit{Annotation: MissingSinceAnnotation, ours: f.isOurEntry, want: want}
}

// stalls says, by ID, why some Gone members are not coming back.
func (f *Facts) stalls() map[string]string {
	stalls := map[string]string{}
	for name, pod := range f.Pods {
		if pod.DeletionTimestamp == nil || f.Now.Sub(pod.DeletionTimestamp.Time) < f.DownAfter {
			continue
		}
		stalls[name] = "has been terminating since " + pod.DeletionTimestamp.UTC().Format(time.RFC3339)
		if len(pod.Finalizers) > 0 {
			stalls[name] += fmt.Sprintf(", with the finalizers %q", pod.Finalizers)
		}
	}
	missing := f.ourPods(MissingSinceAnnotation)
	for _, name := range f.Due {
		since, err := time.Parse(time.RFC3339, missing[name])
		if err == nil && f.Now.Sub(since) >= cmp.Or(f.StalledAfter, f.DownAfter) {
			stalls[name] = "has been missing since " + since.UTC().Format(time.RFC3339)
		}
	}
	return stalls
}

// mayClear reports whether the rollout is blocked only by updated pods whose
// trouble often passes. Flux fails a release as soon as it is Stalled, so those get
// until DownAfter.
func (f *Facts) mayClear() bool {
	members := slices.Clone(f.Members)
	hopeful := false
	for i, m := range members {
		if m.State == rollout.StateDown && !m.Outdated && f.MayClear(m.ID) {
			members[i].State = rollout.StateStarting
			hopeful = true
		}
	}
	if !hopeful {
		return false
	}
	plan, err := f.ask(members)
	return err == nil && plan.Status != rollout.StatusBlocked
}
