package fields

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// additions indexes what a change has added.
type additions struct {
	containers map[string][]Field // by text
	scalars    map[string]bool    // by text
}

// followMoves gives each added value the hidden fields of the removed one that
// it equals, and strands those of any other that may have moved.
func (m *merger) followMoves() {
	hides := func(e edit) bool { return !reflect.DeepEqual(e.stored, e.known) }
	if len(m.removed) == 0 && !slices.ContainsFunc(m.edits, hides) {
		return
	}
	added := additions{containers: map[string][]Field{}, scalars: map[string]bool{}}
	for _, f := range m.added {
		added.index(f.Path, f.Value)
	}
	edited := map[[2]string]bool{} // from what, to what
	for _, e := range m.edits {
		key := text(e.wanted)
		added.containers[key] = append(added.containers[key], Field{e.path, e.result})
		edited[[2]string{text(e.known), key}] = true
	}

	// All moves are found before any is made, as making one changes the added values.
	sources := map[string][]removal{}
	var rest []removal
	moved := func(r removal) { sources[text(r.known)] = append(sources[text(r.known)], r) }
	for _, r := range m.removed {
		rest = append(rest, added.match(r, moved))
	}
	var vacated []edit
	for _, e := range m.edits {
		// Its old value has left if it is empty now, holds a removed value or was swapped.
		swapped := edited[[2]string{text(e.wanted), text(e.known)}]
		left := IsEmpty(e.wanted) || sources[text(e.wanted)] != nil || swapped
		if left && hides(e) && !IsEmpty(e.known) && added.containers[text(e.known)] != nil {
			moved(e.removal)
			vacated = append(vacated, e)
		}
	}
	order := slices.Sorted(maps.Keys(sources))

	explained := map[string]bool{} // the paths that a value has moved to
	for _, key := range order {
		for _, to := range added.containers[key] {
			explained[to.Path] = true
		}
	}
	newObject := slices.ContainsFunc(m.added, func(f Field) bool {
		return !isMetadata(f.Path) && hasNewObject(f.Path, f.Value, explained)
	}) || slices.ContainsFunc(m.edits, func(e edit) bool {
		return !isMetadata(e.path) && IsEmpty(e.known) && !explained[e.path]
	})
	for _, r := range rest {
		// A step that rebuilds a value makes a new object of it, or spreads its scalars.
		if newObject || !r.item && added.hasScalarOf(r.known) {
			m.strand(r)
		}
	}
	for _, e := range vacated {
		removeHidden(e.result, e.wanted)
	}
	for _, key := range order {
		m.move(sources[key], added.containers[key])
	}
}

func isMetadata(path string) bool { return strings.HasPrefix(path, "metadata") }

func (a additions) index(path string, v any) {
	if !isContainer(v) {
		a.scalars[text(v)] = !IsEmpty(v)
		return
	}
	key := text(v)
	a.containers[key] = append(a.containers[key], Field{path, v})
	eachChild(path, v, a.index)
}

// match calls moved for the largest parts of r that were added elsewhere, and
// returns what remains of r without them.
func (a additions) match(r removal, moved func(removal)) removal {
	var without func(path string, stored, known any) any
	without = func(path string, stored, known any) any {
		if !isContainer(known) || reflect.DeepEqual(stored, known) || !sameShape(stored, known) {
			return stored
		}
		// Empty values are all alike, so an equal one is no sign of a move.
		if !IsEmpty(known) && a.containers[text(known)] != nil {
			moved(removal{path: path, stored: stored, known: known})
			return known
		}
		if items, ok := stored.([]any); ok {
			rest := make([]any, len(items))
			for i := range items {
				rest[i] = without(itemPath(path, i), items[i], known.([]any)[i])
			}
			return rest
		}
		rest := maps.Clone(stored.(Object))
		for _, key := range sortedKeys(rest) {
			rest[key] = without(keyPath(path, key), rest[key], known.(Object)[key])
		}
		return rest
	}
	r.stored = without(r.path, r.stored, r.known)
	return r
}

func (a additions) hasScalarOf(v any) bool {
	found := !isContainer(v) && a.scalars[text(v)]
	eachChild("", v, func(_ string, child any) { found = found || a.hasScalarOf(child) })
	return found
}

// hasNewObject reports whether v holds an object that no move explains.
func hasNewObject(path string, v any, explained map[string]bool) bool {
	if explained[path] {
		return false
	}
	_, found := v.(Object)
	eachChild(path, v, func(path string, child any) { found = found || hasNewObject(path, child, explained) })
	return found
}

// move fills the destinations with what is stored for the values that they equal.
// If those hide different things, nothing says which went where.
func (m *merger) move(sources []removal, destinations []Field) {
	first := sources[0]
	for _, other := range sources[1:] {
		if reflect.DeepEqual(other.stored, first.stored) {
			continue
		}
		for _, r := range sources {
			m.strand(r)
		}
		return
	}
	for _, to := range destinations {
		m.result.Moved = appendHidden(m.result.Moved, to.Path, first.stored, first.known, m.isData)
		m.overlay(to.Value, runtime.DeepCopyJSONValue(first.stored))
	}
}

// overlay lays stored over a value that looks the same to the Go type, in place.
// The zeros that only the value has stay, since the step may have set them.
func (m *merger) overlay(value, stored any) any {
	if !sameShape(value, stored) {
		return stored
	}
	switch value := value.(type) {
	case Object:
		for key, field := range stored.(Object) {
			if _, seen := value[key]; seen || !m.goType.LeaveOmitted || m.isData(key, field) {
				value[key] = m.overlay(value[key], field)
			}
		}
	case []any:
		for i, item := range stored.([]any) {
			value[i] = m.overlay(value[i], item)
		}
	}
	return value
}

// removeHidden takes out of value, in place, the fields that wanted lacks.
func removeHidden(value, wanted Object) {
	for key, field := range value {
		wantedField, stays := wanted[key]
		inner, isObject := field.(Object)
		wantedInner, _ := wantedField.(Object)
		if !stays {
			delete(value, key)
		} else if isObject {
			removeHidden(inner, wantedInner)
		}
	}
}

// sameShape reports whether both are objects, or lists of one length.
func sameShape(a, b any) bool {
	_, aIsObject := a.(Object)
	_, bIsObject := b.(Object)
	aItems, aIsList := a.([]any)
	bItems, bIsList := b.([]any)
	return aIsObject && bIsObject || aIsList && bIsList && len(aItems) == len(bItems)
}

func eachChild(path string, v any, f func(path string, child any)) {
	switch v := v.(type) {
	case Object:
		for _, key := range sortedKeys(v) {
			f(keyPath(path, key), v[key])
		}
	case []any:
		for i, item := range v {
			f(itemPath(path, i), item)
		}
	}
}
