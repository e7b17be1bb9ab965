package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/rollout"
)

// The annotations on the owner of the StatefulSets.
const (
	// DisabledGuardsAnnotation is set by people, to guard names with commas, or "*".
	DisabledGuardsAnnotation = "upgradekit.github.io/disabled-guards"
	// FullRestartAnnotation is set by [Roller] while a full restart is under way,
	// to the names of its StatefulSets, sorted, with commas.
	FullRestartAnnotation = "upgradekit.github.io/full-restart"
)

var errStaleOwner = errors.New("the owner has changed since it was read")

// checkOwner makes sure that the spec which the policy came from, and the
// annotations that waive guards, are still the owner's.
func (a *attempt) checkOwner(ctx context.Context) error {
	stored, err := fresh(ctx, a.API, a.owner)
	if err != nil {
		return fmt.Errorf("reading the owner: %w", err)
	}
	if stored.GetUID() != a.owner.GetUID() || stored.GetGeneration() != a.owner.GetGeneration() {
		return errStaleOwner
	}
	for _, key := range []string{DisabledGuardsAnnotation, FullRestartAnnotation} {
		if stored.GetAnnotations()[key] != a.owner.GetAnnotations()[key] {
			return errStaleOwner
		}
	}
	return nil
}

func (a *attempt) setNames() []string {
	var names []string
	for _, set := range a.sets {
		names = append(names, set.Name)
	}
	return names
}

// restarting returns the sets that a full restart is under way for.
func (a *attempt) restarting() []string {
	return rollout.ParseDisabled(a.owner.GetAnnotations()[FullRestartAnnotation]) // It is the same kind of list.
}

// marked reports whether a full restart covers all of this call's sets.
func (a *attempt) marked() bool {
	restarting := a.restarting()
	return !slices.ContainsFunc(a.setNames(), func(name string) bool { return !slices.Contains(restarting, name) })
}

// markFullRestart puts names in place of this call's sets in the annotation. The
// owner's other sets may be rolled by other calls, and keep their marks.
func (a *attempt) markFullRestart(ctx context.Context, names []string) error {
	own := a.setNames()
	names = append(slices.DeleteFunc(a.restarting(), func(name string) bool { return slices.Contains(own, name) }), names...)
	slices.Sort(names)
	owner := clone(a.owner)
	err := a.API.patch(ctx, owner, func() {
		annotate(owner, map[string]string{FullRestartAnnotation: strings.Join(names, ",")})
		if annotations := owner.GetAnnotations(); len(names) == 0 {
			delete(annotations, FullRestartAnnotation)
			owner.SetAnnotations(annotations)
		}
	})
	if err != nil {
		return fmt.Errorf("recording the full restart: %w", err)
	}
	overwrite(a.owner, owner)
	return nil
}
