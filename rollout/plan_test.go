package rollout_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/seeded"
	"github.com/upgradekit/upgradekit/rollout"
)

// members reads words such as "a0" (outdated and Up), "a0:Down" and "+a0"
// (updated). The first letter is the label "set". "a0/Prepared", "/Leaving",
// "/Ordered", "/Running" and "/MayRecover" set those flags.
func members(text string) []rollout.Member {
	var list []rollout.Member
	for _, word := range strings.Fields(text) {
		word, updated := strings.CutPrefix(word, "+")
		word, flags, _ := strings.Cut(word, "/")
		id, state, ok := strings.Cut(word, ":")
		if !ok {
			state = "Up"
		}
		list = append(list, rollout.Member{
			ID: id, State: rollout.State(state), Outdated: !updated, Labels: map[string]string{"set": id[:1]},
			Ordered: strings.Contains(flags, "Ordered"), Leaving: strings.Contains(flags, "Leaving"), Prepared: strings.Contains(flags, "Prepared"),
			Running: strings.Contains(flags, "Running"), MayRecover: strings.Contains(flags, "MayRecover"),
		})
	}
	return list
}

func set(name string) rollout.Selector { return rollout.Label("set", name) }

func budget(n int) rollout.Guard { return rollout.Budget("budget", rollout.Count(n), rollout.All) }

// spell writes a plan as "Status restarts | member=guard/reason | warnings".
func spell(p rollout.Plan) string {
	words := append([]string{string(p.Status)}, p.Restart...)
	for _, id := range p.Release {
		words = append(words, "release:"+id)
	}
	for _, id := range slices.Sorted(maps.Keys(p.Held)) {
		for _, h := range p.Held[id] {
			words = append(words, fmt.Sprintf("%s=%s/%s", id, h.Guard, upgradekit.Reason(h.Err)))
		}
	}
	for _, h := range p.Warnings {
		words = append(words, fmt.Sprintf("!%s/%s", h.Guard, upgradekit.Reason(h.Err)))
	}
	return strings.Join(words, " ")
}

var (
	errRed    = upgradekit.Refuse("Red", "the cluster is red")
	errPaused = upgradekit.Refuse("Paused", "%w: paused", rollout.ErrBlocked)
	red       = rollout.Gate("health", errRed, rollout.All)
	quorum    = rollout.Quorum("quorum", rollout.All, rollout.None)
)

func guards(gs ...rollout.Guard) rollout.Policy { return rollout.Policy{Guards: gs} }

