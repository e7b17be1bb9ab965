package kube

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/save"
	"github.com/upgradekit/upgradekit/migrate"
)

// Store is a [migrate.Store] on an API server. If a write succeeds, the server
// holds what was written, along with the stored fields that T lacks. Otherwise the
// object is unchanged, and the error names the field.
//
// A field that T lacks stays, or follows a value that moves unchanged. In a list item that
// changes, it follows the item that is equal, has the same name, or is in the same place. It
// goes with a value that a step deletes, which is Lossy if that value may have been rebuilt
// elsewhere. A stored number that does not fit T is [migrate.ErrMalformed]; give it a maximum
// in the CRD, as it also fails your cache's list. A label or annotation that no step touched
// may change, and so may a field that the server changes only in answer to the write.
//
// The field manager is "upgradekit". A second patch gives up its claim on all but the marker.
// After a crash the next reconcile sends that, unless your cache strips managedFields; a sweep
// always does. A field that a Repeatable step moves unchanged goes to whoever applied the old
// one, so that removing it from the manifest removes the value; a crash between the two patches
// leaves it to nobody. The work of a step that runs once is never handed over, as the next sync
// would delete it. Nor is a field in a new struct that has more in it, since a sync removes
// such a struct whole. For the same reason, let no later step that runs once write into that
// struct.
//
// RBAC: get and patch on the resource.
type Store[T client.Object] struct{ API API }

// Reload reads obj from the server. A new object of the same name is
// [migrate.ErrGone], and one that does not fit T is [migrate.ErrMalformed].
func (s Store[T]) Reload(ctx context.Context, obj T) (T, error) {
	return (&save.Writer[T]{API: s.API.inner()}).Reload(ctx, obj)
}

// Commit writes the difference between before and after, locked on before's
// resourceVersion. It asks the server first with a dry run.
//
// A value that the server would drop or force is [migrate.ErrLossy]. A field that the
// served schema lacks is [migrate.ErrRejected], and so is a change in status, since
// that cannot be saved in the same write.
func (s Store[T]) Commit(ctx context.Context, before, after T) (T, error) {
	return (&save.Writer[T]{API: s.API.inner()}).Commit(ctx, before, after)
}

// DryRun returns what [Store.Commit] would, and writes nothing. It makes a Store
// a [migrate.DryRunner]. If the server does not say, as the fake client does not,
// the result is a copy of after.
func (s Store[T]) DryRun(ctx context.Context, before, after T) (T, error) {
	write := migrate.Write[T]{Change: migrate.Change[T]{Before: before, After: after}}
	staged, err := (&save.Writer[T]{API: s.API.inner()}).Stage(ctx, write)
	return staged.Predicted, err
}
