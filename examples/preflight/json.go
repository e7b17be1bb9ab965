package main

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

type jsonReport struct {
	Sample     bool            `json:"sample,omitzero"`
	Policy     string          `json:"policy"`
	Target     semverx.Version `json:"target,omitzero"`
	Note       string          `json:"note,omitzero"`
	Violations []jsonViolation `json:"violations"`
	Now        jsonFindings    `json:"now,omitzero"`
	Steps      []jsonStep      `json:"steps"`
	Limit      string          `json:"limit,omitzero"`
	Blocked    jsonBlocked     `json:"blocked,omitzero"`
	Operators  []operator      `json:"operators,omitempty"`
	Problems   []string        `json:"problems,omitempty"`
	Reason     string          `json:"reason,omitzero"`
	Message    string          `json:"message,omitzero"`
	Unchecked  []gap           `json:"unchecked"`
}

type jsonViolation struct {
	Name      string          `json:"name"`
	Component skew.Component  `json:"component"`
	Version   semverx.Version `json:"version"`
	Reason    string          `json:"reason"`
	Message   string          `json:"message"`
}

type jsonStep struct {
	Name      string          `json:"name"`
	Component skew.Component  `json:"component"`
	From      semverx.Version `json:"from"`
	To        semverx.Version `json:"to"`
	Why       string          `json:"why"`
	jsonFindings
}

type jsonBlocked struct {
	To semverx.Version `json:"to"`
	jsonFindings
}

type jsonFindings struct {
	Addons    []jsonFinding     `json:"addons,omitempty"`
	Operators []jsonOperatorHop `json:"operators,omitempty"`
	APIs      []jsonFinding     `json:"apis,omitempty"`
	Nodes     []jsonFinding     `json:"nodes,omitempty"`
	Budgets   []jsonFinding     `json:"budgets,omitempty"`
}

type jsonFinding struct {
	Name    string          `json:"name"`
	Action  string          `json:"action"`
	From    semverx.Version `json:"from,omitzero"`
	Version semverx.Version `json:"version,omitzero"`
	Reason  string          `json:"reason,omitzero"`
	Why     string          `json:"why"`
}

type jsonOperatorHop struct {
	Package string          `json:"package"`
	To      semverx.Version `json:"to,omitzero"`
	Why     string          `json:"why"`
}

func (p page) writeJSON(w io.Writer) error {
	out := jsonReport{
		Sample:     p.sample,
		Policy:     p.Policy.String(),
		Target:     p.Target,
		Note:       strings.Join(p.notes, "; "),
		Violations: []jsonViolation{},
		Now:        byKind(p.at[p.now()]),
		Steps:      []jsonStep{},
		Operators:  p.operators,
		Unchecked:  p.unchecked,
	}
	for _, v := range p.Violations {
		m := v.Member
		out.Violations = append(out.Violations, jsonViolation{m.Name, m.Component, m.Version, upgradekit.Reason(v.Err), v.Err.Error()})
	}
	for _, s := range p.Steps {
		out.Steps = append(out.Steps, jsonStep{s.Name, s.Component, s.From, s.To, s.Why, byKind(p.after(s))})
	}
	for _, err := range p.problems {
		out.Problems = append(out.Problems, err.Error())
	}
	if p.Limit != nil {
		out.Limit = p.Limit.Error()
		out.Blocked = jsonBlocked{p.blocked, byKind(p.at[p.blocked])}
	}
	if err := p.Err(); err != nil {
		out.Reason = upgradekit.Reason(err)
		out.Message = err.Error()
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(out)
}

func byKind(findings []preflight.Finding) jsonFindings {
	var out jsonFindings
	for _, f := range findings {
		item := jsonFinding{Name: f.Name, Action: f.Action, From: f.From, Version: f.To, Reason: upgradekit.Reason(f.Err), Why: f.Why}
		switch f.Kind {
		case preflight.KindOperator:
			out.Operators = append(out.Operators, jsonOperatorHop{Package: f.Name, To: f.To, Why: f.Why})
		case preflight.KindAPI:
			out.APIs = append(out.APIs, item)
		case preflight.KindNode:
			out.Nodes = append(out.Nodes, item)
		case preflight.KindBudget:
			out.Budgets = append(out.Budgets, item)
		default:
			out.Addons = append(out.Addons, item)
		}
	}
	return out
}
