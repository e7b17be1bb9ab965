package preflight

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// noHop is the index of the version that runs now, to which no hop goes.
const noHop = 0

// answers is what the checks say about one plan.
type answers struct {
	plan
	versions   []semverx.Version
	findings   [][]Finding // of each check
	blockedHop int         // the index of the first version that is blocked, or noHop
}

// ask asks each check about a plan.
func (in Input) ask(p plan) (answers, error) {
	a := answers{plan: p, versions: in.versions(p.steps)}
	for _, check := range in.Checks {
		findings, err := in.call(check, a.versions)
		if err != nil {
			return answers{}, err
		}
		a.findings = append(a.findings, findings)
	}
	for hop := 1; hop < len(a.versions) && a.blockedHop == noHop; hop++ {
		if slices.ContainsFunc(a.findings, func(of []Finding) bool { return blocksHop(of, a.versions[hop]) }) {
			a.blockedHop = hop
		}
	}
	return a, nil
}

// call runs a check, and puts each of its findings at one of the versions. Nothing is
// shared with the check, in either direction.
func (in Input) call(check Check, versions []semverx.Version) ([]Finding, error) {
	findings, err := check(slices.Clone(versions))
	if err != nil {
		return nil, err
	}
	findings = slices.Clone(forPolicy(findings, in.Policy))
	for i, f := range findings {
		if f.Blocks && f.At.IsZero() {
			return nil, refuse.With(ErrInvalid, "the finding about %s blocks, and its At is unset", text.Quote(f.Name, maxName))
		}
		at := position(versions, f.At)
		// At 1.30.4, a block on 1.30 is about the hop to 1.30.9.
		if f.Blocks && at == noHop && f.At != versions[noHop] && len(versions) > 1 && versions[1].AsRelease().Within(f.At.AsRelease()) {
			at = 1
		}
		if at < len(versions) {
			findings[i].At = versions[at]
		}
	}
	return findings, nil
}

// position returns the index of at among the versions, or else of the first one that
// may have reached it. It is len(versions) if none has.
func position(versions []semverx.Version, at semverx.Version) int {
	if i := slices.Index(versions, at); i >= 0 {
		return i
	}
	at = at.AsRelease()
	for i, v := range versions {
		v = v.AsRelease()
		if v.Within(at) || v.Compare(at) >= 0 || anyPatch(v) && compareMinors(v, at) == 0 {
			return i
		}
	}
	return len(versions)
}

func blocksHop(findings []Finding, to semverx.Version) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Blocks && f.At == to })
}

// blockers returns the findings that block the first blocked hop.
func (a answers) blockers() []Finding {
	var blockers []Finding
	for _, findings := range a.findings {
		for _, f := range findings {
			if f.Blocks && f.At == a.versions[a.blockedHop] {
				blockers = append(blockers, f)
			}
		}
	}
	return blockers
}

// report returns the plan with its findings in order.
func (a answers) report() Report {
	byVersion := make([][]Finding, len(a.versions)+1)
	for _, findings := range a.findings {
		for _, f := range findings {
			at := position(a.versions, f.At)
			byVersion[at] = append(byVersion[at], f)
		}
	}
	return Report{Target: a.target, Steps: a.steps, Findings: slices.Concat(byVersion...), Refusal: a.refusal}
}

// refused reports a plan that is blocked.
//
// A check's advice may depend on where the versions end: an operator's path does, and
// so does a move that prepares the blocked hop. So the others are asked again.
func (in Input) refused(a answers) (Report, error) {
	a.refusal = a.blockers()[0].refusal()
	a.findings = slices.Clone(a.findings)
	for i, check := range in.Checks {
		if blocksHop(a.findings[i], a.versions[a.blockedHop]) {
			continue
		}
		findings, err := in.call(check, a.versions[:a.blockedHop])
		if err != nil {
			return Report{}, err
		}
		// The user should hear of all that is in the way, not of one thing a run.
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Blocks && position(a.versions, f.At) >= a.blockedHop })
		for _, f := range a.findings[i] {
			if f.Blocks && position(a.versions, f.At) > a.blockedHop {
				findings = append(findings, f)
			}
		}
		a.findings[i] = findings
	}
	return a.report(), nil
}
