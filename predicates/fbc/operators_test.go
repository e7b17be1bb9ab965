package fbc_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/predicates/graph"
	"github.com/upgradekit/upgradekit/semverx"
)

const (
	csvFile         = "/manifests/p.clusterserviceversion.yaml"
	annotationsFile = "/metadata/annotations.yaml"
)

// folder is a bundle named p.vN, of version N.0.0, in p/N.0.0.
type folder struct {
	n                        int
	channels, defaultChannel string
	annotations, spec        string // more keys of the ClusterServiceVersion
}

func csv(name, annotations, spec string) string {
	return fmt.Sprintf("{kind: ClusterServiceVersion, metadata: {name: %s, annotations: {%s}}, spec: {%s}}", name, annotations, spec)
}

func annotations(pkg, channels, defaultChannel string) string {
	const prefix = "operators.operatorframework.io.bundle."
	return fmt.Sprintf("annotations: {%[1]spackage.v1: %[2]q, %[1]schannels.v1: %[3]q, %[1]schannel.default.v1: %[4]q}", prefix, pkg, channels, defaultChannel)
}

func operator(mode string, folders ...folder) fstest.MapFS {
	fsys := fstest.MapFS{}
	if mode != "" {
		fsys["p/ci.yaml"] = file("updateGraph: " + mode)
	}
	for _, f := range folders {
		dir := fmt.Sprintf("p/%d.0.0", f.n)
		fsys[dir+csvFile] = file(csv(fmt.Sprint("p.v", f.n), f.annotations, fmt.Sprintf("version: %d.0.0, %s", f.n, f.spec)))
		fsys[dir+annotationsFile] = file(annotations("p", f.channels, f.defaultChannel))
	}
	return fsys
}

func chainOfFour(mode string) fstest.MapFS {
	return operator(mode, folder{n: 1, channels: "s"}, folder{n: 2, channels: "s", spec: "replaces: p.v1"},
		folder{n: 3, channels: "s", spec: "replaces: p.v2"}, folder{n: 4, channels: "s", spec: "replaces: p.v3"})
}

func loadBundles(t *testing.T, fsys fs.FS) *fbc.Catalog {
	t.Helper()
	c, err := fbc.LoadBundles(fsys, fbc.Options{})
	require.NoError(t, err)
	return c
}

// edges writes each entry as channel:bundle<replaces[skips]skipRange, by bundle.
func edges(p *fbc.Package) string {
	var all []string
	for _, b := range p.Bundles {
		for _, e := range b.Entries {
			all = append(all, edge(b.Name, e))
		}
	}
	return strings.Join(all, " ")
}

func edge(name string, e predicates.Entry) string {
	s := e.Channel + ":" + name
	if e.Replaces != "" {
		s += "<" + e.Replaces
	}
	if len(e.Skips) > 0 {
		s += fmt.Sprint(e.Skips)
	}
	return strings.ReplaceAll(s+e.SkipRange.String(), "p.v", "")
}

