package addons_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
)

func TestLintBoundsLongRanges(t *testing.T) {
	a := addons.Addon{Name: "a", Version: "1.0.0", Manifest: "a.yaml", KubernetesVersion: strings.Repeat("1.30.0 || ", 199) + "1.30.0"}
	b := a
	for _, want := range []error{addons.ErrTie, channel.ErrTooLarge} {
		findings := addons.File{Entries: []addons.Addon{a, b}}.Lint()
		require.Len(t, findings, 1)
		assert.ErrorIs(t, findings[0].Err, want)
		b.KubernetesVersion += " || 1.31.0"
	}
}

func TestLintCutsALongRange(t *testing.T) {
	a := addons.Addon{Name: "a", Manifest: "a.yaml", KubernetesVersion: strings.Repeat("1.0.0-a || ", 100) + "1.0.0-a"}
	findings := addons.File{Entries: []addons.Addon{a}}.Lint()
	require.Len(t, findings, 1)
	assert.ErrorContains(t, findings[0].Err, "contains no release")
	assert.Less(t, len(findings[0].Err.Error()), 300)
}

func TestReadBoundsEntries(t *testing.T) {
	_, err := addons.Read(strings.NewReader(`{"kind":"Addons","spec":{"addons":[` + strings.Repeat("0,", 100_000) + "0]}}"))
	assert.ErrorIs(t, err, channel.ErrTooLarge)
}
