package fbc_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/predicates/fbc"
)

// corpus returns the published catalogs, and their size in bytes.
func corpus(tb testing.TB) (catalogs []fs.FS, size int64) {
	tb.Helper()
	root := sharedtest.Path(tb, "corpus/olm")
	entries, err := os.ReadDir(root)
	require.NoError(tb, err)
	for _, e := range entries {
		if e.IsDir() {
			fsys := os.DirFS(filepath.Join(root, e.Name()))
			catalogs = append(catalogs, fsys)
			eachDataFile(tb, fsys, func(name string) {
				info, err := fs.Stat(fsys, name)
				require.NoError(tb, err)
				size += info.Size()
			})
		}
	}
	return catalogs, size
}

func eachDataFile(tb testing.TB, fsys fs.FS, visit func(name string)) {
	tb.Helper()
	require.NoError(tb, fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(name); ext == ".json" || ext == ".yaml" {
			visit(name)
		}
		return err
	}))
}

func loadAll(tb testing.TB, catalogs []fs.FS) []*fbc.Catalog {
	tb.Helper()
	var loaded []*fbc.Catalog
	for _, fsys := range catalogs {
		c, err := fbc.Load(fsys, fbc.Options{})
		require.NoError(tb, err)
		loaded = append(loaded, c)
	}
	return loaded
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The first only ages what is in a sync.Pool.
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestCorpus(t *testing.T) {
	catalogs, size := corpus(t)
	before := liveHeap()
	loaded := loadAll(t, catalogs)
	kept := liveHeap() - before
	t.Logf("%d of %d bytes stay alive", kept, size)
	assert.LessOrEqual(t, kept, size/10)

	var packages, bundles int
	channels := map[[2]any]bool{}
	for _, c := range loaded {
		assert.Empty(t, c.Problems)
		for _, p := range c.Packages {
			assert.Empty(t, p.Problems, p.Name)
			assert.NotEmpty(t, p.DefaultChannel, p.Name)
			packages++
			bundles += len(p.Bundles)
			for _, b := range p.Bundles {
				for _, e := range b.Entries {
					channels[[2]any{p, e.Channel}] = true
				}
			}
		}
	}
	assert.Equal(t, []int{19, 21, 586, 87}, []int{len(loaded), packages, bundles, len(channels)}, "catalogs, packages, bundles, channels")

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	assert.Empty(t, cmp.Diff(loaded, loadAll(t, catalogs)), "one file at a time")
}
