package route_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/route"
)

// In smallGraph, 4.1.1 to 4.2.0 is both plain and conditional, and 4.1.0 to 4.2.0 is in two groups.
const smallGraph = `{
	"version": 1,
	"nodes": [
		{"version": "4.2.0", "payload": "registry.example/release:4.2.0", "metadata": {"url": "x"}},
		{"version": "4.1.0"}, {"version": "4.1.1"}, {"version": "4.1.2"}, {"version": "4.3.0"}
	],
	"edges": [[1, 2], [1, 3], [2, 0], [0, 4]],
	"conditionalEdges": [
		{
			"edges": [{"from": "4.1.1", "to": "4.2.0"}],
			"risks": [{"name": "SlowDisk", "message": "Disks stall.", "url": "https://example.com/1", "matchingRules": [{"type": "Always"}]}]
		},
		{
			"edges": [{"from": "4.1.0", "to": "4.2.0"}],
			"risks": [
				{"name": "SlowDisk", "message": "Disks stall.", "url": "https://example.com/1"},
				{"name": "LostRoute", "message": "Routes vanish.", "url": "https://example.com/2"}
			]
		}
	]
}`

func TestGraphRule(t *testing.T) {
	const slowDisk = `"SlowDisk": "Disks stall." ("https://example.com/1")`
	const lostRoute = `"LostRoute": "Routes vanish." ("https://example.com/2")`
	for _, tt := range []struct {
		from, to, accepted string
		sentinel           error
		message            string
	}{
		{"4.1.0", "4.1.1", "", nil, ""},
		{"v4.1", "v4.1.1", "", nil, ""},
		{"4.1.1", "4.1.2", "", route.ErrNoEdge, "no such update"},
		{"4.0.0", "4.1.1", "", route.ErrNoEdge, "lacks the version to start from"},
		{"4.1.0", "4.1.1+other", "", route.ErrNoEdge, "lacks the version to go to"},
		{"4.1.1", "4.2.0", "", route.ErrRisky, "not accepted: " + slowDisk},
		{"4.1.1", "4.2.0", "slowdisk", route.ErrRisky, slowDisk},
		{"4.1.1", "4.2.0", "SlowDisk Unknown", nil, ""},
		{"4.1.0", "4.2.0", "", route.ErrRisky, slowDisk + "; " + lostRoute},
		{"4.1.0", "4.2.0", "SlowDisk", route.ErrRisky, "not accepted: " + lostRoute},
		{"4.1.0", "4.2.0", "SlowDisk LostRoute", nil, ""},
	} {
		policy, _ := onGraph(t, decode(t, smallGraph), strings.Fields(tt.accepted)...)
		err := policy.Check(v(tt.from), v(tt.to))
		if tt.sentinel == nil {
			assert.NoError(t, err, tt)
		} else {
			assertRefusal(t, err, tt.sentinel, tt.message)
		}
	}
}

func TestPathThroughAGraph(t *testing.T) {
	g := decode(t, smallGraph)
	policy, releases := onGraph(t, g)
	assert.Equal(t, list("4.1.0 4.1.1 4.1.2 4.2.0 4.3.0"), releases)
	_, err := policy.Path(v("4.1.0"), v("4.3"), releases)
	assertRefusal(t, err, route.ErrNoPath, `from 4.1.1 to 4.2.0: risky: not accepted: "SlowDisk"`)
	assert.ErrorIs(t, err, route.ErrRisky)

	policy, _ = onGraph(t, g, "SlowDisk")
	assert.Equal(t, decode(t, smallGraph), g, "the graph changed")
	clear(g.ConditionalEdges[1].Risks) // The rule has its own copy.
	hops, err := policy.Path(v("4.1.0"), v("4.3"), releases)
	require.Equal(t, "4.1.1 4.2.0 4.3.0", outcome(hops, err))
	assert.Contains(t, hops[0].Why, "LostRoute")
}

