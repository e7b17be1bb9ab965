package roll

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/rollout"
)

// attempt is one call of Roll, RestartAll or RollPods.
type attempt struct {
	Roller
	owner  client.Object
	policy rollout.Policy // as it was passed in
	source source
	full   bool

	annotations map[string]string // the owner's, as last read or written

	// Each plan replaces these.
	seen       snapshot
	plan       rollout.Plan
	unfinished []string // the pods that a begun full restart has yet to delete
	result     RolloutResult

	releaseErr error
}

// errStale is wrapped where the caller's copy of an object is not the server's.
// A newer copy is then on its way, so the rollout waits.
var errStale = errors.New("has changed since it was read")

func (a *attempt) run(ctx context.Context) (RolloutResult, error) {
	if a.owner == nil {
		return RolloutResult{}, refuse.Invalid("Roller needs an owner")
	}
	if err := a.validate(a.source); err != nil {
		return RolloutResult{}, err
	}
	a.annotations = a.owner.GetAnnotations()
	err := a.carryOut(ctx)
	if errors.Is(err, refuse.ErrNotObserved) || errors.Is(err, errStale) {
		a.result = RolloutResult{Status: rollout.StatusWaiting, Why: err.Error()}
		err = nil
	}
	holds := a.result.explain(a.stalls())
	if holds != nil {
		a.result.Why = steady.Message(ctx, a.API, a.owner, a.result.Why, holds)
	}
	a.announce()
	if a.releaseErr != nil {
		err = errors.Join(a.releaseErr, err)
	}
	return a.result, err
}

// carryOut makes the writes of one call.
//
// Invariant: a pod is deleted only if the latest plan picks it. That plan was made
// from the server's own state, and no hook but Observe has run since. Whatever a
// later call must know is on the owner before it happens, so a crash at any point
// loses nothing.
//
// With a drain that takes two reconciles:
//
//	first   plan, record db-2, Prepare, ReadyToGo refuses
//	second  plan, Prepare, ReadyToGo agrees, plan, delete db-2
//	later   plan finds db-2 updated and Up, Release, drop the record, go on to db-1
func (a *attempt) carryOut(ctx context.Context) error {
	if err := a.planFrom(ctx, a.source, a.API.Client); err != nil {
		return err
	}
	if !a.hasWork() {
		return nil
	}
	if err := a.planLive(ctx); err != nil {
		return err
	}
	if err := a.record(ctx, a.missingSince()); err != nil {
		return err
	}
	if err := a.release(ctx); err != nil {
		return err
	}
	batch, err := a.choose(ctx)
	if err != nil {
		return err
	}
	return a.remove(ctx, batch)
}

// hasWork reports whether the latest plan calls for any write.
func (a *attempt) hasWork() bool {
	return len(a.plan.Restart) > 0 || len(a.toRelease()) > 0 || a.differs(a.missingSince()) || a.differs(a.mark(nil)...)
}

// choose returns the pods to delete, with the hooks run and the mark of a full
// restart up to date.
func (a *attempt) choose(ctx context.Context) ([]*corev1.Pod, error) {
	if len(a.unfinished) > 0 {
		return a.picked(), nil
	}
	if !a.full {
		// An old mark goes first, or it would take this delete for its own.
		if err := a.record(ctx, a.mark(nil)...); err != nil {
			return nil, err
		}
		return a.prepare(ctx)
	}
	batch, err := a.prepare(ctx)
	if len(a.unfinished) > 0 {
		return batch, err // It began while the hooks ran.
	}
	markErr := a.record(ctx, a.mark(batch)...) // With no batch, that drops an old mark.
	return batch, cmp.Or(err, markErr)
}

// planLive plans from what the server has now.
func (a *attempt) planLive(ctx context.Context) error {
	if _, err := a.readOwner(ctx); err != nil {
		return err
	}
	current, err := a.source.current(ctx, a.API)
	if err != nil {
		return err
	}
	return a.planFrom(ctx, current, a.API.Reader)
}

// planFrom reads the pods, and asks the policy about them.
func (a *attempt) planFrom(ctx context.Context, s source, from client.Reader) error {
	seen, err := s.read(ctx, from, a.downAfter())
	if err != nil {
		return err
	}
	a.seen = seen
	prepared := a.prepared()
	for i, m := range seen.members {
		seen.members[i].Prepared = prepared.has(m.ID)
	}
	policy, err := a.observe(ctx, seen)
	if err != nil {
		return err
	}
	disabled := rollout.ParseDisabled(a.annotations[DisabledGuardsAnnotation])
	policy.Disabled = slices.Concat(policy.Disabled, disabled)

	a.unfinished = a.leftOfFullRestart()
	a.plan, err = a.ask(policy, seen.members)
	a.result = RolloutResult{Status: a.plan.Status, Held: a.plan.Held, Warnings: a.plan.Warnings, Members: seen.members}
	if a.plan.Status == rollout.StatusBlocked && a.mayClear(policy) {
		a.result.Status = rollout.StatusWaiting
	}
	return err
}

func (a *attempt) ask(policy rollout.Policy, members []rollout.Member) (rollout.Plan, error) {
	switch {
	case len(a.unfinished) > 0:
		return policy.FinishFullRestart(members, a.unfinished)
	case a.full:
		return policy.PlanFullRestart(members)
	}
	return policy.Plan(members)
}

// picked returns the pods that the latest plan restarts. A member without a pod is
// Gone, and so never among them.
func (a *attempt) picked() []*corev1.Pod {
	var batch []*corev1.Pod
	for _, id := range a.plan.Restart {
		batch = append(batch, a.seen.pods[id])
	}
	return batch
}

func (a *attempt) announce() {
	blocked := a.result.Status == rollout.StatusBlocked
	if blocked {
		a.API.Event(a.owner, apiclient.Event{Warning: true, Reason: string(rollout.StatusBlocked), Action: "Roll", Note: a.result.Why})
	}
	if !blocked && len(a.result.Deleted) == 0 {
		return // Otherwise a lowered floor would be reported for ever.
	}
	for _, w := range a.result.Warnings {
		a.API.Event(a.owner, apiclient.Event{Warning: true, Reason: upgradekit.Reason(w.Err), Action: w.Guard, Note: w.Err.Error()})
	}
}
