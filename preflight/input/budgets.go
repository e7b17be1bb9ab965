package input

import (
	"io"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/preflight"
)

// Budgets reads the output of
//
//	kubectl get pdb -A -o json
//
// A list may be empty. The limits are those of [Objects], and 1,000,000 budgets.
func Budgets(r io.Reader) ([]preflight.Budget, error) {
	var budgets []preflight.Budget
	for o, err := range Objects(r) {
		var b preflight.Budget
		if err == nil {
			b, err = readBudget(o)
		}
		if err == nil && len(budgets) == maxUses {
			err = o.Errorf("%w: over %d budgets", ErrTooLarge, maxUses)
		}
		if err != nil {
			return nil, wantOutputOf("kubectl get pdb -A -o json or yaml", err)
		}
		budgets = append(budgets, b)
	}
	return budgets, nil
}

func readBudget(o Object) (preflight.Budget, error) {
	if !strings.EqualFold(o.Kind, "PodDisruptionBudget") {
		return preflight.Budget{}, o.Errorf("kind is %.64q", o.Kind)
	}
	var v struct {
		Status struct {
			ExpectedPods, DesiredHealthy, CurrentHealthy int
			DisruptionsAllowed                           *int
			Conditions                                   []struct{ Reason string }
		}
	}
	if err := o.Decode(&v); err != nil {
		return preflight.Budget{}, err
	}
	s := v.Status
	if s.DisruptionsAllowed == nil {
		return preflight.Budget{}, o.Errorf("budget %.253q has no status.disruptionsAllowed", o.Name)
	}
	return preflight.Budget{
		Namespace: o.Namespace, Name: o.Name,
		Expected: s.ExpectedPods, Desired: s.DesiredHealthy, Healthy: s.CurrentHealthy, Allowed: *s.DisruptionsAllowed,
		SyncFailed: slices.Contains(s.Conditions, struct{ Reason string }{"SyncFailed"}),
	}, nil
}
