package losses

import (
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// With omitempty a step cannot say false or 0, and the server takes the field for unset. What
// the step means shows only if it runs again on another value.

// meansZero reports whether the server has added a default where the step means zero: it has
// cleared a bool or a number without moving the value, or copied the owner's explicit zero.
func (w Write) meansZero(added fields.Difference) bool {
	zero := zeroOf(added.Got)
	if zero == nil || !w.IsPlain(added.Path, zero) {
		return false
	}
	for _, d := range fields.Differences(w.Known, w.Wanted) {
		if zero != "" && slices.Equal(d.ReplyPath, added.Path) {
			return !w.hasMoved(d)
		}
	}
	for _, hidden := range fields.Differences(w.Stored, w.Known) {
		for path, value := range hidden.Path.Leaves(hidden.Sent) {
			if hidden.Got == nil && value == zero && w.isCopied(path, zero, added.Path) {
				return true
			}
		}
	}
	return false
}

// isCopied reports whether the steps take the value at to from a stored zero. If they cannot be
// asked, a zero of the same name counts that is no longer sent.
func (w Write) isCopied(from fields.Path, zero any, to fields.Path) bool {
	if replayed := w.replay(from, zero); replayed != nil {
		return to.Get(replayed) != nil
	}
	return from.Get(w.Sent) == nil && from[len(from)-1] == to[len(to)-1]
}

// hasMoved reports whether a cleared value lives on in another field, perhaps in another unit.
func (w Write) hasMoved(cleared fields.Difference) bool {
	wanted := fields.WithoutMetadata(w.Wanted)
	switch replayed := w.replay(cleared.Path, cleared.Sent); {
	case replayed == nil:
		return count(wanted, cleared.Sent) >= count(w.Known, cleared.Sent)
	case !reflect.DeepEqual(cleared.ReplyPath.Set(replayed, nil), wanted):
		return true
	}
	// The new field has the value already, and all that a repeatable step did was to clear the old.
	return slices.ContainsFunc(w.Repairs, func(r migrate.Change[fields.Object]) bool {
		changes := fields.Differences(r.Before, r.After)
		only := len(changes) == 1 && slices.Equal(changes[0].Path, cleared.Path)
		return only && count(r.After, cleared.Sent) > 0
	})
}

// replay returns what the steps give if the value at a path were another, or nil.
func (w Write) replay(path fields.Path, value any) fields.Object {
	if w.ReplayWith == nil {
		return nil
	}
	switch value := value.(type) {
	case bool:
		return w.ReplayWith(path, !value)
	case int64:
		return w.ReplayWith(path, 2*value+1)
	case float64:
		return w.ReplayWith(path, 2*value+1)
	}
	return w.ReplayWith(path, "x")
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

// count returns how often a scalar is in v.
func count(v, scalar any) (n int) {
	for _, leaf := range (fields.Path{}).Leaves(v) {
		if zeroOf(leaf) != nil && leaf == scalar {
			n++
		}
	}
	return n
}
