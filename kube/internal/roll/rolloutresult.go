package roll

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/rollout"
)

// held is the error of a hold that is the Roller's own.
type held struct{ reason, text string }

func (h *held) Error() string  { return h.text }
func (h *held) Reason() string { return h.reason }
func (h *held) Unwrap() error  { return rollout.ErrHeld }

// MarshalText keeps the message in a result that is logged as JSON.
func (h *held) MarshalText() ([]byte, error) { return []byte(h.text), nil }

// Equal lets cmp.Diff compare results.
func (h *held) Equal(o *held) bool { return *h == *o }

// hold keeps back a pod that the plan picked.
func (r *RolloutResult) hold(pod *corev1.Pod, guard string, err error) {
	if r.Held == nil {
		r.Held = map[string][]rollout.Hold{}
	}
	r.Held[pod.Name] = append(r.Held[pod.Name], rollout.Hold{Guard: guard, Err: err})
	if errors.Is(err, rollout.ErrBlocked) {
		r.Status = rollout.StatusBlocked
	}
}

// explain fills in what follows from the rest, and from the members that are
// stalled. It returns the topic of Why, if that quotes holds, whose errors may
// differ on each try.
func (r *RolloutResult) explain(stalls map[string]string) steady.Topic {
	switch {
	case len(r.Deleted) > 0:
		r.Status = rollout.StatusProgressing
	case len(stalls) > 0 && r.Status != "" && r.Why == "":
		r.Status = rollout.StatusBlocked
	case r.Status == rollout.StatusProgressing:
		r.Status = rollout.StatusWaiting
	}
	switch r.Status {
	case rollout.StatusBlocked:
		r.RequeueAfter = apiclient.RecheckAfter
	case rollout.StatusProgressing, rollout.StatusWaiting:
		r.RequeueAfter = 5 * time.Second
	}
	if r.Why != "" || r.Status == "" {
		return nil
	}
	r.Why = r.summary(stalls)
	var t steady.Topic
	var holds strings.Builder
	for _, id := range slices.Sorted(maps.Keys(r.Held)) {
		for _, h := range r.Held[id] {
			part := fmt.Sprintf("; %s is held by %s (", id, refuse.Plain(h.Guard))
			fmt.Fprintf(&holds, "%s%s)", part, refuse.Plain(h.Err.Error()))
			t = append(t, part)
		}
	}
	if t != nil {
		t[0] = r.Why + t[0]
	}
	r.Why += holds.String()
	return t
}

// summary counts the members that are done, and names those that are not serving.
func (r *RolloutResult) summary(stalls map[string]string) string {
	var others strings.Builder
	updated := 0
	for _, m := range r.Members {
		switch {
		case slices.Contains(r.Deleted, m.ID):
			fmt.Fprintf(&others, "; %s is restarting", m.ID)
		case stalls[m.ID] != "":
			fmt.Fprintf(&others, "; %s %s", m.ID, stalls[m.ID])
		case m.State != rollout.StateUp:
			fmt.Fprintf(&others, "; %s is %s", m.ID, m.State)
		case m.Prepared:
			fmt.Fprintf(&others, "; %s is prepared", m.ID)
		case !m.Outdated:
			updated++
		}
	}
	return fmt.Sprintf("%d of %d pods are updated and up%s", updated, len(r.Members), &others)
}
