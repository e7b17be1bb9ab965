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
	Action  string `json:"action"` // a channel.Action, "Refused" or "Blocks"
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
	present := map[string]bool{} // has a record, or has had an entry that fits
	for _, r := range planner.Prefix.List(records) {
		present[r.Name] = true
	}
	reported := map[string]string{}

	stages := make([]stage, len(versions))
	for i, kubernetes := range versions {
		st := &stages[i]
		st.kubernetes = kubernetes
		noEntry := map[string]bool{}
		for _, c := range s.file.Select(kubernetes) {
			noEntry[c.Name], present[c.Name] = c.Err != nil, present[c.Name] || c.Err == nil
		}
		for _, c := range planner.Plan(s.file, kubernetes, records) {
			change := addonChange{c.Name, string(c.Decision.Action), c.Addon.Version, upgradekit.Reason(c.Err), c.Decision.Why}
			switch {
			case c.Decision.ShouldApply():
				records[string(planner.Prefix)+c.Name] = c.Decision.Record.String()
				if i == 0 && s.namespace.Name == "" {
					continue
				}
			case c.Err == nil, errors.Is(c.Err, addons.ErrUnsupported) && !present[c.Name]:
				continue
			case noEntry[c.Name] && i > 0:
				// A bad entry blocks too, since nothing says that the addon will run.
				change.Action, change.Why = "Blocks", c.Err.Error()
				if st.blocked == nil {
					st.blocked = upgradekit.Refuse("AddonBlocks", "addon %q blocks the hop to %s: %w", c.Name, kubernetes, c.Err)
				}
			case reported[c.Name] == c.Err.Error():
				continue
			default:
				change.Action, change.Why, reported[c.Name] = "Refused", c.Err.Error(), c.Err.Error()
			}
			st.addons = append(st.addons, change)
		}
	}
	return stages
}
