package addons

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Planner compares a [File] with the installed records.
type Planner struct {
	Policy channel.Policy
	// Prefix is required. For a kops cluster it is [channel.Kops].
	Prefix channel.Prefix
	// Channel says where the file came from. It is stored in each record, and
	// tells this file's orphans from the addons of other files. Without it,
	// nothing is an orphan.
	Channel string
	// SystemGeneration is the tool's; see [channel.Record]. With 0, the
	// installed generation is kept and never compared.
	SystemGeneration int
	// Namespace is the one that the annotations are from. kops records an addon on
	// the addon's own namespace, so an entry for another one is [ErrOtherNamespace].
	// If it is unset, so is a kops addon outside kube-system that has no record here.
	Namespace string
}

// Change is the decision on one addon, or why there is none.
type Change struct {
	Name     string
	Addon    Addon            // the selected entry, if there is one
	Decision channel.Decision // zero if Err is set
	Err      error
}

// Plan returns a change for each addon in f, each orphan and each unreadable
// record, sorted by name. Records from other channels are left out. While a bad entry
// has no usable name, no record is called an orphan, as it could belong to that entry.
//
// Plan does not fetch manifests. It compares the ManifestHash that the file gives.
//
// Err is an error of [File.Select], [channel.Prefix.Get] or
// [channel.Policy.Decide], or wraps [ErrOtherNamespace] or [ErrOrphaned].
func (p Planner) Plan(f File, kubernetes semverx.Version, annotations map[string]string) []Change {
	choices := f.Select(kubernetes)
	changes := slices.Grow([]Change(nil), len(choices))
	rest := make(map[string]string, len(annotations))
	maps.Copy(rest, annotations)
	for _, c := range choices {
		change := Change{Name: c.Name, Addon: c.Addon, Err: c.Err}
		if c.Err == nil {
			change.Decision, change.Err = p.decide(c.Addon, annotations)
		}
		changes = append(changes, change)
		delete(rest, string(p.Prefix)+c.Name)
	}

	unnamed := sync.OnceValue(f.unnamedEntry) // Most plans have no orphan to ask about.
	for _, s := range p.Prefix.List(rest) {
		switch {
		case s.Err != nil:
		case s.Record.Channel != p.Channel || p.Channel == "":
			continue
		case unnamed() != nil:
			s.Err = refuse.In(unnamed(), "%s is installed, and may be the entry whose name is unusable", s.Name)
		default:
			s.Err = refuse.With(ErrOrphaned, "%s was installed from %q, which no longer lists it", s.Name, p.Channel)
		}
		changes = append(changes, Change{Name: s.Name, Err: s.Err})
	}
	if len(changes) > len(choices) {
		slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	}
	return changes
}

func (p Planner) decide(a Addon, annotations map[string]string) (channel.Decision, error) {
	if p.Namespace != "" && p.Namespace != a.Namespace {
		return channel.Decision{}, refuse.With(ErrOtherNamespace, "%s belongs to %q, and the records are those of %q", a.Name, a.Namespace, p.Namespace)
	}
	installed, err := p.Prefix.Get(annotations, a.Name)
	if err != nil {
		return channel.Decision{}, err
	}
	if p.Namespace == "" && p.Prefix == channel.Kops && installed == nil && a.Namespace != "kube-system" {
		return channel.Decision{}, refuse.With(ErrOtherNamespace, "%s may be recorded on %q; set Planner.Namespace to where the records are from", a.Name, a.Namespace)
	}
	return p.Policy.Decide(installed, channel.Record{
		Version: a.Version, Channel: p.Channel, ID: a.ID, ManifestHash: a.ManifestHash, SystemGeneration: p.SystemGeneration,
	})
}

// unnamedEntry returns the error of an entry that could be any addon's.
func (f File) unnamedEntry() error {
	for i, a := range f.Entries {
		_, invalid := channel.Kops.Key(f.withDefaults(a).Name)
		if invalid != nil || a.Err != nil && (a.Name == "" || errors.Is(a.Err, errUnnamed)) {
			_, err := f.entry(i)
			return err
		}
	}
	return nil
}
