package preflight

import (
	"errors"
	"strings"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/graph"
	"github.com/upgradekit/upgradekit/semverx"
)

// Operator finds an operator's shortest path under the last Kubernetes version, and
// puts each of its upgrades at the first version that its minKubeVersion allows.
//
// Under [skew.OpenShift], an operator whose maxOpenShiftVersion is below a hop's release moves
// first, or else blocks it, as in OLM. Only [Run] knows the policy: called by itself, the check
// ends with a finding that [Warns] of such a limit.
//
// Otherwise it never blocks. If the path does not end at the best version of q's channels, the
// operator is stranded, and a last finding is [Refused]. The reason of its Err is
// "NeedsKubernetes" if a later Kubernetes would free it.
//
// An installed version that has no name and has left the catalog is taken to have
// been named like the other bundles, since their edges may still name it.
func Operator(bundles []*predicates.Bundle, q predicates.Query) Check {
	return func(versions []semverx.Version) ([]Finding, error) {
		if err := validate(versions); err != nil {
			return nil, err
		}
		named, err := nameInstalled(bundles, q)
		if err != nil {
			return nil, err
		}
		moves, findings, err := planOperator(bundles, named, versions)
		if err != nil {
			return nil, err
		}
		if hop, _ := firstOverLimit(bundles, named, moves, versions); hop == noHop {
			return findings, nil
		}
		return withOpenShift(findings, bundles, named, versions)
	}
}

// move is an operator's hop, and the index of the Kubernetes version under which it is made.
type move struct {
	graph.Hop
	at int
}

// planOperator returns the moves, and a finding for each and for being stranded.
func planOperator(bundles []*predicates.Bundle, q predicates.Query, versions []semverx.Version) (moves []move, findings []Finding, err error) {
	last := versions[len(versions)-1]
	// Taking the best hop at each version instead could lead into a dead end.
	hops, err := graph.Path(bundles, under(q, last))
	if errors.Is(err, predicates.ErrMalformed) {
		return nil, nil, err
	}
	var from predicates.Installed
	if q.Installed != nil {
		from = *q.Installed
	}
	at := 0
	for _, hop := range hops {
		for runsOn(versions[at])(hop.To) != nil {
			at++ // The last version allows every hop.
		}
		f := hopFinding(from, hop, versions[at])
		if at > 0 && !hop.To.MinKubeVersion.IsZero() {
			f.Why += ", and needs Kubernetes " + hop.To.MinKubeVersion.String()
		}
		moves = append(moves, move{hop, at})
		findings = append(findings, f)
		from = hop.To.Installed()
	}
	if err := stranded(bundles, q, hops, last); err != nil {
		f := Finding{At: last, Kind: KindOperator, Name: q.Package, From: from.Version}
		findings = append(findings, f.withProblem(Refused, err))
	}
	return moves, findings, nil
}

// under returns q for the bundles that run on a Kubernetes version.
func under(q predicates.Query, kubernetes semverx.Version) predicates.Query {
	if q.Require == nil {
		q.Require = runsOn(kubernetes)
	} else {
		q.Require = predicates.And(q.Require, runsOn(kubernetes))
	}
	return q
}

func hopFinding(from predicates.Installed, hop graph.Hop, at semverx.Version) Finding {
	f := Finding{At: at, Kind: KindOperator, Name: hop.To.Package, From: from.Version, To: hop.To.Version}
	f.Action, f.Why = describeHop(from, hop)
	return f
}

// nameInstalled returns q with both a name and a version for what is installed. The
// error is for a package or a channel that the bundles lack.
func nameInstalled(bundles []*predicates.Bundle, q predicates.Query) (predicates.Query, error) {
	newest, err := predicates.Resolve(bundles, predicates.Query{Package: q.Package, Channels: q.Channels})
	if err != nil || q.Installed == nil {
		return q, err
	}
	installed, err := q.Installed.Lookup(bundles, q.Package)
	if errors.Is(err, predicates.ErrNoMatch) && q.Installed.Name == "" {
		prefix, ok := strings.CutSuffix(newest.Bundle.Name, newest.Bundle.Version.String())
		if !ok {
			prefix = q.Package + ".v"
		}
		installed = *q.Installed
		installed.Name = prefix + strings.TrimPrefix(installed.Version.String(), "v")
		err = nil
	}
	q.Installed = &installed
	return q, err
}

// runsOn is [predicates.RunsOnKubernetes], where a minor alone meets any limit within it.
func runsOn(kubernetes semverx.Version) predicates.Predicate[*predicates.Bundle] {
	exactly := predicates.RunsOnKubernetes(kubernetes)
	if !anyPatch(kubernetes) {
		return exactly
	}
	return func(b *predicates.Bundle) error {
		if compareMinors(b.MinKubeVersion, kubernetes) == 0 {
			return nil
		}
		return exactly(b)
	}
}

func describeHop(from predicates.Installed, hop graph.Hop) (action, why string) {
	if from.Version.IsZero() {
		return string(channel.ActionInstall), "it is not installed"
	}
	action = string(channel.ActionUpgrade)
	if hop.Down {
		action = string(channel.ActionDowngrade)
	}
	name := text.Escape(from.Name)
	switch hop.Via {
	case graph.ViaReplaces:
		return action, "it replaces " + name
	case graph.ViaSkips:
		return action, "it skips " + name
	case graph.ViaSkipRange:
		return action, "it has a skipRange for " + name
	default:
		return action, "the policy needs no edge from " + name
	}
}

// stranded says why hops, found under a Kubernetes version, do not end at the best
// version that q allows.
func stranded(bundles []*predicates.Bundle, q predicates.Query, hops []graph.Hop, kubernetes semverx.Version) error {
	free := q
	if q.Policy != predicates.PolicySelfCertified {
		free.Policy = predicates.PolicyNoDowngrade
	}
	best, err := predicates.Resolve(bundles, free)
	if err != nil || best.Stay {
		return err
	}
	if len(hops) > 0 && hops[len(hops)-1].To == best.Bundle {
		return nil
	}
	way, err := graph.Nearest(bundles, q, predicates.Where(best.Bundle.Installed().Is, "it is not the best"))
	for _, hop := range way {
		if why := runsOn(kubernetes)(hop.To); why != nil {
			return refuse.As("NeedsKubernetes", ErrUnsupported, "the way to %s is held at %s: %w", best.Bundle.Version, hop.To.Version, why)
		}
	}
	return err
}
