package mongodb

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/semverx"
)

// Options is what differs between a real cluster and a test.
type Options struct {
	// Releases are the tags of the official image that may run. List only the yearly series, such as 8.0.
	Releases []semverx.Version
	// Host returns a member's address, for the operator and the other members.
	Host func(db *MongoDB, ordinal int) string
}

type reconciler struct {
	Options
	api      kube.API
	upgrader kube.Upgrader[*MongoDB]
}

// Setup adds the operator to a manager that has [NewScheme].
func Setup(mgr ctrl.Manager, o Options) error {
	r := &reconciler{Options: o, api: kube.FromManager(mgr, "mongodb-operator")}
	flow, err := newFlow(r, o.Releases)
	if err != nil {
		return err
	}
	r.upgrader = kube.Upgrader[*MongoDB]{API: r.api, Workflow: flow, Initial: r.initial}
	return ctrl.NewControllerManagedBy(mgr).For(&MongoDB{}).Owns(&appsv1.StatefulSet{}).Owns(&corev1.Service{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), r))
}

func (r *reconciler) Reconcile(ctx context.Context, db *MongoDB) (ctrl.Result, error) {
	if db.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	upgraded, err := r.upgrader.Reconcile(ctx, db, db.Spec.Version)
	if err != nil {
		return ctrl.Result{}, ignoreStale(err) // The state is unknown, so no template may change.
	}
	if upgraded.State.String() != db.Status.Upgrade {
		if err := checkRecord(db, upgraded.State.Version(members), r.survey(ctx, db)); err != nil {
			return ctrl.Result{}, r.warn(db, err)
		}
	}
	// The copy comes before the template, so that it is never behind what a pod runs.
	err = r.api.PatchStatus(ctx, db, func() {
		db.Status.Upgrade = upgraded.State.String()
		kube.SetProgress(&db.Status.Conditions, db.Generation, upgraded.Condition())
	})
	if err != nil {
		return ctrl.Result{}, ignoreStale(err)
	}
	set, err := r.apply(ctx, db, upgraded.State.Version(members))
	if err != nil {
		return ctrl.Result{}, r.warn(db, ignoreStale(err))
	}
	rolled, rollErr := r.roll(ctx, db, set)
	if rolled.Status == "" {
		return ctrl.Result{}, rollErr
	}
	err = r.api.PatchStatus(ctx, db, func() {
		db.Status.ObservedGeneration = db.Generation
		kube.SetProgress(&db.Status.Conditions, db.Generation, rolled.Condition())
	})
	if err := errors.Join(rollErr, ignoreStale(err)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: kube.Sooner(upgraded.RequeueAfter, rolled.RequeueAfter)}, nil
}

// roll is not Done before the members have formed their set.
func (r *reconciler) roll(ctx context.Context, db *MongoDB, set *appsv1.StatefulSet) (kube.RolloutResult, error) {
	formed, initErr := r.survey(ctx, db).initiate(ctx, db.Name)
	rolled, err := r.roller(db).Roll(ctx, db, rollout.Policy{}, set)
	if !formed && rolled.Status == rollout.StatusDone {
		rolled = kube.RolloutResult{Status: rollout.StatusWaiting, Why: "the members have yet to form a set", RequeueAfter: time.Second}
	}
	return rolled, errors.Join(initErr, err)
}

// warn tells the user of an error, if there is one.
func (r *reconciler) warn(db *MongoDB, err error) error {
	if err != nil {
		r.api.Event(db, kube.Event{Warning: true, Reason: upgradekit.Reason(err), Action: "Apply", Note: err.Error()})
	}
	return err
}

// ignoreStale drops the errors after which a newer object brings another reconcile.
func ignoreStale(err error) error {
	if errors.Is(err, kube.ErrStale) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
