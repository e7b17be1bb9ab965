package predicates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/bundletest"
	"github.com/upgradekit/upgradekit/semverx"
)

type predicate = predicates.Predicate[*predicates.Bundle]

func TestIllFormedPredicatesRefuse(t *testing.T) {
	bundles := bundletest.Chain("p", "s", "1.0.0").MustBuild()
	yes, no := predicates.InPackage("p"), predicates.InPackage("q")
	and, or := predicates.And[*predicates.Bundle], predicates.Or[*predicates.Bundle]
	not := func(p predicate) predicate { return predicates.Not(p, "why") }
	for name, bad := range map[string]predicate{
		"nil":              nil,
		"InRange":          predicates.InRange(semverx.Range{}),
		"AtLeast":          predicates.AtLeast(semverx.Version{}),
		"RunsOnKubernetes": predicates.RunsOnKubernetes(semverx.Version{}),
		"RunsOnOpenShift":  predicates.RunsOnOpenShift(semverx.Version{}),
		"SuccessorOf":      predicates.SuccessorOf(predicates.Installed{}),
		"Where":            predicates.Where[*predicates.Bundle](nil, "why"),
		"nil after a yes":  or(yes, nil),
		"nil after a no":   and(no, nil),
	} {
		for i, p := range []predicate{
			bad, and(bad), or(bad), and(yes, bad), and(bad, no), or(no, bad), or(bad, no),
			and(yes, not(bad)), and(yes, or(no, and(yes, bad))), or(no, and(yes, bad)),
		} {
			for _, p := range []predicate{p, not(p), not(not(p))} {
				kept, rejected := predicates.Filter(bundles, p)
				if assert.Empty(t, kept, "%s, row %d", name, i) {
					assert.ErrorIs(t, rejected[0].Err, predicates.ErrMalformed, "%s, row %d", name, i)
				}
			}
		}
	}

	unset := predicates.InRange(semverx.Range{})
	assert.ErrorIs(t, unset(bundles[0]), predicates.ErrNoMatch)
	assert.NoError(t, or(unset, yes)(bundles[0]), "another alternative accepts")
	assert.NoError(t, not(and(no, yes))(bundles[0]))
	assert.ErrorIs(t, not(and(no, unset))(bundles[0]), predicates.ErrMalformed)
	assert.ErrorIs(t, not(and(no, or(unset, unset)))(bundles[0]), predicates.ErrMalformed)

	_, err := bundletest.Chain("p", "s", "1.0.0").Edit("1.0.0", nil).Build()
	assert.ErrorIs(t, err, predicates.ErrMalformed)
}

func TestAndStopsAtTheFirstRefusal(t *testing.T) {
	present := predicates.Where(func(n *int) bool { return n != nil }, "it is absent")
	positive := predicates.Where(func(n *int) bool { return *n > 0 }, "it is not positive")
	assert.EqualError(t, predicates.And(present, positive)(nil), "it is absent")
}
