package document_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/document"
)

type meta struct{ Name, Version string }

type record struct {
	meta
	Version string `json:"version,omitempty"`
	Ready   bool   `json:"isReady"`
	Count   int8
	Ratio   float32
	Address netip.Addr
	Next    *record
	Labels  map[string]string
	Tags    []string
	Extra   any
	Hidden  string `json:"-"`
}

func one(t *testing.T, text string) document.Node {
	t.Helper()
	n, err := document.One(strings.NewReader(text), document.Options{Name: "f"})
	require.NoError(t, err)
	return n
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]record{
		`{"VERSION": 1.30, "n\u0061me": true}`:           {Version: "1.30", meta: meta{Name: "true"}},
		"Version: 1.30\nisready: Yes":                    {Version: "1.30", Ready: true},
		"tags: [010, 1e3, 2024-01-05, no]":               {Tags: []string{"010", "1e3", "2024-01-05", "no"}},
		`{"x": 1, "x": {"]": "}"}, "hidden": "x"}`:       {},
		`{"count": -3, "ratio": 2, "tags": []}`:          {Count: -3, Ratio: 2, Tags: []string{}},
		`{"next": {"next": null, "address": "::1"}}`:     {Next: &record{Address: netip.IPv6Loopback()}},
		"labels: {App: a, app: b, 1.30: }":               {Labels: map[string]string{"App": "a", "app": "b", "1.30": ""}},
		"extra: {a: [1, 1.5, x, true, null]}":            {Extra: map[string]any{"a": []any{int64(1), 1.5, "x", true, nil}}},
		`{"extra": 9007199254740993}`:                    {Extra: int64(9007199254740993)},
		"x: &x {version: 1, count: 2}\n<<: *x\nCount: 3": {Version: "1", Count: 3},
	} {
		var got record
		assert.NoError(t, one(t, text).Decode(&got), text)
		assert.Equal(t, want, got, text)
	}
}

func TestDecodeFaults(t *testing.T) {
	for text, want := range map[string]string{
		"[]":                                   "f:1: found a list, want a map",
		"hello":                                `f:1: found "hello", want a map`,
		"{\"name\": 1,\n\"NAME\":\n2}":         "f:2: NAME: repeats the key on line 1",
		"labels:\n  a.b/c: 1\n  a.b/c: 2":      `f:3: labels["a.b/c"]: repeats the key on line 2`,
		`{"extra": [{"a": 1, "a": 1}]}`:        "f:1: extra[0].a: repeats the key",
		"{\"x\": [\n],\"tags\": [\n1,\n{}\n]}": "f:4: tags[1]: found a map, want text",
		"next:\n  count: 300":                  `f:2: next.count: found "300", want a whole number that fits int8`,
		"count: 1.5":                           "want a whole number",
		"ratio: 1e99":                          "want a finite number",
		`{"extra": 1e999}`:                     "want a finite number",
		"isReady: 1":                           "want true or false",
		"tags: a":                              "want a list",
		"labels: []":                           "want a map",
		"address: {}":                          "want text",
		"\naddress: nowhere":                   `f:2: address: ParseAddr("nowhere")`,
		"tags: " + strings.Repeat("é", 99):     `é"..., want a list`,
	} {
		err := one(t, text).Decode(new(record))
		assert.ErrorContains(t, err, want, text)
		assert.ErrorIs(t, err, document.ErrMalformed, text)
	}
	assert.ErrorContains(t, one(t, "{}").Decode(record{}), "want a non-nil pointer")
	assert.ErrorContains(t, one(t, "{}").Decode(new(chan int)), "fits chan")
}

// Inline is embedded by pointer, also in itself.
type Inline struct {
	*Inline
	Zone string
}

// port is like Kubernetes' IntOrString.
type port struct{ value any }

func (p *port) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.value) }

