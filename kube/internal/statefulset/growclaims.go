package statefulset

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

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// GrowClaims is kube.API.GrowClaims.
func (a Server) GrowClaims(ctx context.Context, desired *appsv1.StatefulSet) error {
	if err := a.validateSet(desired); err != nil {
		return err
	}
	return apiclient.OnConflict(func() error {
		claims, err := a.claimsOf(ctx, desired)
		if err != nil {
			return err
		}
		var former *appsv1.StatefulSet
		if setrules.AnyIsLarger(desired, claims) {
			former, err = a.formerSizes(ctx, desired)
			if err != nil {
				return err
			}
		}
		plan, err := setrules.PlanSizes(desired, former, claims)
		if err != nil {
			return err
		}
		return a.resize(ctx, desired, plan)
	})
}

// formerSizes returns a set whose templates have the sizes that were last accepted, or nil.
func (a Server) formerSizes(ctx context.Context, desired *appsv1.StatefulSet) (*appsv1.StatefulSet, error) {
	live, err := apiclient.Fresh(ctx, a.API, desired)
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
func (a Server) resize(ctx context.Context, desired *appsv1.StatefulSet, plan setrules.SizePlan) error {
	for _, claim := range plan.Lower {
		err := a.request(ctx, desired, claim)
		if apiclient.IsRefusal(err) {
			a.Event(claim, apiclient.Event{Warning: true, Reason: "CannotLower", Action: "GrowClaims", Note: err.Error()})
			log.FromContext(ctx).Info("A claim keeps a request above its template's", "claim", claim.Name, "why", err.Error())
		} else if err != nil {
			return err
		}
	}
	grown := plan.Grown
	for _, claim := range plan.Raise {
		if err := a.request(ctx, desired, claim, client.DryRunAll); err != nil {
			return explainGrowth(err, desired, claim, grown)
		}
	}
	for _, claim := range plan.Raise {
		if err := a.request(ctx, desired, claim); err != nil {
			return explainGrowth(err, desired, claim, grown)
		}
		grown = append(grown, claim.Name)
	}
	if len(plan.Raise) > 0 {
		log.FromContext(ctx).Info("Grew the claims of a StatefulSet", "statefulset", desired.Name, "claims", len(plan.Raise))
	}
	return nil
}

// request gives a claim its template's size. Our field manager tells a later call whose request it is.
func (a Server) request(ctx context.Context, desired *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim, options ...client.PatchOption) error {
	claim = claim.DeepCopy()
	return client.IgnoreNotFound(a.Patch(ctx, claim, func() {
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = *setrules.RequestOf(setrules.TemplateOf(desired, claim.Name))
	}, append(options, apiclient.FieldOwner)...))
}

func explainGrowth(err error, desired *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim, grown []string) error {
	const mostNamed = 10
	size := setrules.RequestOf(setrules.TemplateOf(desired, claim.Name))
	var others string
	if len(grown) > 0 {
		others = fmt.Sprintf("; %d grew before it (%s), and the old size is still accepted", len(grown), strings.Join(grown[:min(len(grown), mostNamed)], ", "))
	}
	switch {
	case apierrors.IsInvalid(err) && claim.Status.Phase != corev1.ClaimBound:
		return refuse.Invalid("claim %s cannot grow until it is bound: %w%s", claim.Name, err, others)
	case apiclient.IsRefusal(err):
		return refuse.Invalid("claim %s may not grow to %s: %w%s", claim.Name, size, err, others)
	}
	return fmt.Errorf("growing claim %s to %s: %w", claim.Name, size, err)
}