func TestPlan(t *testing.T) {
	disabled := func(annotation string, gs ...rollout.Guard) rollout.Policy {
		return rollout.Policy{Guards: gs, Disabled: rollout.ParseDisabled(annotation)}
	}
	share := func(s string) rollout.Guard {
		a, err := rollout.ParseAmount(s)
		require.NoError(t, err)
		return rollout.Budget("budget", a, set("a"))
	}
	shard := func(g rollout.Group) rollout.Policy { return guards(rollout.Floor("shards", g)) }
	ab := []string{"a0", "a1"}
	oneRepair := rollout.Policy{Guards: []rollout.Guard{budget(1)}, MaxRepairs: 1}
	canary := func(closed error) rollout.Guard { return rollout.Canary("canary", rollout.Count(1), closed, set("a")) }
	allUp := rollout.NewGuard("all-up", func(_ member, v rollout.View) error {
		if slices.ContainsFunc(v.Members, func(m member) bool { return m.State != rollout.StateUp }) {
			return errRed
		}
		return nil
	})
	tests := []struct {
		name          string
		policy        rollout.Policy
		members, want string
	}{
		{"done", guards(red), "+a0", "Done"},
		{"last one starting", guards(budget(1)), "+a0:Starting", "Waiting"},
		{"bad revision", guards(budget(1)), "a0 +a1:Down", "Blocked a0=budget/BudgetExhausted"},
		{"Down first and free", guards(budget(2), red), "a0:Down a1", "Progressing a0 a1=health/Red"},
		{"every guard is named", guards(budget(1), quorum), "a0 a1:Gone a2:Starting",
			"Waiting a0=budget/BudgetExhausted a0=quorum/QuorumAtRisk a1=State/Gone a2=State/Starting"},
		{"no budget", guards(budget(0)), "a0", "Blocked a0=budget/BudgetExhausted"},
		{"unlimited", guards(budget(-5)), "a0 a1 +a2:Down", "Progressing a1 a0"},
		{"a share rounds down", guards(share("74%")), "a0 a1 a2 +a3 b0", "Progressing a2 a1 b0 a0=budget/BudgetExhausted"},
		{"a share is at least one", guards(share("1%")), "a0", "Progressing a0"},
		{"a closed gate", guards(red), "a0", "Waiting a0=health/Red"},
		{"a pause", guards(rollout.Gate("pause", errPaused, rollout.All).Always()), "a0:Down", "Blocked a0=pause/Paused"},
		{"a quorum of two", guards(quorum), "a0 a1", "Progressing a1 a0=quorum/QuorumAtRisk !quorum/FloorLowered"},
		{"a strict one", guards(quorum.Strict()), "a0 +a1", "Blocked a0=quorum/QuorumAtRisk"},
		{"lag passes", shard(rollout.Group{Members: ab, Lagging: ab[1:], Min: 1}), "a0 +a1", "Waiting a0=shards/BelowFloor"},
		{"a copy that nobody holds", shard(rollout.Group{Members: ab[:1], Size: 2, Min: 1}), "a0", "Blocked a0=shards/BelowFloor"},
		{"a holder that is not there", shard(rollout.Group{Members: ab, Min: 1}), "a0", "Waiting a0=shards/BelowFloor !shards/UnknownMember"},
		{"a misspelled laggard", shard(rollout.Group{Members: ab, Lagging: []string{"a0.svc"}, Min: 1}), "+a0 a1", "Progressing a1 !shards/UnknownMember"},
		{"a laggard of another group", shard(rollout.Group{Members: ab, Lagging: []string{"b0"}, Min: 1}), "+a0 a1 +b0", "Progressing a1"},
		{"no voters", guards(rollout.Quorum("quorum", set("typo"), rollout.None)), "a0", "Progressing a0 !quorum/NoVoters"},
		{"a single copy", shard(rollout.Group{Members: ab[:1], Min: 1}), "a0", "Progressing a0 !shards/FloorLowered"},
		{"a copy being moved", shard(rollout.Group{Members: ab, Size: 1, Min: 1}), "a0 a1", "Progressing a1 a0=shards/BelowFloor"},
		{"after", guards(rollout.After("tiers", rollout.All, set("a"))), "a0 +b0:Starting", "Waiting a0=tiers/NotItsTurn"},
		{"keep last", guards(rollout.KeepLast("last", set("b"), set("a"))), "a0 a1 b0", "Progressing a1 b0 a0=last/NotItsTurn"},
		{"one domain", guards(rollout.OneDomain("zone", "set")), "a0 b0 b1 +b2:Gone", "Progressing b1 b0 a0=zone/OtherDomain"},
		{"a misspelled label", guards(rollout.OneDomain("zone", "sett")), "a0 a1", "Progressing a1 a0=zone/OtherDomain !zone/NoDomain"},
		{"order", rollout.Policy{Guards: []rollout.Guard{budget(-1)}, Order: rollout.OrderLast(set("a"), nil)}, "a0 b9 b10", "Progressing b10 b9 a0"},
		{"repairs", rollout.Policy{Guards: []rollout.Guard{budget(1)}, MaxRepairs: 3}, "a0:Down a1:Down +a2:Gone +a3:Starting +a4:Down",
			"Progressing a1 a0=MaxRepairs/RepairLimit"},
		{"disabled", disabled(" health, helth,,", red), "a0", "Progressing a0 !helth/UnknownGuard"},
		{"required", disabled("health", red.Required()), "a0", "Waiting a0=health/Red !health/RequiredGuard"},
		{"all but budgets", disabled("*", red, budget(1)), "a0 a1", "Progressing a1 a0=budget/BudgetExhausted"},
		{"a budget by name", disabled("budget", budget(1)), "a0 a1", "Progressing a1 a0"},
		{"a mistyped budget", guards(rollout.Budget("budget", rollout.Count(1), set("typo"))), "a0", "Progressing a0 !budget/NoMembers"},
		{"a copy whose member restarts", shard(rollout.Group{Members: ab[:1], Size: 2, Min: 1}), "a0 +a1:Starting", "Waiting a0=shards/BelowFloor"},
		{"a copy whose member leaves", shard(rollout.Group{Members: ab[:1], Size: 2, Min: 1}), "a0 +a1:Gone/Leaving", "Blocked a0=shards/BelowFloor"},
		{"a lagging copy that has left", shard(rollout.Group{Members: ab, Lagging: ab[1:], Min: 1}), "a0", "Blocked a0=shards/BelowFloor !shards/UnknownMember"},
		{"and a member that may take it", shard(rollout.Group{Members: ab, Lagging: ab[1:], Min: 1}), "a0 +b0:Gone", "Waiting a0=shards/BelowFloor !shards/UnknownMember"},

		{"ordered behind a bad revision", guards(budget(2)), "+a0:Down/Ordered a1/Ordered", "Blocked a1=Ordered/LowerNotUp"},
		{"ordered behind a start", guards(budget(3)), "a1/Ordered +a2:Starting/Ordered a10/Ordered b5/Ordered", "Progressing a1 b5 a10=Ordered/LowerNotUp"},
		{"ordered in one batch", guards(budget(2)), "a0/Ordered a1/Ordered", "Progressing a1 a0"},
		{"ordered above a leaver", guards(budget(2)), "+a0:Gone/Leaving a1/Ordered", "Progressing a1"},
		{"missing behind a Down one", guards(budget(2)), "a0/Ordered +a1:Down/Ordered +a2:Gone/Ordered", "Blocked a0=budget/BudgetExhausted"},
		{"ordered repairs start at the bottom", oneRepair, "a0:Down/Ordered a1:Down/Ordered +a2:Gone/Ordered", "Progressing a0 a1=Ordered/LowerNotUp"},
		{"a leaver takes no repair slot", oneRepair, "a0:Down +a1:Gone/Leaving", "Progressing a0"},

		{"prepared goes first", guards(budget(1)), "a0/Prepared a1", "Progressing a0 a1=budget/BudgetExhausted"},
		{"prepared waits out lag", guards(budget(1), rollout.Quorum("quorum", rollout.All, set("b"))), "a0/Prepared +a1 b0",
			"Waiting a0=quorum/QuorumAtRisk b0=budget/BudgetExhausted b0=quorum/QuorumAtRisk"},
		{"prepared waits out a gate", guards(red), "a0/Prepared a1", "Waiting a0=health/Red a1=health/Red"},
		{"prepared and updated", guards(budget(1)), "+a0/Prepared a1", "Progressing release:a0 a1=budget/BudgetExhausted"},
		{"prepared and still starting", guards(budget(1)), "+a0:Starting/Prepared", "Waiting"},
		{"prepared and now the leader", guards(budget(1), rollout.After("last", rollout.All, set("a"))), "a0/Prepared b0",
			"Progressing release:a0 a0=last/NotItsTurn b0=budget/BudgetExhausted"},
		{"prepared behind a gate of its own", guards(budget(1), rollout.Gate("leader", errRed, set("a"))), "a0/Prepared b0",
			"Progressing release:a0 a0=leader/Red b0=budget/BudgetExhausted"},
		{"one too many is prepared", guards(budget(1)), "a0/Prepared a1/Prepared", "Progressing release:a0 a0=budget/BudgetExhausted a1=budget/BudgetExhausted"},
		{"prepared to a custom guard", guards(allUp), "a0/Prepared a1", "Progressing a0 a1=all-up/Red"},

		{"a canary", guards(canary(errRed)), "a0 a1 b0", "Progressing a1 b0 a0=canary/Red"},
		{"a canary that soaks", guards(canary(errRed)), "a0 +a1", "Waiting a0=canary/Red"},
		{"a canary that is terminating", guards(canary(errRed)), "a0 a1:Gone", "Waiting a0=canary/Red a1=State/Gone"},
		{"a canary that is prepared", guards(canary(errRed)), "a0/Prepared a1", "Progressing a0 a1=canary/Red"},
		{"a canary that is a repair", guards(canary(errRed)), "a0:Down a1", "Progressing a0 a1=canary/Red"},
		{"a canary that failed", guards(canary(errPaused)), "a0 +a1", "Blocked a0=canary/Paused"},
		{"a canary that passed", guards(canary(nil)), "a0 a1 +a2", "Progressing a1 a0"},

		{"AllOf holds once", guards(rollout.AllOf("all", red, budget(0))), "a0", "Blocked a0=all/Red"},
		{"AllOf keeps modifiers", disabled("*", rollout.AllOf("all", red, budget(0).Always())), "a0:Down", "Blocked a0=all/BudgetExhausted"},
		{"a custom guard sees the picks", guards(rollout.NewGuard("own", func(_ rollout.Member, v rollout.View) error {
			if len(v.Picked)*2 >= len(v.Members) {
				return upgradekit.Refuse("Half", "half")
			}
			return nil
		})), "a0 a1", "Progressing a1 a0=own/Half"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			list := members(tt.members)
			plan, err := tt.policy.Plan(list)
			require.NoError(t, err)
			assert.Equal(t, tt.want, spell(plan))
			assert.Equal(t, members(tt.members), list)
			assert.NotContains(t, fmt.Sprint(plan), "%!")

			again, _ := tt.policy.Plan(list)
			assert.Empty(t, cmp.Diff(plan, again))
		})
	}
}

