package document

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	bom     = []byte("\uFEFF")
	newline = []byte("\n")

	errUTF16 = errors.New("invalid or truncated UTF-16")
)

// input is a window on the stream, as UTF-8 in which every line ends in "\n".
type input struct {
	src     *source
	opts    Options
	limited io.LimitedReader
	text    io.Reader
	buf     bytes.Buffer
	eof     bool
	line    int  // of the first byte in buf
	midLine bool // that byte is not the first of its line
}

func newInput(r io.Reader, o Options) *input {
	in := &input{src: &source{name: o.Name}, opts: o, line: 1}
	in.limited = io.LimitedReader{R: r, N: max(o.MaxInput, o.MaxInput+1)} // max, as the sum may overflow
	return in
}

func (in *input) errorf(line int, format string, args ...any) error {
	return Node{src: in.src, line: line}.Errorf(format, args...)
}

// lineAt returns the line of an offset in the window.
func (in *input) lineAt(offset int) int {
	return in.line + bytes.Count(in.buf.Bytes()[:offset], newline)
}

// fill at least doubles the window, so scanning it again from its start after
// each call takes linear time in all.
func (in *input) fill() error {
	old := in.buf.Len()
	if int64(old)-int64(len("\n---\n")) > in.opts.MaxDocument {
		return in.documentTooLarge()
	}
	var err error
	if in.text == nil {
		if fileSize(in.limited.R) > in.opts.MaxInput {
			return in.inputTooLarge()
		}
		in.text, err = asUTF8(&in.limited)
	}
	if err == nil {
		_, err = io.CopyN(&in.buf, in.text, int64(max(old, 64<<10)))
	}
	switch {
	case in.limited.N == 0:
		return in.inputTooLarge()
	case errors.Is(err, errUTF16):
		return in.errorf(in.lineAt(in.buf.Len()), "%w", err)
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a failure, not the end.
		in.eof = true
	case err != nil:
		return fmt.Errorf("reading %s: %w", in.src, err)
	}
	b := in.buf.Bytes()
	for i := max(old-1, 0); ; i++ {
		if i += indexOrLen(b[i:], '\r'); i >= len(b)-1 {
			break
		}
		if b[i+1] != '\n' {
			b[i] = '\n'
		}
	}
	if i := bytes.IndexByte(b[old:], 0); i >= 0 {
		return in.errorf(in.lineAt(old+i), "NUL byte: want UTF-8 text, or UTF-16 with a byte order mark")
	}
	return nil
}

// fileSize returns the size of a regular file, or else 0.
func fileSize(r io.Reader) int64 {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func (in *input) inputTooLarge() error {
	return in.errorf(in.lineAt(in.buf.Len()), "%w: the input is over %d bytes", ErrTooLarge, in.opts.MaxInput)
}

func (in *input) documentTooLarge() error {
	return in.errorf(in.line, "%w: the document is over %d bytes", ErrTooLarge, in.opts.MaxDocument)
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

// take consumes n bytes. They are valid until the next fill.
func (in *input) take(n int) ([]byte, error) {
	b := in.buf.Bytes()[:n]
	if int64(n) > in.opts.MaxDocument {
		return nil, in.documentTooLarge()
	}
	if !utf8.Valid(b) {
		for i := 0; ; {
			r, size := utf8.DecodeRune(b[i:])
			if r == utf8.RuneError && size == 1 {
				return nil, in.errorf(in.lineAt(i), "invalid UTF-8 (byte %#x): save the file as UTF-8", b[i])
			}
			i += size
		}
	}
	in.line = in.lineAt(n)
	in.midLine = n > 0 && b[n-1] != '\n'
	return in.buf.Next(n), nil
}

func indexOrLen(b []byte, c byte) int {
	if i := bytes.IndexByte(b, c); i >= 0 {
		return i
	}
	return len(b)
}

// asUTF8 converts r if it starts with a UTF-16 byte order mark.
func asUTF8(r io.Reader) (io.Reader, error) {
	br := bufio.NewReader(r)
	mark, err := br.Peek(2)
	switch string(mark) {
	case "\xff\xfe":
		return &utf16Reader{r: br, order: binary.LittleEndian}, nil
	case "\xfe\xff":
		return &utf16Reader{r: br, order: binary.BigEndian}, nil
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return br, err
}

// utf16Reader refuses what golang.org/x/text would replace with U+FFFD.
type utf16Reader struct {
	r     *bufio.Reader
	order binary.ByteOrder
	out   bytes.Buffer
	err   error
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	for u.err == nil && u.out.Len() < len(p) {
		u.err = u.convert()
	}
	if u.out.Len() == 0 {
		return 0, u.err
	}
	return u.out.Read(p)
}

// convert moves one character to u.out.
func (u *utf16Reader) convert() error {
	b, err := u.r.Peek(4)
	if len(b) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(b) < 2 {
		return errUTF16
	}
	r, size := rune(u.order.Uint16(b)), 2
	if utf16.IsSurrogate(r) {
		if len(b) < 4 {
			return errUTF16
		}
		if r, size = utf16.DecodeRune(r, rune(u.order.Uint16(b[2:]))), 4; r == utf8.RuneError {
			return errUTF16
		}
	}
	u.out.WriteRune(r)
	_, err = u.r.Discard(size)
	return err
}
