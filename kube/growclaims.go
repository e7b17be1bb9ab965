package kube

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// GrowClaims raises the request of each claim of the set to that of its template, as
// Kubernetes does not. That includes the claims that a scale-down has left. Call it
// before [API.Recreate], so that a class that cannot expand stops the change.
//
// A claim that someone has grown further is left alone. A request that came from an earlier
// template is lowered, if the server allows that: from 1.32 on, and only to more than the
// volume has. Otherwise it stays, with a warning event while the volume is still short of it.
//
// It asks the server about every claim before it grows one. A template that is lowered below
// what the volumes have, or a claim that the server will not let grow, is [ErrInvalid]. A
// quota can still stop it halfway. The error then names the claims that grew, and going back
// to the old size works. It knows the claims by their names alone, and does not wait for the
// volumes to grow.
//
// RBAC: list and patch on persistentvolumeclaims. With get on statefulsets and list on pods
// it knows the size that the template had; without, it takes the smallest claim's for that.
func (a API) GrowClaims(ctx context.Context, desired *appsv1.StatefulSet) error {
	if err := a.validateSet(desired); err != nil {
		return err
	}
	return onConflict(func() error {
		claims, err := a.claimsOf(ctx, desired)
		if err != nil {
			return err
		}
		var former *appsv1.StatefulSet
		if anyIsLarger(desired, claims) {
			former, err = a.formerSizes(ctx, desired)
			if err != nil {
				return err
			}
		}
		plan, err := planSizes(desired, former, claims)
		if err != nil {
			return err
		}
		return a.resize(ctx, desired, plan)
	})
}

// formerSizes returns a set whose templates have the sizes that were last accepted, or nil.
func (a API) formerSizes(ctx context.Context, desired *appsv1.StatefulSet) (*appsv1.StatefulSet, error) {
	live, err := fresh(ctx, a, desired)
	if err == nil {
		return live, nil
	}
	if apierrors.IsNotFound(err) {
		var pods []corev1.Pod
		pods, err = a.podsWithoutSet(ctx, desired)
		if len(pods) > 0 || ptr.Deref(desired.Spec.Replicas, 1) == 0 {
			return desired, nil // Recreate has deleted the old set, and a refusal would keep the new one away.
		}
	}
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return nil, err
}

// resize lowers first, as that may free the quota that the others need.
func (a API) resize(ctx context.Context, desired *appsv1.StatefulSet, plan sizePlan) error {
	for _, claim := range plan.lower {
		err := a.request(ctx, desired, claim)
		if isRefusal(err) {
			a.Event(claim, Event{Warning: true, Reason: "CannotLower", Action: "GrowClaims", Note: err.Error()})
			log.FromContext(ctx).Info("A claim keeps a request above its template's", "claim", claim.Name, "why", err.Error())
		} else if err != nil {
			return err
		}
	}
	grown := plan.grown
	for _, claim := range plan.raise {
		if err := a.request(ctx, desired, claim, client.DryRunAll); err != nil {
			return explainGrowth(err, desired, claim, grown)
		}
	}
	for _, claim := range plan.raise {
		if err := a.request(ctx, desired, claim); err != nil {
			return explainGrowth(err, desired, claim, grown)
		}
		grown = append(grown, claim.Name)
	}
	if len(plan.raise) > 0 {
		log.FromContext(ctx).Info("Grew the claims of a StatefulSet", "statefulset", desired.Name, "claims", len(plan.raise))
	}
	return nil
}

// request gives a claim its template's size. Our field manager tells a later call whose request it is.
func (a API) request(ctx context.Context, desired *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim, options ...client.PatchOption) error {
	claim = claim.DeepCopy()
	return client.IgnoreNotFound(a.patch(ctx, claim, func() {
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = *requestOf(templateOf(desired, claim.Name))
	}, append(options, fieldOwner)...))
}

func explainGrowth(err error, desired *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim, grown []string) error {
	const mostNamed = 10
	size := requestOf(templateOf(desired, claim.Name))
	var others string
	if len(grown) > 0 {
		others = fmt.Sprintf("; %d grew before it (%s), and the old size is still accepted", len(grown), strings.Join(grown[:min(len(grown), mostNamed)], ", "))
	}
	switch {
	case apierrors.IsInvalid(err) && claim.Status.Phase != corev1.ClaimBound:
		return invalid("claim %s cannot grow until it is bound: %w%s", claim.Name, err, others)
	case isRefusal(err):
		return invalid("claim %s may not grow to %s: %w%s", claim.Name, size, err, others)
	}
	return fmt.Errorf("growing claim %s to %s: %w", claim.Name, size, err)
}
