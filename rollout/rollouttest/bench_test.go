package rollouttest_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// BenchmarkCheck proves a budget of two, a quorum and the leader last. In "plain"
// there are only crashes. "lag", "leader" and "bad" each add that for every member,
// and "full" adds all three. "alike" is "full" with interchangeable members.
func BenchmarkCheck(b *testing.B) {
	for _, size := range []struct {
		model            string
		members, crashes int
	}{
		{"plain", 7, 2}, {"plain", 10, 2},
		{"lag", 7, 2}, {"leader", 7, 2}, {"bad", 7, 2},
		{"full", 5, 2}, {"full", 7, 0}, {"full", 7, 2},
		{"unready", 7, 2}, {"alike", 7, 2}, {"alike", 9, 2},
	} {
		b.Run(fmt.Sprintf("%s/members=%d/crashes=%d", size.model, size.members, size.crashes), func(b *testing.B) {
			s := scenario(size.members, func(c rollouttest.Cluster) []rollout.Guard {
				return []rollout.Guard{budget(2), quorum(c), rollout.After("leader-last", rollout.All, c.IsLeader)}
			})
			s.Crashes = size.crashes
			for model, field := range map[string]*rollout.Selector{"lag": &s.Lags, "leader": &s.Leads, "bad": &s.BadRevision} {
				if size.model == model || size.model == "full" || size.model == "alike" {
					*field = rollout.All
				}
			}
			s.MaxStates = 20_000_000
			switch size.model {
			case "unready":
				s.Unready = rollout.All
			case "alike":
				s.Interchangeable = rollout.All
			}
			for b.Loop() {
				stats, err := rollouttest.Check(s, rollouttest.Availability(2, rollout.All), rollouttest.Quorum(rollout.All), rollouttest.Finishes())
				require.NoError(b, err)
				b.ReportMetric(float64(stats.States), "states")
			}
		})
	}
}

// BenchmarkSimulate restarts 5,000 members one at a time.
func BenchmarkSimulate(b *testing.B) {
	for b.Loop() {
		waves, err := rollouttest.Simulate(fixed(5000, budget(1)))
		require.NoError(b, err)
		require.Len(b, waves, 5000)

		var heap runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&heap)
		runtime.KeepAlive(waves)
		b.ReportMetric(float64(heap.HeapAlloc)/1e6, "MB-kept")
	}
}
