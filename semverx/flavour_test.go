package semverx_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
)

func TestFlavour(t *testing.T) {
	for text, want := range map[string]string{
		"1.2.3": "", "1.2.3-rc.1": "", "4.7.0-ec.2": "", "8.0.35-27": "", "1.8.0_392-b08": "", "v1.31.2-15-gabcdef0-dirty": "",
		"1.30.4-gke.1": "", "1.30.4-eks-036c24b": "", "1.30.4+k3s1": "", "1.2.3+build.5": "", "1.2.3.Final": "", "18beta2": "",
		"16.3.7-ce.0": "ce", "16.7.0-rc42.ee.0": "ee", "1.0.0+ent.hsm": "ent-hsm", "15.4.0-debian-12-r7": "debian-12",
		"2.3.1-ppg15-postgres": "postgres-ppg15", "1.14.0-mongod4.4": "mongod4.4", "1.0.0-armv6": "armv6", "8.5.0-jdk-11": "jdk-11",
		"2.8.0-python3.8.10": "python3.8", "1.0-cu118": "cu118", "1.0-1.el8": "el8", "1.0-arm32v7": "arm32v7", "1.0-ppc64le": "ppc64le",
		"1.0-acme2": "acme", "1.0-ubuntu-20240101": "ubuntu", "1.0-1ubuntu3": "ubuntu", "1.0-1+deb12u1": "deb", "1.0-slim-2": "slim",
		"v1.26.5+vmware.2-fips.1-tkg.1": "fips", "v1.26.5+vmware.2-tkg.1": "", "v1.19.10-r0-CCE21.11.1.B006-21.11.1.B006": "",
		"1.2-rc1-arm64-alpine3.20": "alpine-arm64", "2.14.2-pg15": "pg15", "18beta2-bookworm": "bookworm",
		"v1.29.0-minimal-eksbuild.3": "minimal", "v1.21.2+vmware.1-fips.1": "fips", "1.2-Debug@sha256:abcd": "debug",
	} {
		assert.Equal(t, want, semverx.MustParse(text).Flavour(), text)
		assert.Equal(t, want, semverx.MustParse(text).AsRelease().Flavour(), text)
	}
	assert.Empty(t, semverx.Version{}.Flavour())
}

func TestUndottedPrereleases(t *testing.T) {
	for text, want := range map[string]string{"15beta1": "beta1", "18rc1": "rc1", "18beta2-bookworm": "beta2"} {
		v, err := semverx.ParseRelease(text)
		require.NoError(t, err)
		assert.Equal(t, want, v.Prerelease())
	}
	for _, text := range []string{"v1beta1", "v2alpha1", "15beta", "12345rc1", "1b2c3d"} {
		_, err := semverx.Parse(text)
		assert.ErrorIs(t, err, semverx.ErrMalformed, text)
	}
}

func TestReleaseSurvivesJSON(t *testing.T) {
	release := semverx.Release{Version: semverx.MustParse("8.0.35-27").AsRelease()}
	want := map[semverx.Release]semverx.Release{release: release}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	var got map[semverx.Release]semverx.Release
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, want, got)
}
