package preflight

import (
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/graph"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// openShiftOf returns the release that has a Kubernetes version: 4.16 has 1.29, and 5.0 has 1.36.
func openShiftOf(kubernetes semverx.Version) semverx.Version {
	const first4, first5 = 13, 36
	if kubernetes.Minor() >= first5 {
		return minorOf(semverx.New(5, kubernetes.Minor()-first5, 0))
	}
	return minorOf(semverx.New(4, max(kubernetes.Minor(), first4)-first4, 0))
}

// onOpenShift is a warning that has a check's findings for OpenShift.
type onOpenShift struct{ findings []Finding }

func (*onOpenShift) Error() string {
	return "on OpenShift, its maxOpenShiftVersion is in the way of a hop"
}
func (*onOpenShift) Unwrap() error { return ErrWarning }

// forPolicy returns a check's findings for the cluster at hand.
func forPolicy(findings []Finding, policy skew.Policy) []Finding {
	var other *onOpenShift
	if len(findings) == 0 || !errors.As(findings[len(findings)-1].Err, &other) {
		return findings
	}
	if policy.WithNodeLag(0) == skew.OpenShift().WithNodeLag(0) {
		return other.findings
	}
	return findings[:len(findings)-1]
}

func withOpenShift(findings []Finding, bundles []*predicates.Bundle, q predicates.Query, versions []semverx.Version) ([]Finding, error) {
	other, err := planOnOpenShift(bundles, q, versions)
	return append(findings, Finding{At: versions[noHop], Kind: KindOperator, Name: q.Package}.withProblem(Warns, &onOpenShift{other})), err
}

// firstOverLimit returns the first hop to another minor that the bundle of that moment does not allow.
func firstOverLimit(bundles []*predicates.Bundle, q predicates.Query, moves []move, versions []semverx.Version) (hop int, running *predicates.Bundle) {
	if i := slices.IndexFunc(bundles, func(b *predicates.Bundle) bool {
		return b != nil && b.Package == q.Package && q.Installed != nil && q.Installed.Is(b)
	}); i >= 0 {
		running = bundles[i]
	}
	for hop := 1; hop < len(versions); hop++ {
		for ; len(moves) > 0 && moves[0].at < hop; moves = moves[1:] {
			running = moves[0].To
		}
		if running != nil && compareMinors(versions[hop], versions[hop-1]) > 0 && predicates.RunsOnOpenShift(openShiftOf(versions[hop]))(running) != nil {
			return hop, running
		}
	}
	return noHop, nil
}

// planOnOpenShift follows the shortest path up to the first hop that it would block, goes
// to the nearest bundle that allows that hop, and plans again from there.
func planOnOpenShift(bundles []*predicates.Bundle, q predicates.Query, versions []semverx.Version) ([]Finding, error) {
	moves, findings, err := planOperator(bundles, q, versions)
	hop, running := firstOverLimit(bundles, q, moves, versions)
	if err != nil || hop == noHop {
		return findings, err
	}
	findings = findings[:len(slices.DeleteFunc(moves, func(m move) bool { return m.at >= hop }))]
	installed := running.Installed()
	q.Installed = &installed
	before, release := versions[hop-1], openShiftOf(versions[hop])
	way, err := graph.Nearest(bundles, under(q, before), predicates.RunsOnOpenShift(release))
	if err != nil {
		err = refuse.With(ErrUnsupported, "%s has maxOpenShiftVersion %s, and under Kubernetes %s no upgrade leads to a bundle for OpenShift %s",
			running.Version, running.MaxOpenShiftVersion, before, release)
		return append(findings, Finding{At: versions[hop], Kind: KindOperator, Name: q.Package, From: running.Version}.withProblem(Blocks, err)), nil
	}
	for _, step := range way {
		f := hopFinding(installed, step, before)
		f.Why += ", and must come before OpenShift " + release.String()
		findings = append(findings, f)
		installed = step.To.Installed()
	}
	rest, err := planOnOpenShift(bundles, q, versions[hop:])
	return append(findings, rest...), err
}
