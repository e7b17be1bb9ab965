package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// Kind is the type of a value in the input.
type Kind string

// The kinds of value. A YAML timestamp is a string.
const (
	KindNull   Kind = "null"
	KindBool   Kind = "boolean"
	KindNumber Kind = "number"
	KindString Kind = "string"
	KindList   Kind = "list"
	KindMap    Kind = "map"
)

// Node is a value that has been parsed but not decoded. It is immutable, and
// keeps its whole document in memory. The zero Node stands for an absent key,
// and reads as null.
type Node struct {
	src     *source
	path    *path
	line    int
	raw     []byte     // validated JSON, or
	yaml    *yaml.Node // checked YAML, never an alias
	skipped int        // for a part of a list, and its items: how many came before; see [Options.SplitLists]
}

// source is what the nodes of a stream share.
type source struct {
	name     string
	repeated func(fault error, same bool) bool
	fields   sync.Map // reflect.Type to []field
	// unknown is set for [Node.DecodeExactly].
	unknown func(path string, value Node) error
}

func (s *source) String() string { return cmp.Or(s.name, "input") }

// path leads from a value up to its document. It is only spelled out for errors.
type path struct {
	parent *path
	key    string
	index  int // -1 in a map
}

func (p *path) String() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return p.parent.String() + "[" + strconv.Itoa(p.index) + "]"
	case p.key == "" || len(p.key) > maxShown || strings.ContainsAny(p.key, ". ") || !strconv.CanBackquote(p.key):
		return p.parent.String() + "[" + quote(p.key) + "]"
	case p.parent == nil:
		return p.key
	}
	return p.parent.String() + "." + p.key
}

// IsZero reports whether n is the zero Node. An explicit null is not.
func (n Node) IsZero() bool { return n.src == nil }

// Line returns the line where n starts, counted from 1 over the whole stream.
func (n Node) Line() int { return n.line }

// Kind returns the type of n.
func (n Node) Kind() Kind {
	switch {
	case n.raw != nil:
		return jsonKind(n.raw)
	case n.yaml != nil:
		return yamlKind(n.yaml)
	}
	return KindNull
}

// Errorf returns an [*Error] at the file, line and field of n. Its reason is
// that of an error wrapped with %w, or else Malformed.
func (n Node) Errorf(format string, args ...any) error {
	e := &Error{Line: n.line, Field: n.path.String(), Err: fmt.Errorf(format, args...)}
	if n.src != nil {
		e.File = n.src.name
	}
	return e
}

func (n Node) mismatch(want string) error {
	switch kind := n.Kind(); kind {
	case KindMap, KindList:
		return n.Errorf("found a %s, want %s", kind, want)
	default:
		return n.Errorf("found %s, want %s", quote(n.text()), want)
	}
}

// text returns a scalar as written, without its quotes and escapes.
func (n Node) text() string {
	if n.yaml != nil {
		return n.yaml.Value
	}
	return jsonText(n.raw)
}

// entry is a key of a map with its value.
type entry struct {
	key    string
	line   int // of the key
	origin int // tells apart the maps that YAML merges into one; from 1
	value  Node
}

// entries visits the entries of a map, repeated and overridden ones included.
func (n Node) entries(visit func(entry) error) error {
	if n.yaml != nil {
		return n.yamlEntries(n.yaml, new(int), visit)
	}
	for c := n.cursor(); ; {
		key, keyLine := c.next()
		if key == nil {
			return nil
		}
		raw, line := c.next()
		if err := visit(entry{jsonText(key), keyLine, 1, Node{src: n.src, line: line, raw: raw, skipped: n.skipped}}); err != nil {
			return err
		}
	}
}

// claim is where a key was first seen. The zero claim means nowhere.
type claim struct {
	origin, line int
	value        Node
}

// use returns the value of e, an entry of n, and records it in first. The
// result is the zero Node if an earlier entry overrides e.
func (n Node) use(e entry, first *claim) (Node, error) {
	e.value.path = &path{n.path, e.key, -1}
	switch first.origin {
	case 0:
		*first = claim{e.origin, e.line, e.value}
		return e.value, nil
	case e.origin:
		at := e.value
		at.line = e.line
		err := at.Errorf("repeats the key on line %d", first.line)
		if n.src.repeated == nil || !n.src.repeated(err, e.value.isSame(first.value)) {
			return Node{}, err
		}
		return e.value, nil
	}
	return Node{}, nil
}

