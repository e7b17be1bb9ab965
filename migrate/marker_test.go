package migrate

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
)

func TestStoredMarkersOpen(t *testing.T) {
	data, err := os.ReadFile("testdata/markers.tsv")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		if line[0] == '#' {
			continue
		}
		want := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		m, err := ParseMarker(want[0])
		require.NoError(t, err)
		assert.Equal(t, want, []string{m.String(), m.Version().String(), m.Target().String(), strings.Join(m.Steps(), " ")})
	}
}

func TestMarkerSpellings(t *testing.T) {
	want, err := ParseMarker(`{"version":"1.0","steps":["a","b"]}`)
	require.NoError(t, err)
	got, err := ParseMarker("\r\n{ \"Steps\": [\"b\", \"a\", \"b\"],\r\n \"VERSION\": \"1.0\" }\n")
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Empty(t, cmp.Diff(want, got))
	assert.Empty(t, Marker{}.String())
}

var badMarkers = map[string]string{
	``:                                 "empty",
	`null`:                             "null",
	`{}`:                               "no version",
	`{"version":"1.0"}`:                "no list of steps",
	`{"version":"1.0","steps":null}`:   "no list of steps",
	`{"version":1.30,"steps":[]}`:      "quote it",
	`{"version":"x","steps":[]}`:       "version: malformed",
	`{"version":"1.0","steps":"a"}`:    "steps:",
	`{"version":"1.0","steps":[null]}`: "no ID",
	`{"version":"1.0","steps":["a"]`:   "cut short",
	`{"version":"1.0","steps":["a",]}`: "invalid character",
	`{"version":"1.0","steps":[],"target":"soon"}`: "target:",
	`{"version":"1.0","steps":[],"version":"2.0"}`: "repeated",
	`{"version":"1.0","steps":["a"]}x`:             "text follows",
}

func TestBadMarkers(t *testing.T) {
	for text, cause := range badMarkers {
		_, err := ParseMarker(text)
		assert.ErrorIs(t, err, ErrMalformed, text)
		assert.ErrorContains(t, err, cause, text)
	}
	_, err := ParseMarker("{" + strings.Repeat(" ", maxMarker))
	assert.ErrorContains(t, err, "over 262144 bytes")
}

func FuzzParseMarker(f *testing.F) {
	for text := range badMarkers {
		f.Add(text)
	}
	f.Add(`{"version":"1.0","steps":["0","a","b","c"]}`)
	f.Add(`{"version":"1.0","steps":["a"],"target":"2.0","x":[1]}`)
	version := semverx.MustParse("1.0")
	current := newCurrentMarker(Marker{version: version}.with([]string{"a", "c"}))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ParseMarker(text)
		if current.matches(text) {
			require.NoError(t, err)
			require.True(t, m.version == version && m.target.IsZero() && m.has("a") && m.has("c"))
		}
		if err == nil {
			again, err := ParseMarker(m.String())
			require.NoError(t, err)
			require.Equal(t, m, again)
		}
	})
}
