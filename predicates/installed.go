package predicates

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/predicates/internal/release"
	"github.com/upgradekit/upgradekit/semverx"
)

// Installed is the last successful install. It may have left the catalog.
type Installed struct {
	Name    string
	Version semverx.Version
	Release string
	// Package is optional. Without it, [Installed.Lookup] must guess it from the name.
	Package string
}

// The annotations that record an [Installed].
const (
	VersionAnnotation = "olm.operatorframework.io/bundleVersion"
	NameAnnotation    = "olm.operatorframework.io/bundleName"
	ReleaseAnnotation = "olm.operatorframework.io/bundleRelease"
	// PackageAnnotation is written only if the package is known.
	PackageAnnotation = "olm.operatorframework.io/packageName"
)

// recordKeys names the annotations of one record.
type recordKeys struct{ version, name, release, pkg string }

// ParseInstalled reads what [Installed.Annotations] wrote. If there is no such
// record it reads OLM v1's: bundle-version, bundle-name and bundle-release under
// olm.operatorframework.io/. The two are never mixed. Only the version is required.
// OLM v1 puts all three on a ClusterObjectSet, and only the version on the objects
// that it installs.
//
// The error wraps [ErrNotRecorded] if nothing is recorded, and [ErrMalformed] for
// a broken record, which must not be taken for a first install.
func ParseInstalled(annotations map[string]string) (Installed, error) {
	for _, keys := range []recordKeys{
		{VersionAnnotation, NameAnnotation, ReleaseAnnotation, PackageAnnotation},
		{"olm.operatorframework.io/bundle-version", "olm.operatorframework.io/bundle-name", "olm.operatorframework.io/bundle-release", "olm.operatorframework.io/package-name"},
	} {
		_, hasVersion := annotations[keys.version]
		if hasVersion || annotations[keys.name] != "" || annotations[keys.release] != "" {
			return keys.parse(annotations)
		}
	}
	return Installed{}, refuse.With(ErrNotRecorded, "there is no annotation %s", VersionAnnotation)
}

func (k recordKeys) parse(annotations map[string]string) (Installed, error) {
	version, err := semverx.Parse(annotations[k.version])
	if err != nil {
		return Installed{}, refuse.With(ErrMalformed, "annotation %s: %w", k.version, err)
	}
	i := Installed{Name: annotations[k.name], Version: version, Release: annotations[k.release], Package: annotations[k.pkg]}
	if !release.Valid(i.Release) {
		return Installed{}, refuse.With(ErrMalformed, "annotation %s is %s, want identifiers as in a prerelease, such as 2 or 1.el9", k.release, text.Quote(i.Release, 64))
	}
	return i, nil
}

// Annotations returns the version, the name and the release. Empty ones are
// included, so that copying the result over an older record leaves nothing of it.
// It adds the package, if that is known.
func (i Installed) Annotations() map[string]string {
	record := map[string]string{VersionAnnotation: i.Version.String(), NameAnnotation: i.Name, ReleaseAnnotation: i.Release}
	if i.Package != "" {
		record[PackageAnnotation] = i.Package
	}
	return record
}

// Lookup returns i with a missing name or version filled in from the bundles of
// a package. [Resolve] does this itself; [SuccessorOf] cannot. The error wraps
// [ErrNoMatch] or [ErrAmbiguous] unless exactly one answer fits.
//
// It also wraps ErrNoMatch, with the reason "OtherPackage", if i is named like a
// bundle of another package and a skipRange of pkg contains its version. If i
// does not say its package, the stem of its name decides, which is the part before
// the version. The first rule that applies counts:
//
//  1. It is of pkg if its stem is pkg, or if its name or stem is that of a bundle which
//     pkg has, replaces or skips.
//  2. It is refused if its name or stem is that of another package's bundle.
//  3. It is of pkg if it has no stem, or one that differs from pkg or from the stem of
//     one of its bundles only in dashes and a final "operator".
//  4. Otherwise it is refused.
//
// Resolve does not check this under a policy that ignores edges.
func (i Installed) Lookup(bundles []*Bundle, pkg string) (Installed, error) {
	bundles = withoutNil(bundles)
	if i.Name != "" && !i.Version.IsZero() {
		if err := i.checkPackage(bundles, pkg); err != nil {
			return Installed{}, err
		}
		return i, nil
	}
	if i.Name == "" && i.Version.IsZero() {
		return Installed{}, refuse.With(ErrMalformed, "the installed bundle has no name and no version; for a first install, pass nil")
	}
	var found Installed
	var names []string
	for _, b := range bundles {
		if b.Package == pkg && i.Is(b) {
			found = b.Installed()
			names = append(names, found.describe())
		}
	}
	slices.Sort(names)
	switch names = slices.Compact(names); len(names) {
	case 0:
		return Installed{}, refuse.As("UnknownInstalled", ErrNoMatch,
			"package %q has no bundle for the installed %s; record both its name and its version, as edges need them", pkg, i.describe())
	case 1:
		return found, nil
	}
	return Installed{}, refuse.With(ErrAmbiguous, "the installed %s could be %s; record both its name and its version", i.describe(), text.List(names))
}

// Is reports whether b is the installed bundle. If i has a name, a missing version or
// release matches any. A bundle of that name with another version is another bundle.
func (i Installed) Is(b *Bundle) bool {
	if i.Name != "" {
		sameVersion := i.Version.IsZero() || i.Version.CompareSemVer(b.Version) == 0 && (i.release() == "" || compare(i, b.Installed()) == 0)
		return i.Name == b.Name && sameVersion
	}
	return compare(i, b.Installed()) == 0 && (i.release() != "" || i.Version.Metadata() == b.Version.Metadata())
}

func (i Installed) describe() string {
	switch {
	case i.Name == "":
		return i.version()
	case i.Version.IsZero():
		return text.Escape(i.Name)
	}
	return text.Escape(i.Name) + " (" + i.version() + ")"
}

func (i Installed) version() string {
	if i.Release != "" {
		return i.Version.String() + " release " + text.Escape(i.Release)
	}
	return i.Version.String()
}
