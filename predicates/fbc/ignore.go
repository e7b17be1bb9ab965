package fbc

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/upgradekit/upgradekit/internal/document"
)

const (
	ignoreFile     = ".indexignore"
	maxIgnoreBytes = 64 << 10
	maxIgnoreRules = 500 // in force in one folder: each is tried on every name
)

// ignoreRules are the patterns in force in a folder, the outermost file's first.
type ignoreRules []ignoreRule

// ignoreRule is one gitignore pattern.
type ignoreRule struct {
	prefix  string // the folder of its file with a final slash; "" for the root
	glob    string // for paths below prefix
	include bool   // it starts with "!"
	dirOnly bool   // it ends with "/"
}

// with returns the rules followed by those of the ignore file in dir.
func (rules ignoreRules) with(fsys fs.FS, dir string) (ignoreRules, error) {
	name := path.Join(dir, ignoreFile)
	f, err := openRegular(fsys, name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	rules = slices.Clip(rules)
	err = document.EachLine(f, document.Options{Name: name, MaxInput: maxIgnoreBytes}, func(line []byte) error {
		rule, err := parseIgnoreRule(string(line))
		if err != nil {
			return fmt.Errorf("pattern %s: %w", quote(string(line)), err)
		}
		if rule.glob != "" {
			rule.prefix = strings.TrimSuffix(name, ignoreFile)
			rules = append(rules, rule)
		}
		if len(rules) > maxIgnoreRules {
			return fmt.Errorf("%w: over %d patterns apply to this folder", ErrTooLarge, maxIgnoreRules)
		}
		return nil
	})
	if err != nil {
		return nil, refusal(err)
	}
	return rules, nil
}

// parseIgnoreRule returns a rule without a glob for a blank line or a comment.
func parseIgnoreRule(line string) (ignoreRule, error) {
	var rule ignoreRule
	text := strings.TrimRight(line, " ")
	if escapes := len(text) - len(strings.TrimRight(text, `\`)); escapes%2 == 1 && text != line {
		text += " "
	}
	text, rule.include = strings.CutPrefix(text, "!")
	text, rule.dirOnly = strings.CutSuffix(text, "/")
	if text == "" || line[0] == '#' {
		return ignoreRule{}, nil
	}
	if strings.Contains(text, "[:") && strings.Contains(text, ":]") {
		return ignoreRule{}, errors.New("named classes are not supported, want a range such as [0-9]")
	}
	if !strings.Contains(text, "/") {
		text = "**/" + text
	}
	// Braces are plain text to git. Escapes map to themselves, to stay whole.
	text = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`).Replace(text)
	parts := strings.Split(strings.TrimPrefix(text, "/"), "/")
	for i, part := range parts {
		if len(part) > 2 && strings.Trim(part, "*") == "" {
			parts[i] = "**"
		}
	}
	// A final "**" is what is inside a folder, and not the folder itself.
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*")
	}
	parts = slices.CompactFunc(parts, func(a, b string) bool { return a == "**" && b == "**" })
	rule.glob = strings.Join(parts, "/")
	if !doublestar.ValidatePattern(rule.glob) {
		return ignoreRule{}, errors.New(`an unclosed or empty [ ], or a final \`)
	}
	return rule, nil
}

// match returns the number, from 1, of the last rule that matches name or a
// folder above it. That of its folder is given, and 0 stands for none.
func (rules ignoreRules) match(name string, isDir bool, above int) int {
	base := path.Base(name)
	for n := len(rules); n > above; n-- {
		rule := rules[n-1]
		glob, subject := rule.glob, strings.TrimPrefix(name, rule.prefix)
		if last, ok := strings.CutPrefix(glob, "**/"); ok && !strings.Contains(last, "/") {
			glob, subject = last, base // The library would try it at every depth.
		}
		if rule.dirOnly && !isDir {
			continue
		}
		// The pattern was validated when it was read, so there is no error.
		if matched, _ := doublestar.Match(glob, subject); matched {
			return n
		}
	}
	return above
}

// ignores goes by the last rule that matches the file or a folder above it.
// So unlike in git, a later rule can bring back a file in an ignored folder.
func (rules ignoreRules) ignores(file string, above int) bool {
	n := rules.match(file, false, above)
	return n > 0 && !rules[n-1].include
}
