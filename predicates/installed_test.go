package predicates_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/bundletest"
	"github.com/upgradekit/upgradekit/semverx"
)

func TestParseInstalledReadsOLMv1(t *testing.T) {
	const version, name, release = "olm.operatorframework.io/bundle-version", "olm.operatorframework.io/bundle-name", "olm.operatorframework.io/bundle-release"
	type annotations = map[string]string
	overOLM := func(ours annotations) annotations {
		all := annotations{version: "1.0.0", name: "p.v1.0.0", release: "2"}
		maps.Copy(all, ours)
		return all
	}
	tests := []struct {
		name   string
		stored annotations
		want   predicates.Installed
		broken string // the annotation that the error names
	}{
		{"all three", overOLM(nil), predicates.Installed{Name: "p.v1.0.0", Version: v("1.0.0"), Release: "2"}, ""},
		{"the version alone", annotations{version: "1.0.0+2"}, predicates.Installed{Version: v("1.0.0+2")}, ""},
		{"ours win", overOLM(at("2.0.0").Annotations()), *at("2.0.0"), ""},
		{"ours borrow nothing", overOLM(annotations{predicates.VersionAnnotation: "2.0.0"}), predicates.Installed{Version: v("2.0.0")}, ""},
		{"ours hide a broken one", annotations{predicates.VersionAnnotation: "2.0.0", version: "x"}, predicates.Installed{Version: v("2.0.0")}, ""},
		{"ours lack the version", overOLM(annotations{predicates.NameAnnotation: "p.v2.0.0"}), predicates.Installed{}, predicates.VersionAnnotation},
		{"ours are broken", overOLM(annotations{predicates.VersionAnnotation: ""}), predicates.Installed{}, predicates.VersionAnnotation},
		{"no version", annotations{name: "p.v1.0.0"}, predicates.Installed{}, version},
		{"a bad release", overOLM(annotations{release: "01"}), predicates.Installed{}, release},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := predicates.ParseInstalled(tt.stored)
			assert.Equal(t, tt.want, got)
			if tt.broken == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorIs(t, err, predicates.ErrMalformed)
			assert.ErrorContains(t, err, tt.broken)
		})
	}

	// OLM v1 records the version 1.0.0+2 as 1.0.0 and release 2.
	installed, err := predicates.ParseInstalled(annotations{version: "1.0.0", release: "2"})
	require.NoError(t, err)
	res, err := predicates.Resolve(bundletest.Chain("p", "s", "1.0.0", "1.0.0+2").MustBuild(), predicates.Query{Package: "p", Installed: &installed})
	require.NoError(t, err)
	assert.True(t, res.Stay)
}

