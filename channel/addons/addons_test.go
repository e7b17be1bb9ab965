package addons_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/semverx"
)

var v = semverx.MustParse

// file reads a file named "main" whose entries start on line 5.
func file(tb testing.TB, entries ...string) addons.File {
	tb.Helper()
	f, err := addons.Read(strings.NewReader("kind: Addons\nmetadata: {name: main}\nspec:\n  addons:\n  - " + strings.Join(entries, "\n  - ")))
	require.NoError(tb, err)
	return f
}

const everyField = `kind: Addons
metadata: {name: all}
spec:
  addons:
  - name: dns
    namespace: infra
    version: 1.30
    kubernetesVersion: ">=1.20.0"
    id: 1.10
    manifest: dns.yaml
    manifestHash: 012e3
    needsRollingUpdate: all
    needsPKI: true
    selector: {App: 1}
    later: [unknown]
    prune:
      kinds:
      - {group: apps, kind: Deployment, namespaces: [infra], labelSelector: a=b, fieldSelector: c=d}
`

func TestReadAsPeopleSaveIt(t *testing.T) {
	want := addons.File{Name: "all", Entries: []addons.Addon{{
		Name: "dns", Namespace: "infra", Version: "1.30", KubernetesVersion: ">=1.20.0", ID: "1.10",
		Manifest: "dns.yaml", ManifestHash: "012e3", NeedsRollingUpdate: "all", NeedsPKI: true, Selector: map[string]string{"App": "1"},
		Prune: addons.Prune{Kinds: []addons.PruneKind{{Group: "apps", Kind: "Deployment", Namespaces: []string{"infra"}, LabelSelector: "a=b", FieldSelector: "c=d"}}},
	}}}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(everyField)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean":           everyField,
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(everyField, "\n", "\r\n"),
		"UTF-16":          string(wide),
		"blank documents": "# comment\n---\n---\n" + everyField + "---\n",
		"letter case":     strings.NewReplacer("kubernetesVersion", "kubernetesversion", "spec", "Spec", "id:", "ID:").Replace(everyField),
		"a key named err": everyField + "    err: ignored\n",
	} {
		got, err := addons.Read(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Empty(t, gocmp.Diff(want, got), name)
	}
	got, err := addons.Read(strings.NewReader(`{"kind":"Addons","spec":{"addons":[{"name":"a","version":1.30}]}}`))
	require.NoError(t, err)
	assert.Equal(t, []addons.Addon{{Name: "a", Version: "1.30"}}, got.Entries)
}

func TestReadRefuses(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                     "empty input",
		"kind: Channel":                        `kind is "Channel"`,
		"kind: Addons\nspec:\n  addons:\n":     "no spec.addons",
		"kind: Addons\nspec:\n  addons: {}":    "3: spec.addons",
		`{"kind":"Addons","spec":{"addons":[{`: "1",
		everyField + "---\n" + everyField:      "second",
	} {
		_, err := addons.Read(strings.NewReader(text))
		assert.ErrorIs(t, err, channel.ErrMalformed, text)
		assert.ErrorContains(t, err, cause)
	}
	_, err := addons.Read(strings.NewReader("kind: " + strings.Repeat("x", 17<<20)))
	assert.ErrorIs(t, err, channel.ErrTooLarge)
	_, err = addons.Read(iotest.ErrReader(iotest.ErrTimeout))
	assert.ErrorIs(t, err, iotest.ErrTimeout)
	assert.Equal(t, "Failed", upgradekit.Reason(err))
	f, err := addons.Read(strings.NewReader("kind: Addons\nspec: {addons: []}"))
	require.NoError(t, err)
	assert.Empty(t, f.Entries)
}

