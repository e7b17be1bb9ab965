package semverx_test

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
)

const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

var v = semverx.MustParse

func assertMalformed(t *testing.T, err error, fault string) {
	t.Helper()
	assert.ErrorIs(t, err, semverx.ErrMalformed)
	assert.Equal(t, "Malformed", upgradekit.Reason(err))
	assert.ErrorContains(t, err, fault)
}

var goodVersions = []struct{ in, core, pre, metadata, vendor string }{
	{in: "1.2.3", core: "1.2.3"},
	{in: " \tv1.2.3\r\n", core: "1.2.3"},
	{in: "V1.2", core: "1.2.0"},
	{in: "0", core: "0.0.0"},
	{in: "9999", core: "9999.0.0"},
	{in: "20240105.1", core: "20240105.1.0"},
	{in: "0.20250131.0", core: "0.20250131.0"},
	{in: "1.2.3.4", core: "1.2.3.4"},
	{in: "1.2.3.0", core: "1.2.3"},
	{in: "01.002.0000000000000000000000003", core: "1.2.3"},
	{in: "1.18446744073709551615.3", core: "1.18446744073709551615.3"},
	{in: "1.21+", core: "1.21.0"},
	{in: "1.2.3-rc.1+", core: "1.2.3", pre: "rc.1"},
	{in: "v1.2.3" + digest, core: "1.2.3"},
	{in: "11-rootless" + digest, core: "11.0.0", pre: "rootless"},
	{in: "1.2.3+b" + digest, core: "1.2.3", metadata: "b"},
	{in: "1.15-beta.0", core: "1.15.0", pre: "beta.0"},
	{in: "1.2.3rc1", core: "1.2.3", pre: "rc1"},
	{in: "1.2.3-a_b", core: "1.2.3", pre: "a_b"},
	{in: "1.2.3+a+b", core: "1.2.3", metadata: "a+b"},
	{in: "1.2.3--", core: "1.2.3", pre: "-"},
	{in: "1.2.3-x", core: "1.2.3", pre: "x"},
	{in: "1.2.3.xenial", core: "1.2.3", pre: "xenial"},

	{in: "1.29.3-gke.1", core: "1.29.3", vendor: "gke"},
	{in: "1.20-gke.4000", core: "1.20.0", vendor: "gke"},
	{in: "1.29.3-gke.1+fips", core: "1.29.3", vendor: "gke", metadata: "fips"},
	{in: "v1.19.0-eksbuild.1", core: "1.19.0", vendor: "eks"},
	{in: "v1.30.4-eks-a737599", core: "1.30.4", vendor: "eks"},
	{in: "v1.29.3+k3s1", core: "1.29.3", vendor: "k3s", metadata: "k3s1"},
	{in: "v1.29.3-k3s1", core: "1.29.3", vendor: "k3s"},
	{in: "v1.17.0+k3s.1", core: "1.17.0", vendor: "k3s", metadata: "k3s.1"},
	{in: "v1.17.0-k3s.1", core: "1.17.0", vendor: "k3s"},
	{in: "v1.29.3+rke2r1", core: "1.29.3", vendor: "rke2", metadata: "rke2r1"},
	{in: "v1.29.3-rke2r1", core: "1.29.3", vendor: "rke2"},
	{in: "v1.29.3+k0s.0", core: "1.29.3", vendor: "k0s", metadata: "k0s.0"},
	{in: "v1.29.3-k0s.0", core: "1.29.3", vendor: "k0s"},
	{in: "v1.29.3+vmware.2", core: "1.29.3", vendor: "vmware", metadata: "vmware.2"},
	{in: "v1.29.3-rc1+k3s1", core: "1.29.3", pre: "rc1", vendor: "k3s", metadata: "k3s1"},
	{in: "v1.29.3-rc1-k3s1", core: "1.29.3", pre: "rc1", vendor: "k3s"},
	{in: "v1.29.3+k3s", core: "1.29.3", metadata: "k3s"},
	{in: "4.2.27+amd64", core: "4.2.27", metadata: "amd64"},

	{in: "2.4.0.Final", core: "2.4.0"},
	{in: "2.4.GA", core: "2.4.0"},
	{in: "2.4.0.RELEASE", core: "2.4.0"},
	{in: "2.4.0.final+b", core: "2.4.0", metadata: "b"},

	{in: "1.2.3-rc.1", core: "1.2.3", pre: "rc.1"},
	{in: "1.2.3-SNAPSHOT", core: "1.2.3", pre: "SNAPSHOT"},
	{in: "1.2.3-kops.1", core: "1.2.3", pre: "kops.1"},
	{in: "1.2.3-ubi", core: "1.2.3", pre: "ubi"},
	{in: "1.2.3.Alpha4", core: "1.2.3", pre: "Alpha4"},
	{in: "1.2.3_build5", core: "1.2.3", pre: "build5"},
	{in: "1.2.3-final", core: "1.2.3", pre: "final"},
	{in: "1.2.3-gke", core: "1.2.3", pre: "gke"},
	{in: "1.2.3-gke.1.rc", core: "1.2.3", pre: "gke.1.rc"},
	{in: "1.2.3-eks-rc1", core: "1.2.3", pre: "eks-rc1"},
}

