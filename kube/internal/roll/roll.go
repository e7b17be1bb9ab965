package roll

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/kube/internal/steady"
	"github.com/upgradekit/upgradekit/rollout"
)

// errStale is wrapped where the caller's copy of an object is not the server's.
// A newer copy is then on its way, so the rollout waits.
var errStale = errors.New("has changed since it was read")

// Call is one call of a kube.Roller.
type Call struct {
	Roller
	Owner  client.Object
	Source Source
	Policy rollout.Policy
	Full   bool
}

// Run does what may be done now, and reports it.
func (c Call) Run(ctx context.Context) (rollstate.Result, error) {
	if c.Owner == nil {
		return rollstate.Result{}, refuse.Invalid("Roller needs an owner")
	}
	if err := cmp.Or(c.validate(), c.Source.validate(c.Owner)); err != nil {
		return rollstate.Result{}, err
	}
	facts, err := c.takeSteps(ctx)
	if errors.Is(err, refuse.ErrNotObserved) || errors.Is(err, errStale) {
		facts.Stale = err
		err = nil
	}
	if facts.Now.IsZero() && facts.Stale == nil {
		return rollstate.Result{}, err // Nothing could be read.
	}
	facts.Abandoned = c.abandoned(facts)
	step, planErr := rollstate.Next(facts)
	if facts.ObserveErr != nil { // It may fail for want of the very pod that is missing.
		err = errors.Join(err, c.record(ctx, &facts, step.Edits...))
	}
	result := step.Result
	result.Why = steady.Message(c.API, c.Owner, step.Topic, result.Why)
	c.announce(result)
	err = cmp.Or(err, planErr)
	if facts.ReleaseErr != nil {
		err = errors.Join(facts.ReleaseErr, err)
	}
	return result, err
}

// takeSteps takes the steps that rollstate gives, and returns the latest facts.
//
// Invariant: a step is taken only on facts from the server itself, read after the last
// call of any hook but Observe. The cache only shows whether there is anything to do.
// It cannot show that all is done, as the caller's set may be from before a change.
func (c Call) takeSteps(ctx context.Context) (rollstate.Facts, error) {
	facts := rollstate.Facts{Settings: c.settings(), Scope: c.Source.scope(c.Owner), Annotations: c.recall(c.Owner.GetAnnotations())}
	facts, err := c.read(ctx, facts, c.Source, c.API.Client)
	if err == nil {
		facts, err = c.observe(ctx, facts)
	}
	if err != nil {
		return facts, err
	}
	step, err := rollstate.Next(facts)
	if err != nil || !step.HasWork() && step.Result.Status != rollout.StatusDone {
		return facts, err
	}
	for { // Release has one turn, and Prepare one on each side of it.
		facts, err = c.observeServer(ctx, facts)
		if err != nil {
			return facts, err
		}
		step, err := rollstate.Next(facts)
		if err != nil {
			return facts, err
		}
		if err := c.record(ctx, &facts, step.Edits...); err != nil {
			return facts, err
		}
		switch {
		case len(step.Release) > 0:
			err = c.release(ctx, &facts, step.Release)
		case len(step.Prepare) > 0:
			err = c.prepare(ctx, &facts, step.Prepare)
		default:
			facts.Deleted, facts.Refused, err = c.delete(ctx, step.Delete)
			return facts, err
		}
		if err != nil {
			return facts, err
		}
	}
}

func (c Call) settings() rollstate.Settings {
	return rollstate.Settings{
		Full:         c.Full,
		HasPrepare:   c.Prepare != nil,
		HasReadyToGo: c.ReadyToGo != nil,
		HasRelease:   c.Release != nil,
		Evict:        c.Evict,
		StalledAfter: c.StalledAfter,
	}
}

// observeServer returns the server's facts, as the Observe hook corrects them. It reads them
// again after the hook, which takes time and may itself write to the pods.
func (c Call) observeServer(ctx context.Context, facts rollstate.Facts) (rollstate.Facts, error) {
	before, err := c.readServer(ctx, facts)
	if err != nil || c.Observe == nil {
		return before, err
	}
	observed, err := c.observe(ctx, before)
	if err != nil {
		return observed, err
	}
	after, err := c.readServer(ctx, observed)
	if err != nil {
		return observed, err
	}
	after.Policy = observed.Policy
	after.Snapshot = after.WithCorrections(before.Snapshot, observed.Snapshot)
	return after, nil
}

// readServer returns the facts as the server has them now.
func (c Call) readServer(ctx context.Context, facts rollstate.Facts) (rollstate.Facts, error) {
	owner, err := c.readOwner(ctx)
	if err != nil {
		return facts, err
	}
	facts.Annotations = c.recall(owner.GetAnnotations())
	source, err := c.Source.current(ctx, c.API)
	if err != nil {
		return facts, err
	}
	return c.read(ctx, facts, source, c.API.Reader)
}

// read returns the facts with the pods that a reader has, or after an error as they were.
func (c Call) read(ctx context.Context, before rollstate.Facts, source Source, from client.Reader) (rollstate.Facts, error) {
	facts := before
	facts.Policy = c.Policy
	facts.Snapshot = c.snapshot()
	if err := source.read(ctx, from, c.Owner, &facts.Snapshot); err != nil {
		return before, err
	}
	facts.MarkPrepared()
	return facts, nil
}

func (c Call) announce(result rollstate.Result) {
	blocked := result.Status == rollout.StatusBlocked
	if blocked {
		c.API.Event(c.Owner, apiclient.Event{Warning: true, Reason: string(rollout.StatusBlocked), Action: "Roll", Note: result.Why})
	}
	for _, w := range result.Warnings {
		reason := upgradekit.Reason(w.Err)
		// Otherwise a lowered floor would be reported for ever.
		if blocked || len(result.Deleted) > 0 || reason == rollstate.ReasonAbandoned {
			c.API.Event(c.Owner, apiclient.Event{Warning: true, Reason: reason, Action: w.Guard, Note: w.Err.Error()})
		}
	}
}
