package kube

import (
	"context"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// ErrInvalid is for a value of this package that lacks a required field, and for
// an object that it cannot handle. Its reason is "Invalid".
var ErrInvalid = refuse.ErrInvalid

// API is the way to an API server.
type API struct {
	// Client writes. It may read from a cache.
	Client client.Client
	// Reader reads from the server itself, never from a cache. A client from
	// client.New can serve as both.
	Reader client.Reader
	// Events is optional.
	Events events.EventRecorder
	// Discovery is optional. With it, [API.MigrateStorage] waits until the server shows
	// that it stores the new version. It must not be a cache.
	Discovery discovery.ServerResourcesInterface
	// Clock is optional. It says how long a pod has been unready, and how old a message is,
	// so that a test need not wait for [Roller.DownAfter]. Timeouts and pauses ignore it.
	Clock clock.PassiveClock
}

// FromManager returns a manager's API. Events are reported under name.
func FromManager(mgr manager.Manager, name string) API {
	api := API{Client: mgr.GetClient(), Reader: mgr.GetAPIReader(), Events: mgr.GetEventRecorder(name)}
	// The manager has made its own clients from the same two values.
	if server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err == nil {
		api.Discovery = server
	}
	return api
}

func (a API) inner() apiclient.API { return apiclient.API(a) }

// PatchStatus calls change, and writes what that changed in obj's status, if
// anything. The write is locked on obj's resourceVersion, and fails for a field
// that the CRD lacks. On success obj is as stored, and otherwise as it was.
//
// RBAC: patch on the resource's status.
func (a API) PatchStatus(ctx context.Context, obj client.Object, change func()) error {
	return a.inner().PatchStatus(ctx, obj, change)
}