func TestSelect(t *testing.T) {
	tests := []struct {
		name, kubernetes, want string
		entries                []string
	}{
		{"highest in any order", "1.30", "main=1.10", []string{"version: 1.10", "version: 1.9", "id: none"}},
		{"first among equals", "1.30", "main=1.0", []string{"version: 1.0", "version: v1.0.0"}},
		{"first of one id and hash", "1.30", "main=1.0", []string{"{version: 1.0, id: a, manifestHash: h}", "{version: v1.0.0, id: a, manifestHash: h, manifest: m}"}},
		{"later with another id", "1.30", "main=v1.0.0", []string{"version: 1.0", "{version: v1.0.0, id: a}"}},
		{"later with another hash", "1.30", "main=v1.0.0", []string{"version: 1.0", "{version: v1.0.0, manifestHash: h}"}},
		{"each against the best so far", "1.30", "main=v1", []string{"{version: 1.0, id: a}", "{version: 1, id: b}", "{version: v1, id: a}"}},
		{"by the cluster's numbers", "v1.30.0-gke.1", "a=2 b=Unsupported", []string{
			"{name: b, kubernetesVersion: <1.30.0}", "{name: a, version: 2, kubernetesVersion: '>=1.30.0'}", "{name: a, version: 1}",
		}},
		{"a candidate counts as its release", "1.30.0-rc.1", "main=2", []string{"{version: 2, kubernetesVersion: '>=1.30.0'}"}},
		{"no lower entry for a bad version", "1.30", "a=Malformed b=1", []string{"{name: a, version: 1}", "{name: a, version: 2.O.O.}", "{name: b, version: 1}"}},
		{"nor for a bad range", "1.30", "main=Malformed", []string{"version: 1", "{version: 2, kubernetesVersion: '>=1.8'}"}},
		{"nor for a bad type before the name", "1.30", "a=Malformed main=1", []string{"{name: a, version: 1}", "{version: [2], name: a}", "version: 1"}},
		{"nor for a range that YAML takes for a tag", "1.30", "main=Malformed", []string{"version: 1", "version: 2\n    kubernetesVersion: !=1.30.0"}},
		{"nor for an empty entry", "1.30", "main=Malformed", []string{"version: 1", ""}},
		{"nor for one cut short", "1.30", "main=Malformed", []string{"version: 1", "name:"}},
		{"nor for a repeated name", "1.30", "a=Malformed", []string{"{name: a, version: 1}", "{name: a, name: a, version: 2}"}},
		{"nor for a stray space", "1.30", "a=Malformed", []string{"{name: a, version: 1}", "{name: 'a ', version: 2}"}},
		{"a name that is no key", "1.30", "a b=Malformed", []string{"name: a b"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var got []string
			for _, c := range file(t, tt.entries...).Select(v(tt.kubernetes)) {
				got = append(got, c.Name+"="+c.Addon.Version+upgradekit.Reason(c.Err))
			}
			assert.Equal(t, tt.want, strings.Join(got, " "))
		})
	}
	f := addons.File{Name: "dns", Entries: []addons.Addon{{Version: "1"}, {Name: "x", Version: "latest"}}}
	choices := f.Select(v("1.30"))
	assert.Equal(t, addons.Choice{Name: "dns", Addon: addons.Addon{Name: "dns", Namespace: "kube-system", Version: "1"}}, choices[0])
	assert.ErrorContains(t, choices[1].Err, `entry 2: malformed version "latest"`)
	assert.ErrorIs(t, f.Select(semverx.Version{})[0].Err, channel.ErrMalformed)
	assert.ErrorContains(t, file(t, "version: 1", "version: x").Select(v("1.30"))[0].Err, "6: spec.addons[1]")
}

func TestLint(t *testing.T) {
	var got []string
	for _, finding := range file(t,
		"{name: a, version: 1, kubernetesVersion: <1.16.0}", "{name: a, version: 1, kubernetesVersion: '>=1.16.0-alpha.0'}",
		"{name: b, version: 1, kubernetesVersion: <=1.16.0}", "{name: b, version: v1.0, id: x, kubernetesVersion: '>1.15.9'}",
		"{name: c}", "{name: c}", "{name: d, kubernetesVersion: '>=1.12.0 <1.8.0'}", "{name: d, version: x}",
	).Lint() {
		got = append(got, finding.Name+": "+finding.Err.Error())
	}
	require.Len(t, got, 4)
	assert.Equal(t, "b: tie: entries 3 and 4 both have 1 and fit Kubernetes 1.15.10, where the later one wins", got[0])
	assert.Equal(t, "c: tie: entries 5 and 6 both have no version and fit the same Kubernetes versions, where the earlier one wins", got[1])
	assert.Contains(t, got[2], "contains no release")
	assert.Contains(t, got[3], `malformed version "x"`)
	assert.ErrorIs(t, addons.File{Name: "a", Entries: make([]addons.Addon, 101)}.Lint()[0].Err, channel.ErrTooLarge)
}

// Select and the ties of Lint are compared with a scan over every small version.
func TestSelectAndLintMatchAScan(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	bound := func() string {
		op := []string{">", ">=", "<", "<=", "", "!="}[r.IntN(6)]
		if op != "!=" && r.IntN(5) == 0 {
			return fmt.Sprintf("%s1.%d.x", op, r.IntN(3))
		}
		return fmt.Sprintf("%s1.%d.%d", op, r.IntN(3), r.IntN(3))
	}
	for range 1000 {
		f := addons.File{Name: "a"}
		var ranges []semverx.Range
		for i := range 1 + r.IntN(3) {
			a := addons.Addon{ID: fmt.Sprint(i), Version: fmt.Sprint(r.IntN(2)), KubernetesVersion: bound() + []string{" ", " || "}[r.IntN(2)] + bound()}
			parsed, err := semverx.ParseBlangRange(a.KubernetesVersion)
			require.NoError(t, err)
			f.Entries, ranges = append(f.Entries, a), append(ranges, parsed)
		}
		tie := false
		for n := range uint64(3 * 5 * 5) {
			k, want := semverx.New(n/25, n/5%5, n%5), addons.Addon{}
			seen := map[string]bool{}
			for i, a := range f.Entries {
				if ranges[i].Contains(k) {
					tie, seen[a.Version] = tie || seen[a.Version], true
					if a.Version >= want.Version {
						want = a
					}
				}
			}
			require.Equal(t, want.ID, f.Select(k)[0].Addon.ID, "%v on %v", f, k)
		}
		require.Equal(t, tie, slices.ContainsFunc(f.Lint(), func(x addons.Finding) bool { return upgradekit.Reason(x.Err) == "Tie" }), "%v", f)
	}
}

