package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// sizePlan has the claims that are to request their template's size.
type sizePlan struct {
	raise, lower []*corev1.PersistentVolumeClaim
	grown        []string // those that we raised before, to the size of a template that has others to raise
}

// anyIsLarger reports whether the plan depends on the size that a template had.
func anyIsLarger(desired *appsv1.StatefulSet, claims []corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claims, func(c corev1.PersistentVolumeClaim) bool {
		return requestOf(&c).Cmp(*requestOf(templateOf(desired, c.Name))) > 0
	})
}

// planSizes compares each claim with its template. former may be nil.
func planSizes(desired, former *appsv1.StatefulSet, claims []corev1.PersistentVolumeClaim) (sizePlan, error) {
	var plan sizePlan
	for _, template := range desired.Spec.VolumeClaimTemplates {
		size := *requestOf(&template)
		if size.Sign() <= 0 {
			return sizePlan{}, invalid("claim template %q of StatefulSet %s requests no storage", template.Name, desired.Name)
		}
		var own []*corev1.PersistentVolumeClaim
		for i := range claims {
			if templateOf(desired, claims[i].Name).Name == template.Name {
				own = append(own, &claims[i])
			}
		}
		if len(own) == 0 {
			continue
		}
		smallest := slices.MinFunc(own, func(a, b *corev1.PersistentVolumeClaim) int { return requestOf(a).Cmp(*requestOf(b)) })
		had := *requestOf(smallest)
		if former != nil && templateOf(former, smallest.Name) != nil {
			had = *requestOf(templateOf(former, smallest.Name))
		}
		// While one claim is no larger, this may be the way back from a growth that failed.
		if size.Cmp(had) < 0 && size.Cmp(*requestOf(smallest)) < 0 {
			if err := checkLowering(own, had, size); err != nil {
				return sizePlan{}, err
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
		return requestOf(c).Cmp(had) == 0 && capacityOf(c).Cmp(had) >= 0
	})
	someFits := slices.ContainsFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return capacityOf(c).Cmp(size) <= 0 })
	if witness < 0 && someFits {
		return nil
	}
	claim := claims[max(witness, 0)]
	return invalid("claim %s requests %s, and cannot shrink to %s, as its volume has %s", claim.Name, requestOf(claim), &size, capacityOf(claim))
}

func (p *sizePlan) add(claims []*corev1.PersistentVolumeClaim, had, size resource.Quantity) {
	var grown []string
	raised := len(p.raise)
	for _, claim := range claims {
		request := requestOf(claim)
		ours := manages(claim, "spec", "resources", "requests", "storage")
		unreached := capacityOf(claim).Cmp(*request) < 0
		switch {
		case request.Cmp(size) < 0:
			p.raise = append(p.raise, claim)
		case request.Cmp(size) == 0 && ours:
			grown = append(grown, claim.Name)
		case request.Cmp(size) > 0 && unreached && (ours || request.Cmp(had) == 0):
			p.lower = append(p.lower, claim)
		}
	}
	if len(p.raise) > raised {
		p.grown = append(p.grown, grown...)
	}
}

func requestOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return claim.Spec.Resources.Requests.Storage()
}

// capacityOf takes a claim that has no volume yet at its word, as its request is immutable.
func capacityOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	if claim.Status.Capacity.Storage().IsZero() {
		return requestOf(claim)
	}
	return claim.Status.Capacity.Storage()
}
