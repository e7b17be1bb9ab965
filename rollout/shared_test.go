package rollout_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/rollout"
)

type sharedCase struct {
	ID, Kind string
	Members  []struct {
		ID, State, Zone  string
		Outdated, Leader bool
		Roles            []string
	}
	Guards []struct {
		Guard, Role, First, Then string
		Max, Min                 int
		KeepLast, Open           bool
		Copies, InSync           []string
	}
	Want json.RawMessage
}

func (tc sharedCase) build(t *testing.T) (p rollout.Policy, list []member) {
	t.Helper()
	states := map[string]rollout.State{"up": rollout.StateUp, "down": rollout.StateDown, "starting": rollout.StateStarting}
	position, holders := map[string]int{}, map[string][]string{}
	for i, m := range tc.Members {
		labels := map[string]string{"zone": m.Zone, "leader": fmt.Sprint(m.Leader), "": "true"}
		for _, role := range m.Roles {
			labels[role], holders[role] = "true", append(holders[role], m.ID)
		}
		list, position[m.ID] = append(list, member{ID: m.ID, State: states[m.State], Outdated: m.Outdated, Labels: labels}), i
	}
	p.Order = func(a, b member) int { return position[a.ID] - position[b.ID] }
	role := func(name string) rollout.Selector { return rollout.Label(name, "true") }
	for i, g := range tc.Guards {
		name, after, closed := fmt.Sprint(g.Guard, i), rollout.After, errRed
		if g.KeepLast {
			after = rollout.KeepLast
		}
		if g.Open {
			closed = nil
		}
		shard := rollout.Group{Members: slices.DeleteFunc(slices.Clone(g.Copies), func(id string) bool { return id == "?" }), Size: len(g.Copies), Min: g.Min}
		shard.Lagging = slices.DeleteFunc(slices.Clone(shard.Members), func(id string) bool { return slices.Contains(g.InSync, id) })
		guard, ok := map[string]rollout.Guard{
			"budget":     rollout.Budget(name, rollout.Count(g.Max), role(g.Role)),
			"quorum":     rollout.Quorum(name, role(g.Role), func(m member) bool { return g.InSync != nil && !slices.Contains(g.InSync, m.ID) }),
			"after":      after(name, role(g.First), role(g.Then)),
			"leaderLast": rollout.After(name, role(g.Role), role("leader")),
			"gate":       rollout.Gate(name, closed, rollout.All),
			"shard":      rollout.Floor(name, shard),
			"floor":      rollout.Floor(name, rollout.Group{Members: holders[g.Role], Min: g.Min}),
			"oneZone":    rollout.OneDomain(name, "zone"),
		}[g.Guard]
		require.True(t, ok, g.Guard)
		p.Guards = append(p.Guards, guard)
	}
	return p, list
}

func TestSharedCases(t *testing.T) {
	var file struct{ Cases []sharedCase }
	require.NoError(t, json.Unmarshal(sharedtest.Read(t, "cases/rollout.json"), &file))
	require.NotEmpty(t, file.Cases)
	for _, tc := range file.Cases {
		t.Run(tc.ID, func(t *testing.T) {
			policy, list := tc.build(t)
			restart := func(p rollout.Policy) []string {
				plan, err := p.Plan(list)
				require.NoError(t, err)
				return plan.Restart
			}
			got := []any{}
			switch tc.Kind {
			case "now":
				for _, id := range restart(policy) {
					got = append(got, id)
				}
			case "each":
				for _, m := range list {
					alone := policy
					alone.Guards = append(slices.Clip(policy.Guards), rollout.Gate("alone", errRed, func(o member) bool { return o.ID != m.ID }))
					if len(restart(alone)) > 0 {
						got = append(got, m.ID)
					}
				}
			case "waves":
				for wave := restart(policy); len(wave) > 0; wave = restart(policy) {
					got = append(got, wave)
					for i, m := range list {
						if slices.Contains(wave, m.ID) {
							list[i].Outdated, list[i].State = false, rollout.StateUp
						}
					}
				}
			default:
				t.Fatalf("unknown kind %q", tc.Kind)
			}
			data, err := json.Marshal(got)
			require.NoError(t, err)
			assert.JSONEq(t, string(tc.Want), string(data))
		})
	}
}
