package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/preflight"
)

func (p page) writeText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	p.writeHead(w)
	fmt.Fprintln(w)
	p.writeTable(w)
	fmt.Fprintln(w)
	p.writeSteps(w)
	switch {
	case p.Err() != nil:
		printf(w, "Refused (%s): %v\n", upgradekit.Reason(p.Err()), p.Err())
	case p.Limit != nil:
		printf(w, "No further: %v\n", p.Limit)
	case p.Target.IsZero():
		printf(w, "Checked only. For a plan, give %s.\n", offerFlags)
	case len(p.Steps) == 0:
		fmt.Fprintln(w, "Nothing to do: the cluster is at the target.")
	}
	p.writeOperators(w)
	if len(p.unchecked) > 0 {
		fmt.Fprintln(w, "\nNot checked:")
	}
	for _, g := range p.unchecked {
		printf(w, "  %s: give %s\n", g.What, g.Flag)
	}
	return w.Flush()
}

func (p page) writeHead(w io.Writer) {
	if p.sample {
		fmt.Fprintln(w, "This is a sample cluster. Run with -h to see how to give your own.")
	}
	printf(w, "Policy: %s\n", p.Policy)
	if !p.Target.IsZero() {
		printf(w, "Target: %s\n", p.Target)
	}
	for _, note := range p.notes {
		printf(w, "Note: %s\n", note)
	}
	if len(p.Violations) == 0 {
		fmt.Fprintln(w, "Violations: none")
	} else {
		fmt.Fprintln(w, "Violations:")
	}
	for _, v := range p.Violations {
		printf(w, "  %s: %v\n", upgradekit.Reason(v.Err), v.Err)
	}
}

// writeSteps lists the steps, and under each hop what was found for it.
func (p page) writeSteps(w io.Writer) {
	now := p.at[p.now()]
	if len(now) > 0 {
		printf(w, "now\tCONTROL PLANE\t%s\tas it is\n", p.now())
		writeFindings(w, now)
	}
	for i, s := range p.Steps {
		printf(w, "%d.\t%s\t%s\t%s\n", i+1, title(s.Name, s.Component), s.To, s.Why)
		writeFindings(w, p.after(s))
	}
	if p.Limit != nil {
		printf(w, "not\tCONTROL PLANE\t%s\tis blocked\n", p.blocked)
		writeFindings(w, p.at[p.blocked])
	}
	endsInVerdict := len(p.Steps) == 0 || cmp.Or(p.Err(), p.Limit) != nil
	if len(now)+len(p.Steps) > 0 && endsInVerdict {
		fmt.Fprintln(w)
	}
}

func writeFindings(w io.Writer, findings []preflight.Finding) {
	for _, f := range findings {
		switch f.Kind {
		case preflight.KindOperator:
			printf(w, "\t  operator %s\t%s\t%s\n", f.Name, cmp.Or(f.To.String(), "-"), f.Why)
		case preflight.KindAPI:
			// The apiVersion is in Why, and would double the column's width.
			printf(w, "\t  api %.80s\t-\t%s: %s\n", path.Base(f.Name), f.Action, f.Why)
		default:
			version := cmp.Or(f.To.String(), "-")
			if f.Err == nil && !f.From.IsZero() {
				version = f.From.String() + " -> " + version
			}
			printf(w, "\t  %s %.80s\t%.80s\t%s: %s\n", f.Kind, f.Name, version, f.Action, f.Why)
		}
	}
}

func (p page) writeOperators(w io.Writer) {
	if len(p.operators) > 0 {
		fmt.Fprintln(w, "\nOperators:")
	}
	for _, op := range p.operators {
		printf(w, "  %s/%s: %s", op.Package, op.Channel, strings.Join(append([]string{op.From.String()}, op.Path...), " -> "))
		if op.Message != "" {
			printf(w, ", then stranded (%s):\n    %s", op.Reason, op.Message)
		}
		fmt.Fprintln(w)
	}
	for _, err := range p.problems {
		printf(w, "  In the catalog: %v\n", err)
	}
}
