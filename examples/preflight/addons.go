package main

import (
	"errors"
	"maps"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/examples/internal/namespace"
	"github.com/upgradekit/upgradekit/semverx"
)

// addonSet is an addons file with the records of what is installed.
type addonSet struct {
	file      addons.File
	namespace namespace.Namespace // zero if the records are unknown
}

type addonChange struct {
	Name    string `json:"name"`
	Action  string `json:"action"` // a channel.Action, "Absent", "Refused" or "Blocks"
	Version string `json:"version,omitzero"`
	Reason  string `json:"reason,omitzero"`
	Why     string `json:"why"`
}

func readAddons(o options) (s addonSet, err error) {
	if o.addons == "" {
		return s, nil
	}
	f, err := open(o.addons, o.sampleExtras)
	if err != nil {
		return s, err
	}
	defer f.Close() //nolint:errcheck // It is only read.
	if s.file, err = addons.Read(f); err != nil || o.namespace == "" {
		return s, err
	}
	if f, err = open(o.namespace, o.sampleExtras); err != nil {
		return s, err
	}
	defer f.Close() //nolint:errcheck // It is only read.
	s.namespace, err = namespace.Read(f, o.namespace)
	return s, err
}

// follow applies the addons at each Kubernetes version in turn, and says what
// changes. Without records, what fits the first version is taken as installed.
func (s addonSet) follow(versions []semverx.Version) []stage {
	planner := addons.Planner{Prefix: channel.Kops, Namespace: s.namespace.Name}
	records := map[string]string{}
	maps.Copy(records, s.namespace.Annotations)
	running := map[string]addons.Addon{} // the entry last applied or kept; zero if there is only a record
	for _, r := range planner.Prefix.List(records) {
		running[r.Name] = addons.Addon{}
	}
	told := map[addonChange]bool{}

	stages := make([]stage, len(versions))
	for i, kubernetes := range versions {
		st := &stages[i]
		st.kubernetes = kubernetes
		noEntry := map[string]bool{}
		for _, c := range s.file.Select(kubernetes) {
			noEntry[c.Name] = c.Err != nil
		}
		for _, c := range planner.Plan(s.file, kubernetes, records) {
			change := addonChange{c.Name, string(c.Decision.Action), c.Addon.Version, upgradekit.Reason(c.Err), c.Decision.Why}
			entry, installed := running[c.Name]
			if c.Err == nil || errors.Is(c.Err, addons.ErrOtherNamespace) {
				entry, running[c.Name] = c.Addon, c.Addon
			}
			switch {
			case c.Decision.ShouldApply():
				records[string(planner.Prefix)+c.Name] = c.Decision.Record.String()
				if i > 0 || s.namespace.Name != "" {
					st.addons = append(st.addons, change)
				}
				continue
			case c.Err == nil:
				continue
			case errors.Is(c.Err, addons.ErrUnsupported) && !installed:
				change.Action = "Absent"
			case i > 0 && (noEntry[c.Name] || outgrown(entry, kubernetes)):
				if change.Action = "Blocks"; st.blocked == nil {
					st.blocked = upgradekit.Refuse("AddonBlocks", "addon %q blocks the hop to %s: %w", c.Name, kubernetes, c.Err)
				}
			default:
				change.Action = "Refused"
			}
			if !told[change] {
				told[change], change.Why = true, c.Err.Error()
				st.addons = append(st.addons, change)
			}
		}
	}
	return stages
}

// outgrown reports whether a running entry does not fit a Kubernetes version.
func outgrown(running addons.Addon, kubernetes semverx.Version) bool {
	return running.Name != "" && addons.File{Entries: []addons.Addon{running}}.Select(kubernetes)[0].Err != nil
}
