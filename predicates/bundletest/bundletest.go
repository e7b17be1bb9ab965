// Package bundletest builds small catalogs for tests. A chain with a skip is one
// line:
//
//	bundletest.Chain("etcd", "stable", "1.0.0", "1.1.0", "1.2.0").Skips("1.2.0", "1.0.0").MustBuild()
//
// Bundles are referred to by version, and named like "etcd.v1.2.0".
package bundletest

import (
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/semverx"
)

// Name returns the name of a package's bundle, such as "etcd.v1.2.0".
func Name(pkg, version string) string { return pkg + ".v" + strings.TrimPrefix(version, "v") }

// MustInstalled returns a package's bundle as installed, for a query. It panics
// on a bad version.
func MustInstalled(pkg, version string) *predicates.Installed {
	return &predicates.Installed{Name: Name(pkg, version), Version: semverx.MustParse(version), Package: pkg}
}

// Builder describes one package of one catalog. It is immutable, so one can be
// the base of several. Start with [Chain].
type Builder struct {
	pkg     string
	channel string // the one that edges are added to
	edits   []func(*draft) error
}

type draft struct {
	bundles []*predicates.Bundle
	byName  map[string]*predicates.Bundle
}

// Chain starts a package with a channel in which each version replaces the one
// before it.
func Chain(pkg, channel string, versions ...string) Builder {
	return Builder{pkg: pkg}.Chain(channel, versions...)
}

// Chain adds versions to a channel, each replacing the one before it in this
// call. Later calls that set edges apply to this channel.
func (b Builder) Chain(channel string, versions ...string) Builder {
	b.channel, versions = channel, slices.Clone(versions)
	return b.with(func(d *draft) error {
		previous := ""
		for _, v := range versions {
			name := Name(b.pkg, v)
			bundle := d.byName[name]
			if bundle == nil {
				version, err := semverx.Parse(v)
				if err != nil {
					return err
				}
				bundle = &predicates.Bundle{Package: b.pkg, Name: name, Version: version}
				d.bundles, d.byName[name] = append(d.bundles, bundle), bundle
			}
			if b.entryOf(bundle) != nil {
				return refuse.With(predicates.ErrMalformed, "channel %q already lists %s", channel, name)
			}
			bundle.Entries = append(bundle.Entries, predicates.Entry{Channel: channel, Replaces: previous})
			previous = name
		}
		return nil
	})
}

// Replaces makes a version replace another, which need not exist, or none for "".
func (b Builder) Replaces(version, old string) Builder {
	return b.edge(version, func(e *predicates.Entry) error {
		if e.Replaces = ""; old != "" {
			e.Replaces = Name(b.pkg, old)
		}
		return nil
	})
}

// Skips makes a version skip others, which need not exist.
func (b Builder) Skips(version string, skipped ...string) Builder {
	var names []string
	for _, old := range skipped {
		names = append(names, Name(b.pkg, old))
	}
	return b.edge(version, func(e *predicates.Entry) error {
		e.Skips = append(e.Skips, names...)
		return nil
	})
}

// SkipRange gives a version a skipRange, in the blang dialect.
func (b Builder) SkipRange(version, skipRange string) Builder {
	return b.edge(version, func(e *predicates.Entry) (err error) {
		e.SkipRange, err = semverx.ParseBlangRange(skipRange)
		return err
	})
}

// Deprecate deprecates a version.
func (b Builder) Deprecate(version string) Builder {
	return b.Edit(version, func(bundle *predicates.Bundle) { bundle.Deprecated = bundle.Name + " is no longer supported" })
}

// Requires makes a version require a package in a range, in the blang dialect.
func (b Builder) Requires(version, pkg, versionRange string) Builder {
	r, err := semverx.ParseBlangRange(versionRange)
	if err != nil {
		return b.with(func(*draft) error { return err })
	}
	return b.require(version, predicates.Requirement{Package: pkg, Range: r})
}

// RequiresAPI makes a version require an API.
func (b Builder) RequiresAPI(version string, api predicates.API) Builder {
	return b.require(version, predicates.Requirement{API: api})
}

func (b Builder) require(version string, r predicates.Requirement) Builder {
	return b.Edit(version, func(bundle *predicates.Bundle) { bundle.Requires = append(bundle.Requires, r) })
}

// Provides makes a version provide APIs.
func (b Builder) Provides(version string, apis ...predicates.API) Builder {
	apis = slices.Clone(apis)
	return b.Edit(version, func(bundle *predicates.Bundle) { bundle.Provides = append(bundle.Provides, apis...) })
}

// Edit changes a version's bundle in any way, such as to set its MinKubeVersion.
func (b Builder) Edit(version string, change func(*predicates.Bundle)) Builder {
	return b.with(func(d *draft) error {
		bundle := d.byName[Name(b.pkg, version)]
		if bundle == nil {
			return refuse.With(predicates.ErrMalformed, "package %q has no version %s", b.pkg, version)
		}
		if change == nil {
			return refuse.With(predicates.ErrMalformed, "Edit was given a nil function")
		}
		change(bundle)
		return nil
	})
}

// Catalog puts the bundles so far in a named catalog.
func (b Builder) Catalog(name string, priority int) Builder {
	return b.with(func(d *draft) error {
		for _, bundle := range d.bundles {
			bundle.Catalog, bundle.Priority = name, priority
		}
		return nil
	})
}

// Build returns new bundles, in the order first named. The error is for a bad
// version or range, a nil edit, or an edit of a version that is not there.
func (b Builder) Build() ([]*predicates.Bundle, error) {
	d := &draft{byName: map[string]*predicates.Bundle{}}
	for _, edit := range b.edits {
		if err := edit(d); err != nil {
			return nil, err
		}
	}
	return d.bundles, nil
}

// MustBuild is like [Builder.Build], but panics on an error.
func (b Builder) MustBuild() []*predicates.Bundle {
	bundles, err := b.Build()
	if err != nil {
		panic(err)
	}
	return bundles
}

func (b Builder) with(edit func(*draft) error) Builder {
	b.edits = append(slices.Clip(b.edits), edit)
	return b
}

func (b Builder) entryOf(bundle *predicates.Bundle) *predicates.Entry {
	for i := range bundle.Entries {
		if bundle.Entries[i].Channel == b.channel {
			return &bundle.Entries[i]
		}
	}
	return nil
}

func (b Builder) edge(version string, change func(*predicates.Entry) error) Builder {
	return b.with(func(d *draft) error {
		if bundle := d.byName[Name(b.pkg, version)]; bundle != nil && b.entryOf(bundle) != nil {
			return change(b.entryOf(bundle))
		}
		return refuse.With(predicates.ErrMalformed, "channel %q has no version %s", b.channel, version)
	})
}
