package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upgradekit/upgradekit/kube/internal/statefulset"
)

// Recreate deletes a StatefulSet whose immutable fields differ from desired's, and
// leaves its pods running and its claims in place. Call it before you apply the set:
// done means that you may apply. Until then, requeue. After a crash, call it again.
//
// It refuses, with [ErrInvalid] and nothing changed, what would abandon, wedge or
// restart the pods: a selector that they or their template do not match, another
// serviceName, a claim template that is added, renamed or removed, nil Replicas or Ordinals, a
// rollout that is held back, the loss of what others have put in the pod template, and a set
// that the server would not create. It also refuses if the two sets name different
// controllers. It deletes only a set whose controller has caught up with it.
//
// The new set is made from desired, so build that yourself: one from a Get cannot be created,
// and is gone after a crash. Usually you create it, once Recreate is done. Recreate does so
// itself if the set must inherit something: the annotation of a kubectl rollout restart, or
// a claim that a scale-down has left.
//
// Under whenDeleted: Delete, a late sync of the controller would make the deleted set the
// claims' owner again, and they would be collected. So Recreate first sets Retain, and waits
// until that is observed. A late sync can also write the old set's observedGeneration on the
// new one. Recreate then raises minReadySeconds by one and back, until the generation has
// passed that number.
//
// A claim template's other changes, such as its class, reach only new claims.
// revisionHistoryLimit, which older servers also hold immutable, is ignored. Like kubectl
// delete --cascade=orphan, Recreate counts on the garbage collector to have heard of a pod's
// adoption by the time that the set's status shows it.
//
// RBAC: get, create, patch and delete on statefulsets; list on pods; list and patch on
// persistentvolumeclaims. A set that retains its claims does without patch and the claims.
// Otherwise a missing permission is [ErrInvalid], before anything is deleted.
func (a API) Recreate(ctx context.Context, desired *appsv1.StatefulSet) (done bool, err error) {
	return statefulset.Server{API: a.inner()}.Recreate(ctx, desired)
}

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
	return statefulset.Server{API: a.inner()}.GrowClaims(ctx, desired)
}
