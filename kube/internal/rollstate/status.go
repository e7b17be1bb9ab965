package rollstate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// Result is kube.RolloutResult, which it converts to.
type Result struct {
	Status       rollout.Status
	Why          string
	Deleted      []string
	Held         map[string][]rollout.Hold
	Warnings     []rollout.Hold
	RequeueAfter time.Duration
	Members      []rollout.Member
}

// How soon to look again at a rollout that is under way, and at one that is blocked.
const (
	pollAfter    = 5 * time.Second
	recheckAfter = time.Minute
)

// Hold returns a hold that is the Roller's own.
func Hold(guard, reason, text string) rollout.Hold {
	return rollout.Hold{Guard: guard, Err: &held{reason: reason, text: text}}
}

type held struct{ reason, text string }

func (h *held) Error() string  { return h.text }
func (h *held) Reason() string { return h.reason }
func (h *held) Unwrap() error  { return rollout.ErrHeld }

// MarshalText keeps the message in a result that is logged as JSON.
func (h *held) MarshalText() ([]byte, error) { return []byte(h.text), nil }

// Equal lets cmp.Diff compare results.
func (h *held) Equal(o *held) bool { return *h == *o }

// report returns the result of a plan, of which byHooks has held some pods back.
func (f *Facts) report(plan rollout.Plan, byHooks map[string]rollout.Hold) (r Result, topic string) {
	own := map[string]rollout.Hold{}
	maps.Copy(own, byHooks)
	maps.Copy(own, f.Refused)
	stalls := f.stalls()
	r = Result{Status: f.status(plan, own, stalls), Deleted: f.Deleted, Held: plan.Held, Warnings: plan.Warnings, Members: f.Members}
	for id, hold := range own {
		if r.Held == nil {
			r.Held = map[string][]rollout.Hold{}
		}
		r.Held[id] = append(r.Held[id], hold)
	}
	switch r.Status {
	case rollout.StatusBlocked:
		r.RequeueAfter = recheckAfter
	case rollout.StatusProgressing, rollout.StatusWaiting:
		r.RequeueAfter = pollAfter
	}
	r.Why, topic = explain(r, stalls)
	return r, topic
}

// status is the only place that decides a rollout's status.
func (f *Facts) status(plan rollout.Plan, own map[string]rollout.Hold, stalls map[string]string) rollout.Status {
	heldForGood := slices.ContainsFunc(slices.Collect(maps.Values(own)), func(h rollout.Hold) bool { return errors.Is(h.Err, rollout.ErrBlocked) })
	switch {
	case len(f.Deleted) > 0:
		return rollout.StatusProgressing
	case heldForGood || len(stalls) > 0:
		return rollout.StatusBlocked
	case plan.Status == rollout.StatusProgressing: // But nothing was deleted.
		return rollout.StatusWaiting
	case plan.Status == rollout.StatusBlocked && f.mayClear():
		return rollout.StatusWaiting
	}
	return plan.Status
}

// explain sums a result up for people. The topic leaves out the errors of the holds.
func explain(r Result, stalls map[string]string) (why, topic string) {
	var long, short strings.Builder
	for _, id := range slices.Sorted(maps.Keys(r.Held)) {
		for _, h := range r.Held[id] {
			part := fmt.Sprintf("; %s is held by %s", id, refuse.Plain(h.Guard))
			short.WriteString(part)
			fmt.Fprintf(&long, "%s (%s)", part, refuse.Plain(h.Err.Error()))
		}
	}
	lead := summary(r, stalls)
	return lead + long.String(), lead + short.String()
}

// summary counts the members that are done, and names those that are not serving.
func summary(r Result, stalls map[string]string) string {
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
