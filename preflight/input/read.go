package input

import (
	"fmt"
	"io"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/refuse"
)

// maxDocument leaves 50 kB for each node of the largest supported cluster.
const maxDocument = 256 << 20

var errNilReader = refuse.With(ErrInvalid, "the reader is nil")

// nameOf returns the name of the file that r reads, or "".
func nameOf(r io.Reader) string {
	if named, ok := r.(interface{ Name() string }); ok {
		return named.Name()
	}
	return ""
}

// fileErrorf returns an error about r as a whole.
func fileErrorf(r io.Reader, format string, args ...any) error {
	return &document.Error{File: nameOf(r), Err: fmt.Errorf(format, args...)}
}

// eachDocument visits the documents of r, which may have maxInput bytes.
func eachDocument(r io.Reader, maxInput int64, visit func(document.Node) error) error {
	if r == nil {
		return errNilReader
	}
	o := document.Options{Name: nameOf(r), MaxDocument: maxDocument, MaxInput: maxInput, SplitLists: true}
	o.AllowRepeat = func(_ error, same bool) bool { return same } // Charts often print a namespace twice.
	for doc, err := range document.Read(r, o) {
		if err != nil {
			return err
		}
		if err := visit(doc); err != nil {
			return err
		}
	}
	return nil
}

// eachAnswer visits the documents of r, or the items of those that are lists, as
// jq --slurp and aws --output yaml-stream print them. There is at least one.
func eachAnswer(r io.Reader, visit func(document.Node) error) error {
	return eachDocument(r, maxDocument, func(doc document.Node) error {
		answers, err := oneOrMany(doc)
		if err != nil {
			return err
		}
		if len(answers) == 0 {
			return doc.Errorf("the list is empty")
		}
		for _, answer := range answers {
			if err := visit(answer); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachPage is eachAnswer for an answer that comes in pages. visit returns what a
// page gives to fetch the next one, and the last page must give nothing.
func eachPage(r io.Reader, visit func(document.Node) (next string, err error)) error {
	var unfinished error
	err := eachAnswer(r, func(page document.Node) error {
		next, err := visit(page)
		unfinished = nil
		if next != "" {
			unfinished = onePage(page)
		}
		return err
	})
	if err != nil {
		return err
	}
	return unfinished
}

func onePage(list document.Node) error { return list.Errorf("the list is %w", ErrOnePage) }

func oneOrMany(n document.Node) (list []document.Node, err error) {
	if n.Kind() == document.KindList || n.Kind() == document.KindNull {
		err = n.Decode(&list)
		return list, err
	}
	return []document.Node{n}, nil
}
