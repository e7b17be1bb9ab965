package save

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/losses"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/migrate"
)

// afterFailure returns err, unless the write may have landed all the same and has lost a
// value. Then it is undone like any other.
func (w *Writer[T]) afterFailure(ctx context.Context, c *change[T], version string, err error) error {
	if c.dryReply == nil || errors.Is(err, migrate.ErrConflict) || errors.Is(err, migrate.ErrRejected) || errors.Is(err, migrate.ErrGone) {
		return err
	}
	ctx, cancel := outlasting(ctx)
	defer cancel()
	readErr := retry.OnError(fewTries, func(err error) bool { return !errors.Is(err, migrate.ErrGone) }, func() error { return w.read(ctx, c.before) })
	if readErr != nil || w.Last.GetResourceVersion() == version {
		return err
	}
	now := w.Last
	if !reflect.DeepEqual(c.Stored, c.Sent) && fields.Undone(c.Stored, c.Sent, fields.Content(now.Object)) {
		return err // It was someone else's write.
	}
	lost, extra := c.verdict.Disagreements(c.Write, c.reply(now))
	lost = append(lost, extra...)
	// If the generation is the one that our own change of the spec gave, nobody else has made one.
	if now.GetGeneration() != c.dryReply.GetGeneration() || now.GetGeneration() == c.before.GetGeneration() {
		lost = slices.DeleteFunc(lost, func(f losses.Finding) bool { return f.IsOthersEdit(now) })
	}
	if len(lost) == 0 {
		if len(c.heirs) > 0 {
			w.handOver(ctx, now, c.before, c.heirs) // A later call would not know the heirs.
		}
		return err
	}
	written := fields.Content(c.dryReply.Object)
	for _, f := range lost {
		written = f.Path.Set(written, f.Got)
	}
	return w.undo(ctx, c, written, lost)
}

var fewTries = wait.Backoff{Steps: 4, Duration: 10 * time.Millisecond, Factor: 5}

// outlasting returns a context for saving a value that nobody else has. A shutdown must wait for that.
func outlasting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}

// undo puts back the object and its old marker after a write that lost a value.
// Otherwise the next reconcile would find it current, and the value gone for good.
// What others have written since stays.
func (w *Writer[T]) undo(ctx context.Context, c *change[T], written fields.Object, lost []losses.Finding) error {
	ctx, cancel := outlasting(ctx)
	defer cancel()
	target := c.Stored
	restore := func() error {
		if err := w.read(ctx, c.before); err != nil {
			return err
		}
		restored := fields.Revert(w.Last.Object, written, target)
		reply, err := w.replace(ctx, c.before, w.Last.Object, restored)
		if err != nil {
			return err
		}
		w.Last = reply
		// The undo goes through the same webhooks. Another try starts from what it has left.
		written = fields.Content(reply.Object)
		target = fields.Content(restored)
		for _, d := range fields.Differences(target, written) {
			lostAgain := losses.Finding{Difference: d}.In(lost)
			if d.Path[0] != "metadata" && (lostAgain || d.Got == nil && !fields.IsEmpty(d.Sent)) {
				return fmt.Errorf("the server does not keep %s", d.Field())
			}
		}
		return nil
	}
	loss := lost[0].Err()
	err := retry.OnError(fewTries, func(err error) bool { return !errors.Is(err, migrate.ErrGone) }, func() error { return apiclient.OnConflict(restore) })
	if err != nil {
		return fmt.Errorf("%w; the dry run did not show this, and undoing the write failed, so restore the value by hand: %s", loss, err.Error())
	}
	loss = fmt.Errorf("%w; the dry run did not show this, and the write was undone", loss)
	undone.add(c.before.GetUID(), loss, w.API.Now())
	if appliers := managedfields.Appliers(&unstructured.Unstructured{Object: c.stored}); len(appliers) > 0 {
		w.handOver(ctx, w.Last, c.before, appliers) // What they had applied is theirs again.
	}
	return loss
}

// handOver gives our fields in obj to their heirs, if it can.
func (w *Writer[T]) handOver(ctx context.Context, obj *unstructured.Unstructured, like T, heirs managedfields.Heirs) {
	typed, err := Decode(obj, like)
	if err == nil {
		_, err = w.disown(ctx, typed, heirs)
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("Field ownership is not given up yet", "error", err)
	}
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
