package input_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight/input"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, r := range readers {
		want, err := r.read(in(r.text))
		require.NoError(t, err, name)
		var wide []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + strings.ReplaceAll(r.text, "\n", "\r\n"))) {
			wide = binary.LittleEndian.AppendUint16(wide, unit)
		}
		forms := map[string]string{
			"BOM":          "\uFEFF" + r.text,
			"PowerShell":   string(wide),
			"CR":           strings.ReplaceAll(r.text, "\n", "\r"),
			"no last line": strings.TrimSpace(r.text),
			"comment":      "# saved on Monday\n\n" + r.text,
			"upper case":   regexp.MustCompile(`[\w./]+[:=]`).ReplaceAllStringFunc(r.text, strings.ToUpper),
		}
		if name != "metrics" {
			for doc, err := range document.Read(in(r.text), document.Options{}) {
				require.NoError(t, err)
				data, err := doc.JSON()
				require.NoError(t, err)
				forms["JSON"] += string(data)
			}
		}
		for form, text := range forms {
			got, err := r.read(file{iotest.OneByteReader(strings.NewReader(text))})
			assert.NoError(t, err, "%s, %s", name, form)
			assert.Equal(t, want, got, "%s, %s", name, form)
		}
	}
}

func TestAnotherCommandsOutput(t *testing.T) {
	others := map[string]string{
		"empty":        "",
		"table":        "NAME   STATUS   VERSION\nweb-1  Ready    v1.30.4\n",
		"aws text":     "CLUSTERVERSIONS\teks\t1.31\teks.21\tTrue\n",
		"error":        "Error from server (Forbidden): forbidden: User \"me\" cannot get path \"/metrics\"\n",
		"status":       `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403}`,
		"html":         "<html><body>Sign in</body></html>",
		"helm chart":   "apiVersion: v2\nname: shop\n",
		"kubelet":      "apiserver_audit_event_total 0\nkubelet_running_pods 12\n",
		"old az":       `{"orchestrators": [{"orchestratorVersion": "1.24.9"}]}`,
		"list-addons":  `{"addons": ["coredns"]}`,
		"empty object": "{}",
	}
	for name, r := range readers {
		others[name] = r.text
	}
	for name, r := range readers {
		for other, text := range others {
			if other == name || other == "empty" && (name == "manifests" || name == "metrics") { // Those two may be empty.
				continue
			}
			_, err := r.read(in(text))
			require.ErrorIs(t, err, input.ErrMalformed, "%s given %s", name, other)
			assert.Equal(t, "Malformed", upgradekit.Reason(err))
			assert.Regexp(t, "^in:.*; want the whole output of "+r.command, err.Error())
		}
	}
}

func TestOnePageOfSeveral(t *testing.T) {
	for name, text := range map[string]string{
		"nodes":      nodesText + "metadata: {continue: x}",
		"eks":        eksText + "NextToken: x",
		"eks-addons": eksAddonsText + "nextToken: x",
		"aks":        aksText + "nextLink: x",
		"manifests":  "kind: List\nmetadata: {continue: x}\nitems: []",
	} {
		_, err := readers[name].read(in(text))
		assert.ErrorIs(t, err, input.ErrOnePage, name)
		assert.ErrorIs(t, err, input.ErrMalformed, name)
		assert.ErrorContains(t, err, "in:1: the list is one page of several; want the whole output of "+readers[name].command)
	}
}