// isSame reports whether two values are equal as they are written.
func (n Node) isSame(o Node) bool {
	if kind := n.Kind(); kind != KindMap && kind != KindList {
		return kind == o.Kind() && n.text() == o.text()
	}
	a, errA := n.JSON()
	b, errB := o.JSON()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// FirstLine returns the first entry of a map, quoted, if its value is no map or list.
func (n Node) FirstLine() (line string) {
	_ = n.entries(func(e entry) error { // Its error only ends the visit.
		if kind := e.value.Kind(); kind != KindMap && kind != KindList {
			line = quote(e.key + ": " + e.value.text())
		}
		return io.EOF
	})
	return line
}

// eachKey visits each key of a map once, up to the limit on their number.
func (n Node) eachKey(visit func(key string, value Node) error) error {
	seen := map[string]claim{}
	return n.entries(func(e entry) error {
		first := seen[e.key]
		value, err := n.use(e, &first)
		if value.IsZero() {
			return err
		}
		if len(seen) == maxItems {
			return n.tooManyKeys()
		}
		seen[e.key] = first
		return visit(e.key, value)
	})
}

func (n Node) tooManyKeys() error {
	return n.Errorf("%w: the map has over %d keys", ErrTooLarge, maxItems)
}

// eachItem visits the items of a list, up to the limit on their number.
func (n Node) eachItem(visit func(i int, item Node) error) error {
	step := func(i int, item Node) error {
		if i+n.skipped == maxItems {
			return n.Errorf("%w: the list has over %d items", ErrTooLarge, maxItems)
		}
		item.path = &path{parent: n.path, index: i + n.skipped}
		return visit(i, item)
	}
	if n.yaml != nil {
		for i, y := range n.yaml.Content {
			if err := step(i, yamlNode(n.src, nil, y)); err != nil {
				return err
			}
		}
		return nil
	}
	c := n.cursor()
	for i := 0; ; i++ {
		raw, line := c.next()
		if raw == nil {
			return nil
		}
		if err := step(i, Node{src: n.src, line: line, raw: raw}); err != nil {
			return err
		}
	}
}

// checkItems applies the limit on items to JSON that is passed on undecoded.
func (n Node) checkItems() error {
	if bytes.Count(n.raw, []byte(",")) < maxItems {
		return nil
	}
	switch n.Kind() {
	case KindList:
		return n.eachItem(func(_ int, item Node) error { return item.checkItems() })
	case KindMap:
		keys := 0
		return n.entries(func(e entry) error {
			if keys == maxItems {
				return n.tooManyKeys()
			}
			keys++
			e.value.path = &path{n.path, e.key, -1}
			return e.value.checkItems()
		})
	}
	return nil
}

// JSON returns n as compact JSON, in new memory. Keys keep their order, and
// numbers their spelling where JSON allows it. JSON input is passed on as it
// is; YAML fails on what JSON cannot say, such as .inf, and on a repeated key.
// Both fail on a list or map that is over the limit on items.
func (n Node) JSON() (json.RawMessage, error) {
	var buf bytes.Buffer
	if err := n.writeJSON(&buf); err != nil {
		return nil, err
	}
	return buf.Bytes(), nil
}

func (n Node) writeJSON(buf *bytes.Buffer) error {
	if n.raw != nil {
		if err := n.checkItems(); err != nil {
			return err
		}
		return json.Compact(buf, n.raw)
	}
	if err := n.checkTag(); err != nil {
		return err
	}
	start := buf.Len()
	separate := func() {
		if buf.Len() > start+1 {
			buf.WriteByte(',')
		}
	}
	switch n.Kind() {
	case KindMap:
		buf.WriteByte('{')
		defer buf.WriteByte('}')
		return n.eachKey(func(key string, value Node) error {
			separate()
			if err := writeScalar(buf, key); err != nil {
				return err
			}
			buf.WriteByte(':')
			return value.writeJSON(buf)
		})
	case KindList:
		buf.WriteByte('[')
		defer buf.WriteByte(']')
		return n.eachItem(func(_ int, item Node) error {
			separate()
			return item.writeJSON(buf)
		})
	case KindNumber:
		if text := []byte(n.text()); json.Valid(text) && !isSpace(text[0]) && jsonKind(text) == KindNumber {
			return json.Compact(buf, text)
		}
	}
	v, err := n.generic()
	if err != nil {
		return err
	}
	return writeScalar(buf, v)
}

func writeScalar(buf *bytes.Buffer, v any) error {
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false) // Version ranges are full of < and >.
	if err := enc.Encode(v); err != nil {
		return err
	}
	buf.Truncate(buf.Len() - len("\n"))
	return nil
}
