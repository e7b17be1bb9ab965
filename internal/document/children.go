package document

import (
	"bytes"
	"cmp"
)

// children visits the items of a list, or the keys and values of a map in turn.
func (n Node) children(visit func(i int, child Node) error) error {
	isList := n.Kind() == KindList
	rest := Node{raw: n.raw[min(1, len(n.raw)):], line: n.line}
	for i := 0; ; i++ {
		child := Node{src: n.src, path: n.path}
		if n.raw != nil {
			child.raw, child.line = rest.cutValue()
		} else if i < len(n.yaml.Content) {
			y := n.yaml.Content[i]
			child.yaml, child.line = cmp.Or(y.Alias, y), y.Line
		}
		switch {
		case child.raw == nil && child.yaml == nil:
			return nil
		case isList && n.skipped+i == maxItems, i == 2*maxItems:
			return n.Errorf("%w: the %s has over %d items", ErrTooLarge, n.Kind(), maxItems)
		case isList:
			child.path = &path{parent: n.path, index: n.skipped + i}
		}
		if err := visit(i, child); err != nil {
			return err
		}
	}
}

// entry is a key of a map with its value.
type entry struct {
	key    string
	line   int // of the key
	origin int // tells apart the maps that YAML merges into one; from 1
	value  Node
}

// entries visits the entries of a map, repeated and overridden ones included: first its
// own, then those that it merges, which is their order of precedence.
func (n Node) entries(origins *int, visit func(entry) error) error {
	if n.Kind() != KindMap {
		return n.mismatch("a map")
	}
	*origins++
	var key Node
	var merged []Node
	err := n.children(func(i int, child Node) error {
		switch {
		case i%2 == 0:
			key = child
		case !key.isScalar():
			return key.Errorf("found a %s as a key, want text", key.Kind())
		case key.yaml == nil || key.yaml.Tag != "!!merge":
			child.skipped = n.skipped
			return visit(entry{key.text(), key.line, *origins, child})
		case child.Kind() == KindList:
			return child.children(func(_ int, from Node) error {
				merged = append(merged, from)
				return nil
			})
		default:
			merged = append(merged, child)
		}
		return nil
	})
	for i := 0; err == nil && i < len(merged); i++ {
		err = merged[i].entries(origins, visit)
	}
	return err
}

// at returns the value of e, an entry of n, at the line of its key.
func (n Node) at(e entry) Node {
	e.value.path = &path{n.path, e.key, -1}
	e.value.line = e.line
	return e.value
}

// use returns the value of e, an entry of n, or the zero Node if an earlier entry
// overrides it. First is where the key was seen before, if it was.
func (n Node) use(e entry, first *entry) (Node, error) {
	switch first.origin {
	case 0:
		*first = e
	case e.origin:
		err := n.at(e).Errorf("repeats the key on line %d", first.line)
		a, errA := first.value.JSON()
		b, errB := e.value.JSON()
		if n.src.AllowRepeat == nil || !n.src.AllowRepeat(err, errA == nil && errB == nil && bytes.Equal(a, b)) {
			return Node{}, err
		}
	default:
		return Node{}, nil
	}
	e.value.path = &path{n.path, e.key, -1}
	return e.value, nil
}

// eachKey visits the entries of a map that count.
func (n Node) eachKey(visit func(key string, value Node) error) error {
	seen := map[string]entry{}
	return n.entries(new(int), func(e entry) error {
		first := seen[e.key]
		value, err := n.use(e, &first)
		if value.IsZero() {
			return err
		}
		seen[e.key] = first
		return visit(e.key, value)
	})
}
