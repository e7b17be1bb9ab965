package losses

import (
	"slices"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// zeros finds the places where a step means false or 0. With omitempty it cannot say so,
// and the server takes the field for unset.
type zeros struct {
	Write
	changes []fields.Difference // from Known to Wanted
	// dropped has the last key of each stored zero that is not sent, by its value.
	dropped map[any][]any
}

func (w Write) meantZeros() zeros {
	z := zeros{Write: w, changes: fields.Differences(w.Known, w.Wanted), dropped: map[any][]any{}}
	var carried [][2]any
	for _, d := range fields.Differences(w.Stored, w.Sent) {
		for path, value := range d.Path.Leaves(d.Sent) {
			if d.Got == nil && isZero(value) {
				z.dropped[value] = append(z.dropped[value], path[len(path)-1])
			}
		}
		for path, value := range d.ReplyPath.Leaves(d.Got) {
			if isZero(value) {
				carried = append(carried, [2]any{value, path[len(path)-1]})
			}
		}
	}
	for _, c := range carried {
		if i := slices.Index(z.dropped[c[0]], c[1]); i >= 0 {
			z.dropped[c[0]] = slices.Delete(z.dropped[c[0]], i, i+1)
		}
	}
	return z
}

// zeroOf returns the zero of a scalar's type, and nil for anything else.
func zeroOf(v any) any {
	switch v.(type) {
	case bool:
		return false
	case int64, float64:
		return int64(0)
	case string:
		return ""
	}
	return nil
}

func isZero(v any) bool { return zeroOf(v) != nil && v == zeroOf(v) }

// has reports whether the server has added a value where the step means zero.
//
// It does if it has cleared a bool or a number without moving the value. It may well do if
// the owner's explicit zero was left behind: one of the same name, or any in a struct that
// is new. A step that copies such a field copies nothing that Go could show.
func (z zeros) has(added fields.Difference) bool {
	zero := zeroOf(added.Got)
	if zero == nil {
		return false
	}
	last := len(added.Path) - 1
	leftBehind := slices.Contains(z.dropped[zero], added.Path[last])
	if zero != "" {
		leftBehind = leftBehind || len(z.dropped[zero]) > 0 && added.Path[:last].Get(z.Stored) == nil
		if i := slices.IndexFunc(z.changes, func(d fields.Difference) bool { return slices.Equal(d.ReplyPath, added.Path) }); i >= 0 {
			leftBehind = !z.moved(z.changes[i])
		}
	}
	return leftBehind && z.IsPlain(added.Path, zero)
}

// moved reports whether a cleared value lives on in another field.
func (z zeros) moved(cleared fields.Difference) bool {
	// Each field that has lost this value needs one that has gained it.
	balance := 0
	for _, d := range z.changes {
		balance += count(d.Got, cleared.Sent) - count(d.Sent, cleared.Sent)
	}
	if balance >= 0 {
		return true
	}
	// The new field may have had the value already. For a bool that says too little, unless
	// all that a repeatable step did was to clear it.
	if _, isBool := cleared.Sent.(bool); !isBool && count(cleared.ReplyPath[:len(cleared.ReplyPath)-1].Get(z.Wanted), cleared.Sent) > 0 {
		return true
	}
	return slices.ContainsFunc(z.Repairs, func(r migrate.Change[fields.Object]) bool {
		changes := fields.Differences(r.Before, r.After)
		only := len(changes) == 1 && slices.Equal(changes[0].Path, cleared.Path)
		return only && count(r.After, cleared.Sent) > 0
	})
}

// count returns how often a scalar is in v.
func count(v, scalar any) (n int) {
	for _, leaf := range (fields.Path{}).Leaves(v) {
		if zeroOf(leaf) != nil && leaf == scalar {
			n++
		}
	}
	return n
}
