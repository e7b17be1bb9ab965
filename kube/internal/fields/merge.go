package fields

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Type tells what the Go type can hold.
type Type struct {
	// Lacks reports whether the stored object has a field of that name which the
	// type lacks. A zero or a null there is data. In any other field the step has
	// seen it, and the type merely omits it.
	Lacks func(key string) bool
	// LeaveOmitted keeps the zeros that it omits from following a value that moves.
	LeaveOmitted bool
}

// Merged is the result of [Merge].
type Merged struct {
	Object Object
	// Moved has the hidden fields that went along with a value, at their new places.
	Moved []Field
	// Stranded has hidden fields that are not in Object, although the value that
	// held them may live on somewhere else.
	Stranded []Field
}

// Merge makes in stored the change from known to wanted. Those two are the object
// before and after a migration, as a Go type sees it. Stored may have more than
// known: fields that the type lacks, and nulls and zeros that it omits. These
// hidden fields stay where they are, follow their list item, or follow a value
// that moves unchanged:
//
//	stored   {ports: [{port: 80, weight: 5}]}
//	known    {ports: [{port: 80}]}
//	wanted   {listeners: [{port: 80}]}
//	result   {listeners: [{port: 80, weight: 5}]}
//
// They go with a value that is deleted. Where there is no telling a deletion from
// a move, they are stranded.
func Merge(stored, known, wanted Object, t Type) Merged {
	m := merger{goType: t}
	m.result.Object = m.object("", runtime.DeepCopyJSON(stored), known, runtime.DeepCopyJSON(wanted))
	m.followMoves()
	return m.result
}

type merger struct {
	goType  Type
	result  Merged
	removed []removal // only those that hide something
	added   []Field   // values in the result that have no source in their place
	edits   []edit
}

// edit is an object that has changed in its place. A Go struct that is no pointer
// is always there, so a move to or from one looks like this.
type edit struct {
	removal
	wanted, result Object
}

// removal is a value that wanted no longer has in its place.
type removal struct {
	path          string
	stored, known any
	item          bool // of a list that is still there
}

func (m *merger) value(path string, stored, known, wanted any) any {
	if reflect.DeepEqual(known, wanted) {
		return stored
	}
	switch wanted := wanted.(type) {
	case Object:
		if known, ok := known.(Object); ok {
			stored, _ := stored.(Object)
			e := edit{removal: removal{path: path, stored: stored, known: known}, wanted: runtime.DeepCopyJSON(wanted)}
			e.result = m.object(path, runtime.DeepCopyJSON(stored), known, wanted)
			m.edits = append(m.edits, e)
			return e.result
		}
	case []any:
		known, _ := known.([]any)
		stored, _ := stored.([]any)
		if len(wanted) > 0 && len(known) > 0 && len(known) == len(stored) {
			return m.list(path, stored, known, wanted)
		}
	}
	m.remove(removal{path: path, stored: stored, known: known})
	m.added = append(m.added, Field{path, wanted})
	return wanted
}

func (m *merger) object(path string, stored, known, wanted Object) Object {
	result := Object{}
	maps.Copy(result, stored)
	for _, key := range sortedKeys(known) {
		if _, stays := wanted[key]; !stays {
			m.remove(removal{path: keyPath(path, key), stored: stored[key], known: known[key]})
			delete(result, key)
		}
	}
	for _, key := range sortedKeys(wanted) {
		was, isKnown := known[key]
		switch {
		case !isKnown:
			result[key] = m.newField(keyPath(path, key), stored[key], wanted[key])
		case !reflect.DeepEqual(was, wanted[key]):
			result[key] = m.value(keyPath(path, key), stored[key], was, wanted[key])
		}
	}
	return result
}

// newField sets a field that known lacks. The server may have it all the same:
// a Go type omits a struct that holds only fields that it lacks.
func (m *merger) newField(path string, stored, wanted any) any {
	storedObject, wasObject := stored.(Object)
	wantedObject, isObject := wanted.(Object)
	if wasObject && isObject {
		return m.object(path, storedObject, nil, wantedObject)
	}
	m.added = append(m.added, Field{path, wanted})
	return wanted
}

// list pairs each wanted item with the one it came from: an equal one, else one
// of the same name, else the one in its place.
func (m *merger) list(path string, stored, known, wanted []any) []any {
	p := newPairing(known, wanted)
	if len(known) == len(wanted) {
		for i := range wanted {
			if reflect.DeepEqual(known[i], wanted[i]) {
				p.join(i, i)
			}
		}
	}
	// Of items that look alike but hide different things, nothing says which one went.
	unclear := map[int]bool{}
	p.by(text, func(older, newer []int) bool {
		differs := func(j int) bool { return !reflect.DeepEqual(stored[j], stored[older[0]]) }
		if len(newer) < len(older) && slices.ContainsFunc(older, differs) {
			for _, j := range older {
				unclear[j] = true
			}
		}
		return true
	})
	p.by(nameOf, oneEach)
	p.byPlace()

	for j := range known {
		if unclear[j] {
			m.strand(removal{path: itemPath(path, j), stored: stored[j], known: known[j], item: true})
		} else if !p.used[j] {
			m.remove(removal{path: itemPath(path, j), stored: stored[j], known: known[j], item: true})
		}
	}
	for i := range wanted {
		if j, paired := p.source[i]; paired {
			wanted[i] = m.value(itemPath(path, j), stored[j], known[j], wanted[i])
		} else {
			m.added = append(m.added, Field{itemPath(path, i), wanted[i]})
		}
	}
	return wanted
}

func (m *merger) remove(r removal) {
	if isContainer(r.known) && isContainer(r.stored) && !reflect.DeepEqual(r.stored, r.known) {
		m.removed = append(m.removed, r)
	}
}

// strand reports the data that a removed value hides.
func (m *merger) strand(r removal) {
	m.result.Stranded = appendHidden(m.result.Stranded, r.path, r.stored, r.known, m.isData)
}

// isData reports whether a hidden field is more than a zero that the type omits.
func (m *merger) isData(key string, value any) bool {
	return !IsEmpty(value) || m.goType.Lacks != nil && m.goType.Lacks(key)
}

// appendHidden appends the fields of stored that known lacks, among those that count.
func appendHidden(found []Field, path string, stored, known any, counts func(key string, value any) bool) []Field {
	switch stored := stored.(type) {
	case Object:
		known, _ := known.(Object)
		for _, key := range sortedKeys(stored) {
			if _, seen := known[key]; !seen && counts(key, stored[key]) {
				found = append(found, Field{keyPath(path, key), stored[key]})
			} else {
				found = appendHidden(found, keyPath(path, key), stored[key], known[key], counts)
			}
		}
	case []any:
		known, _ := known.([]any)
		for i := range min(len(stored), len(known)) {
			found = appendHidden(found, itemPath(path, i), stored[i], known[i], counts)
		}
	}
	return found
}

func isContainer(v any) bool {
	switch v.(type) {
	case Object, []any:
		return true
	}
	return false
}
