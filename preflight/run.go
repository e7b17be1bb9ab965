package preflight

import (
	"cmp"
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// Input is a cluster, where it may go, and what depends on its version.
type Input struct {
	Cluster skew.Cluster
	// Policy is [skew.Upstream] if unset. [skew.PolicyFor] finds a provider's.
	Policy skew.Policy
	// Offer is what can be installed. If it is empty, the cluster is only checked.
	Offer skew.Offer
	// Target is a version, a minor such as "1.31", "latest", or "-" for the provider's
	// default. If it is empty, the target is the latest version that nothing blocks.
	Target string
	Checks []Check
}

// Report is the answer of [Run]. Steps may be taken only if [Report.Err] is nil.
type Report struct {
	// Violations are the members that are out of skew now.
	Violations []skew.Violation
	// Target is unset if there is no offer, or Input.Target matches nothing.
	Target semverx.Version
	Steps  []skew.Step
	// Findings are in the order of their versions, and then of the checks. With a
	// Limit, they end with those that block the next hop, which is past Target.
	Findings []Finding
	// Limit says why Target is not the latest.
	Limit error
	// Refusal says why there is no plan to the Target that was asked for.
	Refusal error
}

// Err is the verdict. It is nil only if the steps may be taken, and nothing in use is broken
// already: it covers the Refusal, a violation that no step mends, and an API or component that
// the running version does not support. A stranded operator is no failure.
func (r Report) Err() error {
	if r.Refusal != nil {
		return r.Refusal
	}
	// A plan ends with the whole cluster in skew. kubectl is no part of that.
	if r.Target.IsZero() && len(r.Violations) > 0 {
		return r.Violations[0].Err
	}
	for _, f := range r.Findings {
		isBroken := errors.Is(f.Err, ErrRemoved) || errors.Is(f.Err, ErrUnsupported) || errors.Is(f.Err, addons.ErrUnsupported)
		if isBroken && f.Action == Refused && f.Kind != KindOperator {
			return refuse.In(f.Err, "%s %s", f.Kind, text.Quote(f.Name, maxName))
		}
	}
	return nil
}

// Run plans the cluster's upgrade, and asks the checks about each hop. It returns an
// error only for bad input.
//
// If a finding blocks the way to the Target, Refusal wraps [ErrBlocked] and that
// finding's Err, and Steps keeps the refused plan. The checks that do not block that
// hop are asked again, with the versions before it, and of their later findings only
// those that block are kept.
//
// Without a Target, the plan goes to the highest offered version whose way nothing
// blocks, and Limit has the block. It tries the newest 100 versions of each minor. If
// the first hop is blocked and no higher minor can be reached, the block is a Refusal.
// A patch of the running minor is a target only if it is on the way to the latest, or
// if no higher minor is offered.
//
// A control plane at 1.30.4 is at the Target "1.30" even if only 1.30.2 is offered, so
// only the pools move.
//
// A Target without an Offer is a Refusal that wraps [ErrNoOffer]. Any other Refusal
// is that of [skew.Policy.Plan] or [skew.Offer.ResolveControlPlane].
func Run(in Input) (Report, error) {
	if i := slices.IndexFunc(in.Checks, func(c Check) bool { return c == nil }); i >= 0 {
		return Report{}, refuse.With(ErrInvalid, "the check at index %d is nil", i)
	}
	violations, err := in.Policy.Check(in.Cluster)
	if err != nil {
		return Report{}, err
	}
	now, err := in.ask(plan{})
	if err != nil {
		return Report{}, err
	}
	r, err := in.report()
	if err != nil {
		return Report{}, err
	}
	r.Violations = violations
	r.Findings = withUnsupported(r.Findings, now.report().Findings)
	return r, nil
}

// withUnsupported adds the components that do not support the version that runs now. Asked
// about hops, [Compatible] says only how to get across them.
func withUnsupported(findings, now []Finding) []Finding {
	unsupported := slices.DeleteFunc(now, func(f Finding) bool {
		isKnown := func(known Finding) bool { return known.Name == f.Name && known.Why == f.Why }
		return f.Kind != KindAddon || !errors.Is(f.Err, ErrUnsupported) || slices.ContainsFunc(findings, isKnown)
	})
	return slices.Insert(findings, 0, unsupported...)
}

func (in Input) report() (Report, error) {
	p, err := in.planTo(in.Target)
	if err != nil {
		return Report{}, err
	}
	asked, err := in.ask(p)
	if err != nil {
		return Report{}, err
	}
	switch {
	case asked.blockedHop == noHop:
		return asked.report(), nil
	case in.Target != "":
		return in.refused(asked)
	default:
		return in.stopShort(asked)
	}
}

// plan is the way to one target, or why there is none.
type plan struct {
	target  semverx.Version
	steps   []skew.Step
	refusal error
}

// planTo plans the way to an alias. The error is for bad input.
func (in Input) planTo(alias string) (plan, error) {
	if len(in.Offer.ControlPlane)+len(in.Offer.Nodes) == 0 {
		if alias == "" {
			return plan{}, nil
		}
		return plan{refusal: refuse.With(ErrNoOffer, "the target %s needs the versions that can be installed", text.Quote(alias, maxName))}, nil
	}
	alias = cmp.Or(alias, "latest")
	resolved, err := in.Offer.ResolveControlPlane(alias)
	if errors.Is(err, skew.ErrMalformed) {
		return plan{}, refuse.In(err, "target")
	}

	// The alias also names versions that the offer lacks, and the cluster may be at one.
	// Of the words, "latest" names its minor, and "-" only the default itself.
	named, _ := semverx.ParseRelease(alias)
	if alias == "latest" && err == nil {
		named = minorOf(resolved)
	}
	p := plan{refusal: err}
	if err == nil {
		p = in.plan(resolved)
	}
	if !named.IsZero() && (err != nil || errors.Is(p.refusal, skew.ErrDowngrade)) {
		wider := in.plan(named)
		if err != nil || !errors.Is(wider.refusal, skew.ErrDowngrade) {
			p = wider
		}
	}
	if errors.Is(p.refusal, skew.ErrMalformed) {
		return plan{}, p.refusal
	}
	return p, nil
}

func (in Input) plan(target semverx.Version) plan {
	steps, err := in.Policy.Plan(in.Cluster, target, in.Offer)
	return plan{target: target, steps: steps, refusal: err}
}

// versions returns the control plane's version now, which is that of its lowest API
// server, and after each hop. Several servers that take one hop count once.
func (in Input) versions(steps []skew.Step) []semverx.Version {
	var now semverx.Version
	for _, m := range in.Cluster {
		if m.Component == skew.APIServer && (now.IsZero() || order(m.Version, now) < 0) {
			now = m.Version
		}
	}
	versions := []semverx.Version{now}
	for _, s := range steps {
		if s.Component == skew.APIServer && !slices.Contains(versions, s.To) {
			versions = append(versions, s.To)
		}
	}
	return versions
}

// order compares versions as releases. Their text breaks ties, so that no result
// depends on the order of the input.
func order(a, b semverx.Version) int {
	return cmp.Or(a.AsRelease().Compare(b.AsRelease()), cmp.Compare(a.String(), b.String()))
}
