package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/upgradekit/upgradekit/internal/text"
)

var (
	bom     = []byte("\uFEFF")
	newline = []byte("\n")
)

// input is a window on the stream, as UTF-8 in which every line ends in "\n".
type input struct {
	src     *source
	limited io.LimitedReader
	text    io.Reader
	buf     bytes.Buffer
	eof     bool
	line    int  // of the first byte in buf
	midLine bool // that byte is not the first of its line
}

func newInput(r io.Reader, o Options) *input {
	o.MaxDocument = cmp.Or(o.MaxDocument, DefaultMaxDocument)
	o.MaxInput = cmp.Or(o.MaxInput, DefaultMaxInput)
	in := &input{src: &source{Options: o}, line: 1}
	in.limited = io.LimitedReader{R: r, N: max(o.MaxInput, o.MaxInput+1)} // max, as the sum may overflow
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > o.MaxInput {
			in.limited.N = 0 // It is refused unread.
		}
	}
	in.text = transform.NewReader(&in.limited, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	return in
}

// errorAt returns an error at an offset in the window.
func (in *input) errorAt(offset int, format string, args ...any) error {
	line := in.line + bytes.Count(in.buf.Bytes()[:offset], newline)
	return Node{src: in.src, line: line}.Errorf(format, args...)
}

// fill doubles the window, up to the limit, so scanning it again from its start after
// each call takes linear time in all.
func (in *input) fill() error {
	old := in.buf.Len()
	room := in.src.MaxDocument - max(int64(old-len("\n---\n")), 0)
	if room < 0 {
		return in.documentTooLarge()
	}
	_, err := io.CopyN(&in.buf, in.text, max(min(int64(old), room), 64<<10))
	in.eof = err == io.EOF //nolint:errorlint // A wrapped EOF is a failure, not the end.
	b := in.buf.Bytes()
	// The last byte is left for later, as an LF may follow it.
	for rest := b[max(old-1, 0):]; indexOrLen(rest, '\r') < len(rest)-1; rest = rest[1:] {
		rest = rest[bytes.IndexByte(rest, '\r'):]
		if rest[1] != '\n' {
			rest[0] = '\n'
		}
	}
	switch nul := old + indexOrLen(b[old:], 0); {
	case in.limited.N == 0:
		return in.errorAt(len(b), "%w: the input is over %d bytes", ErrTooLarge, in.src.MaxInput)
	case nul < len(b):
		return in.errorAt(nul, "NUL byte: want UTF-8 text, or UTF-16 with a byte order mark")
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return in.errorAt(len(b), "invalid UTF-8: save the file as UTF-8")
	case in.eof && bytes.HasSuffix(b, []byte("\uFFFD")):
		return in.errorAt(len(b), "invalid or truncated UTF-16")
	case err != nil && !in.eof:
		return text.Escaped(fmt.Errorf("reading %s: %w", cmp.Or(in.src.Name, "input"), err))
	}
	return nil
}

func (in *input) documentTooLarge() error {
	return in.errorAt(0, "%w: the document is over %d bytes", ErrTooLarge, in.src.MaxDocument)
}

// measure grows the window until end finds an end in it, and returns that.
// If end still returns more at the end of the input, so does measure.
func (in *input) measure(end func([]byte) int) (int, error) {
	for {
		if n := end(in.buf.Bytes()); n != more || in.eof {
			return n, nil
		}
		if err := in.fill(); err != nil {
			return 0, err
		}
	}
}

// take consumes the bytes up to the end that end finds, or else all. They are valid until the next fill.
func (in *input) take(end func([]byte) int) ([]byte, error) {
	n, err := in.measure(end)
	if n == more {
		n = in.buf.Len()
	}
	if int64(n) > in.src.MaxDocument {
		return nil, in.documentTooLarge()
	}
	return in.skip(n), err
}

func (in *input) skip(n int) []byte {
	b := in.buf.Next(n)
	in.line += bytes.Count(b, newline)
	in.midLine = n > 0 && b[n-1] != '\n'
	return b
}

// EachLine visits the lines of a plain text file, without their ends, and holds one
// at a time: each counts as a document. A line is valid only during its visit. The
// first error ends the reading, and visit's becomes an [*Error] at its line.
func EachLine(r io.Reader, o Options, visit func(line []byte) error) error {
	for in := newInput(r, o); ; {
		at := Node{src: in.src, line: in.line}
		line, err := in.take(lineEnd)
		if err != nil || len(line) == 0 {
			return err
		}
		// Files that were joined have a byte order mark each.
		if err := visit(bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), bom)); err != nil {
			return at.locate(err)
		}
	}
}

func lineEnd(b []byte) int { return cmp.Or(bytes.IndexByte(b, '\n')+1, more) }

func indexOrLen(b []byte, c byte) int {
	before, _, _ := bytes.Cut(b, []byte{c})
	return len(before)
}
