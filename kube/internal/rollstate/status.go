package rollstate

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/upgradekit/upgradekit"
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

// ReasonAbandoned is that of the warning about a pod in [Facts.Abandoned].
const ReasonAbandoned = "Abandoned"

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
	if r.Status == "" {
		return r, ""
	}
	for _, pod := range f.Abandoned {
		err := upgradekit.Refuse(ReasonAbandoned, "%w: pod %s is still prepared, and nothing rolls it any more; release it by hand, and take it out of %s",
			rollout.ErrWarning, refuse.Plain(pod), PreparedAnnotation)
		r.Warnings = append(r.Warnings, rollout.Hold{Guard: "Release", Err: err})
	}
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
	r.Why, topic = explain(r, stalls, f.hookErr())
	return r, topic
}

// status is the only place that decides a rollout's status.
func (f *Facts) status(plan rollout.Plan, own map[string]rollout.Hold, stalls map[string]string) rollout.Status {
	heldForGood := slices.ContainsFunc(slices.Collect(maps.Values(own)), func(h rollout.Hold) bool { return errors.Is(h.Err, rollout.ErrBlocked) })
	switch {
	case len(f.Deleted) > 0:
		return rollout.StatusProgressing
	case heldForGood || len(stalls) > 0 || f.hookNeedsBrokenPod(own):
		return rollout.StatusBlocked
	case plan.Status == rollout.StatusProgressing: // But nothing was deleted.
		return rollout.StatusWaiting
	case plan.Status == rollout.StatusBlocked && f.mayClear():
		return rollout.StatusWaiting
	}
	return plan.Status
}

func (f *Facts) hookErr() error { return cmp.Or(f.ObserveErr, f.PrepareErr, f.ReleaseErr) }

// hookNeedsBrokenPod reports whether a hook fails while a pod is broken, or holds that very
// pod. Then the hook most likely waits for the pod, and the pod for its repair.
func (f *Facts) hookNeedsBrokenPod(own map[string]rollout.Hold) bool {
	return slices.ContainsFunc(f.Members, func(m rollout.Member) bool {
		return f.StaysDown(m) && (f.hookErr() != nil || own[m.ID].Guard == "ReadyToGo" && f.CannotAnswer(m))
	})
}
