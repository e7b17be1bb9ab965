package document_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/document"
)

// readAll returns each document as "line json".
func readAll(r io.Reader, o document.Options) (docs []string, _ error) {
	for n, err := range document.Read(r, o) {
		if err != nil {
			return docs, err
		}
		raw, err := n.JSON()
		if err != nil {
			return docs, err
		}
		docs = append(docs, fmt.Sprintf("%d %s", n.Line(), raw))
	}
	return docs, nil
}

func asUTF16(s string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

var streams = []struct {
	name, text string
	want       []string
}{
	{"JSON", "{\n \"a\": 1.30,\n \"b\": \"é😀\\/\"\n}\n", []string{`1 {"a":1.30,"b":"é😀\/"}`}},
	{"concatenated JSON", "{\"a\":1}{\"a\":\n2} [3]\n\n{}", []string{`1 {"a":1}`, `1 {"a":2}`, `2 [3]`, `4 {}`}},
	{"JSON with separators", "---\n{\"a\":1}\n---\n{\"a\":2}\n...\n--- {\"a\":3}", []string{`2 {"a":1}`, `4 {"a":2}`, `6 {"a":3}`}},
	{"JSON among comments", "# one\n{\"a\":1} # two\n{\"a\":2}\n#", []string{`2 {"a":1}`, `3 {"a":2}`}},
	{"JSON with a comment inside", "{\"a\":1, # one\n\"b\":[2,],}", []string{`1 {"a":1,"b":[2]}`}},
	{"JSON with slash comments", "// one\n{ // \"}\n\"a\": /* ]\n*/ \"//\"} // two\n[]", []string{`2 {"a":"//"}`, `5 []`}},
	{"JSON then YAML", "{\"a\":1}\n---\na: 2\n", []string{`1 {"a":1}`, `3 {"a":2}`}},
	{"flow style", "{a: '}\"', b: [x]}\n---\n{a: 1}", []string{`1 {"a":"}\"","b":["x"]}`, `3 {"a":1}`}},
	{"kyaml", "---\n{\n  kind: \"Node\",\n  a: [{\n    b: 1,\n  }],\n}\n", []string{`2 {"kind":"Node","a":[{"b":1}]}`}},
	{"blank documents", "---\n---\n# x\n---\na: 1\n---\nnull\n---\n\n---\nb: 2\n---", []string{`5 {"a":1}`, `11 {"b":2}`}},
	{"directive", "%YAML 1.2\n---\na: 1\n...\n", []string{`3 {"a":1}`}},
	{"indented", "\n  a: 1\n  b: 2\n", []string{`2 {"a":1,"b":2}`}},
	{"not markers", "a: |\n  ---\n  x\n---b: 1\n", []string{`1 {"a":"---\nx\n","---b":1}`}},
	{"later BOM", "{}\n\uFEFF{}\uFEFF---\na: 1\n\uFEFF---\nb: 2\n---\n\uFEFFc: 3", []string{`1 {}`, `2 {}`, `3 {"a":1}`, `5 {"b":2}`, `7 {"c":3}`}},
	{"scalars", "[1.30, 0x10, 1_0, .5, True, ~, 2024-01-05, yes, '>=1', !!str 1]", []string{`1 [1.30,16,10,0.5,true,null,"2024-01-05","yes",">=1","1"]`}},
	{"comments without a space", "# é😀\né: \"😀\"#x\nb: [1,#y\n  2]#z\nc: |#\n  #\n", []string{`2 {"é":"😀","b":[1,2],"c":"#\n"}`}},
	{"lone dashes", "é: [-f, -]\nb: {c: -, d: -}", []string{`1 {"é":["-f","-"],"b":{"c":"-","d":"-"}}`}},
	{"merges", "a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: [*b, {y: 3, z: 3}], x: 4}", []string{`1 {"a":{"x":1,"y":1},"b":{"y":2,"x":1},"c":{"x":4,"y":2,"z":3}}`}},
}

func TestRead(t *testing.T) {
	for _, tt := range streams {
		crlf := strings.ReplaceAll(tt.text, "\n", "\r\n")
		for form, text := range map[string]string{
			"plain":    tt.text,
			"BOM":      "\uFEFF" + tt.text,
			"CRLF":     crlf,
			"CR":       strings.ReplaceAll(tt.text, "\n", "\r"),
			"UTF-16LE": asUTF16(crlf, binary.LittleEndian),
			"UTF-16BE": asUTF16(tt.text, binary.BigEndian),
		} {
			got, err := readAll(iotest.OneByteReader(strings.NewReader(text)), document.Options{})
			assert.NoError(t, err, "%s, %s", tt.name, form)
			assert.Equal(t, tt.want, got, "%s, %s", tt.name, form)
		}
	}
}

func TestReadAcrossTheWindowEdge(t *testing.T) {
	const text = "a: 1\r\n---b: é\r\n---\r\n\uFEFF{\"c\": \"\\\"\"}\r\n# x\r\n--- [1]"
	for i := range len(text) {
		padding := "#" + strings.Repeat("x", 64<<10-2-i) + "\n"
		got, err := readAll(strings.NewReader(padding+text), document.Options{})
		require.NoError(t, err)
		require.Equal(t, []string{`2 {"a":1,"---b":"é"}`, `5 {"c":"\""}`, `7 [1]`}, got)
	}
}

var faults = []struct{ text, want string }{
	{"", "f:1: empty input"},
	{"\uFEFF# nothing\n---\n", "f:1: empty input"},
	{"{}\n{\n\"a\": [1,\n", "f:3: truncated JSON: the document from line 2"},
	{"{\n\"a\": \"b", "f:2: truncated JSON"},
	{"{\n\"a\": 1\n\"b\": 2}", "f:3: invalid JSON"},
	{"{\"a\": 1}\n}", "f:2: unexpected text after"},
	{"{\"a\": 1,\n/* x */ \"b\": 2,}", "f:2: \"/* x */ \\\"b\\\"\" looks like a comment"},
	{"{a: 1}\n{a: 2}", "f:2: invalid YAML"},
	{"a: 1\n---\nb: 1\nc: \"x", "f:4: invalid YAML"},
	{"a: 1\nb: [x,\n", "f:2: invalid YAML"},
	{"a: b: c", "f:1: invalid YAML"},
	{"a:\n\tb: 1", `f:2: invalid YAML: found character that cannot start any token, at or after "\tb: 1"`},
	{"a: 1\nb: \x1b[0m", "f:2: invalid YAML: control characters"},
	{"a: &x 1\n---\nb: 1\nc: *x", "f:4: invalid YAML: unknown anchor"},
	{"a: &x\n  b: *x", `f:2: anchor "x" contains itself`},
	{"a: &x\n  <<: *x", `f:2: anchor "x" contains itself`},
	{"a:\n  <<: 1", `f:2: a: found "1", want a map`},
	{"a: 1\n[b]: 1", "f:2: found a list as a key"},
	{"a: &min>=1.30", `f:1: anchor "min>=1.30": want only letters`},
	{strings.Repeat("- ''#\n", 101), "f:101: invalid YAML: found a comment without preceding whitespace"},
	{"a: [x,\n  'y'\nb: 1", "f:3: invalid YAML"},
	{"a: .inf", `f:1: a: found ".inf", want a finite number`},
	{"a: 1\na: 2", "f:2: a: repeats the key on line 1"},
	{"a: 1\nb: \xe9\n", "f:2: invalid UTF-8"},
	{"{\n\"a\": \"\xff\"}", "f:2: invalid UTF-8"},
	{"a\x00:\x00", "f:1: NUL byte"},
	{"\xff\xfea\x00\n\x00b", "f:2: invalid or truncated UTF-16"},
	{"\xff\xfe\x00\xd8", "f:1: invalid or truncated UTF-16"},
}

func TestMalformed(t *testing.T) {
	for _, tt := range faults {
		_, err := readAll(strings.NewReader(tt.text), document.Options{Name: "f"})
		assert.ErrorContains(t, err, tt.want, "%q", tt.text)
		assert.ErrorIs(t, err, document.ErrMalformed, "%q", tt.text)
		assert.Equal(t, "Malformed", upgradekit.Reason(err), "%q", tt.text)
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestSizeLimits(t *testing.T) {
	for _, tt := range []struct{ start, repeated, want string }{
		{`["`, "x", "the document is over 1000 bytes"},
		{"", "- x\n", "the document is over 1000 bytes"},
		{"#", "x", "the document is over 1000 bytes"},
		{"", " ", "the document is over 1000 bytes"},
		{"", "{}", "the input is over 200000 bytes"},
		{"", "\n", "the input is over 200000 bytes"},
	} {
		r := &endless{text: tt.repeated}
		_, err := readAll(io.MultiReader(strings.NewReader(tt.start), r), document.Options{MaxDocument: 1000, MaxInput: 200000})
		assert.ErrorContains(t, err, tt.want)
		assert.ErrorIs(t, err, document.ErrTooLarge)
		assert.LessOrEqual(t, r.read, 200001)
	}
	for o, want := range map[*document.Options]string{
		{MaxDocument: 7, MaxInput: 7}:                         "",
		{MaxDocument: math.MaxInt64, MaxInput: math.MaxInt64}: "",
		{MaxDocument: 6}:                                      "TooLarge",
		{MaxInput: 6}:                                         "TooLarge",
	} {
		_, err := readAll(strings.NewReader(`{"a":1}`), *o)
		assert.Equal(t, want, upgradekit.Reason(err), "%+v", o)
	}
}

func TestNestingAndAliasLimits(t *testing.T) {
	nest := func(n int, inner string) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	laughs := func(levels int) string {
		s := "a0: &a0 x\n"
		for i := range levels {
			s += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
		}
		return s
	}
	for name, tt := range map[string]struct{ text, want string }{
		"JSON at the limit":  {nest(200, "1"), ""},
		"YAML at the limit":  {"a: " + nest(199, "x"), ""},
		"JSON":               {nest(201, "1"), "TooLarge"},
		"YAML":               {"a: " + nest(200, "x"), "TooLarge"},
		"far too deep":       {"a: " + nest(20000, "x"), "TooLarge"},
		"deep by alias":      {"a: &a " + nest(150, "x") + "\nb: " + nest(150, "*a"), "TooLarge"},
		"many aliases":       {laughs(4), ""},
		"billion laughs":     {laughs(30), "TooLarge"},
		"spread over stream": {strings.Repeat(laughs(4)+"---\n", 30), "TooLarge"},
		"long text":          {"a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "TooLarge"},
	} {
		var last error
		for _, err := range document.Read(strings.NewReader(tt.text), document.Options{}) {
			last = err
		}
		assert.Equal(t, tt.want, upgradekit.Reason(last), "%s: %v", name, last)
	}
}

func TestReadIsLazy(t *testing.T) {
	for _, text := range []string{`{"a":1}`, "a: 1\n---\n"} {
		r := &endless{text: text}
		for _, err := range document.Read(r, document.Options{}) {
			require.NoError(t, err)
			break
		}
		assert.Less(t, r.read, 1<<20)
	}
}

func TestReaderFailure(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, start := range []string{"", "a: 1\n", "{", asUTF16("a: 1", binary.BigEndian)} {
		_, err := readAll(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)), document.Options{Name: "f"})
		assert.ErrorIs(t, err, broken)
		assert.NotErrorIs(t, err, document.ErrMalformed)
		assert.ErrorContains(t, err, "reading f")
	}
}

func TestOne(t *testing.T) {
	_, err := document.One(strings.NewReader("a: 1\n---\nb: 2"), document.Options{})
	assert.EqualError(t, err, "line 3: found a second document, want only one")
	_, err = document.One(strings.NewReader("\n"), document.Options{})
	assert.ErrorIs(t, err, document.ErrEmpty)
}

func TestReplacementCharacterIsText(t *testing.T) {
	const text = "a: x\uFFFD\n"
	for _, data := range []string{text, asUTF16(text, binary.LittleEndian), asUTF16(text, binary.BigEndian)} {
		got, err := readAll(strings.NewReader(data), document.Options{})
		assert.NoError(t, err)
		assert.Equal(t, []string{"1 {\"a\":\"x\uFFFD\"}"}, got)
	}
}

func TestErrorsAreOneLineOfPlainText(t *testing.T) {
	const name = "a\n\x1b[2J"
	broken := errors.New(name)
	_, readErr := document.One(iotest.ErrReader(broken), document.Options{Name: name})
	assert.ErrorIs(t, readErr, broken)
	_, syntaxErr := document.One(strings.NewReader("a: b: c"), document.Options{Name: name})
	for _, err := range []error{readErr, syntaxErr, one(t, "a: 1").Errorf("%s", name)} {
		assert.ErrorContains(t, err, `a\n\x1b[2J`)
		assert.NotRegexp(t, `\pC`, err.Error())
	}
	err := one(t, `{"labels": {"a\t\u009b\u202e": []}}`).Decode(new(record))
	assert.ErrorContains(t, err, `a\t\u009b\u202e`)
}
