package save

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
)

// objectKey names an object in any API version. It has no UID, as the fake
// client's are empty.
type objectKey struct {
	kind schema.GroupKind
	name client.ObjectKey
}

// migrating has a channel for each object that is being migrated, which is
// closed when that ends. It is package state, since a sweep and a reconciler
// need not share a Migrator.
var migrating sync.Map // from objectKey to chan struct{}

// Lock waits until nothing else in this process migrates obj. The context
// that it returns holds the lock, so that a step may run another registry on the
// same object.
func Lock(ctx context.Context, a apiclient.API, obj client.Object) (locked context.Context, unlock func(), err error) {
	gvk, _ := a.Client.GroupVersionKindFor(obj) // An unknown kind fails at its first request.
	key := objectKey{gvk.GroupKind(), client.ObjectKeyFromObject(obj)}
	done := make(chan struct{})
	for {
		holder, held := migrating.LoadOrStore(key, done)
		if !held {
			break
		}
		if ctx.Value(key) == holder {
			return ctx, func() {}, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	return context.WithValue(ctx, key, done), func() {
		migrating.Delete(key)
		close(done)
	}, nil
}
