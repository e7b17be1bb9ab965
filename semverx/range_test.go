package semverx_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
)

type rangeParser func(string) (semverx.Range, error)

var dialects = []rangeParser{semverx.ParseRange, semverx.ParseMastermindsRange, semverx.ParseBlangRange}

// A rangeCase lists versions in and out of a range, separated by spaces.
type rangeCase struct{ text, in, out string }

func runRangeCases(t *testing.T, parse rangeParser, cases []rangeCase) {
	t.Helper()
	for _, tt := range cases {
		t.Run(tt.text, func(t *testing.T) {
			r, err := parse(tt.text)
			require.NoError(t, err)
			for _, s := range strings.Fields(tt.in) {
				assert.True(t, r.Contains(v(s)), s)
				assert.NoError(t, r.Check(v(s)))
			}
			for _, s := range strings.Fields(tt.out) {
				assert.False(t, r.Contains(v(s)), s)
				assert.ErrorIs(t, r.Check(v(s)), semverx.ErrOutOfRange)
			}
		})
	}
}

var nativeCases = []rangeCase{
	{">=1.29", "1.29.0 1.29.3-gke.1 v1.29.0-eks-a737599 1.29.0.Final 2", "1.28.9+k3s9 1.30.0-rc.1"},
	{"<=1.29.3", "1.29.3 1.29.3-gke.1", "1.29.3.1 1.29.4"},
	{"<1.30", "1.29.99-gke.1", "1.30.0 1.30.0-gke.1 1.30.0-rc.1"},
	{">1.29.3", "1.29.4 1.29.3.1", "1.29.3 1.29.3+k3s1"},
	{">1.29", "1.30.0", "1.29.9"},
	{"<=1.29", "1.29.9", "1.30.0"},
	{"==v1.29.3", "1.29.3 1.29.3-gke.5", "1.29.4"},
	{"=1.30.4-eks-a737599", "1.30.4 1.30.4-eks-036c24b", "1.30.5"},
	{"!=1.29", "1.28.9 1.30.0", "1.29.0 1.29.5-gke.1"},
	{"^1.2.3", "1.2.3 1.9.0", "1.2.2 2.0.0"},
	{"^0.2.3", "0.2.9", "0.3.0"},
	{"^0.0.3", "0.0.3", "0.0.4"},
	{"~1.2.3", "1.2.9", "1.3.0"},
	{"~0.0.0", "0.0.9", "0.1.0"},
	{"1.2.x || 2.*", "1.2.7 2.9.0", "1.3.0 3"},
	{"1.2.3.x", "1.2.3 1.2.3.9", "1.2.4"},
	{"*", "0 9999.1 1.2.3-gke.1", "1.2.3-rc.1"},
	{"<=*", "0 5.5.5", ""},
	{"^*", "0 5.5.5", ""},
	{"1.2 - 1.4", "1.2.0 1.4.9", "1.1.9 1.5.0"},
	{" >= 1.2 ,\t< 2\n!=1.5.0 ", "1.2.0 1.5.1", "1.5.0 2"},
	{">2 <1 || 3", "3.1", "1.5"},
	{"^18446744073709551615.0", "18446744073709551615.7", "18446744073709551614.7"},

	{">1.29.3+k3s1", "1.29.3+k3s2 1.29.3-k3s10 1.29.4", "1.29.3 1.29.3+k3s1 1.29.3-rc1+k3s2"},
	{"<1.29.3-gke.1000", "1.29.3 1.29.3-gke.900", "1.29.3-gke.1000"},
	{"1.29.3+k3s1", "1.29.3-k3s1", "1.29.3 1.29.3+k3s2 1.29.3-gke.1"},
	{"!=1.29.3+k3s1", "1.29.3 1.29.3-gke.1", "1.29.3-k3s1"},
	{">1.2.3+k3s9 <1.2.3+k3s11", "1.2.3+k3s10", "1.2.3"},

	{">=1.29.0-0", "1.29.0-rc.1 1.31.0-alpha.1", "1.28.9"},
	{">=1.29.x-0", "1.29.0-rc.1", "1.28.9"},
	{">1.0.0-rc9", "1.0.0-rc10 1.0.0-rc10+k3s1", "1.0.0-rc9+k3s1"},
	{">=1.0.0-0 <2 || >=3", "1.5.0-rc.1 3.1.0", "3.1.0-rc.1"},
	{">=1.29.0-0 <1.30.0", "1.29.5-rc.1", "1.30.0-rc.1"},
	{">=1.30.0-rc.1 <1.30.0", "1.30.0-rc.2", "1.30.0-beta.1 1.30.0"},
	{"<1.30.0-rc.2", "1.30.0-rc.1", "1.30.0-rc.2"},
	{"^1.19.0-0", "1.20.0-rc.1", "2.0.0-rc.1"},
}

