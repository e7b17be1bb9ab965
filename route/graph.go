package route

import (
	"encoding/json"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// A Graph decodes, with encoding/json, from an OpenShift update service's answer.
//
// Its methods return an error that wraps [ErrMalformed] if it has no nodes, if a
// node's version cannot be read or is repeated, or if an edge does not join two nodes.
type Graph struct {
	Nodes            []Node             `json:"nodes"`
	Edges            []Edge             `json:"edges"`
	ConditionalEdges []ConditionalEdges `json:"conditionalEdges"`
}

// A Node is a release in a [Graph].
type Node struct {
	Version string `json:"version"`
	Payload string `json:"payload"` // the release image
}

// An Edge is an update that is recommended to every cluster. It holds two indexes
// into the graph's nodes: from and to.
type Edge []int

// UnmarshalJSON reads an array of integers. It refuses null as an index, which
// encoding/json would read as the first node.
func (e *Edge) UnmarshalJSON(data []byte) error {
	var ends []*int
	if err := json.Unmarshal(data, &ends); err != nil {
		return refuse.With(ErrMalformed, "an edge must be two indexes, such as [0, 1]: %w", err)
	}
	if slices.Contains(ends, nil) {
		return refuse.With(ErrMalformed, "an edge must be two indexes, such as [0, 1], but one is null")
	}
	*e = nil
	for _, end := range ends {
		*e = append(*e, *end)
	}
	return nil
}

// ConditionalEdges are updates that share their risks.
type ConditionalEdges struct {
	Edges []ConditionalEdge `json:"edges"`
	Risks []Risk            `json:"risks"`
}

// A ConditionalEdge names two nodes by their versions.
type ConditionalEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Risk is a known problem with an update. Only the cluster can evaluate its
// matching rules.
type Risk struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	URL     string `json:"url"`
	// UnknownRules is set in decoding if it lists matching rules, and OpenShift can use none.
	UnknownRules bool `json:"unknownRules,omitempty"`
}

// UnmarshalJSON reads a risk, and sets UnknownRules.
func (r *Risk) UnmarshalJSON(data []byte) error {
	type plain Risk
	type rule struct {
		Type   string
		PromQL struct{ PromQL string }
	}
	raw := struct {
		*plain
		MatchingRules []rule
	}{plain: (*plain)(r)}
	err := json.Unmarshal(data, &raw)
	if raw.MatchingRules != nil {
		r.UnknownRules = !slices.ContainsFunc(raw.MatchingRules, func(m rule) bool {
			return m.Type == "Always" || m.Type == "PromQL" && m.PromQL.PromQL != ""
		})
	}
	return err
}

// Releases returns the versions of the graph's nodes, from the lowest to the highest.
func (g Graph) Releases() ([]semverx.Version, error) {
	x, err := g.index()
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(x.versions, semverx.Version.Compare)
	return x.versions, nil
}

// Rule allows the graph's edges, and refuses any other hop with [ErrNoEdge]. It
// refuses a conditional edge with [ErrRisky] and its risks' names, messages and
// links, unless all of them are accepted by name. The refusal leaves out the
// accepted ones.
//
// As in OpenShift, an edge that is both plain and conditional is conditional, and a
// conditional edge without risks is not allowed. One that is repeated, or has a risk
// with unknown rules, is dropped, as the cluster-version operator does.
func (g Graph) Rule(acceptedRisks ...string) (Rule, error) {
	x, err := g.index()
	if err != nil {
		return nil, err
	}
	hazards := make([]error, len(g.ConditionalEdges))
	for i, group := range g.ConditionalEdges {
		hazards[i] = hazardOf(group.Risks, acceptedRisks)
	}
	noStart := refuse.With(ErrNoEdge, "the graph lacks the version to start from")
	noEnd := refuse.With(ErrNoEdge, "the graph lacks the version to go to")
	noEdge := refuse.With(ErrNoEdge, "the graph has no such update")
	repeated := refuse.With(ErrNoEdge, "the graph repeats this conditional update, so clusters drop it")

	return newRule(func(from, to semverx.Version) error {
		i, ok := x.find(from)
		if !ok {
			return noStart
		}
		j, ok := x.find(to)
		if !ok {
			return noEnd
		}
		groups, ok := x.edges[i][j]
		switch {
		case !ok:
			return noEdge
		case len(groups) == 0:
			return nil
		case len(groups) > 1:
			return repeated
		}
		return hazards[groups[0]]
	}), nil
}
