package fields

import (
	"maps"
	"reflect"
	"slices"
)

// Difference is a place where a reply is not what was sent.
type Difference struct {
	// Path is the place in what was sent, and ReplyPath the same in the reply, whose lists
	// may be in another order.
	Path, ReplyPath Path
	// Sent is nil for a value that was added, and Got for one that is missing.
	Sent, Got any
}

// Field returns what was sent, for a message.
func (d Difference) Field() Field { return Field{d.Path.String(), d.Sent} }

// Differences compares two objects field by field. A null counts as absent, and the order
// and repeats of list items do not count. A list of scalars that were rewritten is one difference.
func Differences(sent, reply Object) []Difference {
	var all differences
	all.compare(Difference{Sent: sent, Got: reply})
	return all
}

// Lost returns the first field of sent that reply lacks. A value that was rewritten is no
// loss here, nor is a zero value that was left out.
func Lost(sent, reply Object) (Field, bool) {
	for _, d := range Differences(sent, reply) {
		if d.Got == nil && !IsEmpty(d.Sent) {
			return d.Field(), true
		}
	}
	return Field{}, false
}

type differences []Difference

func (all *differences) compare(d Difference) {
	if reflect.DeepEqual(d.Sent, d.Got) {
		return
	}
	sent, sentObject := d.Sent.(Object)
	got, gotObject := d.Got.(Object)
	sentItems, sentList := d.Sent.([]any)
	gotItems, gotList := d.Got.([]any)
	switch {
	case (sentObject || d.Sent == nil) && (gotObject || d.Got == nil) && len(sent)+len(got) > 0:
		for _, key := range changedKeys(sent, got) {
			all.compare(Difference{d.Path.and(key), d.ReplyPath.and(key), sent[key], got[key]})
		}
	case sentList && gotList:
		all.compareItems(d, sentItems, gotItems)
	default:
		*all = append(*all, d)
	}
}

// compareItems finds an item of the reply for each distinct one that was sent: an equal
// one, else one of the same name, else one that has all of its fields, else the first left.
func (all *differences) compareItems(list Difference, sent, reply []any) {
	p := newPairing(reply, sent)
	p.by(text, func(_, _ []int) bool { return true })
	whole := map[string]bool{}
	for i := range p.source {
		whole[text(sent[i])] = true
	}
	p.by(nameOf, oneEach)

	var spare []int
	for j := range reply {
		if !p.used[j] {
			spare = append(spare, j)
		}
	}
	rewritten := false
	for i, item := range sent {
		if whole[text(item)] {
			continue
		}
		if !p.paired(i) && len(spare) > 0 {
			n := max(0, slices.IndexFunc(spare, func(j int) bool {
				_, lacks := Lost(Object{"": item}, Object{"": reply[j]})
				return !lacks
			}))
			p.join(i, spare[n])
			spare = slices.Delete(spare, n, n+1)
		}
		j, paired := p.source[i]
		switch {
		case !paired:
			*all = append(*all, Difference{Path: list.Path.and(i), ReplyPath: list.ReplyPath.and(len(reply)), Sent: item})
		case isContainer(item):
			all.compare(Difference{list.Path.and(i), list.ReplyPath.and(j), item, reply[j]})
		default:
			rewritten = true
		}
	}
	if rewritten {
		*all = append(*all, list)
	}
	for _, j := range spare {
		*all = append(*all, Difference{Path: list.Path.and(len(sent)), ReplyPath: list.ReplyPath.and(j), Got: reply[j]})
	}
}

// Revert takes the change from stored to written out of current, which others may have
// edited since. Where they have changed the same value, theirs stays.
func Revert(current, written, stored Object) Object {
	reverted := Object{}
	maps.Copy(reverted, current)
	for _, key := range changedKeys(written, stored) {
		now, was, wanted := current[key], written[key], stored[key]
		nowObject, isObject := now.(Object)
		wasObject, _ := was.(Object)
		wantedObject, _ := wanted.(Object)
		_, hadKey := stored[key]
		switch untouched := reflect.DeepEqual(now, was); {
		case untouched && !hadKey:
			delete(reverted, key)
		case untouched:
			reverted[key] = wanted
		case isObject:
			reverted[key] = Revert(nowObject, wasObject, wantedObject)
		case isContainer(now) && isContainer(was) && isContainer(wanted):
			reverted[key] = revertItems(now, was, wanted)
		}
	}
	return reverted
}

// revertItems carries others' edits of a list over to the list as it was stored.
func revertItems(current, written, stored any) any {
	return Merge(Object{"": stored}, Object{"": written}, Object{"": current}, Type{}).Object[""]
}

// Undone reports whether the reply has the stored value again wherever sent differs from it.
func Undone(stored, sent, reply any) bool {
	was, wasObject := stored.(Object)
	is, isObject := sent.(Object)
	if !wasObject || !isObject {
		return reflect.DeepEqual(stored, reply)
	}
	got, _ := reply.(Object)
	return !slices.ContainsFunc(changedKeys(was, is), func(key string) bool { return !Undone(was[key], is[key], got[key]) })
}