func TestParseRange(t *testing.T) { runRangeCases(t, semverx.ParseRange, nativeCases) }

func TestParseRangeRefuses(t *testing.T) {
	for fault, inputs := range map[string][]string{
		"it is empty":        {"", " "},
		`"||" needs`:         {"||", "1 ||", "|| 1", "1 || || 2"},
		"a comma needs":      {"1,", ",1", ">1,,<3"},
		"no version follows": {">=", ">=1 <", ">=, 1"},
		"unknown operator":   {"!1.2.3", "<>1", "===1"},
		`want "a - b"`:       {"1 -", ">=1 - 2"},
		`bound "latest"`:     {">=latest", "1 - latest"},
		"unexpected":         {"1 | 2", ">=1<2", "1 && 2", "- 1"},
		"follows a wildcard": {"1.x.3", "1.2.x-gke.1"},
		`write ">="`:         {"1.21+"},
		"more than 64":       {strings.Repeat(">1 ", 65)},
		"longer than 4096":   {strings.Repeat("1 || ", 900) + "1"},
		"no version can satisfy it": {
			">2 <1", "2 - 1", "1.2.3 1.2.4", "<0", "<0.0.0-0", ">*", "<*", "!=*", "1.2 !=1.2", ">1.2 <1.3", ">=1.2.3 <1.2.3",
			"1.2.3 !=1.2.3", ">2 <1 || >4 <3", ">1.2.3+k3s1 <1.2.3+k3s2", ">1.2.3-a <1.2.3-a.0", ">18446744073709551615.x",
		},
	} {
		for _, in := range inputs {
			r, err := semverx.ParseRange(in)
			assertMalformed(t, err, fault)
			assert.True(t, r.IsZero())
			assert.Panics(t, func() { semverx.MustParseRange(in) })
		}
	}
}

func TestParseMastermindsRange(t *testing.T) {
	runRangeCases(t, semverx.ParseMastermindsRange, []rangeCase{
		{">=1.29", "v1.29 1.29.3+k3s1", "1.29.3-gke.1 1.29.3.1 1.29.3.Final"},
		{">=1.29.0-0", "1.29.3-gke.1", "1.28.0"},
		{"~0.0.0", "5.0.0", ""},
		{">2 <1", "", "1.5.0"},
	})
	_, err := semverx.ParseMastermindsRange("==1")
	assertMalformed(t, err, "Masterminds/semver: improper constraint")
}

var blangCases = []rangeCase{
	{">=3.6.x", "3.6.0 v3.7 4.0.0-rc.1", "3.5.9 3.6.0-gke.1 3.7.0.1 3.7.0.Final"},
	{"> 1.0.0 < 2.0.0", "1.0.1 2.0.0-rc.1", "1.0.0+k3s1 2.0.0"},
	{"1.2.x || !3.0.0 >2.x", "1.2.9 1.3.0-rc.1 3.0.1", "1.3.0 3.0.0"},
	{">=1.x.x <1.5.0-hotfix", "1.0.0 1.5.0-a", "1.5.0"},
	{">=1.0.0 <1.0.0", "", "1.0.0"},
}

func TestParseBlangRange(t *testing.T) { runRangeCases(t, semverx.ParseBlangRange, blangCases) }

