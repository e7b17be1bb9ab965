package kube

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/upgradekit/upgradekit"
)

// ErrInvalid is for a value of this package that lacks a required field, and for
// an object that it cannot handle. Its reason is "Invalid".
var ErrInvalid = upgradekit.Refuse("Invalid", "invalid")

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

func invalid(format string, args ...any) error {
	return upgradekit.Refuse(upgradekit.Reason(ErrInvalid), "%w: "+format, append([]any{ErrInvalid}, args...)...)
}

func (a API) validate() error {
	if a.Client == nil || a.Reader == nil {
		return invalid("API needs a Client and an uncached Reader; see FromManager")
	}
	return nil
}

// PatchStatus calls change, and writes what that changed in obj's status, if
// anything. The write is locked on obj's resourceVersion, and fails for a field
// that the CRD lacks. On success obj is as stored, and otherwise as it was.
//
// RBAC: patch on the resource's status.
func (a API) PatchStatus(ctx context.Context, obj client.Object, change func()) error {
	if err := a.validate(); err != nil {
		return err
	}
	before := clone(obj)
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	err := a.Client.Status().Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), strict)
	if err != nil {
		overwrite(obj, before) // Otherwise a second try would find nothing to write.
	}
	return err
}

// strict makes the server refuse a field that it would otherwise drop with a warning.
const strict = client.FieldValidation("Strict")

func clone[T client.Object](obj T) T { return obj.DeepCopyObject().(T) }

// blank returns an object with only obj's kind and name. Decoding into a used
// one would keep the fields that the reply leaves out.
func blank[T client.Object](obj T) T {
	b := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	b.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	b.SetNamespace(obj.GetNamespace())
	b.SetName(obj.GetName())
	return b
}

// overwrite makes *dst a copy of *src.
func overwrite(dst, src client.Object) { reflect.ValueOf(dst).Elem().Set(reflect.ValueOf(src).Elem()) }

// fresh reads obj from the server.
func fresh[T client.Object](ctx context.Context, a API, obj T) (T, error) {
	stored := blank(obj)
	return stored, a.Reader.Get(ctx, client.ObjectKeyFromObject(obj), stored)
}

// onConflict calls f until it meets no conflict, for up to a few seconds.
func onConflict(f func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 2 * time.Millisecond, Factor: 1.35, Jitter: 1}, f)
}

// patch writes what change does to obj, locked on its resourceVersion.
func (a API) patch(ctx context.Context, obj client.Object, change func(), options ...client.PatchOption) error {
	before := clone(obj)
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	return a.Client.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), options...)
}