func TestPlanFullRestart(t *testing.T) {
	for _, tt := range []struct {
		policy        rollout.Policy
		members, want string
	}{
		{guards(budget(1), quorum), "a0 a1:Starting a2:Down a3:Gone +a4", "Progressing a2 a1 a0 a3=State/Gone"},
		{guards(rollout.Gate("health", errRed, set("b"))), "a0 b0", "Waiting a0=health/AllOrNone b0=health/Red"},
		{guards(red), "a0:Down", "Progressing a0"},
		{guards(rollout.AllOf("all", budget(0), rollout.Gate("pause", errPaused, rollout.All).Always())), "a0:Down", "Blocked a0=all/Paused"},
		{guards(red), "+a0", "Done"},
		{guards(budget(1)), "a0:Down/Ordered a1/Ordered +a2/Prepared", "Progressing a1 a0 release:a2"},
	} {
		plan, err := tt.policy.PlanFullRestart(members(tt.members))
		require.NoError(t, err)
		assert.Equal(t, tt.want, spell(plan))
	}
}

func TestFinishFullRestart(t *testing.T) {
	cluster, left := members("a0 a1:Starting a2:Gone a3 +a4"), []string{"a0", "a1", "a4"}
	plan, err := guards(red, budget(0)).FinishFullRestart(cluster, left)
	require.NoError(t, err)
	assert.Equal(t, "Progressing a1 a0", spell(plan))
	plan, err = guards(red.Always()).FinishFullRestart(cluster, left)
	require.NoError(t, err)
	assert.Equal(t, "Waiting a0=health/Red a1=health/Red", spell(plan))
}

