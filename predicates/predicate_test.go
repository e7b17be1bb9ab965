package predicates_test

import (
	"fmt"
	"maps"
	"testing"

	blang "github.com/blang/semver/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/seeded"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/semverx"
)

var v = semverx.MustParse

func TestCombinators(t *testing.T) {
	even := predicates.Where(func(n int) bool { return n%2 == 0 }, "100% odd")
	small := predicates.Predicate[int](func(n int) error {
		if n > 2 {
			return upgradekit.Refuse("TooBig", "%d is big", n)
		}
		return nil
	})
	tests := []struct {
		p    predicates.Predicate[int]
		kept []int
		last string // the reason and message of the last rejection
	}{
		{predicates.And[int](), []int{1, 2, 3, 4}, ""},
		{predicates.Or[int](), nil, "NoMatch: no match: Or has no alternatives"},
		{predicates.And(even, small), []int{2}, "TooBig: 4 is big"},
		{predicates.Or(small, even), []int{1, 2, 4}, "TooBig: 3 is big, and 100% odd"},
		{predicates.Not(even, "even"), []int{1, 3}, "NoMatch: even"},
	}
	for _, tt := range tests {
		kept, rejected := predicates.Filter([]int{1, 2, 3, 4}, tt.p)
		assert.Equal(t, tt.kept, kept)
		require.Len(t, rejected, 4-len(kept))
		if n := len(rejected); n > 0 {
			assert.Equal(t, tt.last, fmt.Sprint(upgradekit.Reason(rejected[n-1].Err), ": ", rejected[n-1].Err))
		}
	}
	assert.ErrorIs(t, predicates.Or(small, even)(3), predicates.ErrNoMatch)
}

func TestBundlePredicates(t *testing.T) {
	skipRange, err := semverx.ParseBlangRange(">=0.5.0 <0.6.0")
	require.NoError(t, err)
	b := &predicates.Bundle{
		Package: "p", Name: "p.new", Version: v("1.0.0+2"), Deprecated: "use q", MinKubeVersion: v("1.30.0-0"), MaxOpenShiftVersion: v("4.20"),
		Entries: []predicates.Entry{{Channel: "stable", Replaces: "p.old"}, {Channel: "fast", Skips: []string{"", "p.older"}, SkipRange: skipRange}},
	}
	type i = predicates.Installed
	for n, tt := range []struct {
		p      predicates.Predicate[*predicates.Bundle]
		reason string
	}{
		{predicates.InPackage("p"), ""}, {predicates.InPackage("q"), "OtherPackage"},
		{predicates.InChannel(), ""}, {predicates.InChannel("x", "fast"), ""}, {predicates.InChannel("x"), "OtherChannel"},
		{predicates.InRange(semverx.MustParseRange("1.x")), ""}, {predicates.InRange(semverx.Range{}), "OutOfRange"},
		{predicates.AtLeast(v("1.0.0+2")), ""}, {predicates.AtLeast(v("1.0.0+10")), "Downgrade"}, {predicates.AtLeast(semverx.Version{}), "Malformed"},
		{predicates.SuccessorOf(i{Name: "p.old"}), ""}, {predicates.SuccessorOf(i{Name: "p.old"}, "fast"), "NotSuccessor"},
		{predicates.SuccessorOf(i{Name: "p.older"}, "fast"), ""}, {predicates.SuccessorOf(i{Version: v("0.5.1")}), ""},
		{predicates.SuccessorOf(i{Version: v("0.6.0")}), "NotSuccessor"},
		{predicates.Not(predicates.AtLeast(semverx.Version{}), "why"), "Malformed"},
		{predicates.NotDeprecated(), "Deprecated"},
		{predicates.RunsOnKubernetes(v("v1.30.0-gke.1")), ""}, {predicates.RunsOnKubernetes(v("1.30.0-rc.1")), ""},
		{predicates.RunsOnKubernetes(v("1.29.9")), "Incompatible"}, {predicates.RunsOnKubernetes(semverx.Version{}), "Malformed"},
		{predicates.RunsOnOpenShift(v("4.20.5")), ""}, {predicates.RunsOnOpenShift(v("4.3.0")), ""},
		{predicates.RunsOnOpenShift(v("4.21.0-ec.1")), "Incompatible"}, {predicates.RunsOnOpenShift(semverx.Version{}), "Malformed"},
	} {
		assert.Equal(t, tt.reason, upgradekit.Reason(tt.p(b)), "row %d", n)
	}
	unlimited := predicates.And(predicates.NotDeprecated(), predicates.RunsOnKubernetes(v("1.0")), predicates.RunsOnOpenShift(v("9.0")))
	assert.NoError(t, unlimited(&predicates.Bundle{}))
}

