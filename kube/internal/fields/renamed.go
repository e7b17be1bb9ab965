package fields

import "slices"

// Rename is one field's keys in two versions of an object.
type Rename struct{ From, To []string }

// Renamed returns the fields that only a has, each with the field that only b has and
// that holds the same value. Among several with one value, the last key decides. If it
// cannot, they are left out. Parents come first, and lists count as one value.
func Renamed(a, b Object) []Rename {
	gone := onlyIn(nil, a, b)
	come := onlyIn(nil, b, a)
	to := map[int][]string{} // by index in gone
	for _, likeness := range []func(keyed) string{
		func(f keyed) string { return f.text },
		func(f keyed) string { return text(f.keys[len(f.keys)-1]) + f.text },
	} {
		targets := groupBy(come, likeness)
		for like, sources := range groupBy(gone, likeness) {
			if oneEach(sources, targets[like]) {
				to[sources[0]] = come[targets[like][0]].keys
			}
		}
	}
	var renames []Rename
	for i, f := range gone {
		if to[i] != nil {
			renames = append(renames, Rename{From: f.keys, To: to[i]})
		}
	}
	return renames
}

// WithoutOverwritten returns a without the values that b has others for, so that [Renamed]
// also finds a move onto a field that was set.
func WithoutOverwritten(a, b Object) Object {
	for _, d := range Differences(a, b) {
		keys := d.Path.Keys()
		whole := d.Path[:len(keys)]
		if whole.Get(a) != nil && whole.Get(b) != nil {
			a = whole.Set(a, nil)
		}
	}
	return a
}

// keyed is the place of a value, and its text.
type keyed struct {
	keys []string
	text string
}

// onlyIn returns every field of a that b lacks, at any depth of objects.
func onlyIn(at []string, a, b Object) []keyed {
	var found []keyed
	for _, key := range sortedKeys(a) {
		keys := append(slices.Clip(at), key)
		if _, shared := b[key]; !shared {
			found = append(found, keyed{keys, text(a[key])})
		}
		innerA, _ := a[key].(Object)
		innerB, _ := b[key].(Object)
		found = append(found, onlyIn(keys, innerA, innerB)...)
	}
	return found
}

func groupBy(all []keyed, likeness func(keyed) string) map[string][]int {
	groups := map[string][]int{}
	for i, f := range all {
		like := likeness(f)
		groups[like] = append(groups[like], i)
	}
	return groups
}
