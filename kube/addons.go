package kube

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// ErrRaced is for a record that someone else changed while it was being acted on.
// Its reason is "Raced".
var ErrRaced = refuse.ErrRaced

// Addons keeps addon records in one object's annotations. It is safe for
// concurrent use, also by several processes.
//
// RBAC: get and patch on that object.
type Addons struct {
	API API
	// On names the object, usually the kube-system Namespace. Only its kind,
	// namespace and name are used.
	On     client.Object
	Prefix channel.Prefix
	Policy channel.Policy
}

func (a Addons) read(ctx context.Context) (client.Object, error) {
	if a.On == nil {
		return nil, refuse.Invalid("Addons needs On")
	}
	if err := a.API.inner().Validate(); err != nil {
		return nil, err
	}
	return apiclient.Fresh(ctx, a.API.inner(), a.On)
}

// Get returns an addon's record, or nil if it is not installed.
func (a Addons) Get(ctx context.Context, name string) (*channel.Record, error) {
	obj, err := a.read(ctx)
	if err != nil {
		return nil, err
	}
	return a.Prefix.Get(obj.GetAnnotations(), name)
}

// Set decides on a candidate. If it should be applied, Set calls apply, which may
// be nil, and records the candidate once that has succeeded. After a conflict it
// decides again, so an older record never replaces a newer one. It calls apply
// again only if the record has changed meanwhile.
//
// The lock covers the record and not what apply does. If Set refuses after apply
// has run, the error also wraps [ErrRaced]: the addon may now be at your version
// under the other writer's record.
func (a Addons) Set(ctx context.Context, name string, candidate channel.Record, apply func(context.Context, channel.Decision) error) (channel.Decision, error) {
	var d channel.Decision
	var applied *string // the annotation that apply last ran over
	var applyErr error
	err := apiclient.OnConflict(func() error {
		obj, err := a.read(ctx)
		if err != nil {
			return err
		}
		installed, err := a.Prefix.Get(obj.GetAnnotations(), name)
		if err == nil {
			d, err = a.Policy.Decide(installed, candidate)
		}
		if err != nil && applied != nil {
			return upgradekit.Refuse(upgradekit.Reason(ErrRaced), "%w after %s was applied: %w", ErrRaced, name, err)
		} else if err != nil || !d.ShouldApply() {
			return err
		}
		patch, err := a.Prefix.Patch(obj, name, d.Record)
		if err != nil {
			return err
		}
		if value := obj.GetAnnotations()[string(a.Prefix)+name]; apply != nil && (applied == nil || *applied != value) {
			if applied, applyErr = &value, apply(ctx, d); applyErr != nil {
				return nil // A conflict of its own is not ours to retry.
			}
		}
		return a.API.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch))
	})
	if err = cmp.Or(applyErr, err); err != nil {
		return channel.Decision{}, err
	}
	if d.ShouldApply() {
		log.FromContext(ctx).Info("Addon recorded", "addon", name, "action", d.Action, "why", d.Why)
	}
	return d, nil
}

// Delete removes an addon's record, if it has one, even an unreadable one. If
// the record changes meanwhile it stays, and the error wraps [ErrRaced].
func (a Addons) Delete(ctx context.Context, name string) error {
	first := ""
	return apiclient.OnConflict(func() error {
		obj, err := a.read(ctx)
		if err != nil {
			return err
		}
		patch, err := a.Prefix.DeletePatch(obj, name)
		value, ok := obj.GetAnnotations()[string(a.Prefix)+name]
		if err != nil || !ok {
			return err
		}
		if first = cmp.Or(first, value); value != first {
			return fmt.Errorf("%w of %s, to %s", ErrRaced, name, refuse.Plain(fields.Cut(value, 100)))
		}
		return a.API.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch))
	})
}
