package kube_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

func viewMigrator(tb testing.TB, c client.Client) kube.Migrator[*Widget] {
	tb.Helper()
	registry, err := migrate.New(kube.MigrationConfig("2.0.0", markerKey, func(*Widget) string { return "1.0.0" }), migrate.Step[*Widget]{
		ID: "owner", Version: "2.0.0", InMemory: true,
		Up: func(_ context.Context, w *Widget, notes *migrate.Notes) error {
			if w.Spec.Owner == "both" {
				return migrate.Manual("remove spec.owner")
			}
			notes.Warnf("spec.owner is deprecated")
			w.Spec.Novel, w.Spec.Owner = w.Spec.Owner, ""
			return nil
		},
	})
	require.NoError(tb, err)
	return kube.Migrator[*Widget]{API: apiOf(c), Registry: registry}
}

func TestViewIsNeverSaved(t *testing.T) {
	w := oldWidget(t, namespace(t))
	merge(t, w, `{"spec":{"owner":"ann"}}`)
	w = get(t, w, &Widget{})
	spec := w.Spec
	requests := 0
	c := interceptor.NewClient(aroundWrites(func(write func() error) error { requests++; return write() }), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			requests++
			return c.Get(ctx, key, obj, opts...)
		},
	})
	m := viewMigrator(t, c)
	m.SetStatus = func(w *Widget, version string, _ metav1.Condition) { w.Status.Version = version }
	recorder := events.NewFakeRecorder(10)
	m.API.Events = recorder
	for _, wantRequests := range []int{3, 0, 0} { // A dry run, the marker and the status.
		requests = 0
		proceed, _, err := m.Reconcile(t.Context(), w)
		require.NoError(t, err)
		require.True(t, proceed)
		view, err := m.View(t.Context(), w)
		require.NoError(t, err)
		assert.Equal(t, wantRequests, requests)
		assert.Equal(t, "ann", view.Spec.Novel)
		assert.Error(t, admin.Update(t.Context(), view))
	}
	assert.Equal(t, spec, get(t, w, &Widget{}).Spec)
	assert.JSONEq(t, `{"version":"2.0.0","steps":[]}`, w.Annotations[markerKey])
	close(recorder.Events)
	var all []string
	for e := range recorder.Events {
		all = append(all, e)
	}
	assert.Equal(t, []string{"Normal Migrated now at version 2.0.0", "Warning MigrationNote spec.owner is deprecated"}, all)
}

func TestSweepReportsRefusedViews(t *testing.T) {
	ns := namespace(t)
	oldWidget(t, ns)
	merge(t, oldWidget(t, ns), `{"spec":{"owner":"both"}}`)
	sweep := kube.Sweep[*Widget]{Migrator: viewMigrator(t, admin), For: &Widget{}, Options: []client.ListOption{client.InNamespace(ns)}}
	preview, err := sweep.DryRun(t.Context())
	require.NoError(t, err)
	report, err := sweep.Run(t.Context())
	require.NoError(t, err)
	for _, failures := range [][]kube.SweepFailure{preview.Failures, report.Failures} {
		require.Len(t, failures, 1)
		assert.ErrorIs(t, failures[0].Err, migrate.ErrManual)
	}
}
