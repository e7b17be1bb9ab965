package rollout

import (
	"fmt"
	"maps"
	"slices"
)

// joins reports whether s would select a member once it has joined. A pod often gets a
// label such as role=voter only then. Without this, each restart would take a voter out of
// the count, and so free the budget for the next.
//
// It tries the labels of each other member of the set for the keys that this one lacks. An
// outdated member that is Down and Running has been there all along, and has its labels.
func (r *round) joins(i int, s Selector) bool {
	m := r.actual[i]
	away := m.State != StateUp || m.Running // See [normalize].
	if !away || m.Leaving || m.Outdated && m.State == StateDown && m.Running {
		return false
	}
	candidate := r.members[i]
	for _, missing := range r.labelsOfSet(m.ID).missingFrom(m.Labels) {
		candidate.Labels = maps.Clone(missing)
		maps.Copy(candidate.Labels, m.Labels)
		if s(candidate) {
			return true
		}
	}
	return false
}

// setLabels has the labels of one set's members.
type setLabels struct {
	all  []map[string]string
	keys []string
	// values has, for a list of keys, the different values that members have for them.
	// Most missing pods lack the same keys, so they share the work.
	values map[string][]map[string]string
}

// labelsOfSet returns the labels of a member's set. Members that are each alone in theirs,
// as with one StatefulSet a member, count as one set.
func (r *round) labelsOfSet(id string) *setLabels {
	if r.labels == nil {
		r.labels = map[string]*setLabels{}
		for i := range r.members {
			set := ordinalOf(r.members[i].ID).set
			r.labels[set] = r.labels[set].with(r.members[i].Labels)
		}
		var alone *setLabels
		for _, set := range r.labels {
			if len(set.all) == 1 {
				alone = alone.with(set.all[0])
			}
		}
		for name, set := range r.labels {
			if len(set.all) == 1 {
				r.labels[name] = alone
			}
		}
	}
	return r.labels[ordinalOf(id).set]
}

func (l *setLabels) with(labels map[string]string) *setLabels {
	if l == nil {
		l = &setLabels{}
	}
	l.all = append(l.all, labels)
	for key := range labels {
		if i, known := slices.BinarySearch(l.keys, key); !known {
			l.keys = slices.Insert(l.keys, i, key)
		}
	}
	return l
}

// missingFrom returns each way in which one member fills the keys that own lacks.
func (l *setLabels) missingFrom(own map[string]string) []map[string]string {
	if l == nil || len(own) == len(l.keys) {
		return nil
	}
	lacked := slices.DeleteFunc(slices.Clone(l.keys), func(key string) bool {
		_, has := own[key]
		return has
	})
	name := fmt.Sprintf("%q", lacked)
	if ways, known := l.values[name]; known {
		return ways
	}
	var ways []map[string]string
	seen := map[string]bool{}
	for _, labels := range l.all {
		way := maps.Clone(labels)
		maps.DeleteFunc(way, func(key, _ string) bool { return !slices.Contains(lacked, key) })
		if text := fmt.Sprintf("%q", way); len(way) > 0 && !seen[text] {
			seen[text] = true
			ways = append(ways, way)
		}
	}
	if l.values == nil {
		l.values = map[string][]map[string]string{}
	}
	l.values[name] = ways
	return ways
}
