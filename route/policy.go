package route

import (
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// A Policy says which hops a product allows. The zero Policy allows every hop up,
// and none down.
type Policy struct {
	// Rules must all allow a hop. The first refusal is the one reported.
	Rules []Rule

	// Rollback is the largest hop down that is allowed, such as
	// [semverx.LevelPatch]. If it is unset, no rollback is allowed. The rules
	// apply to a rollback as well.
	Rollback semverx.Level
}

// Check returns nil if the policy allows the hop or the versions are equal. Its
// refusal has the rule's reason, and names the hop and any stop that it skips.
//
// For an admission webhook, give [Policy.Next] to a workflow and call its Check. With the
// old spec's version as from, two quick edits would jump a stop.
func (p Policy) Check(from, to semverx.Version) error {
	if err := p.validate(); err != nil {
		return err
	}
	if err := checkSet(from, to); err != nil {
		return err
	}
	from, to = from.AsRelease(), to.AsRelease()
	if from.Equal(to) {
		return nil
	}
	if p.tooLow(from, to) {
		return p.downgrade(from, to)
	}
	if err := p.ask(from, to); err != nil {
		return inHop(err, from, to)
	}
	return nil
}

func (p Policy) validate() error {
	if p.Rollback != "" && size(p.Rollback) < 0 {
		return refuse.With(ErrInvalid, "Rollback is %q; want a level such as %q, or none", p.Rollback, semverx.LevelPatch)
	}
	for i, rule := range p.Rules {
		if rule == nil {
			return refuse.With(ErrInvalid, "the rule at index %d is nil", i)
		}
	}
	return nil
}

// ask returns the first rule's refusal, as it is.
func (p Policy) ask(from, to semverx.Version) error {
	for _, rule := range p.Rules {
		if err := rule(from, to); err != nil {
			return err
		}
	}
	return nil
}

// tooLow reports whether to is further below from than Rollback allows.
func (p Policy) tooLow(from, to semverx.Version) bool {
	change := semverx.Diff(from, to)
	if change.Direction >= 0 || size(change.Level) <= size(p.Rollback) {
		return false
	}
	// Flavours of the same numbers sort as text, which says nothing of their age.
	return change.Level != semverx.LevelRevision || from.Flavour() == to.Flavour()
}

func (p Policy) downgrade(from, to semverx.Version) error {
	allowed := "no rollback"
	if size(p.Rollback) >= size(semverx.LevelPrerelease) {
		allowed = "at most a " + strings.ToLower(string(p.Rollback)) + " rollback"
	}
	return inHop(refuse.With(ErrDowngrade, "the policy allows %s", allowed), from, to)
}

// size orders the levels. It is -1 for anything else.
func size(level semverx.Level) int {
	return slices.Index([]semverx.Level{
		semverx.LevelSame,
		semverx.LevelRebuild,
		semverx.LevelPrerelease,
		semverx.LevelRevision,
		semverx.LevelPatch,
		semverx.LevelMinor,
		semverx.LevelMajor,
	}, level)
}
