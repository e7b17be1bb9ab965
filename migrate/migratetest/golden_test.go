package migratetest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

// holder keeps its marker out of the files.
type holder[S any] struct {
	Spec   S `json:"spec"`
	marker string
}

func holderSuite[S any](change func(*S)) migratetest.Suite[*holder[S]] {
	return migratetest.Suite[*holder[S]]{Setup: func() (*migrate.Registry[*holder[S]], migratetest.World, error) {
		r, err := migrate.New(migrate.Config[*holder[S]]{
			Target:    "2.0.0",
			Clone:     func(h *holder[S]) *holder[S] { c := *h; return &c },
			GetMarker: func(h *holder[S]) string { return h.marker },
			SetMarker: func(h *holder[S], m migrate.Marker) { h.marker = m.String() },
			Unmarked:  func(*holder[S]) (string, error) { return "1.0.0", nil },
		}, migrate.Step[*holder[S]]{ID: "rename", Version: "2.0.0", Up: func(_ context.Context, h *holder[S], _ *migrate.Notes) error {
			if change != nil {
				change(&h.Spec)
			}
			return nil
		}})
		return r, nil, err
	}}
}

func TestGoldenSeesARenameInLetterCase(t *testing.T) {
	type both struct {
		Old string `json:"podCidr,omitempty"`
		New string `json:"podCIDR,omitempty"`
	}
	type old struct {
		Old string `json:"podCidr"`
	}
	pair := func(before, after string) string {
		return dirOf(t, map[string]string{"a.before.yaml": before, "a.after.yaml": after})
	}
	dir := pair("spec: {podCidr: x}", "spec: {podCIDR: x}")
	expect(t, holderSuite[both](nil).Golden(dir), migratetest.ErrStale, "podCIDR", "podCidr")
	assert.ErrorContains(t, holderSuite[old](nil).Golden(dir), "a.after.yaml:1: spec.podCIDR")
	expect(t, holderSuite[map[string]any](nil).Golden(dir), migratetest.ErrStale, "podCIDR", "podCidr")
	assert.NoError(t, holderSuite(func(s *both) { *s = both{New: s.Old} }).Golden(dir))

	nested := pair("spec: [{a: {podCidr: x}}]", "spec: [{a: {podCIDR: x}}]")
	s := holderSuite[[]map[string]*old](nil)
	assert.ErrorContains(t, s.Golden(nested), "spec[0].a.podCIDR")
	s.Update = true
	require.NoError(t, s.Golden(nested))
	assert.Contains(t, read(t, nested, "a.after.yaml"), "podCidr")
}

func TestMessagesEscapeNames(t *testing.T) {
	const name = "a\x1b[2J\nb"
	dir := filepath.Join(t.TempDir(), name)
	var errs []error
	s := suiteOf(nil)
	for _, file := range [][2]string{
		{".before.yaml", "{"}, {".before.yaml", "name: a"}, {".after.yaml", "name: b"}, {"2.after.yaml", "name: b"}, {".after.json", "{}"},
	} {
		errs = append(errs, s.Golden(dir), s.Frozen(filepath.Join(dir, "lock")))
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "a\x1b[2J"+file[0]), []byte(file[1]), 0o600))
	}
	errs = append(errs, s.Golden(dir), s.Frozen(dir), suiteOf(func(o *operator) {
		o.steps[2].Up = do(func(*Cache) { o.log("a\x1b[2J") })
	}).Idempotent())
	for _, err := range errs {
		require.ErrorContains(t, err, `a\x1b[2J`)
		assert.False(t, strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }), "%q", err)
	}
}