func TestInvalid(t *testing.T) {
	refused := func(cause string, p rollout.Policy, list []rollout.Member) {
		for _, f := range []func([]rollout.Member) (rollout.Plan, error){p.Plan, p.PlanFullRestart} {
			plan, err := f(list)
			assert.ErrorIs(t, err, rollout.ErrInvalid, cause)
			assert.ErrorContains(t, err, cause)
			assert.Zero(t, plan)
		}
	}
	for cause, g := range map[string]rollout.Guard{
		`guard 2 has the name ""`:   {},
		`two guards are named`:      budget(2),
		`"a" has a nil selector`:    rollout.Gate("a", nil, nil),
		`"b" has a nil selector`:    rollout.Quorum("b", rollout.All, nil),
		`"c" has a nil selector`:    rollout.After("c", rollout.Not(rollout.Or(rollout.All, nil)), rollout.All),
		`part "e" that has a nil`:   rollout.AllOf("d", rollout.KeepLast("e", nil, nil)),
		`has no rule`:               rollout.AllOf("f"),
		`has a nil function`:        rollout.NewGuard("g", nil),
		`has no label`:              rollout.OneDomain("h", ""),
		`with Min -1`:               rollout.Floor("i", rollout.Group{Min: -1}),
		`with the member "x" twice`: rollout.Floor("j", rollout.Group{Members: []string{"x", "y", "x"}}),
	} {
		refused(cause, guards(budget(1), g), members("a0"))
	}
	refused("OrderLast has a nil selector", rollout.Policy{Guards: []rollout.Guard{red}, Order: rollout.OrderLast(rollout.All, rollout.OrderLast(nil, nil))}, members("a0"))
	refused("no guards", rollout.Policy{}, nil)
	refused("MaxRepairs is -1", rollout.Policy{Guards: []rollout.Guard{red}, MaxRepairs: -1}, nil)
	refused(`two members have the ID "a0"`, guards(red), members("a0 a1 a0:Down"))
	refused(`the state "up"`, guards(red), members("a0:up"))
	refused(`"a0" is Leaving and Up`, guards(red), members("a0/Leaving"))
	refused("member 1 has no ID", guards(red), make([]rollout.Member, 1))
}

