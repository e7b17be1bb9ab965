package statefulset

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// awaitsOwnerLabel is on a claim that was the old set's and has no pod, until it is the
// new set's. The StatefulSet controller gives an owner only to the claims of its pods.
const awaitsOwnerLabel = "upgradekit.github.io/awaits-owner"

// detachClaims takes one step towards a set that can be deleted without its claims.
//
// Invariant: safe means that no claim names the set as its owner, and that none ever will.
// Deleting with Orphan is not enough for that. Under whenDeleted: Delete, a sync of the
// StatefulSet controller that began earlier writes the dead set's UID back, and the garbage
// collector then deletes the claim. Syncs of one set take turns, so once the status shows a
// generation with Retain, the last such sync is over. The caller has checked that live's does.
func (a Server) detachClaims(ctx context.Context, live, desired *appsv1.StatefulSet) (safe bool, err error) {
	claims, err := a.claimsOf(ctx, live)
	if apierrors.IsForbidden(err) && !setrules.DeletesClaims(live) {
		return true, nil // The garbage collector takes off what an earlier policy has left.
	}
	if err != nil {
		return false, needed(live, err)
	}
	if setrules.DeletesClaims(live) {
		if err := a.retainClaims(ctx, live.DeepCopy(), client.DryRunAll); err != nil {
			return false, err
		}
	}
	owned := slices.DeleteFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return !isOwnedBy(&c, live) })
	for i := range owned {
		claim := &owned[i]
		err := a.Patch(ctx, claim, func() {
			if setrules.DeletesClaims(desired) && (!setrules.KeepsPod(live, claim.Name) || !setrules.KeepsPod(desired, claim.Name)) {
				metav1.SetMetaDataLabel(&claim.ObjectMeta, awaitsOwnerLabel, "true")
			}
			if !setrules.DeletesClaims(live) {
				claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, refersTo(live))
			}
		})
		if err != nil {
			return false, needed(live, err)
		}
	}
	if setrules.DeletesClaims(live) {
		return false, a.retainClaims(ctx, live)
	}
	return true, nil
}

func (a Server) retainClaims(ctx context.Context, set *appsv1.StatefulSet, options ...client.PatchOption) error {
	if err := a.setWhenDeleted(ctx, set, appsv1.RetainPersistentVolumeClaimRetentionPolicyType, options...); err != nil {
		return needed(set, err)
	}
	if setrules.DeletesClaims(set) {
		return refuse.Invalid("a webhook keeps whenDeleted: Delete on StatefulSet %s, so its claims could be deleted with it", set.Name)
	}
	return nil
}

// needed turns a missing permission into a refusal. The server's message names it.
func needed(set *appsv1.StatefulSet, err error) error {
	if apiclient.IsRefusal(err) {
		return refuse.Invalid("the claims of StatefulSet %s could be deleted with it, and cannot be protected: %w", set.Name, err)
	}
	return fmt.Errorf("protecting the claims of StatefulSet %s: %w", set.Name, err)
}

func (a Server) setWhenDeleted(ctx context.Context, set *appsv1.StatefulSet, policy appsv1.PersistentVolumeClaimRetentionPolicyType, options ...client.PatchOption) error {
	return a.Patch(ctx, set, func() { set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = policy }, append(options, apiclient.FieldOwner)...)
}

// reattachClaims gives the marked claims to the set.
func (a Server) reattachClaims(ctx context.Context, set *appsv1.StatefulSet) error {
	marked, err := a.markedClaims(ctx, set)
	if err != nil {
		return err
	}
	for i := range marked {
		claim := &marked[i]
		err := a.Patch(ctx, claim, func() {
			delete(claim.Labels, awaitsOwnerLabel)
			if metav1.GetControllerOf(claim) == nil && !isOwnedBy(claim, set) {
				owner := metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
				owner.BlockOwnerDeletion = nil // It takes a permission on the set's finalizers.
				claim.OwnerReferences = append(claim.OwnerReferences, *owner)
			}
		})
		if err != nil {
			return fmt.Errorf("giving claim %s back to its StatefulSet: %w", claim.Name, err)
		}
	}
	return nil
}

// markedClaims returns the claims that await the set as their owner. Under Retain none does.
func (a Server) markedClaims(ctx context.Context, set *appsv1.StatefulSet) ([]corev1.PersistentVolumeClaim, error) {
	if !setrules.DeletesClaims(set) {
		return nil, nil
	}
	claims, err := a.claimsOf(ctx, set, client.HasLabels{awaitsOwnerLabel})
	if apierrors.IsForbidden(err) {
		return nil, nil // Then we have marked none.
	}
	return claims, err
}

// claimsOf knows a set's claims by their names. Their labels may be those of an earlier selector.
func (a Server) claimsOf(ctx context.Context, set *appsv1.StatefulSet, among ...client.ListOption) ([]corev1.PersistentVolumeClaim, error) {
	if len(set.Spec.VolumeClaimTemplates) == 0 {
		return nil, nil
	}
	var list corev1.PersistentVolumeClaimList
	if err := a.Reader.List(ctx, &list, append(among, client.InNamespace(set.Namespace))...); err != nil {
		return nil, fmt.Errorf("listing the claims: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(claim corev1.PersistentVolumeClaim) bool {
		return claim.DeletionTimestamp != nil || setrules.TemplateOf(set, claim.Name) == nil
	}), nil
}

func refersTo(set *appsv1.StatefulSet) func(metav1.OwnerReference) bool {
	return func(ref metav1.OwnerReference) bool { return ref.UID == set.UID && ref.Name == set.Name }
}

func isOwnedBy(claim *corev1.PersistentVolumeClaim, set *appsv1.StatefulSet) bool {
	return slices.ContainsFunc(claim.OwnerReferences, refersTo(set))
}
