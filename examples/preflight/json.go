package main

import (
	"encoding/json"
	"io"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

func (r report) writeJSON(w io.Writer) error {
	type violation struct {
		Name      string          `json:"name"`
		Component skew.Component  `json:"component"`
		Version   semverx.Version `json:"version"`
		Reason    string          `json:"reason"`
		Message   string          `json:"message"`
	}
	type moves struct {
		Addons    []addonChange `json:"addons,omitempty"`
		Operators []operatorHop `json:"operators,omitempty"`
	}
	type step struct {
		Name      string          `json:"name"`
		Component skew.Component  `json:"component"`
		From      semverx.Version `json:"from"`
		To        semverx.Version `json:"to"`
		Why       string          `json:"why"`
		moves
	}
	out := struct {
		Sample     bool            `json:"sample,omitzero"`
		Policy     string          `json:"policy"`
		Target     semverx.Version `json:"target,omitzero"`
		Note       string          `json:"note,omitzero"`
		Violations []violation     `json:"violations"`
		Now        moves           `json:"now,omitzero"`
		Steps      []step          `json:"steps"`
		Limit      string          `json:"limit,omitzero"`
		Operators  []operator      `json:"operators,omitempty"`
		Problems   []string        `json:"problems,omitempty"`
		Reason     string          `json:"reason,omitzero"`
		Message    string          `json:"message,omitzero"`
	}{Sample: r.sample, Policy: r.policy.String(), Target: r.target, Note: r.note, Violations: []violation{}, Steps: []step{}}
	for _, v := range r.violations {
		m := v.Member
		out.Violations = append(out.Violations, violation{m.Name, m.Component, m.Version, upgradekit.Reason(v.Err), v.Err.Error()})
	}
	out.Now, out.Operators = moves{r.stages[0].addons, r.stages[0].operators}, r.operators
	hops := r.stages[1:]
	for _, s := range r.steps {
		var with moves
		if s.Component == skew.APIServer {
			with, hops = moves{hops[0].addons, hops[0].operators}, hops[1:]
		}
		out.Steps = append(out.Steps, step{s.Name, s.Component, s.From, s.To, s.Why, with})
	}
	for _, err := range r.problems {
		out.Problems = append(out.Problems, err.Error())
	}
	if r.limit != nil {
		out.Limit = r.limit.Error()
	}
	if r.refusal != nil {
		out.Reason, out.Message = upgradekit.Reason(r.refusal), r.refusal.Error()
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(out)
}