func TestBadFiles(t *testing.T) {
	const metric = "apiserver_requested_deprecated_apis"
	long := strings.Repeat("x", 10_000)
	for _, tt := range []struct{ reader, text, want string }{
		{"version", "[]", ":1: the list is empty"},
		{"version", "clientVersion: {gitVersion: v1.30.1}", ":1: no serverVersion"},
		{"version", "serverVersion:\n  gitVersion: banana", ":2: serverVersion.gitVersion: "},
		{"version", versionText + "---\n" + versionText, ":6: a second serverVersion"},
		{"version", "serverVersion: {gitVersion: v1.33.1, emulationMinor: 34}", ":1: malformed: a server at v1.33.1 cannot emulate"},
		{"nodes", "kind: List\nitems:\n- kind: Pod", `:3: items[0]: kind is "Pod"`},
		{"nodes", "kind: List\nitems: []", ":1: the list has no nodes"},
		{"nodes", "kind: List\nitems: [null]", `:2: items[0]: node "" has no`},
		{"nodes", "kind: Node\nmetadata: {name: " + long + "}", ":1: node "},
		{"nodes", "kind: " + long, ":1: kind is"},
		{"nodes", "{kind: List, items: [{kind: List, items: [{}]}]}", ":1: items[0]: a list inside a list"},
		{"nodes", strings.TrimSuffix(nodesText, "kind: List\n"), ":1: no kind"},
		{"gke", "channels:\n- name: x", ":2: channels[0]: no channel name"},
		{"gke", "validMasterVersions: [1.30]\n---\nvalidMasterVersions: [1.31]", ":3: the versions differ"},
		{"gke", "channels:\n- {channel: A}\n- {channel: A, validVersions: [1.30]}", `:3: channels[1]: channel "A" appears again`},
		{"eks", "clusterVersions: []", ": clusterVersions has no supported version"},
		{"eks", "clusterVersions: [{}]", ":1: clusterVersions[0]: no clusterVersion"},
		{"eks", "clusterVersions: [{clusterVersion: 31}]", `:1: clusterVersions[0].clusterVersion: "31" is not a minor`},
		{"eks-addons", "addons: []", ": the list of addons is empty"},
		{"eks-addons", "addons: [{}]", ":1: addons[0]: no addonName"},
		{"eks-addons", "addons: [{addonName: a}]", ":1: addons[0]: no addonVersions"},
		{"eks-addons", "addons: [{addonName: a, addonVersions: [{}]}]", ":1: addons[0].addonVersions[0]: no addonVersion"},
		{"eks-addons", strings.TrimSuffix(eksAddonsText, "compatibilities: []\n"), ":11: addons[0].addonVersions[2]: no compatibilities"},
		{"eks-addons", strings.Replace(eksAddonsText, "[]", "[{}]", 1), ":11: addons[0].addonVersions[2]: compatibilities[0] has no"},
		{"aks", "values: []", ": values has no version for the plan KubernetesOfficial"},
		{"aks", "values: [{version: 1.30}]", ":1: values[0]: no patchVersions"},
		{"aks", "values: [{patchVersions: {}}]", ":1: values[0]: no version"},
		{"aks", aksText + "---\n" + aksText, ":24: values[0]: 1.33 appears again"},
		{"aks", "values: [{version: 1.3, patchVersions: {1.30.1: {}}}]", `:1: values[0].patchVersions["1.30.1"]: 1.30.1 is not a patch of 1.3`},
		{"aks", "values: [{version: 1.30, patchVersions: {1.30.1: {upgrades: [null]}}}]", `:1: values[0].patchVersions["1.30.1"]: upgrades[0] is empty`},
		{"manifests", "kind: CronJob", `:1: the "CronJob" has no apiVersion`},
		{"manifests", "kind: List\napiVersion: v1\nitems: [{kind: CronJob}]", `:3: items[0]: the "CronJob" has no apiVersion`},
		{"manifests", "kind: List\napiVersion: v1", ":1: the list has no items"},
		{"manifests", "kind: CronJob\napiVersion: batch/v1beta1\u200b", `:1: "batch/v1beta1\u200b" is not an API version`},
		{"manifests", "apiVersion: v1\nkind: " + long, `:1: "xxx`},
		{"manifests", "apiVersion: v1\nkind: Pod.", `:1: "Pod." is not a kind`},
		{"manifests", "kind: CronJob\napiVersion: {{ .Values.api }}", ":2: apiVersion: found a map"},
		{"manifests", "kind: Kustomization\napiVersion: kustomize.config.k8s.io/v1beta1", `:1: kind is "Kustomization"`},
		{"metrics", metricsText + metric + `{group="batch",removed_re`, ":6: "},
		{"metrics", "12:" + metric + `{resource="a",version="v1"} 1`, `:1: "12:`},
		{"metrics", metric + `{resource="a"} 1`, ":1: " + metric + " lacks"},
		{"metrics", metric + `{resource="a",version="v1",Version="v2"} 1`, `:1: the label "version" appears twice`},
		{"metrics", metric + `{resource="a",version="v1",removed_release="soon"} 1`, ":1: removed_release: "},
		{"metrics", metric + "{resource=\"a\x1b[2J\",version=\"v1\"} 1", `:1: "a\x1b[2J" is not a kind`},
		{"namespace", "kind: Namespace\nmetadata:\n  annotations:", ":1: no metadata.name"},
	} {
		got, err := readers[tt.reader].read(in(tt.text))
		require.ErrorIs(t, err, input.ErrMalformed, tt.text)
		assert.ErrorContains(t, err, "in"+tt.want)
		assert.Less(t, len(err.Error()), 600)
		assert.Zero(t, got, tt.text)
	}
}

