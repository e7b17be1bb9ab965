package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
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

// Node is a value that has been parsed but not decoded. It is immutable, and keeps its
// whole document in memory. The zero Node stands for an absent key, and reads as null.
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
	Options
	fields  sync.Map                            // reflect.Type to []field
	unknown func(path string, value Node) error // set for [Node.DecodeExactly]
}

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
	}
	return strings.TrimPrefix(p.parent.String()+"."+p.key, ".")
}

// IsZero reports whether n is the zero Node. An explicit null is not.
func (n Node) IsZero() bool { return n.src == nil }

// Line returns the line where n starts, counted from 1 over the whole stream.
func (n Node) Line() int { return n.line }

// Kind returns the type of n.
func (n Node) Kind() Kind {
	switch {
	case n.raw != nil:
		return cmp.Or(jsonKinds[n.raw[0]], KindNumber)
	case n.yaml == nil:
		return KindNull
	case n.yaml.Kind == yaml.MappingNode:
		return KindMap
	case n.yaml.Kind == yaml.SequenceNode:
		return KindList
	}
	return cmp.Or(yamlKinds[n.yaml.Tag], KindString)
}

var (
	jsonKinds = [256]Kind{'{': KindMap, '[': KindList, '"': KindString, 't': KindBool, 'f': KindBool, 'n': KindNull}
	yamlKinds = map[string]Kind{"!!null": KindNull, "!!bool": KindBool, "!!int": KindNumber, "!!float": KindNumber}
)

// Errorf returns an [*Error] at the file, line and field of n. Its reason is
// that of an error wrapped with %w, or else Malformed.
func (n Node) Errorf(format string, args ...any) error {
	file := cmp.Or(n.src, new(source)).Name
	return &Error{File: file, Line: n.line, Field: n.path.String(), Err: fmt.Errorf(format, args...)}
}

// locate gives err, if there is one, the place of n.
func (n Node) locate(err error) error {
	if err == nil {
		return nil
	}
	return n.Errorf("%w", err)
}

func (n Node) mismatch(want string) error {
	if n.isScalar() {
		return n.Errorf("found %s, want %s", quote(n.text()), want)
	}
	return n.Errorf("found a %s, want %s", n.Kind(), want)
}

func (n Node) isScalar() bool { return n.Kind() != KindMap && n.Kind() != KindList }

// text returns a scalar as written, without its quotes and escapes.
func (n Node) text() string {
	switch {
	case n.yaml != nil:
		return n.yaml.Value
	case n.raw[0] != '"':
		return string(n.raw)
	case bytes.IndexByte(n.raw, '\\') < 0:
		return string(n.raw[1 : len(n.raw)-1])
	}
	var s string
	_ = json.Unmarshal(n.raw, &s) // A valid string cannot fail.
	return s
}

// JSON returns n as compact JSON, in new memory. Keys keep their order, and
// numbers their spelling where JSON allows it. JSON input is passed on as it
// is; YAML fails on what JSON cannot say, such as .inf, and on a repeated key.
func (n Node) JSON() (json.RawMessage, error) {
	var parts [][]byte
	switch kind := n.Kind(); {
	case n.raw != nil:
		return marshal(json.RawMessage(n.raw))
	case n.checkTag() != nil:
		return nil, n.checkTag()
	case kind == KindMap:
		err := n.eachKey(func(key string, value Node) error {
			k, _ := marshal(key) // A string cannot fail.
			v, err := value.JSON()
			parts = append(parts, slices.Concat(k, []byte(":"), v))
			return err
		})
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(","))), err
	case kind == KindList:
		err := n.children(func(_ int, item Node) error {
			v, err := item.JSON()
			parts = append(parts, v)
			return err
		})
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(","))), err
	case kind == KindNull:
		return marshal(nil)
	case kind == KindString:
		return marshal(n.text())
	}
	if raw, err := marshal(json.Number(n.text())); err == nil {
		return raw, nil
	}
	var v any // from a spelling such as 0x10 or True
	err := n.yaml.Decode(&v)
	if raw, failed := marshal(v); err == nil && failed == nil {
		return raw, nil
	}
	return nil, n.mismatch("a finite number")
}

func marshal(v any) (json.RawMessage, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false) // Version ranges are full of < and >.
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), newline), err
}