func TestNoPathOmitsARiskThatIsNoHelp(t *testing.T) {
	policy, releases := onGraph(t, decode(t, smallGraph))
	blocked := route.Block(span("<4.1.2"), span("4.2"), "bad")
	_, err := rules(blocked, policy.Rules[0]).Path(v("4.1.0"), v("4.3"), releases)
	assert.EqualError(t, err, "no upgrade path: from 4.1.0 to 4.3: 4.1.2 cannot go on to 4.2.0: no edge: the graph has no such update")
}

func TestGraphSurvivesJSON(t *testing.T) {
	g := decode(t, smallGraph)
	data, err := json.Marshal(g)
	require.NoError(t, err)
	assert.Equal(t, g, decode(t, string(data)))
}

func TestOddRisks(t *testing.T) {
	check := func(groups ...[]route.Risk) error {
		g := route.Graph{Nodes: []route.Node{{Version: "1.0.0"}, {Version: "1.0.1"}}, Edges: []route.Edge{{0, 1}}}
		for _, risks := range groups {
			edges := []route.ConditionalEdge{{From: "1.0.0", To: "1.0.1"}}
			g.ConditionalEdges = append(g.ConditionalEdges, route.ConditionalEdges{Edges: edges, Risks: risks})
		}
		policy, _ := onGraph(t, g, "", "Accepted")
		return policy.Check(v("1.0.0"), v("1.0.1"))
	}
	assertRefusal(t, check(nil), route.ErrRisky, "names no risk")
	assertRefusal(t, check([]route.Risk{{Name: "Accepted"}}, nil), route.ErrNoEdge, "repeats")
	assertRefusal(t, check([]route.Risk{{Message: "nameless"}}), route.ErrRisky, "nameless")

	const hostile = "a\n\x1b[2J%d"
	assert.Equal(t, 3, strings.Count(check([]route.Risk{{Name: hostile, Message: hostile, URL: hostile}}).Error(), `"a\n\x1b[2J%d"`))

	long := strings.Repeat("x", 5000)
	var many []route.Risk
	for i := range 100 {
		many = append(many, route.Risk{Name: fmt.Sprint(i, long), Message: long, URL: long})
	}
	err := check(many)
	assertRefusal(t, err, route.ErrRisky, "and 80 more")
	assert.Less(t, len(err.Error()), 32<<10)
}

func TestBrokenGraphs(t *testing.T) {
	const nodes = `{"nodes": [{"version": "1.0.0"}, {"version": "1.0.1"}], `
	conditional := func(edge string) string { return nodes + `"conditionalEdges": [{"edges": [` + edge + `]}]}` }
	for data, want := range map[string]string{
		`{}`:                                 `no "nodes"`,
		`null`:                               `no "nodes"`,
		`{"nodes": [], "edges": []}`:         `no "nodes"`,
		`{"nodes": [{}]}`:                    "nodes[0]: ",
		`{"nodes": [{"version": "\u001b"}]}`: `"\x1b"`,
		`{"nodes": [{"version": "1.0.0"}, {"version": "v1.0"}]}`: "nodes[1]: malformed: v1.0 is also the version of nodes[0]",

		nodes + `"edges": [[0, 1], [0, 2]]}`: "edges[1]: malformed: index 2 is out of range; want 0 to 1",
		nodes + `"edges": [[-1, 1]]}`:        "index -1 is out of range",
		nodes + `"edges": [[1]]}`:            "want 2 ends, not 1",
		nodes + `"edges": [[0, 1, 1]]}`:      "want 2 ends, not 3",
		nodes + `"edges": [null]}`:           "want 2 ends, not 0",

		conditional(`{"from": "1.0.0"}`):                "conditionalEdges[0].edges[0]: to: ",
		conditional(`{"from": "0.9.0", "to": "1.0.1"}`): "from: malformed: no node has the version 0.9.0",
	} {
		g := decode(t, data)
		releases, err := g.Releases()
		assertRefusal(t, err, route.ErrMalformed, want)
		assert.Nil(t, releases)
		rule, err := g.Rule()
		assertRefusal(t, err, route.ErrMalformed, want)
		assert.ErrorIs(t, rules(rule).Check(v("1.0.0"), v("1.0.1")), route.ErrInvalid, "ignoring the error allows nothing")
	}
	for _, edge := range []string{`[null, 1]`, `[0.5, 1]`, `["0", "1"]`, `{"from": 0, "to": 1}`} {
		err := json.Unmarshal([]byte(nodes+`"edges": [`+edge+`]}`), new(route.Graph))
		assertRefusal(t, err, route.ErrMalformed, "an edge must be two indexes")
	}
}

