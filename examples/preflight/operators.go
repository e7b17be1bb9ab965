package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/predicates/graph"
	"github.com/upgradekit/upgradekit/semverx"
)

// operator is an installed operator, and where it gets to.
type operator struct {
	Package string          `json:"package"`
	Channel string          `json:"channel"`
	From    semverx.Version `json:"from"`
	Path    []string        `json:"path"`
	// These say why Path does not end at the channel's best version.
	Reason  string `json:"reason,omitzero"`
	Message string `json:"message,omitzero"`

	bundles []*predicates.Bundle
	query   predicates.Query
}

type operatorHop struct {
	Package string          `json:"package"`
	To      semverx.Version `json:"to"`
	Why     string          `json:"why"`
}

// readOperators also returns the problems that the catalog has with their packages.
func readOperators(o options) (operators []operator, problems []error, err error) {
	if o.catalog == "" {
		return nil, nil, nil
	}
	fsys := os.DirFS(o.catalog)
	if o.sampleExtras {
		fsys, _ = fs.Sub(sample, o.catalog) // The name is valid.
	}
	catalog, err := fbc.Load(fsys, fbc.Options{})
	if err != nil {
		return nil, nil, fmt.Errorf("-catalog %s: %w", o.catalog, err)
	}
	problems = catalog.Problems
	for _, spec := range o.operators {
		op, err := parseOperator(spec, catalog)
		if err != nil {
			return nil, nil, fmt.Errorf("-operator %s: %w", spec, err)
		}
		if slices.ContainsFunc(operators, func(other operator) bool { return other.Package == op.Package }) {
			return nil, nil, fmt.Errorf("-operator %s: the package is given twice", spec)
		}
		operators, problems = append(operators, op), append(problems, catalog.Packages[op.Package].Problems...)
	}
	return operators, problems, nil
}

func parseOperator(spec string, catalog *fbc.Catalog) (op operator, err error) {
	name, version, ok := strings.Cut(spec, "@")
	if !ok {
		return op, errors.New("want package[/channel]@version")
	}
	if op.From, err = semverx.Parse(version); err != nil {
		return op, err
	}
	op.Package, op.Channel, _ = strings.Cut(name, "/")
	if pkg := catalog.Packages[op.Package]; pkg != nil {
		if op.Channel = cmp.Or(op.Channel, pkg.DefaultChannel); op.Channel == "" {
			// The catalog has a problem for every package without a default.
			return op, fmt.Errorf("the package has no default channel, so give package/channel@version; the first of its problems: %w", cmp.Or(pkg.Problems...))
		}
	}
	op.Path, op.bundles = []string{}, catalog.Bundles()
	op.query = predicates.Query{Package: op.Package, Channels: []string{op.Channel}}
	newest, err := predicates.Resolve(op.bundles, op.query)
	if err != nil {
		return op, err
	}
	installed, err := predicates.Installed{Version: op.From}.Lookup(op.bundles, op.Package)
	if errors.Is(err, predicates.ErrNoMatch) {
		// It has left the catalog. Edges may still name it, as the others are named.
		prefix, ok := strings.CutSuffix(newest.Bundle.Name, newest.Bundle.Version.String())
		if !ok {
			prefix = op.Package + ".v"
		}
		installed, err = predicates.Installed{Name: prefix + strings.TrimPrefix(version, "v"), Version: op.From}, nil
	}
	op.query.Installed = &installed
	return op, err
}

// follow finds the path under the last stage's Kubernetes, and puts each hop at
// the first stage that allows it. Taking the best hop at each stage instead could
// lead into a dead end.
func (op *operator) follow(stages []stage) {
	q := op.query
	q.Require = predicates.RunsOnKubernetes(stages[len(stages)-1].kubernetes)
	hops, _ := graph.Path(op.bundles, q) // stranded says why there is none.
	at, last := 0, op.query.Installed.Name
	for _, h := range hops {
		for predicates.RunsOnKubernetes(stages[at].kubernetes)(h.To) != nil {
			at++
		}
		why := "it " + map[string]string{"replaces": "replaces", "skips": "skips", "skipRange": "has a skipRange for"}[h.Via] + " " + last
		if at > 0 && !h.To.MinKubeVersion.IsZero() {
			why += ", and needs Kubernetes " + h.To.MinKubeVersion.String()
		}
		stages[at].operators = append(stages[at].operators, operatorHop{op.Package, h.To.Version, why})
		op.Path, last = append(op.Path, h.To.Version.String()), h.To.Name
	}

	if err := op.stranded(hops, q); err != nil {
		op.Reason, op.Message = upgradekit.Reason(err), err.Error()
	}
}

// stranded says why hops, found by q, do not end at the channel's best version.
func (op *operator) stranded(hops []graph.Hop, q predicates.Query) error {
	free := op.query
	free.Policy = predicates.PolicyNoDowngrade
	best, err := predicates.Resolve(op.bundles, free)
	if err != nil || best.Stay || len(hops) > 0 && hops[len(hops)-1].To == best.Bundle {
		return err
	}
	way, err := graph.Nearest(op.bundles, op.query, predicates.Where(best.Bundle.Installed().Is, "it is not the best"))
	for _, h := range way {
		if why := q.Require(h.To); why != nil {
			return upgradekit.Refuse("NeedsKubernetes", "the way to %s is held at %s: %w", best.Bundle.Version, h.To.Version, why)
		}
	}
	return err
}
