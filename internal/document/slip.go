package document

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// isStray reports whether a person would not take r for part of a key: it is blank or
// invisible, or a quote, which becomes part of a key if it is curly or follows such a blank.
func isStray(r rune) bool {
	return r == '\u2800' || unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Quotation_Mark,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// endsName reports whether r is unlikely in the name of a field.
func endsName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
}

var (
	separator      = regexp.MustCompile(`^[:=：﹕︓∶꞉＝]`)
	qualifier      = regexp.MustCompile(`^:\pL[\pL\d_./:-]*$`) // as in the key "name:en"
	rangeAtLineEnd = regexp.MustCompile(`\s>[1-9]\s*(#.*)?$`)
	standardTags   = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!binary", "!!merge", "!!value"}
)

// checkUnknownKey returns an error if e, an entry of n that matches no field, was meant to
// match one. Unknown keys are ignored, so such a slip would drop the field without a word.
func (n Node) checkUnknownKey(e entry, fields []field, belowField bool) error {
	if !strings.ContainsFunc(e.key, endsName) && !strings.HasPrefix(e.key, "-") {
		return nil
	}
	n.line = e.line
	inBraces := n.yaml != nil && n.yaml.Style&yaml.FlowStyle != 0
	// A slip in a merge key drops all the fields that it would bring.
	for _, f := range append(slices.Clip(fields), field{name: "<<"}) {
		rest, ok := cutName(e.key, f.name)
		visible := strings.TrimFunc(rest, isStray)
		switch {
		case !ok || e.key == f.name:
		case visible == "":
			stray, _ := utf8.DecodeRuneInString(e.key[strings.IndexFunc(e.key, isStray):])
			return n.Errorf("the key %s has the invisible or stray character %U; remove it", quote(e.key), stray)
		case separator.MatchString(visible) && (e.value.Kind() == KindNull || !qualifier.MatchString(rest)),
			inBraces && e.value.Kind() == KindNull && strings.IndexFunc(rest, endsName) == 0: // {version >=1.30}
			return n.Errorf("%s is read as one key; put a colon and a space after %s", quote(e.key), quote(strings.TrimSuffix(e.key, rest)))
		}
	}
	// YAML indents with ordinary spaces only, so a line of the field above may land in an outer map.
	if first, _ := utf8.DecodeRuneInString(e.key); belowField && n.yaml != nil && !inBraces && (first == '-' || isStray(first)) {
		return n.Errorf("%s is read as a key of its own; use ordinary spaces to indent, and after a dash", quote(e.key))
	}
	return nil
}

// cutName returns what follows name in key, if key starts with it. Letter case and stray characters
// do not count, but a space between words does: "Client Version" is no slip for clientVersion.
func cutName(key, name string) (rest string, ok bool) {
	key = strings.TrimLeftFunc(key, isStray)
	for _, want := range name {
		key = strings.TrimLeftFunc(key, func(r rune) bool { return r != want && r != ' ' && isStray(r) })
		got, size := utf8.DecodeRuneInString(key)
		if unicode.ToLower(got) != unicode.ToLower(want) {
			return "", false
		}
		key = key[size:]
	}
	return key, true
}

// breakAfterIndent matches a line break that editors do not show, between the
// indentation and the key. YAML would move that key to the top level.
var breakAfterIndent = regexp.MustCompile(`(?m)^[ -]* ([\x{85}\x{2028}\x{2029}])\S`)

func checkLineBreaks(start Node, doc []byte) error {
	if !bytes.Contains(doc, []byte(" \xc2\x85")) && !bytes.Contains(doc, []byte(" \xe2\x80")) {
		return nil // This is far quicker than the pattern.
	}
	if match := breakAfterIndent.FindSubmatchIndex(doc); match != nil {
		start.line += bytes.Count(doc[:match[0]], newline)
		return start.Errorf("invisible line break %U after the indentation; remove it", bytes.Runes(doc[match[2]:match[3]])[0])
	}
	return nil
}

const lostRange = "!lost-range" // our tag for a value such as >2, which YAML reads as an empty block

// checkTag refuses a value whose start YAML has taken for a tag. Otherwise the
// range !=1.2.3 would be empty, and ! 1.2.3 would be its own opposite.
func (n Node) checkTag() error {
	switch y := n.yaml; {
	case y == nil:
	case y.Tag == lostRange:
		return n.Errorf("YAML reads > and a digit as the start of an empty block; put the value in quotes")
	case y.Tag == "!", y.Kind == yaml.ScalarNode && !slices.Contains(standardTags, y.Tag):
		return n.Errorf("YAML reads %s as a tag; put the value in quotes", quote(y.Tag))
	}
	return nil
}
