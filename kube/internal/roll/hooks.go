package roll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/rollout"
)

// Observation is kube.Observation, which it converts to.
type Observation struct {
	Members []rollout.Member
	Pods    map[string]*corev1.Pod
	Policy  rollout.Policy
}

// observe returns the facts with the hook's members and policy.
func (c Call) observe(ctx context.Context, facts rollstate.Facts) (rollstate.Facts, error) {
	if c.Observe == nil {
		return facts, nil
	}
	o := &Observation{Members: slices.Clone(facts.Members), Pods: maps.Clone(facts.Pods), Policy: c.Policy}
	for i := range o.Members {
		o.Members[i].Labels = maps.Clone(o.Members[i].Labels)
	}
	o.Policy.Guards = slices.Clone(c.Policy.Guards)
	o.Policy.Disabled = slices.Clone(c.Policy.Disabled)
	if err := c.Observe(ctx, c.Owner, o); err != nil {
		facts.ObserveErr = fmt.Errorf("observing the cluster: %w", err)
		return facts, facts.ObserveErr
	}
	corrected, err := facts.Corrected(o.Members)
	if err != nil {
		facts.ObserveErr = err
		return facts, err
	}
	facts.Policy = o.Policy
	facts.Snapshot = corrected
	return facts, nil
}

// prepare runs Prepare and ReadyToGo, and notes what they say.
func (c Call) prepare(ctx context.Context, facts *rollstate.Facts, batch []*corev1.Pod) error {
	if c.Prepare != nil {
		if err := c.Prepare(ctx, c.Owner, slices.Clone(batch)); err != nil {
			facts.PrepareErr = fmt.Errorf("preparing the restart: %w", err)
			step, _ := rollstate.Next(*facts) // It has no pods now, but may drop the record of a full restart.
			return errors.Join(facts.PrepareErr, c.record(ctx, facts, step.Edits...))
		}
	}
	facts.Verdicts = map[rollstate.PodKey]error{}
	for _, pod := range batch {
		var notYet error
		if c.ReadyToGo != nil {
			notYet = c.ReadyToGo(ctx, c.Owner, pod)
		}
		facts.Verdicts[rollstate.KeyOf(pod)] = notYet
	}
	return nil
}

// release puts pods back into service.
//
// A hook that fails does not end the call, since it may need the very repair that
// comes next. Its pod stays prepared, so the plan still counts it as unavailable.
func (c Call) release(ctx context.Context, facts *rollstate.Facts, pods []*corev1.Pod) error {
	facts.Released = true
	facts.Verdicts = nil // They were about pods that were prepared.
	if c.Release == nil {
		return c.record(ctx, facts, facts.SetPrepared(pods, false))
	}
	var released []*corev1.Pod
	for _, pod := range pods {
		if err := c.Release(ctx, c.Owner, pod); err != nil {
			facts.ReleaseErr = errors.Join(facts.ReleaseErr, fmt.Errorf("releasing pod %s: %w", pod.Name, err))
			continue
		}
		log.FromContext(ctx).Info("Released a prepared pod", "pod", pod.Name)
		released = append(released, pod)
	}
	if len(released) == 0 {
		return nil
	}
	return c.record(ctx, facts, facts.SetPrepared(released, false))
}
