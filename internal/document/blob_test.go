package document

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shortcutTaken puts a blob in place of each "@", and checks that the shortcut
// gives the library's own tree or nothing. Errors are always the library's.
func shortcutTaken(t *testing.T, template string) bool {
	t.Helper()
	text := []byte(strings.ReplaceAll(template, "@", strings.Repeat("eyJ+/0", 200)+"=="))
	got := parseAroundBlobs(&source{}, text)
	if got == nil {
		return false
	}
	want, err := parseYAML(&source{}, text, 1)
	require.NoError(t, err, "%q", template)
	require.Equal(t, want, got, "%q", template)
	return true
}

var blobCases = map[string]bool{
	"a: @":                         true,
	"- a: @\r\n  b: x@\r\n- c\r\n": true,
	"{a: @\n, b: c}":               true,
	"x: &x\n  a: @\ny: *x\n":       true,
	"a: @\n  more\n":               false,
	"a: |\n  b: @\n":               false,
	"a: 'b: @\n  '\n":              false,
	"a: b\n# c: @\n":               false,
	"a: @\nb: c: d\n":              false,
	"a: 1@\n":                      false,
	"a: @: b\n":                    false,

	"# a: @\nb: " + blobPrefix + "0\n": false,
}

func TestBlobShortcut(t *testing.T) {
	for template, want := range blobCases {
		assert.Equal(t, want, shortcutTaken(t, template), "%q", template)
	}
	pieces := []string{
		"a: @\n", "a: @\n", "b: @\r\n", "  c: @\n", ": @\n", "d:\n", "- ", "? ", ": ", "  ", "\n", "\t", "# ",
		"{", "}", "[", "]", ",", "'", `"`, "|\n", ">-\n", "&x ", "*x", "!!binary ", "! ", "\u0085", "\u2028", "x",
	}
	rng, taken := rand.New(rand.NewPCG(5, 6)), 0
	for range 20_000 {
		var template string
		for range 1 + rng.IntN(7) {
			template += pieces[rng.IntN(len(pieces))]
		}
		if shortcutTaken(t, template) {
			taken++
		}
	}
	assert.Greater(t, taken, 500)
}

func FuzzBlobShortcut(f *testing.F) {
	for template := range blobCases {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, template string) { shortcutTaken(t, template) })
}