func outcomes(changes []addons.Change) string {
	var words []string
	for _, c := range changes {
		words = append(words, c.Name+"="+cmp.Or(string(c.Decision.Action), "!"+upgradekit.Reason(c.Err)))
	}
	return strings.Join(words, " ")
}

func TestPlan(t *testing.T) {
	p := addons.Planner{Prefix: "x.io/", Channel: "here", Namespace: "kube-system"}
	mine := `{"version":"2","channel":"here"}`
	annotations := map[string]string{
		"x.io/up": mine, "x.io/down": mine, "x.io/keep": mine, "x.io/re": mine, "x.io/left": mine, "x.io/typo": mine, "x.io/old": mine,
		"x.io/corrupt": "{", "x.io/corrupt-left": "{", "x.io/foreign": `{"channel":"there"}`, "y.io/other": mine,
	}
	entries := []string{
		"{name: up, version: 3}", "{name: down, version: 1}", "{name: keep, version: 2}", "{name: re, version: 2, id: b}", "{name: new, version: 1}",
		"{name: typo, version: 3.x}", "{name: old, kubernetesVersion: <1.0.0}", "{name: corrupt, version: 1}", "{name: away, namespace: infra}",
	}
	changes := p.Plan(file(t, entries...), v("1.30"), annotations)
	assert.Equal(t, "away=!OtherNamespace corrupt=!Malformed corrupt-left=!Malformed down=!Downgrade keep=Keep left=!Orphaned "+
		"new=Install old=!Unsupported re=Reapply typo=!Malformed up=Upgrade", outcomes(changes))
	assert.Equal(t, channel.Record{Version: "3", Channel: "here"}, changes[len(changes)-1].Decision.Record)
	assert.Len(t, annotations, 11)

	for _, unnamed := range []string{"name: [left]", "name: 'left '", "just text", "{name: x, name: left}", "{}", "{title: left, version: 1.x}"} {
		assert.Contains(t, outcomes(p.Plan(file(t, append(entries, unnamed)...), v("1.30"), annotations)), " left=!Malformed", unnamed)
	}
	assert.Equal(t, "a=Install", outcomes(addons.Planner{Prefix: "x.io/"}.Plan(file(t, "name: a"), v("1.30"), map[string]string{"x.io/b": "{}"})))
	assert.Equal(t, "=!Malformed a=!Malformed", outcomes(addons.Planner{}.Plan(file(t, "name: a"), v("1.30"), nil)))
}

func FuzzRead(f *testing.F) {
	f.Add(everyField)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := addons.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		bad := map[string]bool{}
		for _, finding := range got.Lint() {
			bad[finding.Name] = true
		}
		for _, c := range (addons.Planner{Prefix: channel.Kops}).Plan(got, v("1.30"), nil) {
			require.NotEqual(t, c.Err != nil, c.Decision.ShouldApply())
			require.True(t, upgradekit.Reason(c.Err) != "Malformed" || bad[c.Name])
		}
	})
}

func BenchmarkPlan(b *testing.B) {
	p, kubernetes := addons.Planner{Prefix: channel.Kops, Channel: "s3://state/addons.yaml", SystemGeneration: 1}, v("1.30.4")
	for _, n := range []int{100, 1000} {
		var f addons.File
		annotations := map[string]string{}
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
			name := fmt.Sprintf("addon-%04d.example.com", i)
			f.Entries = append(f.Entries,
				addons.Addon{Name: name, Version: "1.0.0", KubernetesVersion: "<1.28.0"},
				addons.Addon{Name: name, Version: "1.1.0", KubernetesVersion: ">=1.28.0", ManifestHash: channel.Hash([]byte(name))})
			annotations[string(p.Prefix)+name] = channel.Record{Version: fmt.Sprintf("1.%d.0", i%3), Channel: p.Channel}.String()
		}
		b.Run(fmt.Sprint("addons=", n), func(b *testing.B) {
			for b.Loop() {
				p.Plan(f, kubernetes, annotations)
			}
		})
	}
}

func TestAKopsAddonOfAnotherNamespaceNeverLooksUninstalled(t *testing.T) {
	f := addons.File{Entries: []addons.Addon{{Name: "dns", Namespace: "infra", Version: "1.0.0"}}}
	plan := func(namespace string, annotations map[string]string) error {
		return addons.Planner{Prefix: channel.Kops, Namespace: namespace}.Plan(f, v("1.30.0"), annotations)[0].Err
	}
	assert.ErrorIs(t, plan("", nil), addons.ErrOtherNamespace)
	assert.NoError(t, plan("infra", nil))
	assert.NoError(t, plan("", map[string]string{"addons.k8s.io/dns": `{"version":"0.9.0"}`}))
}
