package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// jsonEnd returns the offset after the object or array that b starts with, and passes its comments to visit.
func jsonEnd(b []byte, visit func(comment []byte)) int {
	depth := 0
	for i := 0; i < len(b); i++ {
		switch c := b[i]; c {
		case ' ', '\n', '\t', '\r', ',', ':':
		case '"':
			n := stringEnd(b[i:])
			if n == more {
				return more
			}
			i += n - 1
		case '/':
			n := commentEnd(b[i:])
			if n < 0 {
				return n
			}
			if visit != nil {
				visit(b[i : i+n])
			}
			i += n - 1
		case '{', '[':
			depth++
			if depth > maxDepth {
				return tooDeep
			}
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		default:
			if strings.IndexByte("0123456789+-.Etruefalsn", c) < 0 {
				return notJSON
			}
		}
	}
	return more
}

// stringEnd returns the offset after the string that b starts with.
func stringEnd(b []byte) int {
	for i := 1; ; i++ {
		i += indexOrLen(b[i:], '"')
		if i == len(b) {
			return more
		}
		escapes := 0
		for b[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

// commentEnd returns the offset after the // or /* */ comment that b starts with.
func commentEnd(b []byte) int {
	if len(b) > 1 && b[1] != '/' && b[1] != '*' {
		return notJSON
	}
	return cmp.Or(len(jsonComment.Find(b)), more)
}

var jsonComment = regexp.MustCompile(`^(?://.*\n|/\*(?s:.*?)\*/)`)

// validJSON returns a copy of b, which jsonEnd has measured, with its comments
// turned to spaces. It returns nil if that is not valid JSON.
func validJSON(b []byte) []byte {
	b = bytes.Clone(bytes.TrimSpace(b))
	if json.Valid(b) {
		return b
	}
	jsonEnd(b, func(comment []byte) {
		for line := range bytes.SplitSeq(comment, newline) {
			copy(line, bytes.Repeat([]byte(" "), len(line)))
		}
	})
	if json.Valid(b) {
		return b
	}
	return nil
}

// cutValue removes the next key or value from n, which is the rest of a valid
// object or array, and returns it with its line. It returns nil after the last.
func (n *Node) cutValue() (raw []byte, line int) {
	start := len(n.raw) - len(bytes.TrimLeft(n.raw, " \t\r\n,:"))
	b, end := n.raw[start:], 0
	switch b[0] {
	case '}', ']':
		return nil, 0
	case '"':
		end = stringEnd(b)
	case '{', '[':
		end = jsonEnd(b, nil)
	default:
		end = bytes.IndexAny(b, ",]} \t\r\n")
	}
	line = n.line + bytes.Count(n.raw[:start], newline)
	n.line = line + bytes.Count(b[:end], newline)
	n.raw = b[end:]
	return b[:end], line
}

const splitAbove = 2 << 20 // more than an API server stores of one object, so only a list is that large

var (
	// listHead matches up to the first item. Before it, kubectl and the server print only text and metadata.
	listHead     = regexp.MustCompile(`^\s*\{(?:\s*"\w+"\s*:\s*(?:"[^"\\]*"|\{[^{}]*\})\s*,)*\s*"items"\s*:\s*\[\s*`)
	betweenItems = regexp.MustCompile(`^\s*,\s*\{`)
)

// takeItems moves the whole items at the start of the window into part, as a list of their
// own, if more are to come. The list's head stays in the window, on one line before the rest.
func (s *splitter) takeItems(part *Node) bool {
	b := s.buf.Bytes()
	if len(b) < splitAbove {
		return false
	}
	head := listHead.Find(b[:4<<10])
	end, next, items := 0, len(head), 0
	for ; head != nil; items++ {
		n := jsonEnd(b[next:], nil)
		gap := betweenItems.Find(b[next+max(n, 0):])
		if n < 0 || gap == nil {
			break
		}
		end = next + n
		next = end + len(gap) - 1
	}
	// kubectl prints the list's kind last, but then each item has its own.
	tail := `]}`
	var first struct{ Kind string }
	if !bytes.Contains(head, []byte(`"kind"`)) {
		tail = `],"kind":"List"}`
		if json.NewDecoder(bytes.NewReader(b[len(head):])).Decode(&first) != nil || first.Kind == "" {
			return false
		}
	}
	part.raw = validJSON(slices.Concat(b[:end], []byte(tail)))
	if part.raw == nil {
		return false
	}
	s.skip(next - len(head))
	s.line += bytes.Count(b[next-len(head):next], newline)
	copy(b[next-len(head):], bytes.Map(func(r rune) rune { return max(r, ' ') }, head))
	s.skipped = part.skipped + items
	return true
}
