package kube_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

func widgetsIn(t *testing.T, ns string) []Widget {
	t.Helper()
	var list WidgetList
	require.NoError(t, admin.List(t.Context(), &list, client.InNamespace(ns)))
	return list.Items
}

func reasons(report kube.SweepReport) map[string]string {
	found := map[string]string{}
	for _, f := range report.Failures {
		found[f.Key.Name] = upgradekit.Reason(f.Err)
	}
	return found
}

const markerPath = `metadata.annotations["` + markerKey + `"]`

func TestDryRunForetellsRun(t *testing.T) {
	ns := fleet(t, 5, func(i int) int { return []int{1, 61, 7, 1, 1}[i] })
	widgets := widgetsIn(t, ns)
	merge(t, &widgets[3], `{"metadata":{"annotations":{"`+markerKey+`":"3.0.0"}}}`)
	merge(t, &widgets[4], `{"metadata":{"annotations":{"`+markerKey+`":null}}}`)
	effects := 0
	s := sweep(t, admin, ns)
	s.Workers = 1
	s.Migrator = migrator(t, admin, double,
		change("unlucky", func(w *Widget) error {
			if w.Spec.Size == 14 {
				return errors.New("fourteen")
			}
			return nil
		}),
		effect("notify", func(context.Context, *Widget) error {
			effects++
			return nil
		}))
	recorded := events.NewFakeRecorder(100)
	s.Migrator.API.Events = recorded

	before := widgetsIn(t, ns)
	foretold, err := s.DryRun(t.Context())
	require.NoError(t, err)
	assert.Equal(t, before, widgetsIn(t, ns))
	assert.Zero(t, effects)
	assert.Empty(t, recorded.Events)
	assert.Equal(t, []kube.SweepChange{{
		Key:     client.ObjectKeyFromObject(&widgets[0]),
		Steps:   []string{"double", "unlucky", "notify"},
		Effects: []string{"notify"},
		Paths:   []string{markerPath, "spec.log", "spec.size"},
	}, {
		Key:   client.ObjectKeyFromObject(&widgets[4]),
		Paths: []string{markerPath},
	}}, foretold.Changes)
	assert.Equal(t, "Rejected", reasons(foretold)["w-0001"])

	done, err := s.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, done.Outcomes, foretold.Outcomes)
	assert.Equal(t, reasons(done), reasons(foretold))
	assert.Empty(t, done.Changes)

	again, err := s.DryRun(t.Context())
	require.NoError(t, err)
	assert.Empty(t, again.Changes)

	_, err = kube.Sweep[*Widget]{}.DryRun(t.Context())
	assert.ErrorIs(t, err, kube.ErrInvalid)
}

func TestDryRunAsksTheWebhooks(t *testing.T) {
	ns := webhookNamespace(t, func(u *unstructured.Unstructured, dryRun bool) error {
		assert.True(t, dryRun)
		return stripping("log")(u, dryRun)
	})
	w := oldWidget(t, ns)
	report, err := sweep(t, admin, ns).DryRun(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{w.Name: "Lossy"}, reasons(report))
}

func TestDryRunListsAThousandChanges(t *testing.T) {
	ns := fleet(t, 1005, one)
	report, err := sweep(t, admin, ns).DryRun(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeMigrated: 1005}, report.Outcomes)
	require.Len(t, report.Changes, 1000)
	assert.Equal(t, "w-0999", report.Changes[999].Key.Name)
}

// Run saves before and after an effect, so it can stop half way.
func TestDryRunForetellsEachCheckpoint(t *testing.T) {
	notify := effect("notify", func(context.Context, *Widget) error { return nil })
	resize := func(id string, size int) step {
		return change(id, func(w *Widget) error {
			w.Spec.Size = size
			return nil
		})
	}
	wait := change("wait", func(*Widget) error { return migrate.Wait(time.Minute, "for a backup") })
	tests := map[string]struct {
		steps []step
		saved []string
	}{
		"invalid only at the effect": {steps: []step{resize("over", 101), notify, resize("back", 1)}},
		"refused after the effect":   {steps: []step{double, notify, resize("over", 101)}, saved: []string{"double", "notify"}},
		"waiting after the effect":   {steps: []step{double, notify, wait}, saved: []string{"double", "notify"}},
		"done":                       {steps: []step{notify, double}, saved: []string{"notify", "double"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := sweep(t, admin, fleet(t, 1, one))
			s.Migrator = migrator(t, admin, tt.steps...)
			foretold, err := s.DryRun(t.Context())
			require.NoError(t, err)
			done, err := s.Run(t.Context())
			require.NoError(t, err)
			assert.Equal(t, done.Outcomes, foretold.Outcomes)
			assert.Equal(t, reasons(done), reasons(foretold))
			var saved []string
			for _, c := range foretold.Changes {
				saved = append(saved, c.Steps...)
			}
			assert.Equal(t, tt.saved, saved)
		})
	}
}

func TestDryRunStartsOverAfterAConflict(t *testing.T) {
	ns := fleet(t, 1, one)
	w := &widgetsIn(t, ns)[0]
	var once sync.Once
	overtaken := change("overtaken", func(*Widget) error {
		once.Do(func() { merge(t, w, `{"spec":{"size":0}}`) })
		return nil
	})
	s := sweep(t, admin, ns)
	s.Migrator = migrator(t, admin, double, effect("notify", func(context.Context, *Widget) error { return nil }), overtaken)
	report, err := s.DryRun(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []kube.SweepChange{{
		Key:     client.ObjectKeyFromObject(w),
		Steps:   []string{"double", "notify", "overtaken"},
		Effects: []string{"notify"},
		Paths:   []string{markerPath, "spec.log"},
	}}, report.Changes)
}

func TestDryRunForetellsARefusedStatus(t *testing.T) {
	ns := fleet(t, 1, one)
	refusing := interceptor.NewClient(admin, interceptor.Funcs{
		SubResourcePatch: func(context.Context, client.Client, string, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
			return errForbidden
		},
	})
	s := sweep(t, refusing, ns)
	foretold, err := s.DryRun(t.Context())
	require.NoError(t, err)
	done, err := s.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeMigrated: 1}, foretold.Outcomes)
	assert.Equal(t, done.Outcomes, foretold.Outcomes)
	assert.Equal(t, map[string]string{"w-0000": "Rejected"}, reasons(foretold))
}

func TestFakeDryRunWritesNothing(t *testing.T) {
	types := runtime.NewScheme()
	types.AddKnownTypes(widgetKind.GroupVersion(), &Widget{}, &WidgetList{})
	w := &Widget{ObjectMeta: metav1.ObjectMeta{Name: "w", Annotations: map[string]string{markerKey: "1.0.0"}}, Spec: WidgetSpec{Size: 1}}
	c := fake.NewClientBuilder().WithScheme(types).WithObjects(w).WithStatusSubresource(w).Build()
	report, err := sweep(t, c, "").DryRun(t.Context())
	require.NoError(t, err)
	assert.Empty(t, report.Failures)
	require.Len(t, report.Changes, 1)
	assert.Equal(t, []string{markerPath, "spec.log", "spec.size"}, report.Changes[0].Paths)
	stored := &Widget{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(w), stored))
	assert.Equal(t, w.ResourceVersion, stored.ResourceVersion)
}
