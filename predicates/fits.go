package predicates

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// FitsWith accepts a bundle if it could replace its package's bundle among the
// installed ones: they meet all that it requires, and it still meets what they
// require of its package. With none installed it refuses a bundle that requires
// anything, as OLM v1 does.
//
// As Query.Require, FitsWith() makes [Resolve] take the best bundle that requires
// nothing. OLM v1 picks its winner first and then fails. For that answer, resolve
// without it and call it on the result.
//
// Constraints are not evaluated. One refuses its own bundle and, once installed,
// those of every other package, since it may be about them.
//
// A refusal wraps [ErrNoMatch], with one of these reasons:
//
//   - UnmetRequirement: no installed bundle meets one of its requirements, or only
//     the one that it replaces does and it does not.
//   - BreaksRequirement: another installed bundle requires its package in another
//     range, or an API that only the replaced bundle provides.
//   - UnevaluatedConstraint: it, or an installed bundle of another package, has a
//     constraint.
//
// A nil bundle among the installed ones refuses all with [ErrMalformed].
func FitsWith(installed ...*Bundle) Predicate[*Bundle] {
	if slices.Contains(installed, nil) {
		return malformed[*Bundle]("FitsWith was given a nil bundle")
	}
	c := newCluster(installed)
	return func(b *Bundle) error {
		for _, r := range b.Requires {
			if err := c.checkMet(r, b); err != nil {
				return err
			}
		}
		return c.checkDemands(b)
	}
}

// cluster is an index of the installed bundles.
type cluster struct {
	byPackage   map[string][]*Bundle
	byAPI       map[API][]*Bundle
	demands     map[string][]demand // by the one package that can meet them
	constraints []demand            // one for each bundle that has any
}

// demand is a requirement of an installed bundle.
type demand struct {
	Requirement
	from *Bundle
}

func newCluster(installed []*Bundle) *cluster {
	c := &cluster{byPackage: map[string][]*Bundle{}, byAPI: map[API][]*Bundle{}, demands: map[string][]demand{}}
	for _, b := range installed {
		c.byPackage[b.Package] = append(c.byPackage[b.Package], b)
		for _, api := range b.Provides {
			c.byAPI[api] = append(c.byAPI[api], b)
		}
	}
	for _, b := range installed {
		constrained := false
		for _, r := range b.Requires {
			if r.Constraint == "" {
				pkg := c.onlySource(r)
				c.demands[pkg] = append(c.demands[pkg], demand{r, b})
			} else if !constrained {
				c.constraints = append(c.constraints, demand{r, b})
				constrained = true
			}
		}
	}
	delete(c.demands, "")
	return c
}

// onlySource returns the package that r depends on. It is "" for an API that no
// package or several provide, as then no one replacement takes it away.
func (c *cluster) onlySource(r Requirement) string {
	providers := c.byAPI[r.API]
	if r.Package != "" || len(providers) == 0 {
		return r.Package
	}
	pkg := providers[0].Package
	if slices.ContainsFunc(providers, func(b *Bundle) bool { return b.Package != pkg }) {
		return ""
	}
	return pkg
}

// checkMet refuses unless r is met, and stays so once b has replaced its package's bundle.
func (c *cluster) checkMet(r Requirement, b *Bundle) error {
	if r.Constraint != "" {
		return refuse.As("UnevaluatedConstraint", ErrNoMatch, "it requires %s, which is not evaluated", r.describe())
	}
	candidates := c.byAPI[r.API]
	if r.Package != "" {
		candidates = c.byPackage[r.Package]
	}
	for _, other := range candidates {
		if r.isMetBy(other) && (other.Package != b.Package || r.isMetBy(b)) {
			return nil
		}
	}
	if r.Package != "" && r.Package != b.Package && len(candidates) > 0 {
		return refuse.As("UnmetRequirement", ErrNoMatch, "it requires %s, but %s is installed", r.describe(), candidates[0].Installed().describe())
	}
	return refuse.As("UnmetRequirement", ErrNoMatch, "it requires %s, which no other installed bundle provides", r.describe())
}

// checkDemands refuses unless b meets what the other packages require of its own.
func (c *cluster) checkDemands(b *Bundle) error {
	for _, d := range c.demands[b.Package] {
		if d.from.Package != b.Package && !d.isMetBy(b) {
			return refuse.As("BreaksRequirement", ErrNoMatch, "the installed %s requires %s", d.from.Name, d.describe())
		}
	}
	for _, d := range c.constraints {
		if d.from.Package != b.Package {
			return refuse.As("UnevaluatedConstraint", ErrNoMatch, "the installed %s requires %s, which is not evaluated", d.from.Name, d.describe())
		}
	}
	return nil
}
