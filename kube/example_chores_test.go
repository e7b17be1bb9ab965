package kube_test

import (
	"context"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upgradekit/upgradekit/kube"
)

func ExampleAPI_MigrateStorage() {
	ctx := context.Background()
	api := kube.FromManager(mgr, "widget-operator")

	report, err := api.MigrateStorage(ctx, "widgets.example.com")
	if err != nil {
		log.Fatal(err)
	}
	if !report.CanDrop {
		fmt.Println("these have written through an old version:", report.Writers)
	}
}

func ExampleAPI_Recreate() {
	api := kube.FromManager(mgr, "widget-operator")
	desired := &appsv1.StatefulSet{}

	_ = widgetFunc(func(ctx context.Context, _ *Widget) (reconcile.Result, error) {
		if err := api.GrowClaims(ctx, desired); err != nil {
			return reconcile.Result{}, err
		}
		done, err := api.Recreate(ctx, desired)
		if err != nil {
			return reconcile.Result{}, err
		}
		if !done {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
		// Create or update the set here, as usual.
		return reconcile.Result{}, nil
	})
}

func ExampleSweep_DryRun() {
	ctx := context.Background()
	var migrator kube.Migrator[*Widget] // That of the new release.

	report, err := kube.Sweep[*Widget]{Migrator: migrator, For: &Widget{}}.DryRun(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range report.Changes {
		fmt.Println(change.Key, "gets", change.Steps, "which change", change.Paths)
	}
	for _, failure := range report.Failures {
		fmt.Println(failure.Key, "is refused:", failure.Err)
	}
}