func TestChannelsFromBundles(t *testing.T) {
	mixed := []folder{
		{n: 1, channels: "a", defaultChannel: "a"},
		{n: 2, channels: "a", spec: "replaces: p.v1", annotations: "olm.skipRange: '=0.5.0'"},
		{n: 10, channels: " b, a,b", defaultChannel: "b", spec: "replaces: p.v1, skips: [p.v2, gone]"},
	}
	const byReplaces = "a:1 b:1 a:2=0.5.0 b:2=0.5.0 a:10<1[2 gone] b:10<1[2 gone]"
	for name, tt := range map[string]struct {
		fsys                  fstest.MapFS
		edges, defaultChannel string
		problems              []string
	}{
		"replaces":   {fsys: operator("replaces-mode", mixed...), edges: byReplaces, defaultChannel: "b"},
		"no ci.yaml": {fsys: operator("", mixed...), edges: byReplaces, defaultChannel: "b"},
		"no mode":    {fsys: operator("null\nfbc: {enabled: false}", mixed...), edges: byReplaces, defaultChannel: "b"},
		"semver":     {fsys: operator("semver-mode", mixed...), edges: "a:1 a:2<1=0.5.0 a:10<2 b:10", defaultChannel: "b"},
		"other mode": {fsys: operator("semver-skippatch", mixed...), problems: []string{`p/ci.yaml:1: updateGraph is "semver-skippatch"…bundles are left out`}},
		"fbc":        {fsys: operator("null\nfbc: {enabled: true}", mixed...), problems: []string{`p/ci.yaml:1: fbc.enabled is set…`}},
		"bad config": {fsys: operator("[", mixed...), problems: []string{`p/ci.yaml:…invalid YAML…`}},
		"no bundles": {fsys: operator("semver-mode"), problems: []string{`p/ci.yaml: no bundle is beside it…`}},

		"semver without a default": {fsys: operator("semver-mode", folder{n: 1, channels: "c,b"}, folder{n: 2, channels: "a"}), edges: "b:1 c:1 a:2", defaultChannel: "b"},
		"replaces without a default": {fsys: operator("replaces-mode", folder{n: 1, channels: "a,b"}), edges: "a:1 b:1",
			problems: []string{"p/1.0.0/metadata/annotations.yaml:1: no bundle has …channel.default.v1…"}},
		"unknown default": {fsys: operator("", folder{n: 1, channels: "a", defaultChannel: "b"}), edges: "a:1",
			problems: []string{`p/1.0.0/metadata/annotations.yaml:1: defaultChannel "b" is not a channel…`}},
		"no mode and no edge": {fsys: operator("", folder{n: 1, channels: "a"}, folder{n: 2, channels: "a"}), edges: "a:1 a:2<1", defaultChannel: "a"},
		"off the chain": {fsys: operator("replaces-mode", folder{n: 1, channels: "a"}, folder{n: 2, channels: "a"}), edges: "a:2", defaultChannel: "a",
			problems: []string{`p/1.0.0/manifests/…"p.v1" is neither skipped nor on the chain of replaces from the highest bundle of channel "a"…`}},
		"replaces a missing bundle": {fsys: operator("", folder{n: 1, channels: "a"}, folder{n: 3, channels: "a", spec: "replaces: p.v2"}), edges: "a:1 a:3<2", defaultChannel: "a",
			problems: []string{`p/3.0.0/manifests/…replaces "p.v2", which is in no folder…`}},
		"resumes only below the break": {
			fsys:  operator("", folder{n: 1, channels: "a", spec: "replaces: gone"}, folder{n: 2, channels: "a"}, folder{n: 3, channels: "a", spec: "replaces: p.v1"}),
			edges: "a:1<gone a:3<1", defaultChannel: "a", problems: []string{`p/1.0.0/…in no folder…`, `p/2.0.0/…neither skipped nor…`}},
		"cycle": {fsys: operator("", folder{n: 1, channels: "a", spec: "replaces: p.v2"}, folder{n: 2, channels: "a", spec: "replaces: p.v1"}), edges: "a:1<2 a:2<1", defaultChannel: "a"},
		"bad edges": {fsys: operator("", folder{n: 1, channels: "a"}, folder{n: 2, channels: "a", spec: "replaces: [p.v1]", annotations: "olm.skipRange: soon"}), edges: "a:1 a:2", defaultChannel: "a",
			problems: []string{`p/2.0.0/…olm.skipRange…this edge to "p.v2" is left out`, `p/2.0.0/…spec.replaces: found a list…`}},
	} {
		t.Run(name, func(t *testing.T) {
			p := loadBundles(t, tt.fsys).Packages["p"]
			assert.Equal(t, tt.edges, edges(p))
			assert.Equal(t, tt.defaultChannel, p.DefaultChannel)
			assertProblems(t, p.Problems, tt.problems...)
		})
	}
}

func TestOneVersionTwice(t *testing.T) {
	for mode, want := range map[string]string{"replaces-mode": "s:4<3 s:twin<3", "semver-mode": "s:4<3 s:twin<4"} {
		fsys := chainOfFour(mode)
		fsys["p/twin"+csvFile] = file(csv("twin", "", "version: 4.0.0, replaces: p.v3"))
		fsys["p/twin"+annotationsFile] = fsys["p/4.0.0"+annotationsFile]
		p := loadBundles(t, fsys).Packages["p"]
		assert.Equal(t, "s:1 s:2<1 s:3<2 "+want, edges(p))
		assertProblems(t, p.Problems, "p/…has the version of…")
	}
}

