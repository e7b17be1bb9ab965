package main

import (
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// page is a report, arranged as both formats show it.
type page struct {
	given
	preflight.Report
	at      map[semverx.Version][]preflight.Finding // by the control plane's version
	blocked semverx.Version                         // with a Limit, the hop that is not taken
}

// operator is an installed operator, and where it gets to.
type operator struct {
	Package string          `json:"package"`
	Channel string          `json:"channel"`
	From    semverx.Version `json:"from"`
	Path    []string        `json:"path"`
	// These say why Path does not end at the channel's best version.
	Reason  string `json:"reason,omitzero"`
	Message string `json:"message,omitzero"`
}

func newPage(g given, r preflight.Report) page {
	p := page{given: g, Report: r, at: map[semverx.Version][]preflight.Finding{}}
	if r.Limit != nil {
		p.blocked = r.Findings[len(r.Findings)-1].At
	}
	for _, f := range r.Findings {
		if f.Kind == preflight.KindOperator && !f.Blocks {
			op := &p.operators[slices.IndexFunc(p.operators, func(op operator) bool { return op.Package == f.Name })]
			if f.Err != nil {
				op.Reason = upgradekit.Reason(f.Err)
				op.Message = f.Err.Error()
				continue // It is shown with the operator's path, and not under a hop.
			}
			op.Path = append(op.Path, f.To.String())
		}
		p.at[f.At] = append(p.at[f.At], f)
	}
	return p
}

// now returns the control plane's version before the first step.
func (p page) now() semverx.Version { return p.Cluster[0].Version }

// after returns the findings that belong under a step.
func (p page) after(s skew.Step) []preflight.Finding {
	if s.Component != skew.APIServer {
		return nil
	}
	return p.at[s.To]
}