func TestDecodeAPITypes(t *testing.T) {
	type object struct {
		*Inline
		Ports   []port
		Raw     json.RawMessage
		Created struct{ time.Time }
		Small   uint8
		Large   uint64
		Data    []byte
	}
	for text, want := range map[string]object{
		"ports: [80, '80', http]":                  {Ports: []port{{80.0}, {"80"}, {"http"}}},
		"raw: {b: 1.30, a: [x]}":                   {Raw: json.RawMessage(`{"b":1.30,"a":["x"]}`)},
		"created: 2024-01-05T00:00:00Z":            {Created: struct{ time.Time }{time.Date(2024, 1, 5, 0, 0, 0, 0, time.UTC)}},
		"{small: +7, large: 18446744073709551615}": {Small: 7, Large: math.MaxUint64},
		`{"data": "aGk="}`:                         {Data: []byte("hi")},
		"data: [104, 105]":                         {Data: []byte("hi")},
		"zone: a":                                  {Inline: &Inline{Zone: "a"}},
	} {
		var got object
		assert.NoError(t, one(t, text).Decode(&got), text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"small: 256":         `f:1: small: found "256", want a whole number that fits uint8`,
		"small: -1":          "fits uint8",
		"small: '1'":         "fits uint8",
		"data: hi!":          "want base64 text",
		"data: {}":           "want base64 text",
		"created: {}":        "want text",
		"raw: .inf":          "want a finite number",
		`{"ports": [1e999]}`: "f:1: ports[0]: json: cannot unmarshal",
	} {
		assert.ErrorContains(t, one(t, text).Decode(new(object)), want, text)
	}
}

func TestDeferredNode(t *testing.T) {
	for _, text := range []string{"{\"null\": null,\n\"items\": [\n{\"a\": 1},\n{\"a\": 2}]}", "null:\nitems:\n- a: 1\n- a: 2"} {
		var v struct {
			Absent, Null document.Node
			Items        []document.Node
		}
		require.NoError(t, one(t, text).Decode(&v))
		assert.True(t, v.Absent.IsZero())
		assert.False(t, v.Null.IsZero())
		assert.Equal(t, document.KindNull, v.Null.Kind())
		raw, err := v.Absent.JSON()
		assert.NoError(t, err)
		assert.Equal(t, "null", string(raw))

		require.Len(t, v.Items, 2)
		cause := upgradekit.Refuse("Odd", "odd")
		err = v.Items[1].Errorf("it is %w", cause)
		assert.EqualError(t, err, "f:4: items[1]: it is odd")
		assert.ErrorIs(t, err, cause)
		assert.NotErrorIs(t, err, document.ErrMalformed)
		assert.Equal(t, "Odd", upgradekit.Reason(err))
	}
}

func TestNodeOutlivesTheWindow(t *testing.T) {
	text := `{"name": "first"}` + strings.Repeat(`{"name": "later"}`, 20000)
	var first document.Node
	for n, err := range document.Read(strings.NewReader(text), document.Options{}) {
		require.NoError(t, err)
		if first.IsZero() {
			first = n
		}
	}
	var got meta
	require.NoError(t, first.Decode(&got))
	assert.Equal(t, "first", got.Name)
}

// loose takes any JSON, as a version type may that allows an unquoted number.
type loose string

func (l *loose) UnmarshalText(text []byte) error {
	*l = loose(text)
	return nil
}

func (l *loose) UnmarshalJSON(data []byte) error {
	var v any
	err := json.Unmarshal(data, &v)
	*l = loose(fmt.Sprint(v))
	return err
}

// strict refuses null, as metav1.Duration does.
type strict int

func (*strict) UnmarshalJSON([]byte) error { return errors.ErrUnsupported }

func TestOwnUnmarshalers(t *testing.T) {
	var got struct {
		Version loose
		Timeout strict
	}
	require.NoError(t, one(t, "version: 1.30\ntimeout:").Decode(&got))
	assert.Equal(t, loose("1.30"), got.Version)
}
