package fbc_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/predicates/fbc"
)

// crowdedFS lists the files of its folder "d" many times over.
type crowdedFS struct {
	fstest.MapFS
	times int
}

func (c crowdedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := c.MapFS.ReadDir(name)
	if name == "d" {
		entries = slices.Repeat(entries, c.times)
	}
	return entries, err
}

func TestFileCountLimit(t *testing.T) {
	fsys := tree("a", "d/ignored")
	fsys[".indexignore"] = file("d")
	const inRoot = 3
	assert.Equal(t, []string{"a"}, loadedFiles(t, crowdedFS{fsys, 200_000 - inRoot}))
	_, err := fbc.Load(crowdedFS{fsys, 200_001 - inRoot}, fbc.Options{})
	assert.ErrorIs(t, err, fbc.ErrTooLarge)
	assert.EqualError(t, err, "d: too large: the catalog has over 200000 files and folders")
}

func TestPatternLimit(t *testing.T) {
	fsys := tree("a", "d/a")
	fsys[".indexignore"], fsys["d/.indexignore"] = file(strings.Repeat("x\n# y\n", 499)), file("a\n")
	assert.Equal(t, []string{"a"}, loadedFiles(t, fsys))
	fsys["d/.indexignore"] = file("a\nb\n")
	_, err := fbc.Load(fsys, fbc.Options{})
	assert.ErrorIs(t, err, fbc.ErrTooLarge)
	assert.ErrorContains(t, err, "d/.indexignore:2: too large: over 500 patterns")
}

func TestItemLimit(t *testing.T) {
	// With its object, this is 100,000 items.
	channel := `{"schema":"olm.channel","package":"a","name":"c","entries":[` + strings.Repeat(`{"name":"b"},`, 99_998) + `{"name":"b"}]}`
	fsys := tree("a")
	for _, name := range []string{"b", "c", "d", "e", "f", "g"} {
		fsys[name] = file(channel)
	}
	_, err := fbc.Load(fsys, fbc.Options{})
	require.ErrorIs(t, err, fbc.ErrTooLarge)
	assert.EqualError(t, err, "f: too large: the catalog has over 500000 objects, entries and problems")

	_, err = fbc.Read(strings.NewReader(strings.Repeat(channel+"\n", 7)), fbc.Options{})
	assert.ErrorContains(t, err, "line 6: too large")
}