func TestParse(t *testing.T) {
	for _, tt := range goodVersions {
		t.Run(tt.in, func(t *testing.T) {
			got, err := semverx.Parse(tt.in)
			require.NoError(t, err)
			assert.Equal(t, strings.TrimSpace(tt.in), got.String())
			assert.Equal(t, v(tt.core), got.Core())
			assert.Equal(t, tt.pre, got.Prerelease())
			assert.Equal(t, tt.metadata, got.Metadata())
			assert.Equal(t, tt.vendor, got.Vendor())
			assert.False(t, got.IsZero())
			checkAgainstReference(t, got)
		})
	}
}

var badVersions = map[string][]string{
	"it is empty":                  {"", " \n"},
	"has no number":                {"v"},
	"does not begin with a number": {"latest", "vv1", "stable-1.30"},
	"commit hash":                  {"0cb085c", "a737599", "4d27131924", "1234567", "12345", "12e4", "12345-rc1"},
	"digest alone":                 {digest, digest[1:]},
	"API version":                  {"v1alpha1", "v2beta2"},
	"date":                         {"2024-01-05", "2024-01", "2024_01_05", "05-01-2024", "20240105"},
	"wildcard":                     {"*", "x", "1.x", "1.*", "1.2.x", "1.2.X", "1.2.*", "1.x.3", "1.2.x-0", "1.2.3.x", "1.2*"},
	"empty part":                   {".1", "1.", "1..2", "1.2.", "1.2.3-", "1.2.3_", "1.2.3-a..b", "1.2.3-a.", "1.2.3-+b", "1.2.3++", "1.2.3+.b", "1.2.3-a.+"},
	"second part is not a number":  {"1.two.3"},
	"white space":                  {"1.2 .3", "v 1.2", "1.2.3 rc1", "1.2.3-a\nb"},
	"non-ASCII":                    {"１.2.3", "1.2.3-β", "1.2.3\u00a0", "\ufeff1.2.3", "1.2.3\xff"},
	"unexpected character":         {"-1.2.3", "+1", ">=1.2", "1,2", "1.2.3/4", "1.2.3\x00"},
	"64 bits":                      {"1.18446744073709551616", "1.2.3.99999999999999999999"},
	"more than four numbers":       {"1.2.3.4.5"},
	"want a digest":                {"1.2.3@", "1.2.3@sha256:", "1.2.3@sha256:xyz", "1.2.3@main"},
	"longer than 256 bytes":        {"1.2.3-" + strings.Repeat("a", 251)},
}

func TestParseRefuses(t *testing.T) {
	for fault, inputs := range badVersions {
		for _, in := range inputs {
			t.Run(in, func(t *testing.T) {
				got, err := semverx.Parse(in)
				assertMalformed(t, err, fault)
				assert.Zero(t, got)
				assert.Panics(t, func() { semverx.MustParse(in) })
			})
		}
	}
}

