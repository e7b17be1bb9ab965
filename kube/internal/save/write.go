package save

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/losses"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/migrate"
)

// Stage implements [migrate.Stager].
func (w *Writer[T]) Stage(ctx context.Context, write migrate.Write[T]) (migrate.Staged[T], error) {
	c, err := w.plan(ctx, write)
	if err != nil {
		return migrate.Staged[T]{Predicted: write.Before}, err
	}
	return migrate.Staged[T]{
		Predicted: c.predicted,
		Notes:     c.notes,
		Commit:    func(ctx context.Context) (T, error) { return w.commit(ctx, c) },
		Excuse: func(path string, loss error) error {
			if c.Allowed.Has(path) {
				return nil
			}
			return losses.WithWayOut(path, loss)
		},
	}, nil
}

// Commit is kube.Store.Commit.
func (w *Writer[T]) Commit(ctx context.Context, before, after T) (T, error) {
	c, err := w.plan(ctx, plainWrite(before, after))
	if err != nil {
		return before, err
	}
	return w.commit(ctx, c)
}

func plainWrite[T any](before, after T) migrate.Write[T] {
	return migrate.Write[T]{Change: migrate.Change[T]{Before: before, After: after}}
}

// Disown gives up the fields that an earlier write has left us, as after a crash, and
// returns the object as stored.
func (w *Writer[T]) Disown(ctx context.Context, obj T) (T, error) {
	return w.disown(ctx, obj, nil)
}

func (w *Writer[T]) disown(ctx context.Context, obj T, heirs managedfields.Heirs) (T, error) {
	entries := managedfields.Disowned(obj, heirs)
	if entries == nil {
		return obj, nil
	}
	c, err := w.newChange(ctx, plainWrite(obj, obj))
	if err != nil {
		return obj, err
	}
	stored, err := w.whole(ctx, obj)
	if err != nil {
		return obj, err
	}
	c.setObjects(stored, stored)
	c.send = w.settingOwners(w.Last, entries)
	reply, err := c.send(ctx, client.DryRunAll)
	if err == nil && reply.GetResourceVersion() != "" {
		err = w.verify(ctx, c, reply)
	}
	if err != nil {
		return obj, err
	}
	return w.commit(ctx, c)
}

func (w *Writer[T]) settingOwners(obj *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry) request {
	return func(ctx context.Context, options ...client.PatchOption) (*unstructured.Unstructured, error) {
		reply, err := w.API.SetOwners(ctx, obj, entries, options...)
		return reply, apiclient.Classify(err)
	}
}

// request is a write that is locked on a resourceVersion.
type request = func(context.Context, ...client.PatchOption) (*unstructured.Unstructured, error)

// commit makes a planned write, and then gives up the fields that it has made ours.
//
// Invariant: each of these requests goes through the webhooks again, so each reply is held
// against the dry run. If one has lost a value, the whole change is undone.
func (w *Writer[T]) commit(ctx context.Context, c *change[T]) (T, error) {
	if err := undone.check(c.before.GetUID(), w.API.Now()); err != nil {
		return c.before, err
	}
	stored, err := w.confirmed(ctx, c, c.send, c.before.GetResourceVersion())
	if err != nil {
		return c.before, err
	}
	if stored.GetResourceVersion() == "" {
		return c.predicted, nil
	}
	if entries := managedfields.Disowned(stored, c.heirs); entries != nil {
		disowned, err := w.confirmed(ctx, c, w.settingOwners(stored, entries), stored.GetResourceVersion())
		switch {
		case err == nil:
			stored = disowned
		case errors.Is(err, migrate.ErrLossy):
			return c.before, err
		default: // The write has landed, so this must not fail it. A Migrator tries again.
			log.FromContext(ctx).V(1).Info("Field ownership is not given up yet", "error", err)
		}
	}
	w.Last = stored
	return Decode(stored, c.before)
}

// confirmed sends a request that is locked on a version, and returns the object if it agrees with the dry run.
func (w *Writer[T]) confirmed(ctx context.Context, c *change[T], send request, version string) (*unstructured.Unstructured, error) {
	reply, err := send(ctx)
	if err != nil {
		return nil, w.afterFailure(ctx, c, version, err)
	}
	if c.stored == nil || reply.GetResourceVersion() == "" {
		return reply, nil // It is the fake client.
	}
	lost, extra := c.verdict.Disagreements(c.Write, c.reply(reply))
	if len(lost) == 0 && len(extra) > 0 && c.dryReply != nil && !c.trimmed {
		// This may be an old field's default, from an old webhook, which a step would take for
		// the owner's value. If it comes back once more, the webhook means it.
		trimmed := reply.Object
		for _, f := range slices.Backward(extra) {
			trimmed = f.ReplyPath.Set(trimmed, nil)
		}
		c.trimmed = true
		again := func(ctx context.Context, _ ...client.PatchOption) (*unstructured.Unstructured, error) {
			return w.replace(ctx, c.before, reply.Object, trimmed)
		}
		settled, err := w.confirmed(ctx, c, again, reply.GetResourceVersion())
		if errors.Is(err, migrate.ErrRejected) {
			return reply, nil
		}
		return settled, err
	}
	if len(lost) > 0 {
		return nil, w.undo(ctx, c, fields.Content(reply.Object), lost)
	}
	return reply, nil
}

// replace turns the stored object from into to, locked on from's resourceVersion.
// The object gives only its kind and name.
func (w *Writer[T]) replace(ctx context.Context, obj T, from, to fields.Object, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(fields.Patch(from, to))
	if err != nil {
		return nil, err
	}
	return w.patch(ctx, obj, client.RawPatch(types.JSONPatchType, patch), options...)
}

func (w *Writer[T]) patch(ctx context.Context, obj T, patch client.Patch, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	reply, err := w.API.Untyped(obj)
	if err != nil {
		return nil, err
	}
	err = w.API.Client.Patch(ctx, reply, patch, append(options, apiclient.Strict, apiclient.FieldOwner)...)
	return reply, apiclient.Classify(err)
}
