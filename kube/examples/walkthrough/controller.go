package walkthrough

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
)

// +kubebuilder:rbac:groups=example.com,resources=caches,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=example.com,resources=caches/status,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// CacheReconciler keeps a StatefulSet for each [Cache].
type CacheReconciler struct {
	client.Client

	api      kube.API
	migrator kube.Migrator[*Cache]
	upgrader kube.Upgrader[*Cache]
}

// SetupWithManager registers the reconciler.
func (r *CacheReconciler) SetupWithManager(mgr ctrl.Manager) error {
	registry, err := newRegistry()
	if err != nil {
		return err
	}
	r.api = kube.FromManager(mgr, "cache-operator")
	r.migrator = kube.Migrator[*Cache]{API: r.api, Registry: registry, SetStatus: setStatus}
	if err := r.setUpUpgrader(); err != nil {
		return err
	}

	return ctrl.NewControllerManagedBy(mgr).For(&Cache{}).Owns(&appsv1.StatefulSet{}).Complete(r)
}

// Reconcile migrates a cache, applies its StatefulSet and restarts its outdated pods.
func (r *CacheReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cache := &Cache{}
	if err := r.Get(ctx, req.NamespacedName, cache); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if cache.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}

	if proceed, result, err := r.migrator.Reconcile(ctx, cache); !proceed {
		return result, err
	}
	view, err := r.migrator.View(ctx, cache)
	if err != nil {
		refused := metav1.Condition{Type: kube.ConditionRolledOut, Status: metav1.ConditionFalse, Reason: upgradekit.Reason(err), Message: err.Error()}
		return ctrl.Result{}, r.report(ctx, cache, refused) // An edit brings another reconcile.
	}

	upgraded, err := r.upgrade(ctx, cache, view)
	if err != nil {
		return ctrl.Result{}, err // The state is unknown, so the template must not change.
	}

	set, err := r.applyStatefulSet(ctx, view)
	if err != nil {
		return ctrl.Result{}, err
	}

	rolled, rollErr := kube.Roller{API: r.api}.Roll(ctx, cache, policy(), set)
	if rolled.Status == "" {
		return ctrl.Result{}, rollErr
	}
	if err := errors.Join(rollErr, r.report(ctx, cache, rolled.Condition())); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: kube.Sooner(upgraded.RequeueAfter, rolled.RequeueAfter)}, nil
}

func (r *CacheReconciler) report(ctx context.Context, cache *Cache, c metav1.Condition) error {
	err := r.api.PatchStatus(ctx, cache, func() {
		cache.Status.ObservedGeneration = cache.Generation
		kube.SetProgress(&cache.Status.Conditions, cache.Generation, c)
	})
	if apierrors.IsConflict(err) {
		return nil // It brings another reconcile.
	}
	return err
}

func (r *CacheReconciler) applyStatefulSet(ctx context.Context, cache *Cache) (*appsv1.StatefulSet, error) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: cache.Namespace, Name: cache.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, set, func() error {
		if set.CreationTimestamp.IsZero() {
			set.Spec = firstSpec(cache)
		}
		set.Spec.Replicas = ptr.To(cmp.Or(cache.Spec.Replicas, 3))
		set.Spec.Template.Spec.Containers[0].Image = cache.Spec.Image
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
		return ctrl.SetControllerReference(cache, set, r.Scheme())
	})
	return set, err
}

// firstSpec has the fields that never change.
func firstSpec(cache *Cache) appsv1.StatefulSetSpec {
	labels := map[string]string{"example.com/cache": cache.Name}
	return appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "cache"}}},
		},
	}
}
