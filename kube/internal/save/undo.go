package save

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// undo puts back the object and its old marker after a write that lost a value.
// Otherwise the next reconcile would find it current, and the value gone for good.
func (w *Writer[T]) undo(ctx context.Context, c *change[T], written *unstructured.Unstructured, loss error) error {
	// Nobody else has the value now, so a shutdown must wait for this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	generation := written.GetGeneration()
	err := apiclient.OnConflict(func() error {
		if err := w.read(ctx, c.before); err != nil {
			return err
		}
		if w.Last.GetGeneration() != generation {
			return ErrMovedOn
		}
		// What others have written since, such as a finalizer, stays.
		restored := fields.Merge(w.Last.Object, fields.Content(written.Object), fields.Content(c.stored), fields.Type{})
		reply, err := w.replace(ctx, c.before, w.Last.Object, restored.Object)
		if err != nil {
			return err
		}
		if lost, found := fields.Lost(fields.Content(c.stored), reply.Object); found {
			return fmt.Errorf("the server drops %s", lost)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w; the dry run did not show this, and undoing the write failed, so restore the value by hand: %s", loss, err.Error())
	}
	loss = fmt.Errorf("%w; the dry run did not show this, and the write was undone", loss)
	undone.add(c.before.GetUID(), loss, w.API.Now())
	return loss
}

// undone slows down writes that keep being undone. Each of them wakes the
// reconciler, which would otherwise try again at once, for ever.
var undone = undoLog{objects: map[types.UID]undoRecord{}}

// maxUndos is how many writes to an object may be undone before the next must wait.
const maxUndos = 3

type undoLog struct {
	mu      sync.Mutex
	objects map[types.UID]undoRecord
}

type undoRecord struct {
	count int
	until time.Time
	loss  error
}

func (l *undoLog) add(uid types.UID, loss error, now time.Time) {
	if uid == "" {
		return // The fake client's objects cannot be told apart.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.objects, func(_ types.UID, r undoRecord) bool { return now.After(r.until) })
	l.objects[uid] = undoRecord{count: l.objects[uid].count + 1, until: now.Add(apiclient.RecheckAfter), loss: loss}
}

// check returns the last loss while the object must wait.
func (l *undoLog) check(uid types.UID, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.objects[uid]; r.count >= maxUndos && now.Before(r.until) {
		return r.loss
	}
	return nil
}

// ErrMovedOn is for an object that is no longer the one that was migrated.
var ErrMovedOn = errors.New("someone else has changed the spec or the marker since")