func TestOneNameTwice(t *testing.T) {
	fsys := chainOfFour("")
	fsys["p/5.0.0"+csvFile], fsys["p/5.0.0"+annotationsFile] = fsys["p/4.0.0"+csvFile], fsys["p/4.0.0"+annotationsFile]
	p := loadBundles(t, fsys).Packages["p"]
	assert.Equal(t, "p.v1 p.v2 p.v3 p.v4", names(p.Bundles))
	assertProblems(t, p.Problems, `p/5.0.0/…"p.v4" is also at p/4.0.0/…the copies agree…`)

	fsys["p/5.0.0"+csvFile] = file(csv("p.v4", "", "version: 5.0.0, replaces: p.v4"))
	p = loadBundles(t, fsys).Packages["p"]
	assert.Equal(t, "p.v1 p.v2 p.v3", names(p.Bundles))
	assertProblems(t, p.Problems, `p/5.0.0/…the copies differ…`)
}

// Each case changes one file of p.v2. An empty text removes it.
var badBundles = []struct{ file, text, problem string }{
	{csvFile, "a: b: c", csvFile + ":1: invalid YAML…"},
	{csvFile, "\n", csvFile + ": no object of kind ClusterServiceVersion"},
	{csvFile, "", ": no manifests folder"},
	{csvFile, csv(`""`, "", "version: 2.0.0"), csvFile + ":1: no metadata.name"},
	{csvFile, "{kind: ClusterServiceVersion, metadata: {name: p.v2}}", csvFile + ":1: no spec"},
	{csvFile, csv("p.v2", "", "version: two, replaces: p.v1"), csvFile + ":1: spec: …two…"},
	{csvFile, csv("p.v2", "", "version: [2], replaces: p.v1"), csvFile + ":1: spec.version: found a list…"},
	{csvFile, csv("p.v2", "", "version: 2.0.0, replaces: p.v1, minKubeVersion: new"), csvFile + ":1: spec.minKubeVersion: …"},
	{csvFile, csv("p.v2", "olm.properties: '[{'", "version: 2.0.0, replaces: p.v1"), csvFile + ":1: …olm.properties…in its text…"},
	{"/manifests/second.yaml", csv("other", "", "version: 2.0.0"), "/manifests/second.yaml:1: a second ClusterServiceVersion…"},
	{annotationsFile, "", ": no metadata folder"},
	{annotationsFile, "a: b", annotationsFile + ": no annotations…"},
	{annotationsFile, "a: b: c", annotationsFile + ":1: invalid YAML…"},
	{annotationsFile, annotations("", "s", ""), annotationsFile + ":1: …no …package.v1"},
	{annotationsFile, annotations("p", " ,", ""), annotationsFile + ":1: …no …channels.v1"},
	{annotationsFile, annotations("a", "s", ""), annotationsFile + `:1: the package is "a", want "p"…`},
	{"/metadata/properties.yaml", "properties: [{type: olm.maxOpenShiftVersion, value: soon}]", "/metadata/properties.yaml:1: …soon…"},
}

func TestOneBadBundleLosesNoOther(t *testing.T) {
	for _, mode := range []string{"replaces-mode", "semver-mode"} {
		for _, tt := range badBundles {
			t.Run(mode+tt.problem, func(t *testing.T) {
				fsys := chainOfFour(mode)
				fsys["p/2.0.0"+tt.file] = file(tt.text)
				if tt.text == "" {
					delete(fsys, "p/2.0.0"+tt.file)
				}
				c := loadBundles(t, fsys)
				p := c.Packages["p"]
				assert.Equal(t, "p.v1 p.v3 p.v4", names(c.Bundles()))
				assertProblems(t, p.Problems, "p/2.0.0"+tt.problem+"; the bundle is left out")

				from := p.Bundles[1].Installed()
				res, err := predicates.Resolve(p.Bundles, predicates.Query{Package: "p", Channels: []string{"s"}, Installed: &from, Policy: predicates.PolicyReplacesChain})
				require.NoError(t, err, "the channel keeps one head")
				assert.Equal(t, "p.v4", res.Bundle.Name)
			})
		}
	}
}