func TestSelectors(t *testing.T) {
	m := members("a0")[0]
	assert.True(t, rollout.And()(m) && rollout.And(set("a"), rollout.All)(m) && rollout.Or(set("b"), set("a"))(m))
	assert.False(t, rollout.Or()(m) || rollout.And(set("a"), rollout.None)(m) || rollout.Not(set("a"))(m) || rollout.Label("absent", "")(m))
}

func TestByOrdinal(t *testing.T) {
	want := members("es-100000000000000000000 es-10 es-09 es-9 es-0 es es-data-1 es-data-hot-2")
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, rollout.ByOrdinal)
	assert.Equal(t, want, got)

	seeded.Check(t, func(t *rapid.T) {
		var list []rollout.Member
		for _, id := range rapid.SliceOfDistinct(rapid.StringMatching(`[a019-]{0,4}`), rapid.ID).Draw(t, "ids") {
			list = append(list, rollout.Member{ID: id})
		}
		slices.SortFunc(list, rollout.ByOrdinal)
		for i, a := range list {
			for _, b := range list[i+1:] {
				require.True(t, rollout.ByOrdinal(a, b) < 0 && rollout.ByOrdinal(b, a) > 0, "%q %q", a.ID, b.ID)
			}
		}
	})
}

var badAmounts = []string{"", "%", "-1", "+1", "1.5", "0%", "101%", "2 %", "two", "99999999999"}

func TestParseAmount(t *testing.T) {
	for _, s := range badAmounts {
		_, err := rollout.ParseAmount(s)
		assert.ErrorIs(t, err, rollout.ErrInvalid, s)
	}
	got, err := rollout.ParseAmount(" 2\n")
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(rollout.Count(2), got))
}

func FuzzParseAmount(f *testing.F) {
	for _, s := range append(badAmounts, "0", "25%") {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if a, err := rollout.ParseAmount(s); err == nil {
			again, err := rollout.ParseAmount(a.String())
			require.NoError(t, err)
			require.Equal(t, a, again)
		}
		names := rollout.ParseDisabled(s)
		require.Equal(t, names, rollout.ParseDisabled(strings.Join(names, ",")))
	})
}

func TestRepeatedNameAmongManyGuards(t *testing.T) {
	var policy rollout.Policy
	for i := range 20 {
		policy.Guards = append(policy.Guards, rollout.Gate(fmt.Sprint("g", i), nil, rollout.All))
	}
	_, err := policy.Plan(members("a0"))
	require.NoError(t, err)
	policy.Guards = append(policy.Guards, policy.Guards[3])
	_, err = policy.Plan(members("a0"))
	assert.ErrorContains(t, err, `two guards are named "g3"`)
}

func TestPlanIsInOrdinalOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfDistinct(rapid.StringMatching(`[a019-]{1,3}`), rapid.ID).Draw(t, "ids")
		slices.Sort(ids) // This often looks like a list that needs no sorting.
		list := members(strings.Join(ids, " "))
		plan, err := guards(budget(-1)).Plan(list)
		require.NoError(t, err)
		slices.SortFunc(list, rollout.ByOrdinal)
		require.Len(t, plan.Restart, len(list))
		for i, m := range list {
			require.Equal(t, m.ID, plan.Restart[i])
		}
	})
}

func TestBlockedRolloutLeavesNobodyDrained(t *testing.T) {
	policy := rollout.Policy{Guards: []rollout.Guard{rollout.Quorum("quorum", rollout.All, rollout.None)}}
	plan, err := policy.Plan([]rollout.Member{
		{ID: "db-0", State: rollout.StateUp, Outdated: true},
		{ID: "db-1", State: rollout.StateUp, Outdated: true, Prepared: true},
		{ID: "db-2", State: rollout.StateDown},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"db-1"}, plan.Release)
}
