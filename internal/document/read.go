package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
)

const (
	// DefaultMaxDocument is the default of [Options.MaxDocument].
	DefaultMaxDocument = 64 << 20
	// DefaultMaxInput is the default of [Options.MaxInput].
	DefaultMaxInput = 4 << 30

	maxDepth = 200

	// An item can be two bytes of input and cost its reader hundreds, so a limit
	// on bytes alone does not bound memory. maxItems is for a list or map that
	// is decoded. A YAML document is parsed whole, so it may have one mark for
	// each bytesPerMark of its size limit.
	maxItems     = 100_000
	bytesPerMark = 64

	// Over a whole stream, aliases may stand for aliasAllowance bytes plus
	// aliasFactor times the YAML read so far.
	aliasAllowance = 4 << 20
	aliasFactor    = 10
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
	o.MaxDocument = cmp.Or(o.MaxDocument, DefaultMaxDocument)
	o.MaxInput = cmp.Or(o.MaxInput, DefaultMaxInput)
	return func(yield func(Node, error) bool) {
		s := splitter{input: newInput(r, o), aliasBudget: aliasAllowance}
		for empty := true; ; {
			n, err := s.next()
			switch {
			case err != nil:
				yield(Node{}, err)
				return
			case n.IsZero():
				if empty {
					yield(Node{}, s.errorf(1, "%w", ErrEmpty))
				}
				return
			case n.Kind() != KindNull:
				empty = false
				if !yield(n, nil) {
					return
				}
			}
		}
	}
}

// One returns the only document in r. A second one is an error.
func One(r io.Reader, o Options) (Node, error) {
	var first Node
	for n, err := range Read(r, o) {
		if err != nil {
			return Node{}, err
		}
		if !first.IsZero() {
			return Node{}, n.Errorf("found a second document, want only one")
		}
		first = n
	}
	return first, nil
}

// splitter cuts the input into documents and tells JSON from YAML for each.
// The YAML library could do the cutting, but it would keep every anchor and
// comment until the end of the stream, and could not bound a document.
type splitter struct {
	*input
	afterJSON   bool // the last document was JSON, and no separator has followed
	aliasBudget int64
	skipped     int // items of this list that came in earlier documents
}

// next returns the zero Node at the end of the input.
func (s *splitter) next() (Node, error) {
	first, err := s.skipGap()
	switch {
	case err != nil || s.buf.Len() == 0:
		return Node{}, err
	case first == '{' || first == '[':
		return s.nextBracketed()
	case s.afterJSON:
		return Node{}, s.errorf(s.line, "unexpected text after a JSON document")
	}
	return s.nextYAML(false)
}

// skipGap consumes what lies between documents, and returns the first byte of
// the next one. That document's indentation stays, as it matters to YAML.
func (s *splitter) skipGap() (byte, error) {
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
			return 0, err
		}
		rest := bytes.TrimLeft(b, " \t\r")
		n, isBOM := 0, bytes.HasPrefix(rest, bom)
		switch {
		case isBOM:
			n, s.afterJSON = len(b)-len(rest)+len(bom), false
		case !s.midLine && isMarker(b):
			n, s.afterJSON = len("---"), false
		case bytes.HasPrefix(rest, newline):
			// A run of blank lines goes at once, as far as take allows.
			run := b[:min(int64(len(b)-len(bytes.TrimLeft(b, " \t\r\n"))), s.opts.MaxDocument)]
			n = max(lineEnd(b), bytes.LastIndexByte(run, '\n')+1)
		case len(rest) == 0 || rest[0] == '#',
			bytes.HasPrefix(rest, []byte("// ")), bytes.HasPrefix(b, []byte("%YAM")):
			n, err = s.measure(lineEnd)
			if err != nil {
				return 0, err
			}
			if n == more {
				n = s.buf.Len()
			}
		default:
			return rest[0], nil
		}
		if _, err := s.take(n); err != nil {
			return 0, err
		}
		s.midLine = s.midLine && !isBOM
	}
}

