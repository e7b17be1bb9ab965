package save

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// Writer is a [migrate.Stager] for one migration of one object. It remembers what it has
// read, so that it asks nothing twice.
type Writer[T client.Object] struct {
	API  apiclient.API
	Last *unstructured.Unstructured // the whole object as last seen, or nil
	// AllowLoss has the paths whose loss is intended, beside those in the object's annotation.
	AllowLoss []string
}

// Reload is kube.Store.Reload.
func (w *Writer[T]) Reload(ctx context.Context, obj T) (T, error) {
	if err := w.read(ctx, obj); err != nil {
		return obj, err
	}
	return Decode(w.Last, obj)
}

// read puts the whole of the stored object in w.Last.
func (w *Writer[T]) read(ctx context.Context, obj T) error {
	if err := w.API.Validate(); err != nil {
		return err
	}
	stored, err := w.API.Untyped(obj)
	if err != nil {
		return err
	}
	if err := w.API.Reader.Get(ctx, client.ObjectKeyFromObject(obj), stored); err != nil {
		return apiclient.Classify(err)
	}
	if stored.GetUID() != obj.GetUID() {
		return fmt.Errorf("%w: another has its name now", migrate.ErrGone)
	}
	w.Last = stored
	return nil
}

func (w *Writer[T]) has(obj T) bool {
	return w.Last != nil && w.Last.GetResourceVersion() == obj.GetResourceVersion()
}

// whole returns all that is stored of obj, at obj's resourceVersion.
func (w *Writer[T]) whole(ctx context.Context, obj T) (fields.Object, error) {
	if !w.has(obj) {
		if err := w.read(ctx, obj); err != nil {
			return nil, err
		}
	}
	if !w.has(obj) {
		return nil, migrate.ErrConflict
	}
	return w.Last.Object, nil
}

// Decode returns u as an object like the given one. It goes through JSON, since
// apimachinery's converter truncates a number that does not fit.
func Decode[T client.Object](u *unstructured.Unstructured, like T) (T, error) {
	obj := apiclient.Blank(like)
	data, err := json.Marshal(u.Object)
	if err == nil {
		err = utiljson.Unmarshal(data, obj)
	}
	if err != nil {
		return like, fmt.Errorf("%w: it does not fit %T: %w", migrate.ErrMalformed, like, err)
	}
	// Some readers leave the kind of a typed object empty, and that is no change.
	obj.GetObjectKind().SetGroupVersionKind(like.GetObjectKind().GroupVersionKind())
	return obj, nil
}
