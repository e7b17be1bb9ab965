package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

type report struct {
	sample     bool
	cluster    skew.Cluster
	note       string
	policy     skew.Policy
	violations []skew.Violation
	target     semverx.Version // unset if none was asked for, or found
	steps      []skew.Step
	refusal    error
}

func (r report) writeText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if r.sample {
		fmt.Fprintln(w, "This is a sample cluster. Run with -h to see how to give your own.")
	}
	fmt.Fprintf(w, "Policy: %s\n", r.policy)
	if !r.target.IsZero() {
		fmt.Fprintf(w, "Target: %s\n", r.target)
	}
	if r.note != "" {
		fmt.Fprintf(w, "Note: %s\n", r.note)
	}
	if len(r.violations) == 0 {
		fmt.Fprintln(w, "Violations: none")
	} else {
		fmt.Fprintln(w, "Violations:")
	}
	for _, v := range r.violations {
		fmt.Fprintf(w, "  %s: %v\n", upgradekit.Reason(v.Err), v.Err)
	}
	fmt.Fprintln(w)
	r.writeTable(w)
	fmt.Fprintln(w)
	switch {
	case r.refusal != nil:
		fmt.Fprintf(w, "Refused (%s): %v\n", upgradekit.Reason(r.refusal), r.refusal)
	case r.target.IsZero():
		fmt.Fprintln(w, "Checked only. For a plan, give -server-config or -offer.")
	case len(r.steps) == 0:
		fmt.Fprintln(w, "Nothing to do: the cluster is at the target.")
	}
	for i, s := range r.steps {
		fmt.Fprintf(w, "%d.\t%s\t%s\t%s\n", i+1, title(s.Name, s.Component), s.To, s.Why)
	}
	return w.Flush()
}

// title tells the API server from a pool of control-plane nodes.
func title(name string, component skew.Component) string {
	if component == skew.APIServer {
		return "CONTROL PLANE"
	}
	return name
}

// column is the control plane or a pool, with its lowest and highest version.
type column struct {
	name      string
	component skew.Component
	low, high semverx.Version
}

func (c column) cell() string {
	switch low, high := short(c.low), short(c.high); {
	case low != high:
		return low + ".." + high
	case !c.low.Equal(c.high):
		return low + " (mixed)"
	default:
		return low
	}
}

// short leaves out the suffix, which would triple the table's width. Unlike
// Core, it does not turn an offered 1.30 into 1.30.0.
func short(v semverx.Version) string {
	s := strings.TrimLeft(v.String(), "vV")
	if i := strings.IndexAny(s, "-+"); i >= 0 {
		return s[:i]
	}
	return s
}

func (r report) writeTable(w io.Writer) {
	var columns []column
	find := func(name string, component skew.Component) int {
		return slices.IndexFunc(columns, func(c column) bool { return c.name == name && c.component == component })
	}
	header := []string{"STEP"}
	for _, m := range r.cluster {
		if i := find(m.Name, m.Component); i >= 0 {
			columns[i].high = m.Version // The cluster is sorted.
		} else if m.Component != skew.Kubectl {
			columns = append(columns, column{m.Name, m.Component, m.Version, m.Version})
			header = append(header, " "+title(m.Name, m.Component))
		}
	}
	row := func(label string, changed int) {
		cells := []string{label}
		for i, c := range columns {
			if i == changed {
				cells = append(cells, "["+c.cell()+"]")
			} else {
				cells = append(cells, " "+c.cell())
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	fmt.Fprintln(w, strings.Join(header, "\t"))
	row("now", -1)
	for n, s := range r.steps {
		i := find(s.Name, s.Component)
		columns[i].low, columns[i].high = s.To, s.To
		row(fmt.Sprint(n+1), i)
	}
}

func (r report) writeJSON(w io.Writer) error {
	type violation struct {
		Name      string          `json:"name"`
		Component skew.Component  `json:"component"`
		Version   semverx.Version `json:"version"`
		Reason    string          `json:"reason"`
		Message   string          `json:"message"`
	}
	type step struct {
		Name      string          `json:"name"`
		Component skew.Component  `json:"component"`
		From      semverx.Version `json:"from"`
		To        semverx.Version `json:"to"`
		Why       string          `json:"why"`
	}
	out := struct {
		Sample     bool            `json:"sample,omitzero"`
		Policy     string          `json:"policy"`
		Target     semverx.Version `json:"target,omitzero"`
		Note       string          `json:"note,omitzero"`
		Violations []violation     `json:"violations"`
		Steps      []step          `json:"steps"`
		Reason     string          `json:"reason,omitzero"`
		Message    string          `json:"message,omitzero"`
	}{Sample: r.sample, Policy: r.policy.String(), Target: r.target, Note: r.note, Violations: []violation{}, Steps: []step{}}
	for _, v := range r.violations {
		m := v.Member
		out.Violations = append(out.Violations, violation{m.Name, m.Component, m.Version, upgradekit.Reason(v.Err), v.Err.Error()})
	}
	for _, s := range r.steps {
		out.Steps = append(out.Steps, step{s.Name, s.Component, s.From, s.To, s.Why})
	}
	if r.refusal != nil {
		out.Reason, out.Message = upgradekit.Reason(r.refusal), r.refusal.Error()
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(out)
}
