package fbc

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

const (
	configFile      = "ci.yaml"
	manifestsFolder = "manifests"
	metadataFolder  = "metadata"
)

// operatorFolder is one operator's files, before any is read.
type operatorFolder struct {
	dir       string
	hasConfig bool
	bundles   []bundleFolder
}

// bundleFolder is one version of an operator.
type bundleFolder struct {
	dir                 string
	manifests, metadata []string // paths of files
	err                 error    // why it cannot be read as a bundle
}

// listing is a folder's names as paths, without those that start with a dot.
type listing struct {
	dir            string
	files, folders []string
	err            error
}

func (l *listing) hasFolder(name string) bool {
	return slices.Contains(l.folders, path.Join(l.dir, name))
}

func (l *listing) isBundle() bool {
	return l.hasFolder(manifestsFolder) || l.hasFolder(metadataFolder)
}

// finder looks for operators. It goes at most three folders down, so links
// cannot make it loop.
type finder struct {
	fsys fs.FS
	seen int // names
}

// findOperators returns the operator that fsys is, or those that it holds.
func findOperators(fsys fs.FS) ([]operatorFolder, error) {
	f := finder{fsys: fsys}
	root := f.list(".")
	if root.err != nil {
		return nil, root.err
	}
	operators := f.operatorsIn(root)
	if f.seen > maxNames {
		return nil, tooManyNames(".")
	}
	if !slices.ContainsFunc(operators, operatorFolder.hasFiles) {
		return nil, refuse.With(ErrMalformed, "the folder has no operator, want VERSION/%s or NAME/VERSION/%s in it",
			manifestsFolder, manifestsFolder)
	}
	return operators, nil
}

// operatorsIn weighs both readings of the root, so that one misplaced folder does
// not hide all the others.
func (f *finder) operatorsIn(root listing) []operatorFolder {
	children := f.listAll(root.folders)
	bundles := 0
	for _, child := range children {
		if child.isBundle() {
			bundles++
		}
	}
	if bundles == 0 || !hasConfig(root) {
		operators := f.operatorsAmong(children)
		others := len(operators) - bundles // Each bundle is among them, as a faulty operator.
		if others > bundles && slices.ContainsFunc(operators, operatorFolder.hasFiles) {
			return operators
		}
	}
	return []operatorFolder{f.operator(root, children)}
}

func (f *finder) operatorsAmong(folders []listing) []operatorFolder {
	var operators []operatorFolder
	for _, l := range folders {
		op := f.operator(l, f.listAll(l.folders))
		err := l.err
		if l.isBundle() && len(op.bundles) == 0 {
			err = place{file: l.dir}.errorf("a bundle is in place of an operator, want NAME/VERSION/%s", manifestsFolder)
		}
		if err != nil {
			op.bundles = append(op.bundles, bundleFolder{dir: l.dir, err: err})
		}
		if op.hasConfig || len(op.bundles) > 0 {
			operators = append(operators, op)
		}
	}
	return operators
}

// hasFiles reports whether more than the names of folders says that op is an operator.
func (op operatorFolder) hasFiles() bool {
	return op.hasConfig || slices.ContainsFunc(op.bundles, func(b bundleFolder) bool { return len(b.manifests)+len(b.metadata) > 0 })
}

func hasConfig(l listing) bool {
	name := path.Join(l.dir, configFile)
	return slices.Contains(l.files, name) || slices.Contains(l.folders, name)
}

// versionLike matches the name of a folder that was meant as a bundle, whatever it
// holds. Others, such as catalog-templates, are not bundles.
var versionLike = regexp.MustCompile(`^v?\d+\.\d`)

func (f *finder) operator(l listing, children []listing) operatorFolder {
	op := operatorFolder{dir: l.dir, hasConfig: hasConfig(l)}
	for _, child := range children {
		if child.err != nil || child.isBundle() || versionLike.MatchString(path.Base(child.dir)) {
			op.bundles = append(op.bundles, f.bundle(child))
		}
	}
	return op
}

func (f *finder) bundle(l listing) bundleFolder {
	b := bundleFolder{dir: l.dir, err: l.err}
	filesIn := func(name string) []string {
		inner := listing{err: place{file: l.dir}.errorf("no %s folder", name)}
		if l.hasFolder(name) {
			inner = f.list(path.Join(l.dir, name))
		}
		if b.err == nil {
			b.err = inner.err
		}
		return inner.files
	}
	b.manifests = filesIn(manifestsFolder)
	b.metadata = filesIn(metadataFolder)
	return b
}

func (f *finder) listAll(dirs []string) []listing {
	listings := make([]listing, len(dirs))
	for i, dir := range dirs {
		listings[i] = f.list(dir)
	}
	return listings
}

// list follows links. One that leads nowhere counts as a file, which fails if it is
// read, unless its name is that of a bundle.
func (f *finder) list(dir string) listing {
	l := listing{dir: dir}
	if f.seen > maxNames {
		return l // The whole will be refused.
	}
	entries, err := fs.ReadDir(f.fsys, dir)
	l.err = text.Escaped(err)
	f.seen += len(entries)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue
		}
		name := path.Join(dir, e.Name())
		isDir := e.IsDir()
		if e.Type()&fs.ModeSymlink != 0 {
			info, err := fs.Stat(f.fsys, name)
			isDir = err == nil && info.IsDir() || err != nil && versionLike.MatchString(e.Name())
		}
		if isDir {
			l.folders = append(l.folders, name)
		} else {
			l.files = append(l.files, name)
		}
	}
	return l
}
