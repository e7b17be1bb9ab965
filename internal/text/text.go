// Package text makes users' text fit to print: short, and on one line.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip cuts s to at most limit bytes, between two characters. The ellipsis is "..."
// if it did, so that a caller can put it after a closing quote.
func Clip(s string, limit int) (head, ellipsis string) {
	if len(s) <= limit {
		return s, ""
	}
	n := limit
	for n > 0 && n > limit-utf8.UTFMax && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n], "..."
}

// Quote returns s in quotes, with at most limit bytes of it.
func Quote(s string, limit int) string {
	head, ellipsis := Clip(s, limit)
	return strconv.Quote(head) + ellipsis
}

// Escape returns s with each character that a terminal would not just show, such as
// a newline or an escape, spelled as in Go. Ordinary text is unchanged.
func Escape(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		if unicode.IsPrint(r) && !invalid {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// List joins the first few items for a message, escaped.
func List(items []string) string {
	const most = 12
	if len(items) == 0 {
		return "none"
	}
	return AndMore(Escape(strings.Join(items[:min(most, len(items))], ", ")), len(items)-most)
}

// AndMore says after the start of a list how many items were left out, if any.
func AndMore(start string, left int) string {
	if left <= 0 {
		return start
	}
	return fmt.Sprintf("%s and %d more", start, left)
}

// Escaped makes an error fit to print. One that needs no escapes is returned as
// it is, so that os.IsNotExist works on it.
func Escaped(err error) error {
	if err == nil || Escape(err.Error()) == err.Error() {
		return err
	}
	return escapedError{err}
}

type escapedError struct{ err error }

func (e escapedError) Error() string { return Escape(e.err.Error()) }
func (e escapedError) Unwrap() error { return e.err }
