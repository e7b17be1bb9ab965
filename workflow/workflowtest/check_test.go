package workflowtest_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/workflow"
	"github.com/upgradekit/upgradekit/workflow/workflowtest"
)

func TestCheckFinds(t *testing.T) {
	type change = func(*workflowtest.Scenario[*product])
	ceph := func(change func([]phase) []phase) []phase { return change(cephPhases()) }
	counter := 0
	for name, tt := range map[string]struct {
		phases       []phase
		change       change
		reason, want string
	}{
		"the wrong order": {
			phases: ceph(func(p []phase) []phase { return []phase{p[2], p[1], p[4]} }),
			reason: "Violation", want: "4. a pod of osd comes back on 18.2.0",
		},
		"a workload without a move": {
			phases: ceph(func(p []phase) []phase { return slices.Delete(p, 2, 3) }),
			reason: "Violation", want: "osd: 17.2.0, 17.2.0",
		},
		"a commit, and no fix": {
			phases: []phase{{Name: "monitors", Moves: "mon", Commits: true}},
			change: func(s *workflowtest.Scenario[*product]) { s.Wanted = s.Wanted[:1] },
			reason: "Deadlock", want: "mon: 18.2.0, 18.2.0",
		},
		"a panic": {
			phases: []phase{{Name: "a", Do: func(context.Context, *product, workflow.Hop) error { panic("oh") }}},
			reason: "Invalid", want: "phase a: panicked: oh",
		},
		"a world that Setup shares": {
			phases: []phase{{Name: "a", Do: func(_ context.Context, p *product, _ workflow.Hop) error {
				counter++
				p.format = fmt.Sprint("0", counter)
				return workflow.Wait(0, "")
			}, Commits: true}},
			reason: "Invalid", want: "Setup must build a new one",
		},
		"too many states": {phases: cephPhases(), change: func(s *workflowtest.Scenario[*product]) { s.MaxStates = 10 }, reason: "Inconclusive", want: "over 10"},
		"nothing wanted":  {change: func(s *workflowtest.Scenario[*product]) { s.Wanted = nil }, reason: "Invalid", want: "Wanted"},
	} {
		s := scenario(cephRules, tt.phases...)
		if tt.change != nil {
			tt.change(&s)
		}
		_, err := workflowtest.Check(s)
		assert.Equal(t, tt.reason, upgradekit.Reason(err), name)
		assert.ErrorContains(t, err, tt.want, name)
	}
}

// BenchmarkCheck has seven phases, three edits, two crashes and a broken version.
func BenchmarkCheck(b *testing.B) {
	nothing := func(context.Context, *product, workflow.Hop) error { return nil }
	s := scenario(cephRules, append([]phase{{Name: "healthy", Do: nothing}, {Name: "backup", When: isMajor, Do: nothing}}, cephPhases()...)...)
	for b.Loop() {
		stats, err := workflowtest.Check(s)
		require.NoError(b, err)
		b.ReportMetric(float64(stats.States), "states")
	}
}
