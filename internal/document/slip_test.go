package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/document"
)

// decodeRecord returns the first fault, whether reading or decoding finds it.
func decodeRecord(text string) (record, error) {
	var r record
	n, err := document.One(strings.NewReader(text), document.Options{Name: "f"})
	if err == nil {
		err = n.Decode(&r)
	}
	return r, err
}

func TestKeyJoinedToItsValue(t *testing.T) {
	for _, pair := range []string{
		`version:"<1.33.0"`, `version:'1'`, "version:1.30", "VERSION:latest", "version :1", "version=1.30", "version = 1.30",
		"version：1.30", "version： 1.30", "version＝1", "version:\u00a01.30", "version:\u200b 1.30", `version:"a: b"`,
		"version>=1.30", `version "1.30"`, "version;1.30", "\u00a0version:1",
	} {
		_, err := decodeRecord("{name: a,\n" + pair + "}")
		assert.ErrorIs(t, err, document.ErrMalformed, pair)
		assert.ErrorContains(t, err, "f:2: ", pair)
		assert.ErrorContains(t, err, "a colon and a space", pair)

		_, err = decodeRecord("name: a\n" + pair + "\ncount: 1")
		assert.ErrorContains(t, err, "f:2: ", pair)
	}
	for _, text := range []string{
		`{"version:": "1"}`, `{"version=1": ""}`, `{"version:latest": null}`, `{"version：1"}`, "version:: 1",
		"x: &x {version: 1}\nnext: {<<:*x}", "x: &x {version:1}\n<<: *x",
	} {
		_, err := decodeRecord(text)
		assert.ErrorContains(t, err, "a colon and a space", text)
	}
	for _, text := range []string{"name: a\nversion:1.30\ncount: 1", "name: a\nversion=1.30", "next:\n  name:a\n  count: 1"} {
		_, err := decodeRecord(text)
		assert.ErrorContains(t, err, "invalid YAML", text)
	}
}

func TestInvisibleCharacterInAKey(t *testing.T) {
	for _, r := range "\u00a0\u00ad\u034f\u180e\u2003\u200b\u200d\u200e\u202f\u2060\u2800\u3000\u3164\ufe0f\ufeff\U000e0020" {
		for _, key := range []string{"%cversion", "Ver%csion", "version%c"} {
			key = fmt.Sprintf(key, r)
			for _, form := range []string{"next:\n  %s: 1", "{name: a,\n %s: 1}", "{\n\"%s\": 1}"} {
				text := fmt.Sprintf(form, key)
				_, err := decodeRecord(text)
				assert.ErrorIs(t, err, document.ErrMalformed, "%+q", text)
				assert.ErrorContains(t, err, "f:2: ", "%+q", text)
				assert.ErrorContains(t, err, fmt.Sprintf("%U", r), "%+q", text)
			}
		}
	}
	for text, want := range map[string]string{
		`{"version ": 1}`:             "U+0020",
		`{"\tversion": 1}`:            "U+0009",
		`{"ver\u200bsion": 1}`:        "U+200B",
		"{\u00a0\"version\": 1}":      "U+00A0",
		"“version”: 1":                "U+201C",
		"x: &x {a: 1}\n<<\u00a0: *x":  "U+00A0",
		"next:\n  \u2028ratio: 1\n":   "f:2: invisible line break U+2028",
		"next:\n  \u0085unknown: 1\n": "f:2: invisible line break U+0085",
	} {
		_, err := decodeRecord(text)
		assert.ErrorContains(t, err, want, "%+q", text)
	}
}

// Such a line lands in an outer map, which has no field of its name.
func TestFalseIndentation(t *testing.T) {
	for text, want := range map[string]string{
		"labels:\n  a: 1\n\u00a0\u00a0b: 2":             "f:3: ",
		"tags:\n- a\n\u00a0note: 1":                     "f:3: ",
		"labels:\n\u3000a: 1":                           "f:2: ",
		"next:\n  extra:\n  - a: 1\n  \u00a0\u00a0b: 2": "f:4: next: ",
		"extra:\n- a: 1\n-\u00a0a: 2":                   "f:3: ",
		"extra:\n- a: 1\n-a: 2":                         "f:3: ",
	} {
		_, err := decodeRecord(text)
		assert.ErrorContains(t, err, want, "%+q", text)
		assert.ErrorContains(t, err, "ordinary spaces", "%+q", text)
	}
}

