package fields

import (
	"iter"
	"maps"
	"slices"
)

// Path leads to a value. Each element is an object's key, a string, or a list's index, an int.
type Path []any

// String returns the path as in a message, such as spec.ports[1].weight.
func (p Path) String() (text string) {
	for _, element := range p {
		if key, ok := element.(string); ok {
			text = keyPath(text, key)
		} else {
			text = itemPath(text, element.(int))
		}
	}
	return text
}

func (p Path) and(element any) Path { return append(slices.Clip(p), element) }

// Keys returns the keys up to the first list.
func (p Path) Keys() []string {
	var keys []string
	for _, element := range p {
		key, ok := element.(string)
		if !ok {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

// Get returns the value at p, or nil.
func (p Path) Get(v any) any {
	for _, element := range p {
		object, _ := v.(Object)
		list, _ := v.([]any)
		if key, ok := element.(string); ok {
			v = object[key]
		} else if i := element.(int); i < len(list) {
			v = list[i]
		} else {
			return nil
		}
	}
	return v
}

// Set returns a copy of obj with the value at p, or without any if that is nil. The copy
// shares all that is not on the way there.
func (p Path) Set(obj Object, value any) Object {
	changed, _ := p.set(obj, value).(Object)
	return changed
}

func (p Path) set(v, value any) any {
	if len(p) == 0 {
		return value
	}
	if v == nil && value == nil {
		return nil
	}
	if key, ok := p[0].(string); ok {
		was, _ := v.(Object)
		object := Object{}
		maps.Copy(object, was)
		object[key] = p[1:].set(was[key], value)
		if object[key] == nil {
			delete(object, key)
		}
		return object
	}
	list, _ := v.([]any)
	i := p[0].(int)
	switch {
	case i >= len(list):
		return v
	case len(p) == 1 && value == nil:
		return slices.Delete(slices.Clone(list), i, i+1)
	}
	list = slices.Clone(list)
	list[i] = p[1:].set(list[i], value)
	return list
}

// Leaves yields each value in v that has none inside it, with its path from p on.
func (p Path) Leaves(v any) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) { p.leaves(v, yield) }
}

func (p Path) leaves(v any, yield func(Path, any) bool) bool {
	object, _ := v.(Object)
	list, _ := v.([]any)
	if len(object)+len(list) == 0 {
		return yield(p, v)
	}
	for _, key := range sortedKeys(object) {
		if !p.and(key).leaves(object[key], yield) {
			return false
		}
	}
	for i, item := range list {
		if !p.and(i).leaves(item, yield) {
			return false
		}
	}
	return true
}

// Without returns a copy of obj that lacks some fields.
func Without(obj Object, gone []Field) Object {
	for leaf := range (Path{}).Leaves(obj) {
		for n := range leaf {
			if slices.ContainsFunc(gone, func(f Field) bool { return f.Path == leaf[:n+1].String() }) {
				obj = leaf[:n+1].Set(obj, nil)
			}
		}
	}
	return obj
}
