// Package document reads JSON and YAML as people save them; see docs/files.md.
//
// [Read] yields each document of a stream as a lazy [Node], and [Node.Decode] fills a Go
// value from it. A field of type Node puts off decoding, so that one bad entry in a
// list need not spoil the others and can be reported with its line.
package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"sync"

	"go.yaml.in/yaml/v4"
)

// The limits are explained in docs/files.md.
const (
	DefaultMaxDocument = 64 << 20 // the default of [Options.MaxDocument]
	DefaultMaxInput    = 4 << 30  // the default of [Options.MaxInput]

	// An item can be two bytes of input and cost its reader hundreds, so size is also
	// counted in items: those of a list or map that is read, and all of a YAML document.
	maxItems     = 100_000
	bytesPerMark = 64

	maxDepth       = 200
	aliasAllowance = 4 << 20 // bytes that a stream's aliases may stand for, beside
	aliasFactor    = 10      // this many times its YAML
)

// What a function that looks for an end returns in place of an offset.
const (
	more    = -1 - iota // the end lies beyond the given bytes
	notJSON             // the bytes cannot be JSON
	tooDeep             // they nest deeper than maxDepth
)

// Options describe an input. The zero Options are usable.
type Options struct {
	Name        string // the file's name, for errors
	MaxDocument int64  // bytes in one document, which is held in memory; 0 for the default
	MaxInput    int64  // bytes in the whole stream; 0 for the default
	// SplitLists yields a large JSON list of Kubernetes objects as several shorter lists, so
	// that memory follows its largest item.
	SplitLists bool
	// AllowRepeat says whether a key may appear again, with the same value or another. The
	// last then counts. If it is nil, no key may.
	AllowRepeat func(fault error, same bool) bool
}

// Read yields the documents in r that are not blank or null. It holds one at a
// time, but a Node stays valid for as long as the caller keeps it. An error
// ends the sequence; input without a document yields [ErrEmpty].
func Read(r io.Reader, o Options) iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) {
		s := splitter{input: newInput(r, o), aliasBudget: aliasAllowance}
		for empty := true; ; {
			n, err := s.next()
			if err == nil && n.IsZero() && empty {
				err = Node{src: s.src, line: 1}.locate(ErrEmpty)
			}
			if err != nil {
				yield(Node{}, err)
				return
			}
			if n.IsZero() || n.Kind() != KindNull && !yield(n, nil) {
				return
			}
			empty = empty && n.Kind() == KindNull
		}
	}
}

// One returns the only document in r. A second one is an error.
func One(r io.Reader, o Options) (first Node, _ error) {
	for n, err := range Read(r, o) {
		if err != nil || !first.IsZero() {
			return Node{}, cmp.Or(err, n.Errorf("found a second document, want only one"))
		}
		first = n
	}
	return first, nil
}

// splitter cuts the input into documents and tells JSON from YAML for each. The YAML library
// would keep every anchor and comment until the end of the stream, and could not bound a document.
type splitter struct {
	*input
	afterJSON   bool // the last document was JSON, and no separator has followed
	aliasBudget int64
	skipped     int // items of this list that came in earlier documents
}

// next skips what lies between documents, and reads the next one, or returns the zero Node at the end.
func (s *splitter) next() (Node, error) {
	for {
		// Look just far enough to tell a marker: a line can be a whole stream.
		_, err := s.measure(func(b []byte) int {
			if len(bytes.TrimLeft(b, " \t\r")) < len("--- ") {
				return more
			}
			return 0
		})
		b := s.buf.Bytes()
		if err != nil || len(b) == 0 {
			return Node{}, err
		}
		rest := bytes.TrimLeft(b, " \t\r")
		switch {
		case bytes.HasPrefix(rest, bom):
			s.skip(len(b) - len(rest) + len(bom))
			s.afterJSON = false
			s.midLine = false
		case !s.midLine && isMarker(b):
			s.skip(len("---"))
			s.afterJSON = false
		case bytes.HasPrefix(rest, newline):
			blank := b[:len(b)-len(bytes.TrimLeft(b, " \t\r\n"))]
			s.skip(bytes.LastIndexByte(blank, '\n') + 1)
		case len(rest) == 0, rest[0] == '#', bytes.HasPrefix(rest, []byte("// ")), bytes.HasPrefix(b, []byte("%YAM")):
			if _, err := s.take(lineEnd); err != nil {
				return Node{}, err
			}
		case rest[0] == '{', rest[0] == '[':
			return s.nextBracketed()
		case s.afterJSON:
			return Node{}, s.errorAt(0, "unexpected text after a JSON document")
		default:
			return s.nextYAML()
		}
	}
}

