package semverx_test

import (
	"encoding/json"
	"math"
	"testing"
	"unsafe"

	masterminds "github.com/Masterminds/semver/v3"
	blang "github.com/blang/semver/v4"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
)

func TestZeroVersion(t *testing.T) {
	var unset semverx.Version
	assert.True(t, unset.IsZero())
	assert.False(t, semverx.New(0, 0, 0).IsZero())
	assert.False(t, unset.Equal(semverx.New(0, 0, 0)))
	assert.Zero(t, unset.Core())
	assert.Zero(t, unset.Major()|unset.Minor()|unset.Patch())
	assert.Empty(t, unset.String()+unset.Prerelease()+unset.Metadata()+unset.Vendor())
}

func TestVersionIsAValue(t *testing.T) {
	set := map[semverx.Version]bool{v("1.2.3"): true}
	assert.True(t, set[semverx.New(1, 2, 3)])
	assert.True(t, set[v(" 1.2.3 ")])
	assert.True(t, set[v("v1.2.3-gke.1").Core()])
	assert.False(t, set[v("v1.2.3")], "== compares spelling")

	assert.Equal(t, v("18446744073709551615.0.1"), semverx.New(math.MaxUint64, 0, 1))
	assert.Empty(t, cmp.Diff(v("1.2.3-gke.1"), v("1.2.3-gke.1")))
	assert.NotEmpty(t, cmp.Diff(v("1.2.3+a"), v("1.2.3+b")))
	assert.LessOrEqual(t, unsafe.Sizeof(semverx.Version{}), uintptr(32))
}

func TestText(t *testing.T) {
	for _, want := range []semverx.Version{{}, v("v1.30"), v("1.29.3+k3s1")} {
		text, err := want.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, want.String(), string(text))
		got := v("9")
		require.NoError(t, got.UnmarshalText(text))
		clear(text) // The version must not share the caller's buffer.
		assert.Equal(t, want, got)
	}
	got := v("9")
	assertMalformed(t, got.UnmarshalText([]byte(" ")), "empty")
	assert.Equal(t, v("9"), got)
}

func TestJSON(t *testing.T) {
	want := map[semverx.Version]semverx.Version{v("1.30"): v("v1.30.4+k3s1"), v("2"): {}}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `{"1.30": "v1.30.4+k3s1", "2": ""}`, string(data))
	var got map[semverx.Version]semverx.Version
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, want, got)

	kept := v("9")
	assert.NoError(t, json.Unmarshal([]byte("null"), &kept))
	assertMalformed(t, json.Unmarshal([]byte("1.30"), &kept), `"1.30": it is a JSON number; quote it`)
	assertMalformed(t, json.Unmarshal([]byte("[1]"), &kept), "not a JSON string")
	assertMalformed(t, json.Unmarshal([]byte(`"latest"`), &kept), `"latest"`)
	assert.Equal(t, v("9"), kept)

	require.NoError(t, json.Unmarshal([]byte(`"1.2\u002bk3s1"`), &kept))
	assert.Equal(t, v("1.2+k3s1"), kept)
}

func TestConvertTo(t *testing.T) {
	for in, want := range map[string]string{
		"v1.2":             "1.2.0",
		"V01.21+":          "1.21.0",
		"1.29.3-gke.1":     "1.29.3-gke.1",
		"1.2-rc.1+k3s1":    "1.2.0-rc.1+k3s1",
		"1.2.3-a" + digest: "1.2.3-a",
	} {
		m, err := v(in).Masterminds()
		require.NoError(t, err)
		assert.Equal(t, want, m.String())
		b, err := v(in).Blang()
		require.NoError(t, err)
		assert.Equal(t, blang.MustParse(want), b)
	}
	for version, fault := range map[semverx.Version]string{
		{}:                "unset",
		v("1.2.3.4"):      "fourth number",
		v("1.2.3.Final"):  "suffix",
		v("1.2.3rc1"):     "suffix",
		v("1.2.3_build5"): "suffix",
		v("1.2.3-01"):     "suffix",
		v("1.2.3+a+b"):    "suffix",
	} {
		_, err := version.Masterminds()
		assertMalformed(t, err, fault)
		_, err = version.Blang()
		assertMalformed(t, err, fault)
	}
	_, err := v("1.2.3-18446744073709551616").Blang()
	assertMalformed(t, err, "64 bits")
}

func TestConvertFrom(t *testing.T) {
	next := masterminds.MustParse("v1.2.3").IncMinor()
	for want, m := range map[string]*masterminds.Version{
		"v1.2-gke.1": masterminds.MustParse("v1.2-gke.1"),
		"12345.0.0":  masterminds.MustParse("12345"),
		"v1.3.0":     &next,
		"0.0.0":      {},
	} {
		got, err := semverx.FromMasterminds(m)
		assert.NoError(t, err)
		assert.Equal(t, v(want), got)
	}
	for _, m := range []*masterminds.Version{nil, masterminds.New(1, 2, 3, "a b", ""), masterminds.New(1, 2, 3, "a+b", "")} {
		_, err := semverx.FromMasterminds(m)
		assert.ErrorIs(t, err, semverx.ErrMalformed)
	}
	for _, b := range []blang.Version{
		{Pre: []blang.PRVersion{{}}},
		{Pre: []blang.PRVersion{{VersionStr: "1"}}},
		{Pre: []blang.PRVersion{{VersionStr: "a+b"}}},
		{Build: []string{"a.b"}},
	} {
		_, err := semverx.FromBlang(b)
		assert.ErrorIs(t, err, semverx.ErrMalformed)
	}
}

func TestConversionsKeepTheVersion(t *testing.T) {
	g := newGenerator()
	for _, version := range g.versions(3000, g.anyNumbers) {
		checkConversions(t, version)
	}
}

// checkConversions checks that all that a library can read converts, and that
// all that converts comes back the same.
func checkConversions(t *testing.T, version semverx.Version) {
	t.Helper()
	m, err := version.Masterminds()
	if want, libErr := masterminds.NewVersion(version.String()); libErr == nil {
		require.Equal(t, want, m)
	}
	if err == nil {
		back, err := semverx.FromMasterminds(m)
		require.NoError(t, err)
		require.True(t, back.Equal(version), "%s came back as %s", version, back)
	}
	b, err := version.Blang()
	if want, libErr := blang.Parse(version.String()); libErr == nil {
		require.Equal(t, want, b)
	}
	if err == nil {
		back, err := semverx.FromBlang(b)
		require.NoError(t, err)
		require.True(t, back.Equal(version), "%s came back as %s", version, back)
	}
}

func TestNoAllocations(t *testing.T) {
	native := semverx.MustParseRange(">=1.2.3-0 <1.30 !=1.29.3+k3s2 || ^2")
	skipRange, err := semverx.ParseBlangRange(">=1.2.3-0 <1.29.3 || 2.x")
	require.NoError(t, err)
	other := v("1.2.3-rc.2+k3s1")
	for _, tt := range goodVersions {
		assert.Zero(t, testing.AllocsPerRun(5, func() {
			parsed, _ := semverx.Parse(tt.in)
			sinkInt = parsed.Compare(other) + parsed.CompareSemVer(other) + semverx.Diff(parsed, other).Direction
			sinkBool = parsed.Equal(other) != parsed.Within(other)
			sinkBool = native.Contains(parsed) != skipRange.Contains(parsed)
		}), tt.in)
	}
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		parsed, _ := semverx.ParseStrict("1.29.3-gke.1")
		tag, _ := semverx.ParseImageTag("host:5000/app:v1.29.3" + digest)
		sinkBool = parsed.Core() == tag.Core()
	}))
}
