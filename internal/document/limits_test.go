package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/document"
)

func TestItemLimit(t *testing.T) {
	decode := func(text string, v any) error {
		n, err := document.One(strings.NewReader(text), document.Options{})
		require.NoError(t, err)
		return n.Decode(v)
	}
	items := strings.Repeat("0,", 99_999)
	var keys strings.Builder
	for i := range 99_999 {
		fmt.Fprintf(&keys, `"%d":0,`, i)
	}
	assert.NoError(t, decode("["+items+"0]", new([]document.Node)))
	assert.ErrorIs(t, decode("["+items+"0,0]", new([]document.Node)), document.ErrTooLarge)
	assert.NoError(t, decode(`{"unused":[`+items+"0,0]}", new(struct{})))
	assert.NoError(t, decode("{"+keys.String()+`"a":0}`, new(map[string]string)))
	assert.ErrorIs(t, decode("{"+keys.String()+`"a":0,"b":0}`, new(map[string]string)), document.ErrTooLarge)
}

func TestYAMLOfTinyValuesIsRefusedUnparsed(t *testing.T) {
	for _, unit := range []string{"a,", "- a\n", "-\n", "-\u0085", "a:\n", "? a\n", "#\n\n"} {
		_, err := document.One(strings.NewReader("a:\n"+strings.Repeat(unit, 1<<20)), document.Options{})
		assert.ErrorIs(t, err, document.ErrTooLarge, "%q", unit)
		assert.ErrorContains(t, err, "over 1048576 keys, items and comments")
	}
	_, err := document.One(strings.NewReader("a: x"+strings.Repeat(",", 1<<20-1)), document.Options{})
	assert.NoError(t, err)
}

func TestBlankLinesAreNoDocument(t *testing.T) {
	n, err := document.One(strings.NewReader(strings.Repeat(" \r\n\n", 50_000)+"  a: 1\n  b: 2\n"), document.Options{MaxDocument: 100})
	require.NoError(t, err)
	assert.Equal(t, 100_001, n.Line())
}

func TestItemLimitInFreeFormValues(t *testing.T) {
	list := func(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }
	object := func(n int) string {
		keys := make([]string, n)
		for i := range keys {
			keys[i] = fmt.Sprintf(`"%d":0`, i)
		}
		return "{" + strings.Join(keys, ",") + "}"
	}
	for _, value := range []func(int) string{list, object} {
		for _, form := range []string{`{"a": [1, %s]}`, "a: [1, %s]"} {
			for size, want := range map[int]error{100_000: nil, 100_001: document.ErrTooLarge} {
				n := one(t, fmt.Sprintf(form, value(size)))
				assert.ErrorIs(t, n.Decode(new(any)), want, form)
			}
		}
	}
}
