package save

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/migrate"
)

// change is one write of a migration.
type change[T client.Object] struct {
	before, after T
	// markerKey is the marker's annotation if nothing else changes. The fields
	// below are then unset.
	markerKey string
	stored    fields.Object // all of before
	merged    fields.Merged // all of after
	cleared   bool          // the server clears other fields in answer to the change
	predicted T
}

// Stage implements [migrate.Stager].
func (w *Writer[T]) Stage(ctx context.Context, before, after T) (migrate.Staged[T], error) {
	c, err := w.plan(ctx, before, after)
	if err != nil {
		return migrate.Staged[T]{Predicted: before}, err
	}
	return migrate.Staged[T]{Predicted: c.predicted, Commit: func(ctx context.Context) (T, error) { return w.commit(ctx, c) }}, nil
}

// Commit is kube.Store.Commit.
func (w *Writer[T]) Commit(ctx context.Context, before, after T) (T, error) {
	c, err := w.plan(ctx, before, after)
	if err != nil {
		return before, err
	}
	return w.commit(ctx, c)
}

func (w *Writer[T]) commit(ctx context.Context, c *change[T]) (stored T, err error) {
	if c.markerKey != "" {
		stored, err = w.writeMarker(ctx, c)
	} else {
		stored, err = w.writeAll(ctx, c)
	}
	if err != nil {
		return c.before, err
	}
	w.hadApplier = w.hadApplier || managedfields.HasApplier(c.before)
	// The write has landed, so this must not fail it. A Migrator tries again.
	disowned, err := w.Disown(ctx, stored)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Field ownership is not given up yet", "error", err)
	}
	return disowned, nil
}

// Disown gives up the fields that migrations have written, and returns the object as stored.
func (w *Writer[T]) Disown(ctx context.Context, obj T) (T, error) {
	return apiclient.Disown(ctx, w.API, obj, w.hadApplier)
}

func (w *Writer[T]) writeMarker(ctx context.Context, c *change[T], options ...client.PatchOption) (T, error) {
	marked := apiclient.Clone(c.before)
	apiclient.Annotate(marked, map[string]string{c.markerKey: c.after.GetAnnotations()[c.markerKey]})
	patch, err := client.MergeFromWithOptions(c.before, client.MergeFromWithOptimisticLock{}).Data(marked)
	if err != nil {
		return c.before, err
	}
	stored := apiclient.Blank(c.before)
	err = w.API.Client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), append(options, apiclient.Strict, apiclient.FieldOwner)...)
	return stored, apiclient.Classify(err)
}

// writeAll sends the planned write. A webhook may treat it otherwise than the
// dry run, so the reply is checked again.
func (w *Writer[T]) writeAll(ctx context.Context, c *change[T]) (T, error) {
	if err := undone.check(c.before.GetUID(), w.API.Now()); err != nil {
		return c.before, err
	}
	reply, err := w.replace(ctx, c.before, c.stored, c.merged.Object)
	if err != nil {
		return c.before, c.explain(err)
	}
	if reply.GetResourceVersion() == "" {
		return c.predicted, nil
	}
	w.Last = reply
	if loss := c.checkReply(reply); loss != nil {
		return c.before, w.undo(ctx, c, reply, loss)
	}
	return Decode(reply, c.before)
}

// replace turns the stored object from into to, locked on from's resourceVersion.
// The object gives only its kind and name.
func (w *Writer[T]) replace(ctx context.Context, obj T, from, to fields.Object, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	reply, err := w.API.Untyped(obj)
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(fields.Patch(from, to))
	if err != nil {
		return nil, err
	}
	options = append(options, apiclient.Strict, apiclient.FieldOwner)
	err = w.API.Client.Patch(ctx, reply, client.RawPatch(types.JSONPatchType, patch), options...)
	return reply, apiclient.Classify(err)
}
