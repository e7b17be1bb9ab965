package apiclient

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// API is kube.API, which converts to it.
type API struct {
	Client    client.Client
	Reader    client.Reader
	Events    events.EventRecorder
	Discovery discovery.ServerResourcesInterface
	Clock     clock.PassiveClock
}

// Validate refuses an API that lacks a client.
func (a API) Validate() error {
	if a.Client == nil || a.Reader == nil {
		return refuse.Invalid("API needs a Client and an uncached Reader; see FromManager")
	}
	return nil
}

// Now returns the time on the API's clock.
func (a API) Now() time.Time {
	if a.Clock == nil {
		return time.Now()
	}
	return a.Clock.Now()
}

// PatchStatus is kube.API.PatchStatus.
func (a API) PatchStatus(ctx context.Context, obj client.Object, change func()) error {
	if err := a.Validate(); err != nil {
		return err
	}
	before := Clone(obj)
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	err := a.Client.Status().Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), Strict)
	if err != nil {
		Overwrite(obj, before) // Otherwise a second try would find nothing to write.
	}
	return err
}

// Patch writes what change does to obj, locked on its resourceVersion.
func (a API) Patch(ctx context.Context, obj client.Object, change func(), options ...client.PatchOption) error {
	before := Clone(obj)
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	return a.Client.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), options...)
}

// PatchBoth makes a change to stored, which was just read, and then to the caller's copy of
// it. The caller's next write will meet a conflict only if that copy was stale.
func (a API) PatchBoth(ctx context.Context, stored, callers client.Object, change func(client.Object)) error {
	wasCurrent := stored.GetResourceVersion() == callers.GetResourceVersion()
	if err := a.Patch(ctx, stored, func() { change(stored) }); err != nil {
		return err
	}
	change(callers)
	if wasCurrent {
		callers.SetResourceVersion(stored.GetResourceVersion())
		callers.SetManagedFields(stored.GetManagedFields())
	}
	return nil
}

// Strict makes the server refuse a field that it would otherwise drop with a warning.
const Strict = client.FieldValidation("Strict")

// Fresh reads obj from the server.
func Fresh[T client.Object](ctx context.Context, a API, obj T) (T, error) {
	stored := Blank(obj)
	return stored, a.Reader.Get(ctx, client.ObjectKeyFromObject(obj), stored)
}

// OnConflict calls f until it meets no conflict, for up to a few seconds.
func OnConflict(f func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 2 * time.Millisecond, Factor: 1.35, Jitter: 1}, f)
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// RecheckAfter is how soon to look again at something that is stuck. Its fix,
// such as a newer CRD, may come without an event on the object.
const RecheckAfter = time.Minute
