package graph_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/bundletest"
	"github.com/upgradekit/upgradekit/predicates/graph"
)

func TestDiff(t *testing.T) {
	image := func(s string) bundletest.Builder { return line.Edit("1.1.0", func(b bundle) { b.Image = s }) }
	pruned := bundletest.Chain("p", "s", "1.2.0", "2.0.0")
	lostHead := bundletest.Chain("p", "s", "1.0.0").Edit("1.0.0", func(b bundle) {
		b.LeftOut = map[string][]predicates.Entry{"p.v2.0.0": {{Channel: "s", Replaces: b.Name}}}
	})
	tests := []struct {
		name          string
		before, after bundletest.Builder
		want          string
		sentinel      error
		message       string // of the first finding
	}{
		{name: "a release", before: line, after: line.Chain("s", "3.0.0").Replaces("3.0.0", "2.0.0").Catalog("other", 3)},
		{name: "pruned, with edges", before: line, after: pruned.SkipRange("1.2.0", "<1.2.0")},
		{name: "stranded already", before: line.Deprecate("1.2.0"), after: line.Deprecate("1.2.0")},
		{name: "repaired", before: line.Replaces("1.2.0", ""), after: line},
		{name: "an image on one side", before: image(""), after: image("b")},
		{"another package", line, bundletest.Chain("q", "s", "1.0.0"), "/:PackageRemoved", predicates.ErrUnknownPackage, `package "p" is gone`},
		{"no channel", line.Chain("t", "1.0.0", "3.0.0"), line, "t/:ChannelRemoved", predicates.ErrUnknownChannel, `channel "t" is gone; the package has s`},
		{"pruned", line, pruned.Replaces("1.2.0", "1.1.0"), "s/1.0.0:Stranded", graph.ErrNoPath, "under OLM v0 or v1, as it has left the channel"},
		{"only v1", line, line.Deprecate("1.1.0"), "s/1.0.0:Stranded", graph.ErrNoPath, "under OLM v1, which stays at p.v1.0.0 because p.v1.1.0 is deprecated"},
		{"only v0", line, line.Skips("2.0.0", "1.1.0"), "s/1.0.0:Stranded", graph.ErrNoPath, "under OLM v0, which stays at p.v1.0.0"},
		{"v1 in place of v0", line.Skips("2.0.0", "1.1.0"), line.Deprecate("1.1.0"), "s/1.0.0:Stranded", graph.ErrNoPath, "under OLM v1"},
		{"withdrawn", line, bundletest.Chain("p", "s", "1.0.0", "1.1.0", "1.2.0"), "s/2.0.0:AboveHead", graph.ErrNoPath, "higher than p.v1.2.0"},
		{"broken", pruned, pruned.Replaces("2.0.0", ""), "s/1.2.0:Stranded s/2.0.0:Stranded", graph.ErrNoPath, "the channel is broken: nothing replaces"},
		{"an unreadable head", bundletest.Chain("p", "s", "1.0.0"), lostHead, "s/1.0.0:Stranded", graph.ErrNoPath, "p.v2.0.0 could not be loaded"},
		{"rebuilt", image("a"), image("b"), "/1.1.0:ImageChanged", graph.ErrImageChanged, `from "a" to "b"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			found := graph.Diff(tt.before.MustBuild(), tt.after.MustBuild())
			require.Equal(t, tt.want, brief(found))
			if tt.want != "" {
				assert.ErrorIs(t, found[0].Err, tt.sentinel)
				assert.ErrorContains(t, found[0].Err, tt.message)
			}
		})
	}
}

func TestDiffJoinsCatalogs(t *testing.T) {
	build := func() []bundle {
		return slices.Concat(line.Catalog("a", 1).MustBuild(), bundletest.Chain("p", "t", "1.0.0", "2.0.0").Catalog("b", 2).MustBuild())
	}
	both := build()
	assert.Empty(t, graph.Diff(line.MustBuild(), both))
	assert.Equal(t, "t/:ChannelRemoved", brief(graph.Diff(both, line.MustBuild())))
	assert.Equal(t, build(), both, "the arguments are not changed")
}

// OLM takes a skipRange whatever the installed bundle is called, and Diff knows its
// package. Resolve has only the name to go by.
func TestDiffFollowsOLMAcrossARename(t *testing.T) {
	before := bundletest.Chain("p", "s", "1.0.0").Edit("1.0.0", func(b bundle) { b.Name = "old.v1.0.0" }).MustBuild()
	after := bundletest.Chain("p", "s", "2.0.0").SkipRange("2.0.0", "<2.0.0").MustBuild()
	assert.Empty(t, graph.Diff(before, after))

	installed := before[0].Installed()
	q := predicates.Query{Package: "p", Installed: &installed}
	hops, err := graph.Follow(after, q)
	require.NoError(t, err)
	assert.Len(t, hops, 1)

	installed.Package = ""
	_, err = graph.Follow(after, q)
	assert.ErrorIs(t, err, predicates.ErrNoMatch)

	after[0].Entries[0].Skips = []string{"old.v0.1.0"}
	hops, err = graph.Follow(after, q)
	require.NoError(t, err)
	assert.Len(t, hops, 1)
}