func TestRecordOfAnotherPackage(t *testing.T) {
	etcd := bundletest.Chain("etcd", "s", "2.0.0").SkipRange("2.0.0", "<2.0.0")
	edit := func(change func(*predicates.Bundle)) []*predicates.Bundle {
		return etcd.Edit("2.0.0", change).MustBuild()
	}
	beside := func(pkg, name string) []*predicates.Bundle {
		return append(etcd.MustBuild(), &predicates.Bundle{Package: pkg, Name: name, Version: v("1.0.0")})
	}
	tests := []struct {
		name, installed string
		bundles         []*predicates.Bundle
		refused         bool
	}{
		{"another package lists it", "legacy", beside("vault", "legacy"), true},
		{"it has left another package", "vault.v1.0.0", beside("vault", "vault.v3.0.0"), true},
		{"its package is not at hand", "vault.v1.0.0", etcd.MustBuild(), true},
		{"another separator", "vault-1.0.0", etcd.MustBuild(), true},
		{"a longer name", "etcd-backup.v1.0.0", etcd.MustBuild(), true},
		{"a package with a like name", "etcd-operator.v1.0.0", beside("etcd-operator", "etcd-operator.v3.0.0"), true},
		{"a major version only", "vault.v1", etcd.MustBuild(), true},
		{"a short prerelease", "vault.v1.0-rc1", etcd.MustBuild(), true},
		{"dashes for dots", "vault-v1-0-0", etcd.MustBuild(), true},
		{"no separator", "vaultv1.0.0", etcd.MustBuild(), true},
		{"a name to escape", "va\x1bult.v1.0.0", etcd.MustBuild(), true},

		{"it has left the catalog", "etcd.v1.0.0", etcd.MustBuild(), false},
		{"named unlike the package", "kv.v1.0.0", edit(func(b *predicates.Bundle) { b.Name = "kv.v2.0.0" }), false},
		{"once named like the package", "etcd.1.0.0", edit(func(b *predicates.Bundle) { b.Name = "kv.v2.0.0" }), false},
		{"renamed, and replaced by name", "kv.v1.0.0", edit(func(b *predicates.Bundle) { b.Entries[0].Replaces = "kv.v1.0.0" }), false},
		{"renamed, and a sibling is skipped", "kv.v1.0.0", edit(func(b *predicates.Bundle) { b.Entries[0].Skips = []string{"kv.v1.5.0"} }), false},
		{"renamed, and a sibling is left out", "kv.v1.0.0", edit(func(b *predicates.Bundle) { b.LeftOut = map[string][]predicates.Entry{"kv.v1.5.0": nil} }), false},
		{"renamed by the word operator", "etcdoperator.v1.0.0", etcd.MustBuild(), false},
		{"two packages name bundles alike", "etcd.v1.0.0", beside("etcd-certified", "etcd.v1.0.0"), false},
		{"only a version", "v1.0.0", edit(func(b *predicates.Bundle) { b.Name = "v2.0.0" }), false},
		{"only numbers", "1.0.0", etcd.MustBuild(), false},
		{"its own, with no separator", "kv1.0.0", edit(func(b *predicates.Bundle) { b.Name = "kv2.0.0" }), false},
		{"its own, with a major version only", "etcd.v1", etcd.MustBuild(), false},
		{"its own, with dashes for dots", "etcd-v1-0-0", etcd.MustBuild(), false},
		{"its own, with four numbers", "etcd.1.0.0.7", etcd.MustBuild(), false},
		{"a number before the version", "s3.1.0.0", edit(func(b *predicates.Bundle) { b.Name = "s3.v2.0.0" }), false},
		{"a second version after the first", "etcd.1.0.0-v1.30", etcd.MustBuild(), false},
		{"a dash before the v", "etcd-v1.0.0", etcd.MustBuild(), false},
		{"a version in the stem", "kv-v2.v1.0.0", edit(func(b *predicates.Bundle) { b.Name = "kv-v2.v2.0.0" }), false},
		{"a name that tells nothing", "legacy", etcd.MustBuild(), false},
		{"no name", "", slices.Concat(beside("vault", "vault.v1.0.0"), bundletest.Chain("etcd", "old", "1.0.0").MustBuild()), false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			installed := predicates.Installed{Name: tt.installed, Version: v("1.0.0")}
			_, err := installed.Lookup(tt.bundles, "etcd")
			assert.Equal(t, tt.refused, err != nil, "Lookup: %v", err)
			for policy, followsEdges := range map[predicates.UpgradePolicy]bool{"CatalogProvided": true, "ReplacesChain": true, "NoDowngrade": false, "SelfCertified": false} {
				res, err := predicates.Resolve(tt.bundles, predicates.Query{Package: "etcd", Channels: []string{"s"}, Installed: &installed, Policy: policy})
				if tt.refused && followsEdges {
					require.ErrorIs(t, err, predicates.ErrNoMatch)
					assert.Equal(t, "OtherPackage", upgradekit.Reason(err))
					assert.NotContains(t, err.Error(), "\x1b")
					continue
				}
				require.NoError(t, err)
				assert.Same(t, tt.bundles[0], res.Bundle)
			}
		})
	}
}

func TestNilBundlesAreIgnored(t *testing.T) {
	bundles := append([]*predicates.Bundle{nil}, bundletest.Chain("p", "s", "1.0.0", "2.0.0").SkipRange("2.0.0", "<2.0.0").MustBuild()...)
	for _, installed := range []predicates.Installed{{Version: v("1.0.0")}, {Name: "legacy", Version: v("1.0.0")}} {
		res, err := predicates.Resolve(bundles, predicates.Query{Package: "p", Installed: &installed})
		require.NoError(t, err)
		assert.Equal(t, "p.v2.0.0", res.Bundle.Name)
	}
	_, err := predicates.Resolve(bundles, predicates.Query{Package: "q"})
	assert.ErrorIs(t, err, predicates.ErrUnknownPackage)
}

func TestRenamedBundlesOfAKnownPackage(t *testing.T) {
	old := &predicates.Bundle{Package: "kv", Name: "store.v1.0.0", Version: semverx.MustParse("1.0.0")}
	bundles := []*predicates.Bundle{{
		Package: "kv", Name: "kv.v2.0.0", Version: semverx.MustParse("2.0.0"),
		Entries: []predicates.Entry{{Channel: "stable", SkipRange: semverx.MustParseRange("<2.0.0")}},
	}}
	for pkg, want := range map[string]string{"kv": "", "": "OtherPackage", "other": "OtherPackage"} {
		old.Package = pkg
		installed, err := predicates.ParseInstalled(old.Installed().Annotations())
		require.NoError(t, err)
		_, err = predicates.Resolve(bundles, predicates.Query{Package: "kv", Installed: &installed})
		assert.Equal(t, want, upgradekit.Reason(err), pkg)
	}
}
