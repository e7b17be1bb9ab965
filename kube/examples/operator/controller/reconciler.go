// Package controller is the example operator's reconciler, and its wiring into a
// manager.
package controller

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/migrations"
	"github.com/upgradekit/upgradekit/rollout"
)

// +kubebuilder:rbac:groups=example.com,resources=ensembles,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=example.com,resources=ensembles/status,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconciler migrates an Ensemble and rolls its pods. It keeps no state but its metrics.
type Reconciler struct {
	api      kube.API
	migrator kube.Migrator[*api.Ensemble]
	metrics  collector
}

// NewReconciler returns a reconciler that works through a.
func NewReconciler(a kube.API) (*Reconciler, error) {
	registry, err := migrations.New()
	if err != nil {
		return nil, err
	}
	return &Reconciler{api: a, migrator: kube.Migrator[*api.Ensemble]{API: a, Registry: registry, SetStatus: setMigrated}}, nil
}

// Reconcile takes e one step towards its spec. It writes nothing if e is there.
func (r *Reconciler) Reconcile(ctx context.Context, e *api.Ensemble) (reconcile.Result, error) {
	if e.DeletionTimestamp != nil {
		return reconcile.Result{}, nil // The garbage collector takes the StatefulSet.
	}

	if proceed, result, err := r.migrator.Reconcile(ctx, e); !proceed {
		return result, err
	}
	if e.Spec.Paused {
		return reconcile.Result{}, nil // It was skipped.
	}
	// The view has the spec in today's fields. Whatever writes gets e.
	view, err := r.migrator.View(ctx, e)
	if err != nil {
		return r.fail(ctx, e, err)
	}

	// A claim template cannot be updated, so a larger volume takes a new set.
	done, err := r.growVolume(ctx, view)
	if err != nil {
		return r.fail(ctx, e, err)
	}
	if !done {
		return r.report(ctx, e, recreating)
	}

	// The set is OnDelete, so a new template restarts nothing by itself.
	set, err := r.applyStatefulSet(ctx, view)
	if err != nil {
		return r.fail(ctx, e, err)
	}

	// Drain and delete the outdated pods that every guard lets go. Observe sets the policy.
	rolled, err := r.roller().Roll(ctx, e, rollout.Policy{}, set)
	r.metrics.recordRollout(e, rolled)
	if err != nil && rolled.Status != rollout.StatusBlocked { // Blocked says why, and is tried again.
		return r.fail(ctx, e, err)
	}
	return r.report(ctx, e, rolled)
}

// report shows how far the rollout is in the status.
func (r *Reconciler) report(ctx context.Context, e *api.Ensemble, rolled kube.RolloutResult) (reconcile.Result, error) {
	// A conflict means that a newer e is on its way, and with it another reconcile.
	err := r.api.PatchStatus(ctx, e, func() { setProgress(e, rolled.Condition()) })
	if err != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: rolled.RequeueAfter}, nil
}

// fail shows err in the status, and returns it for a retry.
func (r *Reconciler) fail(ctx context.Context, e *api.Ensemble, err error) (reconcile.Result, error) {
	c := metav1.Condition{Type: kube.ConditionRolledOut, Status: metav1.ConditionUnknown, Reason: upgradekit.Reason(err), Message: err.Error()}
	if apierrors.IsInvalid(err) || errors.Is(err, errVolumeRefused) {
		c.Status = metav1.ConditionFalse // Trying again is not enough.
	}
	return reconcile.Result{}, errors.Join(err, r.api.PatchStatus(ctx, e, func() { setProgress(e, c) }))
}

func setMigrated(e *api.Ensemble, version string, migrated metav1.Condition) {
	e.Status.OperatorVersion = version
	setProgress(e, migrated)
	// Else the resource would look ready until the first rollout is reported.
	if meta.FindStatusCondition(e.Status.Conditions, kube.ConditionRolledOut) == nil {
		setProgress(e, kube.RolloutResult{Status: rollout.StatusWaiting, Why: "the migration comes first"}.Condition())
	}
}

func setProgress(e *api.Ensemble, c metav1.Condition) {
	e.Status.ObservedGeneration = e.Generation
	kube.SetProgress(&e.Status.Conditions, e.Generation, c)
}
