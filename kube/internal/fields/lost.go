package fields

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Lost returns the first field of sent that reply lacks.
//
// These are no loss: a value that was rewritten, a zero value or a null that was
// left out, and list items that were added, reordered or made unique.
func Lost(sent, reply Object) (Field, bool) { return lost("", sent, reply) }

// Content returns a shallow copy of obj without what a write to it cannot be
// expected to keep: its status, and the metadata that the server owns.
func Content(obj Object) Object {
	content := maps.Clone(obj)
	delete(content, "status")
	if obj["apiVersion"] == "v1" && obj["kind"] == "Secret" {
		delete(content, "stringData") // The server moves it to data.
	}
	kept := Object{}
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if value, ok := metadataOf(obj)[key]; ok {
			kept[key] = value
		}
	}
	content["metadata"] = kept
	return content
}

// Split divides the [Content] of a write that turns stored into sent: what it sets,
// and what it leaves as it is. A list counts as one value. The second has no
// metadata, as webhooks clear labels and annotations of their own on any write.
func Split(stored, sent Object) (set, untouched Object) {
	set, untouched = split(stored, Content(sent))
	delete(untouched, "metadata")
	return set, untouched
}

func split(stored, sent Object) (set, untouched Object) {
	set, untouched = Object{}, Object{}
	for key, value := range sent {
		was, wasObject := stored[key].(Object)
		is, isObject := value.(Object)
		switch {
		case wasObject && isObject:
			set[key], untouched[key] = split(was, is)
		case reflect.DeepEqual(stored[key], value):
			untouched[key] = value
		default:
			set[key] = value
		}
	}
	return set, untouched
}

func lost(path string, sent, reply any) (Field, bool) {
	if reply == nil {
		return firstValue(path, sent)
	}
	switch sent := sent.(type) {
	case Object:
		reply, ok := reply.(Object)
		if !ok {
			break // It was rewritten.
		}
		for _, key := range sortedKeys(sent) {
			if f, found := lost(keyPath(path, key), sent[key], reply[key]); found {
				return f, true
			}
		}
	case []any:
		if reply, ok := reply.([]any); ok && !reflect.DeepEqual(sent, reply) {
			return lostItem(path, sent, reply)
		}
	}
	return Field{}, false
}

// firstValue returns the first field in v that is not empty. Its path starts
// with path, so a message names both the part that is gone and a value in it.
func firstValue(path string, v any) (Field, bool) {
	obj, ok := v.(Object)
	if !ok {
		return Field{path, v}, !isEmpty(v)
	}
	return lost(path, obj, Object{})
}

// lostItem wants an item in reply for each distinct item of sent.
func lostItem(path string, sent, reply []any) (Field, bool) {
	p := newPairing(reply, sent)
	p.by(text, func(_, _ []int) bool { return true })
	whole := map[string]bool{}
	for i := range p.source {
		whole[text(sent[i])] = true
	}
	p.by(nameOf, oneEach)

	var spare []any // the items of reply that nothing has claimed
	for j, item := range reply {
		if !p.used[j] {
			spare = append(spare, item)
		}
	}
	for i, item := range sent {
		if whole[text(item)] || isEmpty(item) {
			continue
		}
		var f Field
		var found bool
		if j, paired := p.source[i]; paired {
			f, found = lost(itemPath(path, i), item, reply[j])
		} else {
			spare, f, found = claim(itemPath(path, i), item, spare)
		}
		if found {
			return f, true
		}
	}
	return Field{}, false
}

// claim takes out of spare the first item that has all of item's fields. If there
// is none, it says what the first one lacks.
func claim(path string, item any, spare []any) (rest []any, f Field, found bool) {
	if len(spare) == 0 {
		return nil, Field{path, item}, true
	}
	for j, candidate := range spare {
		if _, lacks := lost(path, item, candidate); !lacks {
			copy(spare[1:j+1], spare[:j])
			return spare[1:], Field{}, false
		}
	}
	f, found = lost(path, item, spare[0])
	return spare, f, found
}

// WithoutMetadata returns a shallow copy of obj without its metadata.
func WithoutMetadata(obj *unstructured.Unstructured) Object {
	rest := maps.Clone(obj.Object)
	delete(rest, "metadata") // It is the same in every version, and webhooks tend their own labels.
	return rest
}
