package document

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachLine(t *testing.T) {
	var lines []string
	err := EachLine(strings.NewReader("a\r\n\r\uFEFFb\nlast"), Options{Name: "in"}, func(line []byte) error {
		lines = append(lines, string(line))
		if string(line) == "last" {
			return io.ErrNoProgress
		}
		return nil
	})
	assert.Equal(t, []string{"a", "", "b", "last"}, lines)
	assert.ErrorIs(t, err, io.ErrNoProgress)
	assert.ErrorContains(t, err, "in:4: ")
}