func TestParseBlangRangeRefuses(t *testing.T) {
	for in, fault := range map[string]string{
		"":                   "empty",
		"1.0.0 || || 2.0.0":  `"||" needs`,
		"1.0.0 ||":           `"||" needs`,
		">=1.0.0 <":          `drop the lone "<"`,
		"! 1.2.3":            `drop the lone "!"`,
		"1.0.0 | 2.0.0":      `drop the lone "|"`,
		"1.0.0 - 2.0.0":      `drop the "-"`,
		"1.x.x":              "as N.0.x",
		"<=1.x.x":            "as N.0.x",
		">=1.x.3":            "only as N.x or N.N.x",
		"!=1.2.x":            "match nothing",
		"~1.2.x":             `no operator "~"`,
		"^1.2.x":             `no operator "^"`,
		">=v1.2.x":           "no v",
		"<v1.4.0":            "no v",
		">=1.0.0-a.xyz":      `".x" in the prerelease`,
		">=1.2":              "three numbers",
		">1.0.0-hotfix":      `takes any "x" for a wildcard`,
		">=01.x":             "blang/semver: ",
		">=1.2.x-":           "empty part",
		">=1.0.0, <2.0.0":    `unexpected character ","`,
		">=1.0.0 and <2.0.0": "no version",
	} {
		_, err := semverx.ParseBlangRange(in)
		assertMalformed(t, err, fault)
	}
}

func TestCheckSaysWhy(t *testing.T) {
	must := func(r semverx.Range, err error) semverx.Range {
		require.NoError(t, err)
		return r
	}
	native := semverx.MustParseRange
	helm, olm := must(semverx.ParseMastermindsRange(">=1.2")), must(semverx.ParseBlangRange(">=1.2.x < 2.0.0"))
	for _, tt := range []struct {
		r       semverx.Range
		version semverx.Version
		want    string
	}{
		{native(">=1, < 2"), v("2.1"), `version "2.1" is out of range ">=1, < 2": it does not satisfy "< 2"`},
		{native("1 - 2 || ^4"), v("3"), `it does not satisfy "1 - 2"; it does not satisfy "^4"`},
		{native("1||2||3||4||5||6"), v("9"), `"4"; and 2 more`},
		{native(">=1"), v("2.0-ubi"), `it is a prerelease, and ">=1" names none`},
		{native("*"), semverx.Version{}, "the version is unset"},
		{semverx.Range{}, v("1"), "the range is unset"},
		{helm, v("1.3.0-gke.1"), "prerelease"},
		{helm, v("1.3.0.1"), "Masterminds/semver cannot represent a fourth number"},
		{helm, semverx.Version{}, "the version is unset"},
		{olm, v("2.0.0"), `it does not satisfy "<2.0.0"`},
		{olm, v("1.3.0.Final"), "blang/semver cannot represent its suffix"},
		{olm, v("1.3.0-18446744073709551616"), "64 bits"},
		{olm, semverx.Version{}, "the version is unset"},
	} {
		err := tt.r.Check(tt.version)
		assert.False(t, tt.r.Contains(tt.version))
		assert.ErrorIs(t, err, semverx.ErrOutOfRange)
		assert.Equal(t, "OutOfRange", upgradekit.Reason(err))
		assert.ErrorContains(t, err, tt.want)
	}
}

func TestRangeIsAValue(t *testing.T) {
	const text = ">=1.2.3 <2.0.0 || 3.x"
	var unset semverx.Range
	assert.True(t, unset.IsZero())
	assert.True(t, unset.Equal(semverx.Range{}))
	assert.Empty(t, unset.String())

	for i, parseA := range dialects {
		a, err := parseA(text)
		require.NoError(t, err)
		assert.False(t, a.IsZero() || a.Equal(unset) || unset.Equal(a))
		other, err := parseA("3.x")
		require.NoError(t, err)
		assert.False(t, a.Equal(other))

		for j, parseB := range dialects {
			b, err := parseB(" " + text + " ")
			require.NoError(t, err)
			assert.Equal(t, text, b.String())
			assert.Equal(t, i == j, a.Equal(b))
			assert.Equal(t, i == j, assert.ObjectsAreEqual(a, b))
			assert.Equal(t, i == j, cmp.Diff(a, b) == "")
		}
	}
}
