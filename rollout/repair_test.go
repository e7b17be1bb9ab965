package rollout_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
)

// acts spells a plan without its holds.
func acts(t *testing.T, policy rollout.Policy, list []rollout.Member) string {
	t.Helper()
	plan, err := policy.Plan(list)
	require.NoError(t, err)
	plan.Held = nil
	plan.Warnings = nil
	return spell(plan)
}

func TestRepairs(t *testing.T) {
	const running = ":Down/Running"
	quorum := func(lagging ...string) rollout.Guard {
		return rollout.Quorum("quorum", rollout.All, func(m rollout.Member) bool { return slices.Contains(lagging, m.ID) })
	}
	both := guards(budget(1), quorum())
	for name, tt := range map[string]struct {
		policy        rollout.Policy
		members, want string
	}{
		"all are unready and serve":     {both, "a0* a1* a2*", "Progressing a2"},
		"one of them is back":           {both, "a0* a1* +a2", "Progressing a1"},
		"one of them is restarting":     {both, "a0 a1* +a2:Starting/Running", "Waiting"},
		"all really crash":              {both, "a0:Down a1:Down a2:Down", "Progressing a2 a1 a0"},
		"a crashed one goes first":      {both, "a0:Down a1* a2*", "Progressing a0"},
		"a gate does not hold it":       {guards(rollout.Gate("health", errRed, rollout.All)), "a0* a1", "Progressing a0"},
		"unless it is Always":           {guards(rollout.Gate("pause", errRed, rollout.All).Always()), "a0* a1", "Waiting"},
		"another's lag holds it":        {guards(quorum("a0")), "a0 a1 a2*", "Waiting"},
		"its own does not":              {guards(quorum("a0", "a2")), "a0 a1 a2*", "Progressing a2"},
		"nor does its own copy":         {guards(rollout.Floor("floor", rollout.Group{Members: []string{"a0", "a1"}, Lagging: []string{"a1"}, Min: 1})), "a0:Gone a1*", "Progressing a1"},
		"one zone at a time":            {guards(rollout.OneDomain("zones", "set")), "a0* a1* b0*", "Progressing a1 a0"},
		"ordered, from the lowest up":   {both, "a0*Ordered a1*Ordered a2*Ordered", "Progressing a0"},
		"ordered, and cannot be spared": {both, "a0*Ordered a1*Ordered a2:Gone/Ordered", "Blocked"},

		"a replacement is not trusted yet": {both, "a0* a1* +a2*MayRecover", "Waiting"},
		"and then is":                      {both, "a0* a1* +a2*", "Progressing a1"},
		"but not beside one that is Up":    {both, "a0 a1* +a2*", "Blocked"},
		"a prepared one is released first": {both, "a0* a1* +a2*Prepared", "Progressing release:a2"},

		"a failing revision does not spread": {both, "a0 a1:Down/MayRecover +a2:Down", "Waiting"},
		"until the trouble has lasted":       {both, "a0 a1:Down +a2:Down", "Progressing a1"},
		"a good one does":                    {both, "a0 a1:Down/MayRecover +a2", "Progressing a1"},

		"a drain has made it unready": {both, "a0 a1 a2:Starting/Running/Prepared", "Progressing a2"},
		"it has crashed in its drain": {both, "a0 a1 a2:Starting/Prepared", "Waiting"},
		"a long drain stays guarded":  {both, "a0:Starting a1 a2*Prepared", "Waiting"},
	} {
		assert.Equal(t, tt.want, acts(t, tt.policy, members(strings.ReplaceAll(tt.members, "*", running))), name)
	}
}

func TestLabelsThatComeWithJoining(t *testing.T) {
	voters := rollout.Label("role", "voter")
	for name, tt := range map[string]struct{ last, role, want string }{
		"missing":                 {"+a2:Gone", "", "Waiting"},
		"starting":                {"+a2:Starting", "", "Waiting"},
		"a stuck replacement":     {"+a2:Down/Running", "", "Blocked"},
		"a learner that says so":  {"+a2:Starting", "learner", "Progressing a1"},
		"Up, and no voter":        {"+a2", "", "Progressing a1"},
		"scaled away":             {"+a2:Gone/Leaving", "", "Progressing a1"},
		"of another set":          {"+b2:Gone", "", "Progressing a1"},
		"unready, and never left": {"a2:Down/Running", "", "Progressing a2 a1"},
	} {
		list := members("a0 a1 " + tt.last)
		list[0].Labels["role"] = "voter"
		list[1].Labels["role"] = "voter"
		if tt.role != "" {
			list[2].Labels["role"] = tt.role
		}
		for _, guard := range []rollout.Guard{rollout.Budget("budget", rollout.Count(1), voters), rollout.Quorum("quorum", voters, rollout.None)} {
			assert.Equal(t, tt.want, acts(t, guards(guard), list), "%s, by %s", name, guard.Name())
		}
	}
}

func TestLabelsWithOneSetAMember(t *testing.T) {
	voter := map[string]string{"role": "voter"}
	policy := rollout.Policy{Guards: []rollout.Guard{rollout.Budget("budget", rollout.Count(1), rollout.Label("role", "voter"))}}
	plan, err := policy.Plan([]rollout.Member{
		{ID: "db-a-0", State: rollout.StateGone},
		{ID: "db-b-0", State: rollout.StateUp, Outdated: true, Labels: voter},
		{ID: "db-c-0", State: rollout.StateUp, Outdated: true, Labels: voter},
	})
	require.NoError(t, err)
	assert.Empty(t, plan.Restart)
}
