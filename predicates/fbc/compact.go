package fbc

import (
	"slices"
	"unique"

	"github.com/upgradekit/upgradekit/predicates"
)

// compact makes a package's bundles share what they repeat: names, and the list of
// provided APIs, which seldom changes between versions and can have hundreds. No list
// keeps spare room, so that a caller's append copies it.
func compact(bundles []*predicates.Bundle) {
	var provides []predicates.API
	for _, b := range bundles {
		share(&b.Package, &b.Name)
		for i := range b.Entries {
			e := &b.Entries[i]
			share(&e.Channel, &e.Replaces)
			for j := range e.Skips {
				share(&e.Skips[j])
			}
		}
		if !slices.Equal(b.Provides, provides) {
			provides = slices.Clip(b.Provides)
			for i := range provides {
				share(&provides[i].Group, &provides[i].Version, &provides[i].Kind)
			}
		}
		b.Provides = provides
		b.Entries = slices.Clip(b.Entries)
		b.Requires = slices.Clip(b.Requires)
	}
}

func share(names ...*string) {
	for _, name := range names {
		*name = unique.Make(*name).Value()
	}
}