func TestLimits(t *testing.T) {
	repeat := func(n int, format string) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, format, i+1)
		}
		return b.String()
	}
	for name, text := range map[string]string{
		"gke":        "channels:\n" + repeat(101, "- channel: c%d\n"),
		"eks-addons": "addons: [{addonName: a, addonVersions: [{addonVersion: 1.0.0, compatibilities: [" + repeat(101, "{clusterVersion: 1.%d},") + "]}]}]",
		"aks":        "values: [{version: 1.30, patchVersions: {1.30.1: {}, 1.30.999999999999: {}}}]",
		"manifests":  strings.Repeat("[", 11) + strings.Repeat("]", 11),
		"metrics":    strings.Repeat("x", 1<<20+1),
	} {
		_, err := readers[name].read(in(text))
		assert.ErrorIs(t, err, input.ErrTooLarge, name)
		assert.Equal(t, "TooLarge", upgradekit.Reason(err), name)
	}

	f, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	require.NoError(t, err)
	defer f.Close() //nolint:errcheck // Nothing is written.
	require.NoError(t, f.Truncate(4<<30+1))
	for name, r := range readers {
		_, err := r.read(f)
		assert.ErrorIs(t, err, input.ErrTooLarge, name)
	}
}

func TestBadReaders(t *testing.T) {
	broken := errors.New("disk on fire")
	for name, r := range readers {
		_, err := r.read(io.MultiReader(in(r.text), iotest.ErrReader(broken)))
		assert.ErrorIs(t, err, broken, name)
		assert.NotErrorIs(t, err, input.ErrMalformed, name)
		if name != "nodes" {
			_, err = r.read(nil)
			assert.ErrorIs(t, err, input.ErrInvalid, name)
		}
	}
}

// fuzz checks that a reader gives the same value twice, or a printable refusal.
func fuzz(f *testing.F, name string) {
	f.Helper()
	r := readers[name]
	f.Add(r.text)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := r.read(in(text))
		again, errAgain := r.read(in(text))
		require.Equal(t, got, again)
		require.Equal(t, fmt.Sprint(err), fmt.Sprint(errAgain))
		if err != nil {
			require.True(t, errors.Is(err, input.ErrMalformed) || errors.Is(err, input.ErrTooLarge), err)
			require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), err)
			require.Zero(t, got)
		}
	})
}

func FuzzVersion(f *testing.F)   { fuzz(f, "version") }
func FuzzNodes(f *testing.F)     { fuzz(f, "nodes") }
func FuzzGKE(f *testing.F)       { fuzz(f, "gke") }
func FuzzEKS(f *testing.F)       { fuzz(f, "eks") }
func FuzzEKSAddons(f *testing.F) { fuzz(f, "eks-addons") }
func FuzzAKS(f *testing.F)       { fuzz(f, "aks") }
func FuzzManifests(f *testing.F) { fuzz(f, "manifests") }
func FuzzRequested(f *testing.F) { fuzz(f, "metrics") }
func FuzzNamespace(f *testing.F) { fuzz(f, "namespace") }
