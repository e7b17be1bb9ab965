// Package clusterwide runs the migration steps of an operator that belong to no
// single resource. It keeps their marker, the record of finished steps, on a
// ConfigMap. It is meant to be copied; start at [Setup].
//
// The operator's releases up to 1.4.0 had no such ConfigMap, and each made a Secret
// with a signing key at its start. The steps give that Secret a new name. A marker
// of 1.4.0 implies every step up to it, so each step needs a higher version.
//
// Each step must be safe to repeat. The ConfigMap is missing both on a first install and after
// a release that had none, so tell them apart by something that only the old releases left.
// Keep it in your backups, and out of Helm and git: if it is lost, the next start can look like
// a first install and skip steps.
//
// The old release works until it gives up the lease. So do not make the readiness probe wait
// for the steps: the old pod would never be replaced, and would keep the lease.
package clusterwide

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

const (
	// Name is the ConfigMap's.
	Name = "widget-operator-migrations"
	// Marker is its annotation.
	Marker = "example.com/migrated"

	thisRelease          = "1.6.0"
	lastWithoutConfigMap = "1.4.0"

	retryAfter = 5 * time.Second
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;patch,namespace=widget-system
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;delete,namespace=widget-system
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch,namespace=widget-system

// Setup makes mgr run the steps once it is the leader, and then call
// addControllers, so that no controller sees a half-migrated cluster. The manager's
// options must have LeaderElection.
//
// A step that fails or needs a person is tried every five seconds, and shows as an
// event on the ConfigMap. After a rollback past a step, the manager stops.
func Setup(mgr manager.Manager, namespace string, addControllers func() error) error {
	api := kube.FromManager(mgr, "widget-operator")
	// A RunnableFunc waits for the election.
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		for {
			result, err := Migrate(ctx, api, namespace)
			switch {
			case err != nil:
				mgr.GetLogger().Error(err, "Cluster-wide migration")
			case result.Outcome == migrate.OutcomeCurrent, result.Outcome == migrate.OutcomeMigrated:
				return addControllers()
			case result.Outcome == migrate.OutcomeAhead:
				return fmt.Errorf("ConfigMap %s: %s", Name, result.Why)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(cmp.Or(result.RetryAfter, retryAfter)):
			}
		}
	}))
}

// Migrate runs the steps that are due, and creates the ConfigMap if there is none.
func Migrate(ctx context.Context, api kube.API, namespace string) (migrate.Result[*corev1.ConfigMap], error) {
	failed := migrate.Result[*corev1.ConfigMap]{Outcome: migrate.OutcomeFailed}
	registry, err := newRegistry(api)
	if err != nil {
		return failed, err
	}
	record, err := getOrCreate(ctx, api, namespace)
	if err != nil {
		return failed, fmt.Errorf("ConfigMap %s: %w", Name, err)
	}
	return kube.Migrator[*corev1.ConfigMap]{API: api, Registry: registry}.Migrate(ctx, record)
}

// getOrCreate returns the ConfigMap. A new one has its marker from the start, since
// the steps remove what tells an upgrade from a first install.
// It avoids the cached client, which would list and watch every ConfigMap.
func getOrCreate(ctx context.Context, api kube.API, namespace string) (*corev1.ConfigMap, error) {
	record := &corev1.ConfigMap{}
	err := api.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, record)
	if !apierrors.IsNotFound(err) {
		return record, err
	}
	version, err := installedVersion(ctx, api, namespace)
	if err != nil {
		return nil, err
	}
	record.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: Name, Annotations: map[string]string{Marker: version}}
	return record, api.Client.Create(ctx, record)
}

// installedVersion returns the version of a cluster without the ConfigMap.
func installedVersion(ctx context.Context, api kube.API, namespace string) (string, error) {
	err := api.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: oldKey}, &corev1.Secret{})
	switch {
	case apierrors.IsNotFound(err):
		return thisRelease, nil // A first install needs no step.
	case err != nil:
		return "", err
	}
	return lastWithoutConfigMap, nil
}
