package document

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/upgradekit/upgradekit/internal/text"
)

// parseYAML parses one document, which starts at start. The lines of the result
// count from the start of doc.
//
// It mends two forms that the YAML specification forbids and kubectl reads: a comment
// with no space before it, as in "a"#note, and a lone dash between brackets, as in [-f, -].
// Each mending parses the document again, so their number and their bytes are bounded.
func parseYAML(start Node, doc []byte) (*yaml.Node, error) {
	if err := checkLineBreaks(start, doc); err != nil {
		return nil, err
	}
	for i := 0; ; i++ {
		root, err := parseStrictly(doc)
		var fault *yaml.LoadError
		if !errors.As(err, &fault) {
			return root, start.locate(err)
		}
		at := 0
		for range fault.Mark.Index { // It counts characters.
			_, size := utf8.DecodeRune(doc[at:])
			at += size
		}
		switch rest := doc[at:]; {
		case i == 100 || i*len(doc) > 16<<20:
		case strings.HasSuffix(fault.Message, "without preceding whitespace") && bytes.HasPrefix(rest, []byte("#")):
			doc = slices.Concat(doc[:at], []byte(" "), rest)
			continue
		case strings.HasSuffix(fault.Message, "cannot start any token") && bytes.HasPrefix(rest, []byte("-")):
			doc = slices.Concat(doc[:at], []byte(`"-"`), rest[1:])
			continue
		}
		return nil, syntaxError(start, bytes.TrimRight(doc, " \t\r\n"), fault)
	}
}

// syntaxError quotes the line of a fault, which shows up a tab, a no-break space or a Markdown fence.
func syntaxError(at Node, doc []byte, fault *yaml.LoadError) error {
	lines := bytes.Split(doc, newline)
	line := fault.Mark.Line
	switch {
	case strings.HasPrefix(fault.Message, "exceeded max depth"):
		return at.locate(errTooDeep)
	case fault.Stage == yaml.ReaderStage: // It has met a control character, and counts no lines.
		line = 1 + slices.IndexFunc(lines, controlCharacter.Match)
	case fault.Message == "could not find expected ':'", fault.Message == "found unexpected end of stream":
		line = fault.ContextMark.Line // where the key or the quote began
	}
	index := min(max(line, 1), len(lines)) - 1
	at.line += index
	problem, ellipsis := text.Clip(fault.Message, maxShown)
	return at.Errorf("%w: %s, at or after %s", errYAMLSyntax, problem+ellipsis, quote(string(bytes.Trim(lines[index], " \r"))))
}

// parseStrictly returns the value of a document, or the library's error.
func parseStrictly(doc []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	// The library stops after the first value, whatever follows.
	for dec := yaml.NewDecoder(bytes.NewReader(doc)); ; {
		var next yaml.Node
		switch err := dec.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case root.Line == 0:
			root = next.Content[0]
		case next.Content[0].Tag != "!!null":
			return nil, errors.New("found a second document after an unusual line break")
		}
	}
}

// countMarks counts the characters that can start a key, an item or a comment.
// Those inside text count too: only the library could tell, and it cannot be stopped.
func countMarks(doc []byte) (marks int64) {
	for i, c := range doc {
		endsWord := i+1 == len(doc) || doc[i+1] <= ' ' || doc[i+1] >= utf8.RuneSelf // YAML has line breaks beyond ASCII.
		if strings.IndexByte(",[{#", c) >= 0 || endsWord && strings.IndexByte(":-?", c) >= 0 {
			marks++
		}
	}
	return marks
}

// yamlChecker applies the limits to a parsed document, so that later walks can
// follow aliases freely. It also makes lines count from the start of the stream.
type yamlChecker struct {
	start  Node
	lines  func() [][]byte
	flow   bool  // the whole document is between brackets
	budget int64 // bytes that aliases may still stand for
}

var (
	// anchorName is narrower than YAML's own rule, under which &min>=1.30 names an empty value.
	anchorName       = regexp.MustCompile(`^[\w-]+$`)
	controlCharacter = regexp.MustCompile(`[^\P{Cc}\t\r\x{85}]`)
	slashComment     = regexp.MustCompile(`(^| )/[/*]`)
)

// check walks y with its aliases expanded. Via is the outermost alias that led to y, if any.
func (c *yamlChecker) check(y *yaml.Node, depth int, via *yaml.Node) error {
	if via != nil {
		c.budget -= int64(16 + len(y.Value)) // so that empty values count too
	} else {
		// Only the source tells >2 from a block that is meant to be empty.
		if y.Style&yaml.FoldedStyle != 0 && y.Value == "" && y.Line <= len(c.lines()) && rangeAtLineEnd.Match(c.lines()[y.Line-1]) {
			y.Tag = lostRange
		}
		y.Line += c.start.line - 1
	}
	switch at := (Node{src: c.start.src, line: y.Line}); {
	case c.budget < 0:
		return at.Errorf("%w: aliases expand to far more than the input's size", ErrTooLarge)
	case depth == maxDepth && len(y.Content) > 0:
		return at.locate(errTooDeep)
	case y.Anchor != "" && !anchorName.MatchString(y.Anchor):
		return at.Errorf("anchor %s: want only letters, digits, - and _, then a space", quote(y.Anchor))
	case c.flow && y.Style == 0 && slashComment.MatchString(y.Value):
		// YAML would take such a comment as part of the next key, and lose that key.
		return at.Errorf("%s looks like a comment: start a comment with #, or quote the text", quote(y.Value))
	case y == via:
		return at.Errorf("anchor %s contains itself", quote(y.Value))
	case y.Alias != nil:
		return c.check(y.Alias, depth, cmp.Or(via, y))
	}
	for _, child := range y.Content {
		if err := c.check(child, depth+1, via); err != nil {
			return err
		}
	}
	return nil
}