func TestParseAtTheLimits(t *testing.T) {
	long := strings.Repeat("a", 250)
	assert.Equal(t, long, v("1.2.3-"+long).Prerelease())
	assert.Equal(t, long, v("1.2.3+"+long).Metadata())
	assert.Equal(t, "k3s", v("1.2.3-"+long[5:]+"+k3s1").Vendor())
	assert.Equal(t, uint64(math.MaxUint64), v("1.2.18446744073709551615").Patch())
}

func TestErrorQuotesInput(t *testing.T) {
	_, err := semverx.Parse("1.2.x\n")
	assert.EqualError(t, err, `malformed version "1.2.x\n": a wildcard belongs in a range`)

	for pad := range 4 {
		in := strings.Repeat("a", pad) + strings.Repeat("𝄞", 100)
		_, versionErr := semverx.Parse(in)
		_, imageErr := semverx.ParseImageTag(in)
		_, nativeErr := semverx.ParseRange(in)
		_, mastermindsErr := semverx.ParseMastermindsRange(in)
		_, blangErr := semverx.ParseBlangRange(in)
		for _, err := range []error{versionErr, imageErr, nativeErr, mastermindsErr, blangErr} {
			assert.ErrorContains(t, err, `𝄞"...`)
			assert.NotContains(t, err.Error(), `\x`)
			assert.True(t, utf8.ValidString(err.Error()))
			assert.Less(t, len(err.Error()), 512)
		}
	}
}

func TestParseStrict(t *testing.T) {
	for _, in := range []string{"0.0.0", "1.2.3-0.a-b.0a+001.-", "1.2.3-gke.1", "1.2.3-99999999999999999999", "1.2.3-18446744073709551615"} {
		got, err := semverx.ParseStrict(in)
		assert.NoError(t, err)
		assert.Equal(t, v(in), got)
	}
	for fault, inputs := range map[string][]string{
		"empty":         {""},
		"white space":   {" 1.2.3", "1.2.3\n"},
		"leading v":     {"v1.2.3"},
		"three numbers": {"1", "1.2", "1.2.3.4"},
		"leading zero":  {"01.2.3", "1.02.3", "1.2.03", "1.2.3-01"},
		"SemVer suffix": {"1.2.3+", "1.2.3.Final", "1.2.3rc1", "1.2.3-a_b", "1.2.3+a+b", "1.2.3" + digest},
	} {
		for _, in := range inputs {
			_, err := semverx.ParseStrict(in)
			assertMalformed(t, err, fault)
		}
	}
}

func TestParseImageTag(t *testing.T) {
	for ref, want := range map[string]string{
		"app:1.2":                          "1.2",
		"host:5000/app:v1.2.3" + digest:    "v1.2.3",
		"[::1]:5000/team/app:v1.2.3":       "v1.2.3",
		"\trancher/k3s:v1.29.3-rc1-k3s1\n": "v1.29.3-rc1-k3s1",
	} {
		got, err := semverx.ParseImageTag(ref)
		assert.NoError(t, err)
		assert.Equal(t, v(want), got)
	}
	for ref, fault := range map[string]string{
		"":                       "empty",
		"app":                    "no tag",
		"v1.2.3":                 "no tag",
		"host:5000/app":          "no tag",
		"host:5000/app" + digest: "no tag",
		":1.2.3":                 "want name:tag",
		"host/:1.2.3":            "want name:tag",
		"app:1:2":                "want name:tag",
		"app:":                   `tag "": it is empty`,
		"app:latest":             `"app:latest": tag "latest"`,
		"app:0cb085c":            "commit hash",
		"app: 1.2":               "white space",
		"app:1.2@sha256":         "want a digest",
	} {
		_, err := semverx.ParseImageTag(ref)
		assertMalformed(t, err, fault)
	}
}
