package addons_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/internal/sharedtest"
)

func readFile(t *testing.T, path string) (addons.File, error) {
	t.Helper()
	f, err := os.Open(path)
	require.NoError(t, err)
	defer func() { assert.NoError(t, f.Close()) }()
	return addons.Read(f)
}

func kopsFile(t *testing.T, name string) addons.File {
	t.Helper()
	f, err := readFile(t, sharedtest.Path(t, "corpus/kops/"+name))
	require.NoError(t, err)
	return f
}

// kopsFiles returns the names in a folder, which for bootstrap is oldest first.
func kopsFiles(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(sharedtest.Path(t, "corpus/kops/"+dir+"/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for i, path := range paths {
		paths[i] = dir + "/" + filepath.Base(path)
	}
	return paths
}

func TestRealFiles(t *testing.T) {
	for _, name := range slices.Concat(kopsFiles(t, "addons"), kopsFiles(t, "bootstrap")) {
		f := kopsFile(t, name)
		assert.Len(t, f.Entries, strings.Count(string(sharedtest.Read(t, "corpus/kops/"+name)), " manifest:"), name)
		assert.Empty(t, f.Lint(), name)
	}
	for _, name := range kopsFiles(t, "channels") {
		_, err := readFile(t, sharedtest.Path(t, "corpus/kops/"+name))
		assert.ErrorContains(t, err, filepath.Base(name)+":")
	}
	assert.Equal(t, "2.0.1", kopsFile(t, "addons/kubernetes-dashboard.yaml").Select(v("1.18"))[0].Addon.Version)
	prometheus := kopsFile(t, "addons/prometheus-operator.yaml")
	assert.Equal(t, "0.42.1", prometheus.Select(v("1.8"))[0].Addon.Version)
	assert.ErrorIs(t, prometheus.Select(v("1.7"))[0].Err, addons.ErrUnsupported)
}

func TestRealHash(t *testing.T) {
	controller := kopsFile(t, "bootstrap/head-simple.yaml").Entries[0]
	assert.Equal(t, controller.ManifestHash, channel.Hash(sharedtest.Read(t, "corpus/kops/hash/head-simple.kops-controller.yaml")))
}

// upgrade applies a plan to annotations, and checks that a second one changes nothing.
func upgrade(t *testing.T, p addons.Planner, f addons.File, kubernetes string, annotations map[string]string) (applied int) {
	t.Helper()
	for round := range 2 {
		for _, c := range p.Plan(f, v(kubernetes), annotations) {
			if c.Err != nil {
				require.ErrorIs(t, c.Err, addons.ErrOrphaned, c.Name)
			}
			if c.Decision.ShouldApply() {
				require.Zero(t, round, "%s: %s", c.Name, c.Decision.Why)
				annotations[string(p.Prefix)+c.Name] = c.Decision.Record.String()
				applied++
			}
		}
	}
	return applied
}

func TestThroughEveryKops(t *testing.T) {
	p, annotations := addons.Planner{Prefix: channel.Kops, Channel: "bootstrap"}, map[string]string{}
	for _, name := range kopsFiles(t, "bootstrap") {
		kubernetes, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), ".yaml"), "-")
		if kubernetes = strings.Replace(kubernetes, "head", "1.36", 1); v(kubernetes).Minor() >= 23 {
			p.SystemGeneration = 1
		}
		assert.Positive(t, upgrade(t, p, kopsFile(t, name), kubernetes, annotations), name)
	}
}

// The same walk, through the forms that kops's files have had.
func TestThroughEveryEra(t *testing.T) {
	p, annotations := addons.Planner{Prefix: channel.Kops, Channel: "bootstrap"}, map[string]string{}
	for i, entry := range []string{
		"version: 1.4.0", "{version: 1.4.0, id: a}", "{version: 1.5.0-kops.1, id: a, manifestHash: sha1}",
		"{version: 9.99.0, id: a, manifestHash: sha256}", "{id: a, manifestHash: sha256}",
	} {
		p.SystemGeneration = i / 4
		assert.Equal(t, 1, upgrade(t, p, file(t, entry), "1.30", annotations), entry)
	}
	assert.JSONEq(t, `{"channel":"bootstrap","id":"a","manifestHash":"sha256","systemGeneration":1}`, annotations["addons.k8s.io/main"])
}
