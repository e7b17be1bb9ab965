package fbc

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync/atomic"

	"github.com/upgradekit/upgradekit/internal/document"
)

// The values of updateGraph in ci.yaml.
const (
	modeReplaces = "replaces-mode"
	modeSemver   = "semver-mode"
)

// LoadBundles reads operators as OperatorHub keeps them: NAME/ci.yaml, and
// NAME/VERSION/manifests and metadata. fsys is one operator's folder, or a folder
// of them, and must be safe for concurrent use.
//
// The edges follow updateGraph in ci.yaml, as opm builds them:
//
//   - In replaces-mode, a channel is the chain of spec.replaces from the
//     highest bundle that names it, and the bundles that this chain skips, whichever
//     channels those name. Any other bundle that names it is left out, as a problem.
//   - In semver-mode, it is the bundles that name it, each replacing the next lower.
//     spec.replaces and spec.skips are ignored, and a bundle whose version or channels
//     cannot be read counts as absent.
//
// If none is named, it is replaces-mode, unless no bundle has replaces or skips.
// olm.skipRange counts in both modes. The highest bundle that names a default channel
// sets it. Properties and dependencies come from the ClusterServiceVersion, its
// olm.properties, the CRDs, dependencies.yaml and properties.yaml. If versions tie, or
// replaces names no bundle, that is a problem but the bundles stay; opm refuses them.
//
// With another mode, or with fbc.enabled, the package has a problem and no bundles.
// A bad bundle is a problem that names its file, and the rest load. Bundles have no
// Image, and com.redhat.openshift.versions and olm.substitutesFor are not read.
//
// It is an error if fsys has no operator.
func LoadBundles(fsys fs.FS, o Options) (*Catalog, error) {
	folders, err := findOperators(fsys)
	if err != nil {
		return nil, err
	}
	operators, err := readOperators(fsys, folders, o)
	if err != nil {
		return nil, err
	}
	c := &Catalog{Packages: map[string]*Package{}}
	var size budget
	for name, claims := range groupBy(operators, (*operator).packageName) {
		if name == "" {
			for _, op := range claims {
				c.Problems = append(c.Problems, op.problems()...)
			}
			continue
		}
		c.Packages[name] = buildPackage(name, claims, &size)
	}
	if err := size.check(); err != nil {
		return nil, err
	}
	sortProblems(c.Problems)
	return c, nil
}

// operator is what one operator's folder says.
type operator struct {
	dir       string
	mode      string // "" if ci.yaml names none
	fileBased bool
	err       error // why none of its bundles can be used
	sources   []*source
}

func readOperators(fsys fs.FS, folders []operatorFolder, o Options) ([]operator, error) {
	type job struct {
		folder bundleFolder
		result **source
	}
	var jobs []job
	operators := make([]operator, len(folders))
	for i, folder := range folders {
		op := operator{dir: folder.dir, sources: make([]*source, len(folder.bundles))}
		if folder.hasConfig {
			op.err = eachDocument(fsys, document.Options{Name: path.Join(op.dir, configFile)}, op.readConfig)
		}
		if op.err == nil && len(folder.bundles) == 0 {
			op.err = place{file: path.Join(op.dir, configFile)}.errorf("no bundle is beside it, want VERSION/%s", manifestsFolder)
		}
		for j, b := range folder.bundles {
			if op.err != nil {
				b.manifests = nil // Only the package's name is needed.
			}
			jobs = append(jobs, job{b, &op.sources[j]})
		}
		operators[i] = op
	}
	var items atomic.Int64
	inParallel(len(jobs), func(i int) bool {
		s := readSource(fsys, jobs[i].folder, o)
		*jobs[i].result = s
		return items.Add(int64(1+len(s.channels)+len(s.notes))) <= maxItems
	})
	if items.Load() > maxItems {
		return nil, tooManyItems(place{})
	}
	return operators, nil
}

func (op *operator) readConfig(n document.Node) error {
	var config struct {
		UpdateGraph string
		FBC         struct{ Enabled bool }
	}
	if err := n.Decode(&config); err != nil {
		return err
	}
	op.mode = config.UpdateGraph
	op.fileBased = config.FBC.Enabled
	switch {
	case config.FBC.Enabled:
		return n.Errorf("fbc.enabled is set, so the edges are in the operator's file-based catalogs: read those")
	case op.mode != "" && op.mode != modeReplaces && op.mode != modeSemver:
		return n.Errorf("updateGraph is %s, want %s or %s", quote(op.mode), modeReplaces, modeSemver)
	}
	return nil
}

// impliedMode is for an operator that names none. Without any edge, replaces-mode would keep only one bundle.
func (op *operator) impliedMode() string {
	mayHaveEdge := func(s *source) bool { return !s.replacesKnown || s.edges.Replaces != "" || len(s.edges.Skips) > 0 }
	if slices.ContainsFunc(op.sources, mayHaveEdge) {
		return modeReplaces
	}
	return modeSemver
}

// packageName returns the package that most bundles name. The folder's name settles
// a tie, and stands in if they name none. It is "" for the root, which has no name.
func (op *operator) packageName() string {
	votes := map[string]int{}
	for _, s := range op.sources {
		votes[s.bundle.Package]++
	}
	delete(votes, "")
	best := ""
	if op.dir != "." {
		best = op.dir
	}
	for _, name := range slices.Sorted(maps.Keys(votes)) {
		if votes[name] > votes[best] {
			best = name
		}
	}
	return best
}

// problems returns the faults that were met in reading.
func (op *operator) problems() []error {
	if op.err != nil {
		return []error{so(op.err, "the operator's bundles are left out")}
	}
	var problems []error
	for _, s := range op.sources {
		if s.err != nil {
			problems = append(problems, so(s.err, "the bundle is left out"))
		} else {
			problems = append(problems, s.notes...)
		}
	}
	return problems
}

// buildPackage uses one of the folders that hold a package: that of its name, or the first.
func buildPackage(name string, claims []operator, size *budget) *Package {
	op := claims[max(0, slices.IndexFunc(claims, func(op operator) bool { return op.dir == name }))]
	b := builder{pkg: &Package{Name: name}}
	for _, other := range claims {
		if other.dir != op.dir {
			b.report(place{file: other.dir}, "package %s is also in the folder %s; this one is left out", quote(name), quote(op.dir))
		}
	}
	for _, s := range op.sources {
		if s.err == nil && s.bundle.Package != name {
			s.err = s.annotationsAt.errorf("the package is %s, want %s as in the operator's other bundles", quote(s.bundle.Package), quote(name))
		}
	}
	b.pkg.Problems = append(b.pkg.Problems, op.problems()...)
	if op.fileBased {
		b.pkg.UnreadFolder = op.dir
	}
	if op.err == nil {
		op.mode = cmp.Or(op.mode, op.impliedMode())
		link(&b, op, size)
	}
	return b.finish()
}