// nextBracketed reads a document that is JSON, or else YAML in flow style.
func (s *splitter) nextBracketed() (Node, error) {
	node := Node{src: s.src, line: s.line, skipped: s.skipped}
	s.skipped = 0
	n, err := s.measure(func(b []byte) int {
		n := jsonEnd(b, nil)
		if n == more && s.src.SplitLists && s.takeItems(&node) {
			return 0
		}
		return n
	})
	switch {
	case err != nil || node.raw != nil:
		return node, err
	case n == tooDeep:
		return Node{}, s.errorAt(0, "%w", errTooDeep)
	case n > 0:
		node.raw = validJSON(s.buf.Bytes()[:n])
		if node.raw != nil {
			s.afterJSON = true
			_, err := s.take(func([]byte) int { return n })
			return node, err
		}
	}

	// JSON's own error is the more exact one for what was meant as JSON.
	var jsonErr error
	var syntax *json.SyntaxError
	b := bytes.TrimRight(s.buf.Bytes(), " \t\r\n")
	switch cause := json.NewDecoder(bytes.NewReader(b)).Decode(new(json.RawMessage)); {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		return Node{}, s.errorAt(len(b), "truncated JSON: the document from line %d does not end", s.line)
	case errors.As(cause, &syntax) && bytes.HasPrefix(bytes.TrimLeft(b, "{[ \t\r\n"), []byte(`"`)):
		jsonErr = s.errorAt(max(int(syntax.Offset)-1, 0), "invalid JSON: %w", cause)
	}
	node, err = s.nextYAML()
	if errors.Is(err, errYAMLSyntax) {
		err = cmp.Or(jsonErr, err)
	}
	return node, err
}

func (s *splitter) nextYAML() (Node, error) {
	start := Node{src: s.src, line: s.line}
	s.afterJSON = false
	doc, err := s.take(yamlEnd)
	if err != nil {
		return Node{}, err
	}
	if most := max(s.src.MaxDocument, DefaultMaxDocument) / bytesPerMark; int64(len(doc)) > most && countMarks(doc) > most {
		return Node{}, start.Errorf("%w: the YAML document has over %d keys, items and comments; split it, or use JSON", ErrTooLarge, most)
	}
	root, err := parseYAML(start, doc)
	if err != nil {
		return Node{}, err
	}
	c := yamlChecker{start: start, flow: root.Style&yaml.FlowStyle != 0}
	c.lines = sync.OnceValue(func() [][]byte { return bytes.Split(doc, newline) })
	c.budget = min(s.aliasBudget+aliasFactor*int64(len(doc)), max(s.src.MaxDocument, aliasAllowance))
	err = c.check(root, 0, nil)
	s.aliasBudget = c.budget
	return Node{src: s.src, line: root.Line, yaml: root}, err
}

// isMarker reports whether a line starts or ends a YAML document. Nothing
// inside a document may look like that, not even in a quoted string.
func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) &&
		(len(line) == 3 || line[3] <= ' ')
}

// yamlEnd finds the next line that has a marker, or starts another file.
func yamlEnd(b []byte) int {
	for i := indexOrLen(b, '\n') + 1; i+len("---") < len(b); i += indexOrLen(b[i:], '\n') + 1 {
		if isMarker(b[i:]) || bytes.HasPrefix(b[i:], bom) {
			return i
		}
	}
	return more // A marker with nothing after it may yet prove to be text, such as "---x".
}