func TestBundlesThatOpmAcceptsLoadWithAProblem(t *testing.T) {
	const repeatedInJSON = `{"kind": "ClusterServiceVersion", "metadata": {"name": "p.v2"},
	"spec": {"version": "2.0.0", "replaces": "gone", "replaces": "p.v1"}}`
	for _, tt := range []struct{ file, text, problem string }{
		{csvFile, csv("p.v2", "", "version: 2.0.0, replaces: gone, replaces: p.v1"), csvFile + ":1: spec.replaces: repeats the key…the last one counts…"},
		{csvFile, repeatedInJSON, csvFile + ":2: spec.replaces: repeats the key…"},
		{"/metadata/dependencies.yaml", "dependencies: {", "/metadata/dependencies.yaml:…the file is skipped…"},
		{"/metadata/annotations.bak", annotations("p", "s,t", "s"), "/metadata/annotations.yaml:1: …differ from those in…annotations.bak…"},
		{"/metadata/annotations copy.yaml", annotations("p", "s,t", "t"), "/metadata/annotations.yaml:1: …differ from those in…annotations copy.yaml…"},
	} {
		fsys := chainOfFour("replaces-mode")
		fsys["p/2.0.0"+tt.file] = file(tt.text)
		p := loadBundles(t, fsys).Packages["p"]
		assert.Contains(t, edges(p), "s:2<1", tt.file)
		assertProblems(t, p.Problems, "p/2.0.0"+tt.problem)
	}
}

func TestFieldsFromABundleFolder(t *testing.T) {
	fsys := operator("", folder{n: 1, channels: "s",
		annotations: `olm.properties: '[{"type": "olm.maxOpenShiftVersion", "value": 4.20}, {"type": "olm.package", "value": {"version": "9.0.0"}}]'`,
		spec: `release: 2, minKubeVersion: 1.30,
 customresourcedefinitions: {owned: [{name: as.example.com, version: v1, kind: A}, {name: x}], required: [{name: ds.example.com, version: v1, kind: D}, {name: y}]},
 apiservicedefinitions: {owned: [` + gvk("C") + `], required: [` + gvk("E") + `]}`})
	maps.Copy(fsys, fstest.MapFS{
		"p/1.0.0/manifests/a.yaml":    file("{kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: A}, versions: [{name: v1}, {name: v2}]}}"),
		"p/1.0.0/manifests/b.json":    file(`{"kind": "CustomResourceDefinition", "spec": {"group": "example.com", "names": {"kind": "B"}, "version": "v1"}}`),
		"p/1.0.0/manifests/cut.yaml":  file("{"),
		"p/1.0.0/manifests/README.md": file("Text."),
		"p/1.0.0/manifests/._a.yaml":  file("\x00\x05"),
		"p/1.0.0/metadata/more.yml":   file("properties: [{type: owner, value: [me]}]"),
		"p/1.0.0/metadata/dependencies.yaml": file(`dependencies: [{type: olm.gvk, value: ` + gvk("D") + `}, {type: olm.label, value: {label: x}},
 {type: olm.package, value: {packageName: q, version: ">1.0.0"}}, {type: olm.package, value: {packageName: r}}, {type: olm.constraint, value: {all: []}}]`),
	})
	c, err := fbc.LoadBundles(fsys, fbc.Options{Name: "hub", Priority: 3, KeepProperties: []string{"owner"}})
	require.NoError(t, err)
	assert.Equal(t, []*predicates.Bundle{{
		Package: "p", Name: "p.v1", Version: semverx.MustParse("1.0.0"), Release: "2", Catalog: "hub", Priority: 3,
		Entries:        []predicates.Entry{{Channel: "s"}},
		MinKubeVersion: semverx.MustParse("1.30"), MaxOpenShiftVersion: semverx.MustParse("4.20"),
		Provides: []predicates.API{api("A", "v1"), api("A", "v2"), api("B", "v1"), api("C", "v1")},
		Requires: []predicates.Requirement{
			{Constraint: `{"all":[]}`}, {Constraint: `{"name":"y"}`}, {Constraint: `{"packageName":"r"}`}, {Constraint: `{"type":"olm.label","value":{"label":"x"}}`},
			{API: api("D", "v1")}, {API: api("E", "v1")}, {Package: "q", Range: blang(t, ">1.0.0")},
		},
		Properties: map[string][]string{"owner": {`["me"]`}},
	}}, c.Bundles())
	assertProblems(t, c.Packages["p"].Problems,
		"p/1.0.0/manifests/cut.yaml:1: …the file is skipped…",
		"p/1.0.0"+csvFile+":1: …olm.properties…opm makes 4.2 of it…",
		"p/1.0.0"+csvFile+`:2: …name is "x", want plural.group…`)
}