func TestUnknownFieldsAndDataAreNoSlips(t *testing.T) {
	for text, want := range map[string]record{
		"{versions:1, note:x, a=b, version-2, version.old, name: a}":                     {meta: meta{Name: "a"}},
		`{"name:en": "x", "version (old)": null, "\u00a0note": 1, "": 1, "Is Ready": 1}`: {},
		"tags:\n- a\nother:\n  a: 1\n\u00a0\u00a0b: 2":                                   {Tags: []string{"a"}},
		"other: {version:1, name: ! a}\n'<<': 1":                                         {},
		"labels: {version:1, \u00a0name: a}":                                             {Labels: map[string]string{"version:1": "", "\u00a0name": "a"}},
		"extra: {name=a, ver\u200bsion: 1}":                                              {Extra: map[string]any{"name=a": nil, "ver\u200bsion": int64(1)}},
		`{"version":"1", "name" :"!a",}`:                                                 {Version: "1", meta: meta{Name: "!a"}},
		"version: !!str 1\nname: a ! b\nnext: !Thing {tags: !!seq ['! ']}":               {Version: "1", meta: meta{Name: "a ! b"}, Next: &record{Tags: []string{"! "}}},
	} {
		got, err := decodeRecord(text)
		assert.NoError(t, err, "%+q", text)
		assert.Equal(t, want, got, "%+q", text)
	}
}

func TestTagNeverVanishes(t *testing.T) {
	for _, value := range []string{
		"! 1.30.0", `! "1.30.0"`, "! '1'", "&a ! 1", "! &a 1", "! ", "! null", "*tagged ", "! [1]", "! {a: 1}",
		"!=1.30.0 ", "!1.30.0 ", "!!1.30.0 ", "!<1.30> ", "!<!> 1",
	} {
		for _, form := range []string{"version: %s", "tags: [%s]", "labels: {a: %s}", "extra: %s", "extra: {a: [%s]}"} {
			text := "unused: &tagged ! 1\n" + fmt.Sprintf(form, value)
			_, err := decodeRecord(text)
			assert.ErrorIs(t, err, document.ErrMalformed, text)
			assert.ErrorContains(t, err, "as a tag; put the value in quotes", text)
		}
		var v struct{ Raw document.Node }
		require.NoError(t, one(t, "unused: &tagged ! 1\nraw:\n- "+value).Decode(&v))
		_, err := v.Raw.JSON()
		assert.ErrorContains(t, err, "f:3: raw[0]: YAML reads", value)
	}
}

func TestARangeIsNoEmptyBlock(t *testing.T) {
	for _, text := range []string{"version: >2", "name: a\r\nversion:  >1 # newer\r\nnext: {}", "tags:\n- a\n- >9\n"} {
		_, err := decodeRecord(text)
		assert.ErrorContains(t, err, "as the start of an empty block; put the value in quotes", text)
	}
	for text, want := range map[string]string{"version: >\nother: >2": "", "version: >2-\n  1.30": "1.30", "version: >2\n  a": "a", "version: a >2": "a >2"} {
		got, err := decodeRecord(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.TrimSpace(got.Version), text)
	}
}

func TestWrongIndentationIsReportedAtItsLine(t *testing.T) {
	const item = "  - name: a\n    version: \"1\"\n    id: x\n"
	start := "spec:\n  addons:\n" + strings.Repeat(item, 50)
	for _, tt := range []struct {
		item string
		line int
	}{
		{" - name: a\n    id: x\n", 1},
		{"   - name: a\n    id: x\n", 1},
		{"     - name: a\n    id: x\n", 1},
		{"  - name: a\n   id: x\n", 2},
		{"  - name: a\n id: x\n", 2},
		{"  - name: a\n     id: x\n", 2},
		{"  - name: 'a'\n      id: x\n", 2},
		{"  - name: a\n\tid: x\n", 2},
		// These are valid by themselves, and the parser stops at the line after.
		{"  - name: a\n  id: x\n    version: 1\n", 3},
		{"  - name: a\n  id: x\n", 3},
		{"  - name: a\nid: 'x'\n\n  # note\n", 5},
	} {
		_, err := decodeRecord("---\n" + start + tt.item + item)
		assert.Regexp(t, fmt.Sprintf(`^f:%d: invalid YAML`, 153+tt.line), err, tt.item)
	}
}
