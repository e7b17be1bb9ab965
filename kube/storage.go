package kube

import (
	"context"

	"github.com/upgradekit/upgradekit/kube/internal/storageversion"
)

// StorageReport says what [API.MigrateStorage] has done.
type StorageReport struct {
	// Rewritten counts the objects that this call has written.
	Rewritten int
	// Removed has the versions taken out of status.storedVersions.
	Removed []string
	// CanDrop says that the CRD needs no version but its storage version: no object is
	// stored in another, and this call found no write through one.
	CanDrop bool
	// Writers has, for each other version, the sorted field managers that have written
	// through it since the call before. Their entries are moved, but one more such write
	// before the drop would fail every apply, until the next call.
	Writers map[string][]string
}

// MigrateStorage rewrites every object of a CRD in its storage version, and then
// trims status.storedVersions, so that the next release can drop the old version. It
// relabels managedFields entries to the storage version too, or every later
// server-side apply fails. Each call lists the objects to find such entries, also
// after the version was dropped. With nothing to do it writes nothing.
//
// The server adds the storage version's defaults. A field that a conversion webhook
// renames keeps its owner if the old version is served, and the value stays the same and
// tells it apart from the other renamed fields. Otherwise it has no owner until the next apply.
//
// It does not touch other objects. Rewrite owner references that name the old version
// before you drop it, or the garbage collector can no longer follow them.
//
// An object that would lose a field fails as [migrate.ErrLossy], and is not written.
// A field that holds only an old version's default is no loss. The others are still written. It trims nothing if an object failed, or if the CRD's spec
// changed meanwhile, which is [ErrRaced]. It keeps no state: call it again after any error.
//
// If an old version is not served, no webhook converts it, and its schema has a field that the
// new one lacks, nothing is written. A storage version that is not served is [ErrInvalid].
//
// Only the API server that answers can be asked what it stores, through [API.Discovery]. For
// the others of a control plane, the call lets three seconds pass after a change to the CRD.
// That does not cover one that is cut off from etcd.
//
// RBAC: get on the CRD and patch on its status; get, list and patch on the resource,
// in all namespaces. The API's Reader must not be confined to one.
func (a API) MigrateStorage(ctx context.Context, crdName string) (StorageReport, error) {
	report, err := storageversion.Server{API: a.inner()}.Migrate(ctx, crdName)
	return StorageReport(report), err
}
