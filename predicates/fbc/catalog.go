package fbc

import (
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/predicates"
)

var (
	// ErrMalformed matches input that is not a valid catalog, and the problems
	// of one that loads. Its reason is "Malformed".
	ErrMalformed = document.ErrMalformed
	// ErrTooLarge matches input over a limit. Its reason is "TooLarge".
	ErrTooLarge = document.ErrTooLarge
)

// A Catalog is a set of packages. It shares no memory with its input.
type Catalog struct {
	Packages map[string]*Package // by name
	// Problems has the objects that were left out because they name no package,
	// such as templates. All other problems are with their package.
	Problems []error
}

// A Package is the usable part of one operator's catalog entries.
type Package struct {
	Name               string
	DefaultChannel     string            // "" unless it names a channel of the package
	Deprecated         string            // the message; never empty if the package is deprecated
	DeprecatedChannels map[string]string // the message, by channel

	// Bundles is sorted by [predicates.Compare], then by name. Each bundle has
	// at least one entry, and its entries are sorted by channel. A bundle is not
	// marked deprecated just because its package or channel is. Bundles may share
	// their Provides and Skips, so copy those before changing an item.
	Bundles []*predicates.Bundle

	// UnreadFolder is the folder of an operator whose ci.yaml has fbc.enabled. It has no Bundles.
	UnreadFolder string

	// Problems says what is wrong and what was left out for it. Each is a
	// refusal that names its file and line, and they are sorted by those.
	Problems []error
}

// Options say how to read a catalog. The zero Options are usable.
type Options struct {
	Name           string   // copied to each bundle's Catalog
	Priority       int      // copied to each bundle's Priority
	KeepProperties []string // the property types to keep in each bundle's Properties
}

// Bundles returns the bundles of all packages, by package name and then in the
// order of [Package.Bundles]. The slice is new and the bundles are shared.
func (c *Catalog) Bundles() []*predicates.Bundle {
	var all []*predicates.Bundle
	for _, name := range slices.Sorted(maps.Keys(c.Packages)) {
		all = append(all, c.Packages[name].Bundles...)
	}
	return all
}

// Read reads a catalog from concatenated JSON or multi-document YAML. It holds
// one document at a time. A catalog without a package is an error.
func Read(r io.Reader, o Options) (*Catalog, error) {
	objs, err := readObjects(r, "", o)
	if err != nil {
		return nil, err
	}
	return assemble(objs)
}

// Load reads every file of fsys that no .indexignore excludes, as [Read] does.
// It follows symbolic links. It skips files without a document, and names that
// start with "..", which are the insides of a mounted ConfigMap.
//
// An .indexignore takes gitignore patterns, without named classes. Unlike in git,
// "!" can bring back a file in an ignored folder.
//
// Up to 8 files are read at once, so fsys must be safe for concurrent use, as those
// of the standard library are. The result and the error are the same each time.
func Load(fsys fs.FS, o Options) (*Catalog, error) {
	names, err := listFiles(fsys)
	if err != nil {
		return nil, text.Escaped(err)
	}
	files := make([][]object, len(names))
	errs := make([]error, len(names))
	var items atomic.Int64
	inParallel(len(names), func(i int) bool {
		files[i], errs[i] = readFile(fsys, names[i], o)
		return errs[i] == nil && items.Add(int64(countItems(files[i]))) <= maxItems
	})
	total := 0 // counted again in order, so that the error does not depend on timing
	for i, err := range errs {
		if err != nil {
			return nil, text.Escaped(err)
		}
		total += countItems(files[i])
		if total > maxItems {
			return nil, tooManyItems(place{file: names[i]})
		}
	}
	return assemble(slices.Concat(files...))
}
