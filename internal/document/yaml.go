package document

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var errYAMLSyntax = errors.New("invalid YAML")

// parseYAML parses one document that starts at firstLine of its stream. The
// library is given a blank line first, as it omits line 1 from its errors.
func parseYAML(src *source, text []byte, firstLine int) (*yaml.Node, error) {
	dec := yaml.NewDecoder(io.MultiReader(bytes.NewReader(newline), bytes.NewReader(text)))
	var doc yaml.Node
	err := dec.Decode(&doc)
	if errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	}
	// The library stops after the first value, whatever follows.
	for err == nil {
		var rest yaml.Node
		if err = dec.Decode(&rest); err == nil && yamlKind(rest.Content[0]) != KindNull {
			err = errors.New("found a second document after an unusual line break")
		}
	}
	if errors.Is(err, io.EOF) {
		return doc.Content[0], nil
	}
	line, problem := locate(err, text)
	at := Node{src: src, line: firstLine + line}
	if strings.HasPrefix(problem, "exceeded max depth") {
		return nil, at.Errorf("%w: nested more than %d deep", ErrTooLarge, maxDepth)
	}
	// Quoting the line shows up a tab, a no-break space or a Markdown fence.
	for range line {
		_, text, _ = bytes.Cut(text, newline)
	}
	text, _, _ = bytes.Cut(text, newline)
	return nil, at.Errorf("%w: %s, at or after %q", errYAMLSyntax, clip(problem), clip(strings.Trim(string(text), " \r")))
}

// countMarks counts the characters that can start a key, an item or a comment.
// Those inside text count too: only the library could tell, and it cannot be stopped.
func countMarks(text []byte) (marks int64) {
	for i, c := range text {
		switch c {
		case ',', '[', '{', '#':
			marks++
		case ':', '-', '?':
			// YAML also has line breaks beyond ASCII.
			if i+1 == len(text) || isSpace(text[i+1]) || text[i+1] >= utf8.RuneSelf {
				marks++
			}
		}
	}
	return marks
}

// locate splits an error of the library into a line of text, from 0, and the rest.
func locate(err error, text []byte) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, problem, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		// The library's parser counts lines from 0, and its scanner from 1.
		switch strings.TrimPrefix(problem, "did not find expected ") {
		case "<document start>", "node content", "'-' indicator", "key", "',' or ']'", "',' or '}'", "found undefined tag handle":
			line++
		}
		return max(0, min(line-2, bytes.Count(bytes.TrimSpace(text), newline))), problem
	}
	offset := bytes.IndexFunc(text, func(r rune) bool {
		return r < ' ' && !isSpace(byte(r)) || 0x7f <= r && r < 0xa0 && r != 0x85
	})
	if rest, ok := strings.CutPrefix(problem, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		offset = bytes.Index(text, []byte("*"+name))
	}
	return bytes.Count(text[:max(offset, 0)], newline), problem
}

// yamlChecker applies the limits to a parsed document, so that later walks can
// follow aliases freely. It also makes lines count from the start of the stream.
type yamlChecker struct {
	src       *source
	firstLine int
	bracketed bool
	budget    int64                 // bytes that aliases may still stand for
	anchors   map[*yaml.Node]extent // those that have ended
}

// extent measures a value with its aliases expanded.
type extent struct {
	size   int64
	height int
}

func (c *yamlChecker) check(y *yaml.Node, depth int) (extent, error) {
	const nodeSize = 16 // so that empty values count too
	y.Line += c.firstLine - 2
	at := Node{src: c.src, line: y.Line}
	e := extent{size: nodeSize + int64(len(y.Value))}
	switch y.Kind {
	case yaml.AliasNode:
		var ended bool
		if e, ended = c.anchors[y.Alias]; !ended {
			return e, at.Errorf("anchor %q contains itself", clip(y.Value))
		}
		if c.budget -= e.size; c.budget < 0 {
			return e, at.Errorf("%w: aliases expand to far more than the input's size", ErrTooLarge)
		}
	case yaml.ScalarNode:
		// YAML would take such a comment as part of the next key, and lose that key.
		if c.bracketed && y.Style == 0 && hasSlashComment(y.Value) {
			return e, at.Errorf("%q looks like a comment: start a comment with #, or quote the text", clip(y.Value))
		}
	default:
		e.height = 1
	}
	if depth+e.height > maxDepth {
		return e, at.Errorf("%w: nested more than %d deep", ErrTooLarge, maxDepth)
	}
	for _, child := range y.Content {
		ce, err := c.check(child, depth+1)
		if err != nil {
			return e, err
		}
		e = extent{e.size + ce.size, max(e.height, ce.height+1)}
	}
	if y.Anchor != "" {
		if c.anchors == nil {
			c.anchors = map[*yaml.Node]extent{}
		}
		c.anchors[y] = e
	}
	return e, nil
}

func hasSlashComment(s string) bool {
	s = " " + s
	return strings.Contains(s, " //") || strings.Contains(s, " /*")
}

// yamlNode follows an alias, but keeps the line where it is used.
func yamlNode(src *source, p *path, y *yaml.Node) Node {
	n := Node{src: src, path: p, line: y.Line, yaml: y}
	if y.Kind == yaml.AliasNode {
		n.yaml = y.Alias
	}
	return n
}

func yamlKind(y *yaml.Node) Kind {
	switch y.Kind {
	case yaml.MappingNode:
		return KindMap
	case yaml.SequenceNode:
		return KindList
	}
	switch y.Tag {
	case "!!null":
		return KindNull
	case "!!bool":
		return KindBool
	case "!!int", "!!float":
		return KindNumber
	}
	return KindString
}

// yamlEntries visits the entries of m, which is n or a map merged into it:
// first its own, then those that it merges, which is their order of precedence.
func (n Node) yamlEntries(m *yaml.Node, origins *int, visit func(entry) error) error {
	*origins++
	origin := *origins
	var merged []*yaml.Node
	for i := 0; i < len(m.Content); i += 2 {
		key, value := yamlNode(n.src, n.path, m.Content[i]), yamlNode(n.src, n.path, m.Content[i+1])
		switch {
		case key.yaml.Kind != yaml.ScalarNode:
			return key.Errorf("found a %s as a key, want text", key.Kind())
		case key.yaml.Tag != "!!merge":
			if err := visit(entry{key.yaml.Value, key.line, origin, value}); err != nil {
				return err
			}
		case value.Kind() == KindList:
			merged = append(merged, value.yaml.Content...)
		default:
			merged = append(merged, m.Content[i+1])
		}
	}
	for _, y := range merged {
		from := yamlNode(n.src, n.path, y)
		if from.Kind() != KindMap {
			return from.mismatch("a map to merge")
		}
		if err := n.yamlEntries(from.yaml, origins, visit); err != nil {
			return err
		}
	}
	return nil
}
