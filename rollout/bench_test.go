package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
)

// sharded returns n members in no order, and ten three-copy shards for each.
func sharded(n int) (list []member, shards []rollout.Group) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, i := range r.Perm(n) {
		list = append(list, member{ID: fmt.Sprint("data-", i), State: rollout.StateUp, Outdated: true})
	}
	for i := range 10 * n {
		a, step := r.IntN(n), 1+r.IntN(n/3)
		shards = append(shards, rollout.Group{Name: fmt.Sprint("shard-", i), Members: []string{list[a].ID, list[(a+step)%n].ID, list[(a+2*step)%n].ID}, Min: 2})
	}
	return list, shards
}

// scan looks through every shard for each candidate, as a hand-written loop does.
// Like Plan, it asks about the shards even once the budget is spent.
func scan(list []member, shards []rollout.Group, budget int) (restart []string) {
	out := map[string]bool{}
	for _, m := range slices.SortedFunc(slices.Values(list), rollout.ByOrdinal) {
		ok := len(restart) < budget
		for i := range shards {
			if s := &shards[i]; slices.Contains(s.Members, m.ID) {
				live := 0
				for _, id := range s.Members {
					if id != m.ID && !out[id] {
						live++
					}
				}
				ok = ok && live >= s.Min
			}
		}
		if ok {
			out[m.ID], restart = true, append(restart, m.ID)
		}
	}
	return restart
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		list, shards := sharded(n)
		plan := func() []string {
			p, err := guards(budget(n/100), rollout.Floor("shards", shards...)).Plan(list)
			require.NoError(b, err)
			return p.Restart
		}
		b.Run(fmt.Sprintf("members=%d/rollout", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				plan()
			}
		})
		if n == 1000 {
			require.Equal(b, scan(list, shards, n/100), plan())
			b.Run(fmt.Sprintf("members=%d/scan", n), func(b *testing.B) {
				for b.Loop() {
					scan(list, shards, n/100)
				}
			})
		}
	}
}
