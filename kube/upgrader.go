package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/kube/internal/workloads"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/workflow"
)

// ErrStale is for an owner that is not the one on the server: it has another UID, generation
// or record. A newer copy is on its way. Its reason is "Stale".
var ErrStale = upgradekit.Refuse("Stale", "the owner has changed since it was read")

// Upgrader runs a workflow for an owner, and saves its state there, in [UpgradeAnnotation].
// Run it in one process at a time, as under leader election.
//
// RBAC: get and patch on the owner.
type Upgrader[T client.Object] struct {
	API      API
	Workflow *workflow.Workflow[T]
	// Initial is asked for an owner without a record, as the server has it. It returns the copy
	// of the state that you keep in the status; else Start of what existing workloads or volumes
	// hold; and only otherwise Start of the full version to install. If unsure, it fails.
	Initial func(ctx context.Context, owner T) (workflow.State, error)
}

// UpgradeResult is where an upgrade stands.
type UpgradeResult struct {
	// Result.State is what is saved. Take each template's version from it.
	workflow.Result
	// Err says why it is Blocked or Failed. Still apply the templates and roll, which may be the cure.
	Err          error
	RequeueAfter time.Duration
}

// Condition returns a [ConditionUpgraded], for [SetProgress].
func (r UpgradeResult) Condition() metav1.Condition {
	c := metav1.Condition{Type: ConditionUpgraded, Status: metav1.ConditionUnknown, Reason: string(r.Status), Message: r.Why}
	if r.Err != nil {
		c.Reason = upgradekit.Reason(r.Err)
	}
	switch r.Status {
	case workflow.StatusCurrent:
		c.Status = metav1.ConditionTrue
	case workflow.StatusBlocked:
		c.Status = metav1.ConditionFalse
	}
	return c
}

// UpgradeState reads an owner's record, for a webhook that calls [workflow.Workflow.Check].
func UpgradeState(owner client.Object) (s workflow.State, recorded bool, err error) {
	record, recorded := owner.GetAnnotations()[UpgradeAnnotation]
	if !recorded {
		return s, false, nil
	}
	s, err = workflow.ParseState(record)
	if err != nil {
		err = fmt.Errorf("annotation %s: %w", UpgradeAnnotation, err)
	}
	return s, true, err
}

// Reconcile steps until it must wait, and saves each state before it goes on. It patches only
// its annotation, and updates that in owner. For an owner that is being deleted, it runs and
// saves nothing.
//
// It returns an error only if it does not know the saved state: the owner is stale, the record
// is unreadable or a save has failed. Then apply no template. It always asks the server, since
// a stale state would take pods back past a commit. A phase's trouble is in the result.
func (u Upgrader[T]) Reconcile(ctx context.Context, owner T, wanted string) (UpgradeResult, error) {
	if v := reflect.ValueOf(owner); !v.IsValid() || v.IsNil() || u.Workflow == nil || u.Initial == nil {
		return UpgradeResult{}, refuse.Invalid("Upgrader needs a Workflow, Initial and an owner")
	}
	record := upgradeRecord[T]{api: u.API.inner(), owner: owner}
	state, err := record.open(ctx, u.Initial)
	if err != nil {
		if !errors.Is(err, ErrStale) && ctx.Err() == nil { // Nothing else tells the owner why nothing happens.
			u.API.Event(owner, Event{Warning: true, Reason: upgradekit.Reason(err), Action: "Upgrade", Note: err.Error()})
		}
		return UpgradeResult{}, err
	}
	if record.stored.GetDeletionTimestamp() != nil {
		return UpgradeResult{Result: workflow.Result{State: state, Status: workflow.StatusWaiting, Why: "it is being deleted"}}, nil
	}
	flow := u.skipping(record.stored)
	// Only a Next that keeps changing its mind gets near this.
	const mostSteps = 1000
	var r UpgradeResult
	first := state
	for range mostSteps {
		r.Result, r.Err = flow.Step(ctx, owner, state, wanted)
		if r.Status != workflow.StatusProgressing {
			break
		}
		state = r.State
		if err := record.save(ctx, state); err != nil {
			return UpgradeResult{}, err
		}
		// The recorder merges events that differ only in their note.
		u.API.Event(owner, Event{Reason: "Upgrading", Action: r.Why, Note: r.Why})
		log.FromContext(ctx).Info("Upgrade", "step", r.Why)
	}
	if state.Equal(first) && r.Status != workflow.StatusCurrent {
		// Not so just after a step: what a move waits for then is only the caller's template.
		r.Why = steady.Message(u.API.inner(), owner, fmt.Sprint(state, r.Status, upgradekit.Reason(r.Err)), r.Why)
	}
	return u.finish(owner, r), nil
}

// skipping returns the workflow without the phases that a person has listed.
func (u Upgrader[T]) skipping(owner T) *workflow.Workflow[T] {
	names := rollout.ParseDisabled(owner.GetAnnotations()[SkipPhasesAnnotation])
	if len(names) == 0 {
		return u.Workflow
	}
	flow, err := u.Workflow.Skipping(names...)
	note := fmt.Sprintf("%s lists %q, for every upgrade until it is removed", SkipPhasesAnnotation, names)
	if err != nil {
		note = SkipPhasesAnnotation + ": " + err.Error()
	}
	if steady.IsNews(owner, note) {
		u.API.Event(owner, Event{Warning: true, Reason: "SkipsPhases", Action: "Upgrade", Note: note})
	}
	return flow
}

func (u Upgrader[T]) finish(owner T, r UpgradeResult) UpgradeResult {
	switch r.Status {
	case workflow.StatusCurrent:
		return r
	case workflow.StatusWaiting:
		r.RequeueAfter = r.RetryAfter
	case workflow.StatusBlocked:
		r.RequeueAfter = apiclient.RecheckAfter
	default:
		r.RequeueAfter = workloads.PollAfter
	}
	if r.Err != nil {
		u.API.Event(owner, Event{Warning: true, Reason: upgradekit.Reason(r.Err), Action: "Upgrade", Note: r.Why})
	}
	return r
}
