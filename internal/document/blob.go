package document

import (
	"bytes"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Icons and embedded manifests are long lines of base64, which the YAML library
// copies a character at a time. This file has it parse a short word in place of
// each. It does not need to know where in the grammar a blob stands: the
// shortcut counts only if the library returns each word as a whole plain scalar.

const (
	minBlob    = 512
	blobPrefix = "upgradekitBlob"
)

// parseAroundBlobs returns what parseYAML would, or nil if that must be asked.
func parseAroundBlobs(src *source, text []byte) *yaml.Node {
	var short []byte
	blobs := map[string][]byte{}
	copied, end := 0, 0
	for line := range bytes.Lines(text) {
		end += len(line)
		if len(line) < minBlob {
			continue
		}
		content := bytes.TrimRight(line, "\r\n")
		_, blob, _ := bytes.Cut(content, []byte(": "))
		if !isBlob(blob) {
			continue
		}
		word := blobPrefix + strconv.Itoa(len(blobs))
		blobs[word] = blob
		blobEnd := end - len(line) + len(content)
		short = append(append(short, text[copied:blobEnd-len(blob)]...), word...)
		copied = blobEnd
	}
	if len(blobs) == 0 {
		return nil
	}
	short = append(short, text[copied:]...)
	if bytes.Count(short, []byte(blobPrefix)) != len(blobs) {
		return nil // The input has such words of its own.
	}
	root, err := parseYAML(src, short, 1)
	if err != nil || restoreBlobs(root, blobs) != len(blobs) {
		return nil
	}
	return root
}

// isBlob wants a letter first, so that the text is a string and not a number.
func isBlob(b []byte) bool {
	if len(b) < minBlob || b[0]|0x20 < 'a' || b[0]|0x20 > 'z' {
		return false
	}
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	return len(bytes.TrimLeft(b, base64)) == 0
}

// restoreBlobs returns how many words it replaced.
func restoreBlobs(y *yaml.Node, blobs map[string][]byte) (restored int) {
	if y.Kind == yaml.ScalarNode && y.Style == 0 {
		if blob, ok := blobs[y.Value]; ok {
			y.Value = string(blob)
			return 1
		}
	}
	for _, child := range y.Content {
		restored += restoreBlobs(child, blobs)
	}
	return restored
}
