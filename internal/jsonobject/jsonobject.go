// Package jsonobject reads and writes the JSON objects that are stored in
// annotations. It keeps what json.Unmarshal loses: the order of fields, the
// spelling of unknown ones, and the fact that a key was repeated.
package jsonobject

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Field is a key with its JSON text.
type Field struct {
	Key   string
	Value json.RawMessage
}

// Fields returns the fields of the one object in s. Keys that differ only in
// letter case count as repeated, because encoding/json would confuse them.
func Fields(s string) ([]Field, error) {
	if !utf8.ValidString(s) {
		return nil, errors.New("it is not valid UTF-8")
	}
	dec := json.NewDecoder(strings.NewReader(s))
	if t, err := dec.Token(); err != nil || t != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	var fields []Field
	seen := map[string]bool{}
	for dec.More() {
		t, err := dec.Token()
		if err != nil {
			return nil, syntax(err)
		}
		f := Field{}
		f.Key, _ = t.(string) // The decoder allows nothing else here.
		if err := dec.Decode(&f.Value); err != nil {
			return nil, syntax(err)
		}
		folded := Fold(f.Key)
		if seen[folded] {
			return nil, fmt.Errorf("the key %.64q is repeated", f.Key)
		}
		seen[folded] = true
		fields = append(fields, f)
	}
	if _, err := dec.Token(); err != nil {
		return nil, syntax(err)
	}
	if strings.Trim(s[dec.InputOffset():], " \t\r\n") != "" {
		return nil, errors.New("text follows the object")
	}
	return fields, nil
}

func syntax(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short")
	}
	return err
}

// Fold returns key in lower case. Going through upper case also folds the odd
// letters that encoding/json does, such as the long s.
func Fold(key string) string {
	for i := range len(key) {
		if key[i] >= utf8.RuneSelf {
			return strings.ToLower(strings.ToUpper(key))
		}
	}
	return strings.ToLower(key)
}

// Quote returns s as a JSON string, spelled as by json.Marshal.
func Quote(s string) string {
	data, _ := json.Marshal(s) // A string cannot fail.
	return string(data)
}

// String returns the field as compact JSON, `"key":value`.
func (f Field) String() string {
	b := bytes.NewBufferString(Quote(f.Key) + ":")
	_ = json.Compact(b, f.Value) // Fields has validated it.
	return b.String()
}
