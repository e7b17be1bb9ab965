package document

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"
)

// splitAbove is more than an API server stores of one object, so only a list is that large.
const splitAbove = 2 << 20

// listPart is the start of a JSON list, as a list of its own.
type listPart struct {
	raw         []byte
	items       int
	head, after int // the offsets of the first item, and of the first that is left
}

// listHead matches up to the first item. Before it, kubectl and the server print only text and metadata.
var listHead = regexp.MustCompile(`^\s*\{(?:\s*"\w+"\s*:\s*(?:"[^"\\]*"|\{[^{}]*\})\s*,)*\s*"items"\s*:\s*\[`)

// find reports whether b starts with a list that has whole items in it, and more to come.
func (p *listPart) find(b []byte) bool {
	if len(b) < splitAbove {
		return false
	}
	head := listHead.Find(b[:4<<10])
	end, items := len(head), 0
	for at := end; head != nil; items++ {
		rest := bytes.TrimLeft(b[at:], " \t\r\n")
		n := jsonEnd(rest)
		if n < 0 || rest[0] != '{' {
			break
		}
		next, isMore := bytes.CutPrefix(bytes.TrimLeft(rest[n:], " \t\r\n"), []byte(","))
		if !isMore || !bytes.HasPrefix(bytes.TrimLeft(next, " \t\r\n"), []byte("{")) {
			break
		}
		at = len(b) - len(next)
		end = at - 1
	}
	// kubectl prints the list's kind last, but then each item has its own.
	tail := `]}`
	if !bytes.Contains(head, []byte(`"kind"`)) {
		tail = `],"kind":"List"}`
	}
	raw := slices.Concat(b[:end], []byte(tail))
	if items == 0 || !json.Valid(raw) {
		return false
	}
	var first struct{ Kind string }
	_ = json.NewDecoder(bytes.NewReader(raw[len(head):])).Decode(&first) // Without a kind the list stays whole.
	if tail != `]}` && first.Kind == "" {
		return false
	}
	*p = listPart{raw: raw, items: items, head: len(head), after: end + 1}
	return true
}

// takePart consumes a part's items, and puts the list's head on one line before the rest.
func (s *splitter) takePart(p listPart, skipped int) (Node, error) {
	node := Node{src: s.src, line: s.line, raw: p.raw, skipped: skipped}
	b := s.buf.Bytes()
	line := s.lineAt(p.after)
	if !utf8.Valid(b[:p.after]) {
		_, err := s.take(p.after) // It says where.
		return Node{}, err
	}
	copy(b[p.after-p.head:], bytes.ReplaceAll(b[:p.head], newline, []byte(" ")))
	s.buf.Next(p.after - p.head)
	s.line = line
	s.midLine = true
	return node, nil
}
