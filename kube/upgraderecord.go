package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/workflow"
)

// upgradeRecord is the state of a workflow on its owner.
type upgradeRecord[T client.Object] struct {
	api    apiclient.API
	owner  T // the caller's copy
	stored T // as the server last returned it
}

// open returns the saved state. If there is none, it saves the initial one.
func (r *upgradeRecord[T]) open(ctx context.Context, initial func(context.Context, T) (workflow.State, error)) (workflow.State, error) {
	if err := r.read(ctx); err != nil {
		return workflow.State{}, err
	}
	state, recorded, err := UpgradeState(r.stored)
	if recorded {
		return state, err
	}
	// The status in the caller's copy may be older than what the templates have.
	state, err = initial(ctx, apiclient.Clone(r.stored))
	if err != nil {
		return state, fmt.Errorf("finding the version that runs: %w", err)
	}
	if r.stored.GetDeletionTimestamp() != nil && state.String() != "" {
		return state, nil
	}
	return state, r.save(ctx, state)
}

// read asks the server, and makes sure that the caller's spec and record are the ones there.
func (r *upgradeRecord[T]) read(ctx context.Context) (err error) {
	if err := r.api.Validate(); err != nil {
		return err
	}
	r.stored, err = apiclient.Fresh(ctx, r.api, r.owner)
	if err != nil {
		return fmt.Errorf("reading the owner: %w", err)
	}
	sameSpec := r.stored.GetUID() == r.owner.GetUID() && r.stored.GetGeneration() == r.owner.GetGeneration()
	if !sameSpec || r.stored.GetAnnotations()[UpgradeAnnotation] != r.owner.GetAnnotations()[UpgradeAnnotation] {
		return ErrStale
	}
	return nil
}

// save is locked on the resourceVersion, so no phase starts for a spec that has changed since.
func (r *upgradeRecord[T]) save(ctx context.Context, state workflow.State) error {
	record := map[string]string{UpgradeAnnotation: state.String()}
	if _, err := workflow.ParseState(state.String()); err != nil {
		return refuse.Invalid("this state could not be read again: %w", err)
	}
	err := apiclient.OnConflict(func() error {
		version := r.stored.GetResourceVersion()
		patch, _ := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ResourceVersion: version, Annotations: record}}) // Strings cannot fail.
		reply := apiclient.Blank(r.owner)
		err := r.api.Client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch))
		switch {
		case apierrors.IsConflict(err):
			return cmp.Or(r.read(ctx), err)
		case err != nil:
			return err
		case reply.GetAnnotations()[UpgradeAnnotation] != record[UpgradeAnnotation]:
			return fmt.Errorf("a webhook has changed %s", UpgradeAnnotation)
		case reply.GetGeneration() != r.owner.GetGeneration():
			return ErrStale // A webhook has changed the spec.
		}
		r.stored = reply
		apiclient.Annotate(r.owner, record)
		if r.owner.GetResourceVersion() == version {
			r.owner.SetResourceVersion(reply.GetResourceVersion())
			r.owner.SetManagedFields(reply.GetManagedFields())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("saving the upgrade's state: %w", err)
	}
	return nil
}
