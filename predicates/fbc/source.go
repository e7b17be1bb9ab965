package fbc

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/predicates"
)

const annotationPrefix = "operators.operatorframework.io.bundle."

// source is what one bundle's folder says. As much as possible is read of a bad
// one, so that it keeps its place between the others.
type source struct {
	dir            string
	at             place              // of the ClusterServiceVersion
	annotationsAt  place              // of the package's and channels' names
	bundle         *predicates.Bundle // without entries; any field may be missing if err is set
	edges          predicates.Entry   // without a channel
	replacesKnown  bool               // so an empty Replaces means that there is none
	channels       []string           // sorted
	defaultChannel string
	err            error   // why the bundle is left out
	notes          []error // the faults that would leave it usable
}

func (s *source) place() place { return s.at }

// sourceReader fills a source from its files.
type sourceReader struct {
	bundleReader
	fsys   fs.FS
	source *source
}

func readSource(fsys fs.FS, folder bundleFolder, o Options) *source {
	b := &predicates.Bundle{Catalog: o.Name, Priority: o.Priority}
	s := &source{dir: folder.dir, bundle: b}
	r := sourceReader{bundleReader{bundle: b, keep: o.KeepProperties}, fsys, s}
	metadataErr := r.readMetadata(folder)
	manifestsErr := r.readManifests(folder)
	s.err = cmp.Or(folder.err, manifestsErr, metadataErr)
	s.notes = r.notes
	sortDependencies(b)
	return s
}

// eachDocument reads a file of the bundle as opm does, and notes each repeated key.
func (r *sourceReader) eachDocument(name string, visit func(document.Node) error) error {
	noted := map[string]bool{} // A node may be decoded more than once.
	allow := func(fault error, _ bool) bool {
		if !noted[fault.Error()] {
			noted[fault.Error()] = true
			r.notes = append(r.notes, so(fault, "the last one counts, as in opm"))
		}
		return true
	}
	return eachDocument(r.fsys, document.Options{Name: name, AllowRepeat: allow}, visit)
}

// eachDocument visits the documents of a file, of which there may be none.
func eachDocument(fsys fs.FS, o document.Options, visit func(document.Node) error) error {
	f, err := openRegular(fsys, o.Name)
	if err != nil {
		return text.Escaped(err)
	}
	defer f.Close() //nolint:errcheck // It was only read.
	for n, err := range document.Read(f, o) {
		if errors.Is(err, document.ErrEmpty) {
			break
		}
		if err == nil {
			err = visit(n)
		}
		if err != nil {
			return text.Escaped(err)
		}
	}
	return nil
}

// isDataFile reports whether a file's name promises YAML or JSON. opm tries every
// file, but a fault in another, such as a README, is none of the bundle's.
func isDataFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// readMetadata goes by keys and not by the files' names, as opm does. The first file
// with a key gives it.
func (r *sourceReader) readMetadata(folder bundleFolder) error {
	var annotations document.Node
	var dependencies, properties []document.Node
	var broken []error
	var unreadable error
	for _, name := range folder.metadata {
		err := r.eachDocument(name, func(n document.Node) error {
			var raw struct {
				Annotations              document.Node
				Dependencies, Properties []document.Node
			}
			err := n.Decode(&raw)
			if annotations.Kind() == document.KindNull {
				annotations = raw.Annotations
				r.source.annotationsAt = place{name, annotations.Line()}
			} else if disagree(annotations, raw.Annotations) {
				r.notes = append(r.notes, place{name, raw.Annotations.Line()}.errorf(
					"its package or channels differ from those in %s, which count, as opm reads that first; delete one", quote(r.source.annotationsAt.file)))
			}
			if len(dependencies) == 0 {
				dependencies = raw.Dependencies
			}
			if len(properties) == 0 {
				properties = raw.Properties
			}
			return err
		})
		var fault *document.Error
		switch {
		case err == nil || !isDataFile(name):
		case errors.As(err, &fault) && fault.Line > 0 && !errors.Is(err, ErrTooLarge):
			broken = append(broken, err)
		default: // It may be sound, so opm may well read it.
			unreadable = cmp.Or(unreadable, err)
		}
	}
	if annotations.Kind() == document.KindNull {
		at := place{file: path.Join(folder.dir, metadataFolder, "annotations.yaml")}
		return cmp.Or(unreadable, cmp.Or(broken...), at.errorf("no annotations, which name the package and channels"))
	}
	for _, err := range broken {
		r.notes = append(r.notes, so(err, "the file is skipped, with any dependency in it, as in opm"))
	}
	for _, n := range dependencies {
		r.readListedDependency(n)
	}
	return cmp.Or(unreadable, r.readAnnotations(annotations), r.readProperties(properties))
}

// placement is the annotations that put a bundle in a catalog.
type placement struct {
	Package        string `json:"operators.operatorframework.io.bundle.package.v1"`
	Channels       string `json:"operators.operatorframework.io.bundle.channels.v1"`
	DefaultChannel string `json:"operators.operatorframework.io.bundle.channel.default.v1"`
}

func disagree(first, other document.Node) bool {
	var a, b placement
	return first.Decode(&a) == nil && other.Decode(&b) == nil && b != placement{} && a != b
}

func (r *sourceReader) readAnnotations(n document.Node) error {
	var raw placement
	if err := n.Decode(&raw); err != nil {
		return err
	}
	s := r.source
	s.bundle.Package = raw.Package
	s.defaultChannel = strings.TrimSpace(raw.DefaultChannel)
	for name := range strings.SplitSeq(raw.Channels, ",") {
		if name = strings.TrimSpace(name); name != "" {
			s.channels = append(s.channels, name)
		}
	}
	s.channels = sortedSet(s.channels, strings.Compare)
	switch {
	case raw.Package == "":
		return n.Errorf("no %spackage.v1", annotationPrefix)
	case len(s.channels) == 0:
		return n.Errorf("no %schannels.v1", annotationPrefix)
	}
	return nil
}

// readListedDependency reads an item of dependencies.yaml. There, the types that
// otherwise say what a bundle is say what it needs.
func (r *sourceReader) readListedDependency(n document.Node) {
	var d typedValue
	err := n.Decode(&d)
	switch {
	case err == nil && d.Type == propertyAPI:
		r.requireAPI(d.Value, readAPI)
	case err == nil && d.Type == propertyPackage:
		var raw struct{ PackageName, Version string }
		if d.Value.Decode(&raw) != nil || !r.requirePackage(raw.PackageName, raw.Version) {
			r.constrain(d.Value)
		}
	case err == nil && slices.Contains([]string{propertyAPIRequired, propertyPackageRequired, propertyConstraint}, d.Type):
		r.readDependency(n, d) // opm passes these on as they are.
	default:
		r.constrain(n)
	}
}

// readProperties skips olm.package, as the version is the ClusterServiceVersion's.
func (r *sourceReader) readProperties(properties []document.Node) error {
	for _, n := range properties {
		var p typedValue
		if n.Decode(&p) == nil && p.Type == propertyPackage {
			continue
		}
		if err := r.readProperty(n); err != nil {
			return err
		}
	}
	return nil
}
