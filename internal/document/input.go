package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	in := &input{src: &source{name: o.Name, repeated: o.AllowRepeat}, opts: o, line: 1}
	in.limited = io.LimitedReader{R: r, N: max(o.MaxInput, o.MaxInput+1)} // max, as the sum may overflow
	in.text = transform.NewReader(&in.limited, lossless{unicode.BOMOverride(transform.Nop)})
	return in
}

func (in *input) errorf(line int, format string, args ...any) error {
	return Node{src: in.src, line: line}.Errorf(format, args...)
}

// lineAt returns the line of an offset in the window.
func (in *input) lineAt(offset int) int {
	return in.line + bytes.Count(in.buf.Bytes()[:offset], newline)
}

// fill doubles the window, up to the limit, so scanning it again from its start after
// each call takes linear time in all.
func (in *input) fill() error {
	old := in.buf.Len()
	room := in.opts.MaxDocument - max(int64(old-len("\n---\n")), 0)
	if room < 0 {
		return in.documentTooLarge()
	}
	if in.limited.N > in.opts.MaxInput && fileSize(in.limited.R) > in.opts.MaxInput {
		return in.inputTooLarge() // before the first byte is read
	}
	_, err := io.CopyN(&in.buf, in.text, max(min(int64(old), room), 64<<10))
	switch {
	case in.limited.N == 0:
		return in.inputTooLarge()
	case errors.Is(err, errUTF16):
		return in.errorf(in.lineAt(in.buf.Len()), "%w", err)
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a failure, not the end.
		in.eof = true
	case err != nil:
		return Escaped(fmt.Errorf("reading %s: %w", in.src, err))
	}
	b := in.buf.Bytes()
	replaceLoneCRs(b[max(old-1, 0):])
	if i := bytes.IndexByte(b[old:], 0); i >= 0 {
		return in.errorf(in.lineAt(old+i), "NUL byte: want UTF-8 text, or UTF-16 with a byte order mark")
	}
	return nil
}

// replaceLoneCRs turns each CR that no LF follows into an LF. It leaves the last
// byte alone, as what follows that is not known yet.
func replaceLoneCRs(b []byte) {
	for {
		i := indexOrLen(b, '\r')
		if i >= len(b)-1 {
			return
		}
		if b[i+1] != '\n' {
			b[i] = '\n'
		}
		b = b[i+1:]
	}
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

// lossless fails where its decoder writes a U+FFFD that the input does not have.
// Otherwise a UTF-16 file that was cut in the middle of a character would be read.
type lossless struct{ transform.Transformer }

func (l lossless) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	const inUTF8, inUTF16LE, inUTF16BE = "\uFFFD", "\xfd\xff", "\xff\xfd"
	nDst, nSrc, err = l.Transformer.Transform(dst, src, atEOF)
	out, in := dst[:nDst], src[:nSrc]
	made := bytes.Count(out, []byte(inUTF8))
	if made == 0 || bytes.Equal(out, bytes.TrimPrefix(in, bom)) {
		return nDst, nSrc, err
	}
	if made > max(bytes.Count(in, []byte(inUTF16LE)), bytes.Count(in, []byte(inUTF16BE))) {
		return bytes.Index(out, []byte(inUTF8)), nSrc, errUTF16
	}
	return nDst, nSrc, err
}