// nextBracketed reads a document that is JSON, or else YAML in flow style.
func (s *splitter) nextBracketed() (Node, error) {
	var part listPart
	n, err := s.measure(func(b []byte) int {
		n := jsonEnd(b)
		if n == more && s.opts.SplitLists && part.find(b) {
			return 0
		}
		return n
	})
	skipped := s.skipped
	s.skipped = 0
	switch {
	case part.raw != nil:
		s.skipped = skipped + part.items
		return s.takePart(part, skipped)
	case err != nil && !errors.Is(err, ErrTooLarge):
		return Node{}, err
	case n == tooDeep:
		return Node{}, s.errorf(s.line, "%w: nested more than %d deep", ErrTooLarge, maxDepth)
	case n > 0:
		if raw := validJSON(s.buf.Bytes()[:n]); raw != nil {
			node := Node{src: s.src, line: s.line, raw: raw, skipped: skipped}
			s.afterJSON = true
			_, err := s.take(n)
			return node, err
		}
	}

	// JSON's own error is the more exact one for what was meant as JSON.
	var jsonErr error
	b := s.buf.Bytes()
	meantJSON := bytes.HasPrefix(bytes.TrimLeft(b, "{[ \t\r\n"), []byte(`"`))
	var syntax *json.SyntaxError
	switch cause := json.NewDecoder(bytes.NewReader(b)).Decode(new(json.RawMessage)); {
	case errors.As(cause, &syntax) && meantJSON:
		jsonErr = s.errorf(s.lineAt(max(int(syntax.Offset)-1, 0)), "invalid JSON: %w", cause)
	case errors.Is(cause, io.ErrUnexpectedEOF) && err == nil && n == more:
		last := len(bytes.TrimRight(b, " \t\r\n"))
		return Node{}, s.errorf(s.lineAt(last), "truncated JSON: the document from line %d does not end", s.line)
	}
	if err != nil {
		return Node{}, cmp.Or(jsonErr, err)
	}
	s.afterJSON = false
	node, err := s.nextYAML(true)
	if err != nil && jsonErr != nil && errors.Is(err, errYAMLSyntax) {
		err = jsonErr
	}
	return node, err
}

func (s *splitter) nextYAML(bracketed bool) (Node, error) {
	n, err := s.measure(yamlEnd)
	if err != nil {
		return Node{}, err
	}
	if n == more {
		n = s.buf.Len()
	}
	line := s.line
	text, err := s.take(n)
	if err != nil {
		return Node{}, err
	}
	if most := max(s.opts.MaxDocument, DefaultMaxDocument) / bytesPerMark; int64(n) > most && countMarks(text) > most {
		return Node{}, s.errorf(line, "%w: the YAML document has over %d keys, items and comments; split it, or use JSON", ErrTooLarge, most)
	}
	root, err := parseYAML(Node{src: s.src, line: line}, text)
	if err != nil {
		return Node{}, err
	}
	s.aliasBudget += aliasFactor * int64(n)
	budget := min(s.aliasBudget, max(s.opts.MaxDocument, aliasAllowance))
	c := yamlChecker{src: s.src, firstLine: line, bracketed: bracketed, budget: budget}
	if _, err := c.check(root, 0); err != nil {
		return Node{}, err
	}
	s.aliasBudget -= budget - c.budget
	return yamlNode(s.src, nil, root), nil
}

func lineEnd(b []byte) int {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		return i + 1
	}
	return more
}

// isMarker reports whether a line starts or ends a YAML document. Nothing
// inside a document may look like that, not even in a quoted string.
func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) &&
		(len(line) == 3 || isSpace(line[3]))
}

// yamlEnd finds the next line that has a marker, or starts another file.
func yamlEnd(b []byte) int {
	for i := 0; ; {
		n := lineEnd(b[i:])
		if n == more {
			return more
		}
		// A marker with nothing after it may yet prove to be text, such as "---x".
		// At the very end of the input, parseYAML skips it.
		i += n
		if len(b)-i > 3 && (isMarker(b[i:]) || bytes.HasPrefix(b[i:], bom)) {
			return i
		}
	}
}
