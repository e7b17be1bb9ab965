package setrules

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// SizePlan has the claims that are to request their template's size.
type SizePlan struct {
	Raise, Lower []*corev1.PersistentVolumeClaim
	Grown        []string // those that we raised before, to the size of a template that has others to raise
}

// AnyIsLarger reports whether the plan depends on the size that a template had.
func AnyIsLarger(desired *appsv1.StatefulSet, claims []corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claims, func(c corev1.PersistentVolumeClaim) bool {
		return RequestOf(&c).Cmp(*RequestOf(TemplateOf(desired, c.Name))) > 0
	})
}

// PlanSizes compares each claim with its template. former may be nil.
func PlanSizes(desired, former *appsv1.StatefulSet, claims []corev1.PersistentVolumeClaim) (SizePlan, error) {
	var plan SizePlan
	for _, template := range desired.Spec.VolumeClaimTemplates {
		size := *RequestOf(&template)
		if size.Sign() <= 0 {
			return SizePlan{}, refuse.Invalid("claim template %q of StatefulSet %s requests no storage", template.Name, desired.Name)
		}
		var own []*corev1.PersistentVolumeClaim
		for i := range claims {
			if TemplateOf(desired, claims[i].Name).Name == template.Name {
				own = append(own, &claims[i])
			}
		}
		if len(own) == 0 {
			continue
		}
		smallest := slices.MinFunc(own, func(a, b *corev1.PersistentVolumeClaim) int { return RequestOf(a).Cmp(*RequestOf(b)) })
		had := *RequestOf(smallest)
		if former != nil && TemplateOf(former, smallest.Name) != nil {
			had = *RequestOf(TemplateOf(former, smallest.Name))
		} else if managedfields.WasEdited(smallest, []string{"spec", "resources", "requests", "storage"}, []string{"spec", "accessModes"}) {
			had = size // It was grown by hand, and says nothing about a template.
		}
		// While one claim is no larger, this may be the way back from a growth that failed.
		if size.Cmp(had) < 0 && size.Cmp(*RequestOf(smallest)) < 0 {
			if err := checkLowering(own, had, size); err != nil {
				return SizePlan{}, err
			}
		}
		plan.add(own, had, size)
	}
	return plan, nil
}

// checkLowering refuses a smaller template if a volume has reached the old size, or all are
// past the new one. A single volume that was grown by hand says nothing about the template.
func checkLowering(claims []*corev1.PersistentVolumeClaim, had, size resource.Quantity) error {
	witness := slices.IndexFunc(claims, func(c *corev1.PersistentVolumeClaim) bool {
		return RequestOf(c).Cmp(had) == 0 && capacityOf(c).Cmp(had) >= 0
	})
	someFits := slices.ContainsFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return capacityOf(c).Cmp(size) <= 0 })
	if witness < 0 && someFits {
		return nil
	}
	claim := claims[max(witness, 0)]
	return refuse.Invalid("claim %s requests %s, and cannot shrink to %s, as its volume has %s", claim.Name, RequestOf(claim), &size, capacityOf(claim))
}

func (p *SizePlan) add(claims []*corev1.PersistentVolumeClaim, had, size resource.Quantity) {
	var grown []string
	raised := len(p.Raise)
	for _, claim := range claims {
		request := RequestOf(claim)
		ours := managedfields.WeOwn(claim, "spec", "resources", "requests", "storage")
		unreached := capacityOf(claim).Cmp(*request) < 0
		switch {
		case request.Cmp(size) < 0:
			p.Raise = append(p.Raise, claim)
		case request.Cmp(size) == 0 && ours:
			grown = append(grown, claim.Name)
		case request.Cmp(size) > 0 && unreached && (ours || request.Cmp(had) == 0):
			p.Lower = append(p.Lower, claim)
		}
	}
	if len(p.Raise) > raised {
		p.Grown = append(p.Grown, grown...)
	}
}

// RequestOf returns the storage that a claim or a template requests.
func RequestOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return claim.Spec.Resources.Requests.Storage()
}

// capacityOf takes a bound claim whose status shows no capacity at its word.
func capacityOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	if claim.Status.Capacity.Storage().IsZero() && claim.Status.Phase != corev1.ClaimPending {
		return RequestOf(claim)
	}
	return claim.Status.Capacity.Storage()
}
