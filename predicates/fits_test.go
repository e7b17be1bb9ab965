package predicates_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/seeded"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/bundletest"
	"github.com/upgradekit/upgradekit/semverx"
)

func TestFitsWith(t *testing.T) {
	type all = []bundletest.Builder
	one := func(pkg, version string) bundletest.Builder { return bundletest.Chain(pkg, "s", version) }
	having := func(b bundletest.Builder, r predicates.Requirement) bundletest.Builder {
		return b.Edit("1.0.0", func(b *predicates.Bundle) { b.Requires = append(b.Requires, r) })
	}
	queue, beta := predicates.API{Group: "mq.io", Version: "v1", Kind: "Queue"}, predicates.API{Group: "mq.io", Version: "v1beta1", Kind: "Queue"}
	old, next, q := one("p", "1.0.0"), one("p", "2.0.0"), one("q", "1.0.0")
	provider, user := old.Provides("1.0.0", queue), q.RequiresAPI("1.0.0", queue)
	constraint := predicates.Requirement{Constraint: "{\"cel\":\x1b}"}
	tests := []struct {
		name      string
		bundle    bundletest.Builder
		installed all
		want      string // "", or a reason and part of the message
	}{
		{"alone, and requires nothing", next, nil, ""},
		{"alone, and requires a package", next.Requires("2.0.0", "q", ">=1.0.0"), nil, `UnmetRequirement package "q" in range ">=1.0.0"`},
		{"alone, and requires its own API", provider.RequiresAPI("1.0.0", queue), nil, `UnmetRequirement kind "Queue" of API "mq.io/v1"`},
		{"in range", next.Requires("2.0.0", "q", ">=1.0.0"), all{q}, ""},
		{"out of range", next.Requires("2.0.0", "q", ">1.0.0"), all{q}, "UnmetRequirement but q.v1.0.0 (1.0.0) is installed"},
		{"an API", user, all{provider}, ""},
		{"an API at another version", q.RequiresAPI("1.0.0", beta), all{provider}, "UnmetRequirement v1beta1"},
		{"an API that it takes away", next.RequiresAPI("2.0.0", queue), all{provider}, "UnmetRequirement Queue"},
		{"an API that it keeps", next.RequiresAPI("2.0.0", queue).Provides("2.0.0", queue), all{provider}, ""},
		{"an unset range", having(old, predicates.Requirement{Package: "q"}), all{q}, `UnmetRequirement range ""`},
		{"an empty requirement", having(old, predicates.Requirement{}), all{q}, `UnmetRequirement kind ""`},

		{"leaves another's range", next, all{old, q.Requires("1.0.0", "p", "<2.0.0")}, `BreaksRequirement q.v1.0.0 requires package "p"`},
		{"drops an API in use", next.Provides("2.0.0", beta), all{provider, user}, "BreaksRequirement Queue"},
		{"keeps an API in use", next.Provides("2.0.0", queue), all{provider, user}, ""},
		{"drops an API that a third provides", next, all{provider, user, one("r", "1.0.0").Provides("1.0.0", queue)}, ""},
		{"what others lack is not its fault", next, all{old, user.Requires("1.0.0", "r", ">=1.0.0")}, ""},
		{"the replaced bundle has no say", next, all{having(provider.RequiresAPI("1.0.0", queue), constraint)}, ""},

		{"its constraint", having(old, constraint), all{q}, `UnevaluatedConstraint it requires the constraint {"cel":\x1b}`},
		{"another's constraint", next, all{old, having(q, constraint)}, "UnevaluatedConstraint the installed q.v1.0.0"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var installed []*predicates.Bundle
			for _, b := range tt.installed {
				installed = append(installed, b.MustBuild()...)
			}
			err := predicates.FitsWith(installed...)(tt.bundle.MustBuild()[0])
			reason, message, refused := strings.Cut(tt.want, " ")
			assert.Equal(t, reason, upgradekit.Reason(err))
			if refused {
				assert.ErrorIs(t, err, predicates.ErrNoMatch)
				assert.ErrorContains(t, err, message)
			}
		})
	}
	assert.ErrorIs(t, predicates.FitsWith(nil)(next.MustBuild()[0]), predicates.ErrMalformed)
}

// fitsSlowly makes the replacement, and compares what is met before and after.
func fitsSlowly(b *predicates.Bundle, before []*predicates.Bundle) bool {
	met := func(r predicates.Requirement, among []*predicates.Bundle) bool {
		return slices.ContainsFunc(among, func(x *predicates.Bundle) bool {
			return x.Package == r.Package && r.Range.Contains(x.Version) || slices.Contains(x.Provides, r.API)
		})
	}
	after := slices.DeleteFunc(slices.Clone(before), func(x *predicates.Bundle) bool { return x.Package == b.Package })
	after = append(after, b)
	for _, x := range after {
		for _, r := range x.Requires {
			if x == b && !met(r, before) {
				return false
			}
			if (r.Package == b.Package || met(r, before)) && !met(r, after) {
				return false
			}
		}
	}
	return true
}

func TestFitsWithMatchesAReplacement(t *testing.T) {
	packages := []string{"a", "b", "c"}
	apis := []predicates.API{{Kind: "X"}, {Kind: "Y"}}
	requirements := []predicates.Requirement{{API: apis[0]}, {API: apis[1]}}
	for _, pkg := range packages {
		requirements = append(requirements, predicates.Requirement{Package: pkg, Range: semverx.MustParseRange(">=2.0.0")})
	}
	seeded.Check(t, func(t *rapid.T) {
		draw := func(pkg string) *predicates.Bundle {
			return &predicates.Bundle{
				Package:  pkg,
				Version:  semverx.New(rapid.Uint64Range(1, 3).Draw(t, "major"), 0, 0),
				Requires: rapid.SliceOfN(rapid.SampledFrom(requirements), 0, 2).Draw(t, "requires"),
				Provides: rapid.SliceOfN(rapid.SampledFrom(apis), 0, 2).Draw(t, "provides"),
			}
		}
		var installed []*predicates.Bundle
		for _, pkg := range packages {
			if rapid.Bool().Draw(t, "installed") {
				installed = append(installed, draw(pkg))
			}
		}
		for _, pkg := range packages {
			b := draw(pkg)
			err := predicates.FitsWith(installed...)(b)
			require.Equal(t, fitsSlowly(b, installed), err == nil, "%v", err)
		}
	})
}