func TestOpenShiftFromFourToFive(t *testing.T) {
	clusters := []string{"4.22.9", "4.23.0", "5.0.0-ec.1", "5.0.7", "5.1.0", "6.0.0"}
	for limit, runsOn := range map[string]int{"4.21": 0, "4.22": 1, "4.23": 4, "4.99": 4, "5.0": 4, "5.1": 5} {
		for i, cluster := range clusters {
			err := predicates.RunsOnOpenShift(v(cluster))(&predicates.Bundle{MaxOpenShiftVersion: v(limit)})
			assert.Equal(t, i < runsOn, err == nil, "up to %s, on %s", limit, cluster)
		}
	}
}

func TestCompare(t *testing.T) {
	ascending := []*predicates.Bundle{
		{Version: v("1.0.0-1")}, {Version: v("1.0.0")}, {Version: v("1.0.0+0.17.p")}, {Version: v("1.0.0+2")},
		{Version: v("1.0.0+99"), Release: "3"}, {Version: v("1.0.0+10")}, {Version: v("1.0.0+a")}, {Version: v("1.0.1")},
	}
	for i, a := range ascending[1:] {
		assert.Negative(t, predicates.Compare(ascending[i], a), a.Version)
	}
	assert.Zero(t, predicates.Compare(&predicates.Bundle{Version: v("1.0.0+01")}, &predicates.Bundle{Version: v("1.0.0")}))

	// Releases are ordered as blang orders prereleases.
	release := rapid.StringMatching(`(0|[1-9][0-9]?|[a-b0-1]?[a-])(\.(0|[1-9][0-9]?|[a-b])){0,2}`)
	seeded.Check(t, func(t *rapid.T) {
		a, b := release.Draw(t, "a"), release.Draw(t, "b")
		want := blang.MustParse("1.0.0-" + a).Compare(blang.MustParse("1.0.0-" + b))
		assert.Equal(t, want, predicates.Compare(&predicates.Bundle{Version: v("1.0.0+" + a)}, &predicates.Bundle{Version: v("1.0.0"), Release: b}))
	})
}

// These annotations are a stored format: rows may be added, and never changed.
func TestStoredAnnotationsOpen(t *testing.T) {
	const version, name, release = "olm.operatorframework.io/bundleVersion", "olm.operatorframework.io/bundleName", "olm.operatorframework.io/bundleRelease"
	for want, stored := range map[predicates.Installed]map[string]string{
		{Version: v("1.2.0+0.17.p")}:                          {version: "1.2.0+0.17.p"},
		{Name: "p.v1.2.0", Version: v("1.2.0")}:               {version: "1.2.0", name: "p.v1.2.0", release: ""},
		{Name: "p.v1.2.0", Version: v("1.2.0"), Release: "2"}: {version: "1.2.0", name: "p.v1.2.0", release: "2"},
	} {
		got, err := predicates.ParseInstalled(stored)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		older := map[string]string{version: "0.1.0", name: "old", release: "9"}
		maps.Copy(older, want.Annotations())
		got, err = predicates.ParseInstalled(older)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := predicates.ParseInstalled(nil)
	assert.ErrorIs(t, err, predicates.ErrNotRecorded)
	for _, broken := range []map[string]string{{version: ""}, {version: "latest"}, {name: "p.v1"}, {version: "1.0.0", release: "01 x"}} {
		_, err := predicates.ParseInstalled(broken)
		assert.ErrorIs(t, err, predicates.ErrMalformed)
		assert.NotErrorIs(t, err, predicates.ErrNotRecorded)
	}
}

func TestParseUpgradePolicy(t *testing.T) {
	for s, want := range map[string]predicates.UpgradePolicy{
		"": "CatalogProvided", "Enforce": "CatalogProvided", "Ignore": "SelfCertified", "replaceschain": "ReplacesChain", "NoDowngrade": "NoDowngrade", "Latest": "",
	} {
		got, err := predicates.ParseUpgradePolicy(s)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil)
	}
}