// FuzzGraph wants a sound graph's rule to allow exactly the edges that are only plain.
func FuzzGraph(f *testing.F) {
	f.Add(smallGraph)
	f.Add(`{"nodes":[{"version":"1"},{"version":"2-7"}],"edges":[[0,1],[1,0],[1,1]]}`)
	f.Add(`{"nodes":[{"version":"1"},{"version":"2"}],"conditionalEdges":[{"edges":[{"from":"v1","to":"2.0"}],"risks":[{"url":"\n"}]}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var g route.Graph
		if json.Unmarshal([]byte(data), &g) != nil || len(g.Nodes) > 20 {
			return
		}
		printable := func(err error) {
			require.False(t, strings.ContainsFunc(fmt.Sprint(err), unicode.IsControl), "%q", err)
		}
		rule, err := g.Rule()
		releases, releasesErr := g.Releases()
		require.Equal(t, err, releasesErr)
		if err != nil {
			require.ErrorIs(t, err, route.ErrMalformed)
			printable(err)
			return
		}
		for i, a := range g.Nodes {
			for j, b := range g.Nodes {
				from, to := v(a.Version), v(b.Version)
				err := rule(from, to)
				require.Equal(t, onlyPlain(g, i, j), err == nil, "from %s to %s: %v", from, to, err)
				printable(err)
				_, err = rules(rule).Path(from, to, releases)
				printable(err)
			}
		}
	})
}

func onlyPlain(g route.Graph, from, to int) bool {
	names := func(version string, node int) bool {
		return v(version).AsRelease().Equal(v(g.Nodes[node].Version).AsRelease())
	}
	for _, group := range g.ConditionalEdges {
		for _, edge := range group.Edges {
			if names(edge.From, from) && names(edge.To, to) {
				return false
			}
		}
	}
	for _, edge := range g.Edges {
		if edge[0] == from && edge[1] == to {
			return true
		}
	}
	return false
}

func TestGraphDropsWhatClustersDrop(t *testing.T) {
	group := func(rules string) string {
		return `{"edges":[{"from":"4.1.0","to":"4.1.1"}],"risks":[{"name":"Slow","matchingRules":[` + rules + `]}]}`
	}
	const always = `{"type":"Always"}`
	for groups, want := range map[string]error{
		group(always): nil,
		group(`{"type":"New"},{"type":"PromQL","promql":{"promql":"up"}}`): nil,
		group(`{"type":"New"}`):             route.ErrNoEdge,
		group(`{"type":"PromQL"}`):          route.ErrNoEdge,
		group(""):                           route.ErrNoEdge,
		group(always) + "," + group(always): route.ErrNoEdge,
	} {
		var g route.Graph
		require.NoError(t, json.Unmarshal([]byte(`{"nodes":[{"version":"4.1.0"},{"version":"4.1.1"}],"edges":[[0,1]],"conditionalEdges":[`+groups+`]}`), &g))
		rule, err := g.Rule("Slow")
		require.NoError(t, err)
		assert.ErrorIs(t, rule(v("4.1.0"), v("4.1.1")), want, groups)
	}
}
