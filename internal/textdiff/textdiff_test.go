package textdiff_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/textdiff"
)

func Example() {
	before, _ := textdiff.YAML(map[string]any{"name": "a", "replicas": 1})
	after, _ := textdiff.YAML(map[string]any{"name": "a", "replicas": 2})
	fmt.Print(textdiff.Lines(before, after))
	// Output:
	// @@ -1,2 +1,2 @@
	//  name: a
	// -replicas: 1
	// +replicas: 2
}

func lines(letters string) string {
	var out strings.Builder
	for _, r := range letters {
		out.WriteString(string(r) + "\n")
	}
	return out.String()
}

func TestLines(t *testing.T) {
	for _, tt := range []struct{ before, after, want string }{
		{"", "", ""},
		{"a\nb", "a\nb", ""},
		{"", "a\n", "@@ -0,0 +1 @@\n+a\n"},
		{"a\n", "a\na\n", "@@ -1 +1,2 @@\n+a\n a\n"},
		{"a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
		{lines("abcdefghijklmn"), lines("abcdfghijklmnX"), "@@ -2,7 +2,6 @@\n b\n c\n d\n-e\n f\n g\n h\n@@ -12,3 +11,4 @@\n l\n m\n n\n+X\n"},
	} {
		assert.Equal(t, tt.want, textdiff.Lines(tt.before, tt.after))
	}
}

// patch applies a diff, and counts the lines that it removes and adds.
func patch(t *testing.T, before, diff string) (after string, edits int) {
	t.Helper()
	old, at := slices.Collect(strings.Lines(before)), 0
	var out []string
	for line := range strings.Lines(diff) {
		if line[0] == '@' {
			var from int
			_, err := fmt.Sscanf(line, "@@ -%d", &from)
			require.NoError(t, err)
			from = max(from-1, 0)
			out, at = append(out, old[at:from]...), from
			continue
		}
		if line[0] != '+' {
			require.Equal(t, old[at], line[1:])
			at++
		}
		if line[0] != '-' {
			out = append(out, line[1:])
		}
		if line[0] != ' ' {
			edits++
		}
	}
	return strings.Join(append(out, old[at:]...), ""), edits
}

func distance(a, b string) int {
	common := make([][]int, len(a)+1)
	for i := range common {
		common[i] = make([]int, len(b)+1)
		for j := 1; i > 0 && j <= len(b); j++ {
			if common[i][j] = max(common[i-1][j], common[i][j-1]); a[i-1] == b[j-1] {
				common[i][j] = common[i-1][j-1] + 1
			}
		}
	}
	return len(a) + len(b) - 2*common[len(a)][len(b)]
}

func pick(rng *rand.Rand, limit int, parts ...string) string {
	var out strings.Builder
	for range rng.IntN(limit) {
		out.WriteString(parts[rng.IntN(len(parts))])
	}
	return out.String()
}

func TestLinesIsAShortestPatch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		a, b := pick(rng, 30, "a", "a", "a", "b", "c"), pick(rng, 30, "a", "a", "a", "b", "c")
		got, edits := patch(t, lines(a), textdiff.Lines(lines(a), lines(b)))
		require.Equal(t, lines(b), got, "%s to %s", a, b)
		require.Equal(t, distance(a, b), edits, "%s to %s", a, b)
	}
}

func TestLinesOnLargeInput(t *testing.T) {
	same := strings.Repeat("s\n", 50_000)
	for _, tt := range []struct {
		before, after string
		edits         int
	}{
		{"a\n" + same + "b\n", "c\n" + same + "d\n", 4},
		{same + strings.Repeat("a\n", 20_000), same + strings.Repeat("b\n", 20_000), 40_000},
	} {
		got, edits := patch(t, tt.before, textdiff.Lines(tt.before, tt.after))
		assert.Equal(t, tt.after, got)
		assert.Equal(t, tt.edits, edits)
	}
}

func TestYAML(t *testing.T) {
	got, err := textdiff.YAML(struct {
		Z      json.RawMessage `json:"z"`
		A      []string        `json:"a"`
		Hidden int             `json:"-"`
	}{Z: json.RawMessage(`{"n":1.30,"big":9007199254740993,"e":{},"f":null}`), A: []string{"1.30", "1.2.3", "no", "1:30", "<a>", "x\ny\n"}})
	require.NoError(t, err)
	assert.Equal(t, `a:
  - "1.30"
  - 1.2.3
  - "no"
  - "1:30"
  - <a>
  - |
    x
    y
z:
  big: 9007199254740993
  e: {}
  f: null
  "n": 1.30
`, got)
	_, err = textdiff.YAML(make(chan int))
	assert.ErrorContains(t, err, "unsupported type")
}

func TestYAMLNeitherFoldsLinesNorEndsThemInBlanks(t *testing.T) {
	long := strings.Repeat("word ", 40) + "end"
	got, err := textdiff.YAML([]string{long, "a \nb", "a\nb "})
	require.NoError(t, err)
	assert.Equal(t, "- "+long+"\n- \"a \\nb\"\n- \"a\\nb \"\n", got)
}

func TestYAMLKeepsText(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		s := pick(rng, 5, "\n", "\n", " ", "\t", "\r", "a", "1", "e", "999", ".", "-", ":", "#", "<<", "~", "null", "0x", "_", "'", `"`,
			"{", "---", "\u0085", "\u2028", "\ufeff", "\x00", "é", "2024-01-05")
		want := map[string]any{s: []any{s, map[string]any{"k": s}}}
		text, err := textdiff.YAML(want)
		require.NoError(t, err)
		n, err := document.One(strings.NewReader(text), document.Options{})
		require.NoError(t, err, "%q", s)
		var got map[string]any
		require.NoError(t, n.Decode(&got), "%q", s)
		require.Equal(t, want, got, text)
	}
}