func TestLayouts(t *testing.T) {
	for _, mode := range []string{"", "semver-mode"} {
		fsys := chainOfFour(mode)
		maps.Copy(fsys, tree("README.md", ".git/1.0/x", "docs/a/b", "p/Makefile", "p/catalog-templates/basic.yaml", "p/1.0.0/tests/scorecard/config.yaml"))
		own, err := fs.Sub(fsys, "p")
		require.NoError(t, err)
		c := loadBundles(t, fsys)
		assert.Equal(t, c, loadBundles(t, own))
		assert.Len(t, c.Packages, 1)
		assert.Equal(t, "s:1 s:2<1 s:3<2 s:4<3", edges(c.Packages["p"]))
		assert.Empty(t, c.Packages["p"].Problems)
	}

	fsys := chainOfFour("")
	maps.Copy(fsys, tree("flat/manifests/a.yaml", "old/1.0.0/old.clusterserviceversion.yaml"))
	fsys["copy/1.0.0"+csvFile], fsys["copy/1.0.0"+annotationsFile] = fsys["p/1.0.0"+csvFile], fsys["p/1.0.0"+annotationsFile]
	c := loadBundles(t, fsys)
	assert.Equal(t, "p.v1 p.v2 p.v3 p.v4", names(c.Bundles()))
	assertProblems(t, c.Packages["flat"].Problems, "flat: a bundle is in place of an operator…")
	assertProblems(t, c.Packages["old"].Problems, "old/1.0.0: no manifests folder…")
	assertProblems(t, c.Packages["p"].Problems, `copy: package "p" is also in the folder "p"…`)

	c = loadBundles(t, fstest.MapFS{"ci.yaml": file("fbc: {enabled: true}")})
	assertProblems(t, c.Problems, "ci.yaml:1: fbc.enabled is set…")

	for _, fsys := range []fs.FS{fstest.MapFS{}, testdata("yaml"), testdata("operators/db/1.0.0"), tree("catalogs/v4.20/p/catalog.yaml")} {
		_, err := fbc.LoadBundles(fsys, fbc.Options{})
		assertProblems(t, []error{err}, "…the folder has no operator…")
	}
	_, err := fbc.LoadBundles(testdata("absent"), fbc.Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLimitsOfBundleFolders(t *testing.T) {
	_, err := fbc.LoadBundles(crowdedFS{tree("d/a"), 200_001}, fbc.Options{})
	assert.ErrorIs(t, err, fbc.ErrTooLarge)

	// Each of the head's channels takes in the whole chain.
	var channels []string
	for i := range 1000 {
		channels = append(channels, fmt.Sprint("c", i))
	}
	skips := "skips: [" + strings.Repeat("x,", 20_001) + "]"
	_, err = fbc.LoadBundles(operator("", folder{n: 1, channels: strings.Join(channels, ","), spec: skips}), fbc.Options{})
	assert.ErrorIs(t, err, fbc.ErrTooLarge)

	folders := []folder{{n: 1, channels: "s"}}
	for n := 2; n <= 501; n++ {
		folders = append(folders, folder{n: n, channels: "s", spec: fmt.Sprint("replaces: p.v", n-1)})
	}
	folders[500].channels = strings.Join(channels, ",")
	_, err = fbc.LoadBundles(operator("", folders...), fbc.Options{})
	assert.ErrorIs(t, err, fbc.ErrTooLarge)
}

// The reference asks of each bundle and channel whether the head leads to it.
func TestReplacesModeAgainstPlainRules(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		const count = 7
		var folders []folder
		var replaces, skips [count + 1]int // 0 for none
		head := map[string]int{}
		for n := 1; n <= count; n++ {
			replaces[n], skips[n] = rng.IntN(n), rng.IntN(n)
			f := folder{n: n, channels: []string{"a", "b", "a,b"}[rng.IntN(3)], spec: fmt.Sprintf("skips: [p.v%d]", skips[n])}
			if replaces[n] > 0 {
				f.spec += fmt.Sprint(", replaces: p.v", replaces[n])
			}
			for channel := range strings.SplitSeq(f.channels, ",") {
				head[channel] = n
			}
			folders = append(folders, f)
		}
		var want []string
		for n := 1; n <= count; n++ {
			for _, channel := range []string{"a", "b"} {
				onChain, skipped := false, false
				for at := head[channel]; at > 0; at = replaces[at] {
					onChain = onChain || at == n
					skipped = skipped || skips[at] == n
				}
				if onChain {
					want = append(want, strings.ReplaceAll(fmt.Sprintf("%s:%d<%d[%d]", channel, n, replaces[n], skips[n]), "<0", ""))
				} else if skipped {
					want = append(want, fmt.Sprintf("%s:%d", channel, n))
				}
			}
		}
		require.Equal(t, strings.Join(want, " "), edges(loadBundles(t, operator("", folders...)).Packages["p"]))
	}
}

func TestOperatorHub(t *testing.T) {
	c := loadBundles(t, os.DirFS(sharedtest.Path(t, "corpus/operatorhub/operators")))
	assert.Empty(t, c.Problems)
	for name, count := range map[string]int{"kube-green": 10, "node-healthcheck-operator": 12, "oadp-operator": 14, "trident-operator": 12} {
		assert.Len(t, c.Packages[name].Bundles, count, name)
		assert.Empty(t, c.Packages[name].Problems, name)
	}
	assert.Equal(t, "4.8", c.Packages["oadp-operator"].Bundles[0].MaxOpenShiftVersion.String())
	assert.Equal(t, "SelfNodeRemediation", c.Packages["node-healthcheck-operator"].Bundles[5].Requires[0].API.Kind)

	for _, name := range []string{"kube-green.catalog-v4.17", "trident-operator.catalog-v4.14"} {
		var pkg struct {
			Name           string
			DefaultChannel string `yaml:"defaultChannel"`
		}
		var channel struct {
			Name    string
			Entries []struct{ Name, Replaces string }
		}
		published := yaml.NewDecoder(bytes.NewReader(sharedtest.Read(t, "corpus/operatorhub/expected/"+name+".yaml")))
		require.NoError(t, published.Decode(&pkg))
		require.NoError(t, published.Decode(&channel))
		var want []string
		for _, e := range channel.Entries {
			want = append(want, edge(e.Name, predicates.Entry{Channel: channel.Name, Replaces: e.Replaces}))
		}
		assert.Equal(t, strings.Join(want, " "), edges(c.Packages[pkg.Name]))
		assert.Equal(t, pkg.DefaultChannel, c.Packages[pkg.Name].DefaultChannel)
	}
}

func FuzzLoadBundles(f *testing.F) {
	files := []string{csvFile, annotationsFile, "/manifests/second.yaml", "/metadata/dependencies.yaml", "/metadata/properties.yaml"}
	for _, tt := range badBundles {
		f.Add(uint8(slices.Index(files, tt.file)), tt.text, "replaces-mode")
	}
	f.Add(uint8(0), csv("p.v2", "olm.skipRange: <2.0.0", "version: 2.0.0, skips: [p.v1], apiservicedefinitions: {owned: ["+gvk("A")+"]}"), "semver-mode")
	f.Fuzz(func(t *testing.T, which uint8, text, mode string) {
		fsys := chainOfFour(mode)
		fsys["p/2.0.0"+files[int(which)%len(files)]] = file(text)
		c := loadBundles(t, fsys)
		p := c.Packages["p"]
		require.True(t, len(p.Bundles) == 4 || len(p.Problems) > 0, "a bundle was dropped silently")
		require.True(t, slices.IsSortedFunc(p.Bundles, predicates.Compare))
		for _, b := range p.Bundles {
			require.False(t, b.Name == "" || b.Version.IsZero() || len(b.Entries) == 0, "%+v", b)
		}
		for _, err := range p.Problems {
			require.Contains(t, []string{"Malformed", "TooLarge"}, upgradekit.Reason(err))
			require.Regexp(t, `^p/\PC*$`, err.Error())
		}
		again := loadBundles(t, fsys)
		require.Empty(t, cmp.Diff(c, again))
		require.Empty(t, graph.Diff(c.Bundles(), again.Bundles()))
	})
}
