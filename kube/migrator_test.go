package kube_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

const markerKey = "test.example.com/migrated"

type step = migrate.Step[*Widget]

func change(id string, f func(*Widget) error) step {
	return step{ID: id, Version: "2.0.0", Effect: id == "effect", Up: func(_ context.Context, w *Widget, _ *migrate.Notes) error {
		w.Spec.Log = append(w.Spec.Log, id)
		return f(w)
	}}
}

func logs(ids ...string) (steps []step) {
	for _, id := range ids {
		steps = append(steps, change(id, func(*Widget) error { return nil }))
	}
	return steps
}

func migrator(tb testing.TB, c client.Client, steps ...step) kube.Migrator[*Widget] {
	tb.Helper()
	registry, err := migrate.New(kube.MigrationConfig("2.0.0", markerKey, func(w *Widget) string { return w.Status.Version }), steps...)
	require.NoError(tb, err)
	return kube.Migrator[*Widget]{API: apiOf(c), Registry: registry, SetStatus: func(w *Widget, version string, c metav1.Condition) {
		w.Status.Version = version
		kube.SetProgress(&w.Status.Conditions, w.Generation, c)
	}}
}

// oldWidget creates a widget as version 1.0.0 left it, without a marker.
func oldWidget(tb testing.TB, ns string) *Widget {
	tb.Helper()
	w := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, GenerateName: "w-"}}
	require.NoError(tb, admin.Create(tb.Context(), w))
	w.Status.Version = "1.0.0"
	require.NoError(tb, admin.Status().Update(tb.Context(), w))
	return w
}

func summary(tb testing.TB, w *Widget) string {
	tb.Helper()
	w = get(tb, w, &Widget{})
	state := "none"
	if c := meta.FindStatusCondition(w.Status.Conditions, kube.ConditionMigrated); c != nil {
		state = string(c.Status) + "/" + c.Reason
	}
	return fmt.Sprintln(w.Spec.Log, w.Annotations[markerKey], w.Status.Version, state)
}

const migrated = `[a effect b] {"version":"2.0.0","steps":["a","b","effect"]} 2.0.0 True/Current` + "\n"

func mustProceed(t *testing.T, m kube.Migrator[*Widget], w *Widget) {
	t.Helper()
	proceed, result, err := m.Reconcile(t.Context(), w)
	require.NoError(t, err)
	require.True(t, proceed)
	require.Zero(t, result)
}

func TestStoreContract(t *testing.T) {
	ns := namespace(t)
	assert.NoError(t, migratetest.TestStore(t.Context(), kube.Store[*Widget]{API: apiOf(admin)}, migratetest.Harness[*Widget]{
		Create: func(context.Context) (*Widget, error) { return oldWidget(t, ns), nil },
		Edit:   func(ctx context.Context, w *Widget) error { w.Spec.Owner += "x"; return admin.Update(ctx, w) },
		Delete: func(ctx context.Context, w *Widget) error { return admin.Delete(ctx, w) },
		Clone:  func(w *Widget) *Widget { return w.DeepCopyObject().(*Widget) },
		Change: func(w *Widget) {
			w.Spec.Size++
			w.Annotations = map[string]string{markerKey: fmt.Sprint(w.Spec.Size)}
		},
		View: func(w *Widget) string { return fmt.Sprint(w.Spec, w.Annotations) },
	}))
}

func TestFaultAtEveryWrite(t *testing.T) {
	ns, steps := namespace(t), logs("a", "effect", "b")
	var writes atomic.Int32
	w := oldWidget(t, ns)
	mustProceed(t, migrator(t, counting(&writes), steps...), w)
	mustProceed(t, migrator(t, counting(&writes), steps...), w)
	require.Equal(t, migrated, summary(t, w))
	require.EqualValues(t, 10, writes.Load(), "two checkpoints and the end, each with a dry run and the ownership patch, and the status")

	for _, fault := range []string{"dies before", "dies after", "loses the reply of"} {
		for at := range int(writes.Load()) {
			w, n := oldWidget(t, ns), -1
			ctx, die := context.WithCancel(t.Context())
			faulty := aroundWrites(func(write func() error) error {
				if n++; n != at {
					return write()
				}
				if fault != "dies before" {
					require.NoError(t, write())
				}
				if fault != "loses the reply of" {
					die()
				}
				return errors.New("connection reset")
			})
			_, _, _ = migrator(t, faulty, steps...).Reconcile(ctx, w.DeepCopyObject().(*Widget)) // Only the end matters.
			die()
			require.GreaterOrEqual(t, n, at)
			mustProceed(t, migrator(t, admin, steps...), w) // w is stale, as from a cache.
			assert.Equal(t, migrated, summary(t, w), "the client %s write %d", fault, at+1)
		}
	}
}

func TestTwoMigratorsRace(t *testing.T) {
	ns := namespace(t)
	m := migrator(t, admin, logs("a", "effect", "b")...)
	for range 20 {
		w := oldWidget(t, ns)
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				_, err := m.Migrate(t.Context(), w)
				assert.NoError(t, err)
			})
		}
		both.Wait()
		assert.Equal(t, migrated, summary(t, w))
	}
}

func rawSpec(t *testing.T, w *Widget) string {
	t.Helper()
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(widgetKind)
	return toJSON(t, get(t, w, u).Object["spec"])
}

func TestWhatTheStepDidNotTouchSurvives(t *testing.T) {
	ns := namespace(t)
	const a, b = `{"name":"a","port":1,"weight":5}`, `{"port":2,"weight":6}`
	for want, f := range map[string]func(ports []Port) []Port{
		a + "," + b:                             func(p []Port) []Port { return p },
		b + `,{"name":"a","port":9,"weight":5}`: func(p []Port) []Port { return []Port{p[1], {"a", 9}} },
		a + `,{"port":9,"weight":6}`:            func(p []Port) []Port { return []Port{p[0], {"", 9}} },
		`{"port":3},` + a + "," + b:             func(p []Port) []Port { return append([]Port{{"", 3}}, p...) },
		b:                                       func(p []Port) []Port { return p[1:] },
		"lossy":                                 func(p []Port) []Port { return []Port{{"b", 9}, p[1]} },
	} {
		w := oldWidget(t, ns)
		merge(t, w, `{"spec":{"legacy":"kept","ports":[`+a+","+b+`]}}`)
		c := beforeFirstWrite(func() { merge(t, w, `{"spec":{"owner":"edited"}}`) })
		_, err := migrator(t, c, change("a", func(w *Widget) error { w.Spec.Ports = f(w.Spec.Ports); return nil })).Migrate(t.Context(), get(t, w, &Widget{}))
		if want == "lossy" {
			assert.ErrorIs(t, err, migrate.ErrLossy)
			assert.Contains(t, rawSpec(t, w), a+","+b)
			continue
		}
		require.NoError(t, err)
		assert.JSONEq(t, `{"legacy":"kept","owner":"edited","log":["a"],"ports":[`+want+`]}`, rawSpec(t, w))
	}
}

func TestObjectsThatDoNotProceed(t *testing.T) {
	ns := namespace(t)
	tests := []struct {
		name, patch string
		up          func(*Widget) error
		requeue     time.Duration
		want, why   string
	}{
		{"outdated CRD", "", func(w *Widget) error { w.Spec.Novel, w.Spec.Owner = w.Spec.Owner, ""; return nil }, time.Minute, "[]  1.0.0 False/Rejected", `unknown field "spec.novel"`},
		{"a step writes status", "", func(w *Widget) error { w.Status.Version = "x"; return nil }, time.Minute, "[]  1.0.0 False/Rejected", "changed the status"},
		{"manual", "", func(*Widget) error { return migrate.Manual("call us") }, time.Minute, "[]  1.0.0 False/Manual", "call us"},
		{"waiting", "", func(*Widget) error { return migrate.Wait(7*time.Second, "backup") }, 7 * time.Second, "[]  1.0.0 Unknown/Waiting", "backup"},
		{"failed", "", func(*Widget) error { return errors.New("boom") }, 0, "[]  1.0.0 Unknown/Failed", "boom"},
		{"corrupt marker", "{", nil, time.Minute, "[] { 1.0.0 False/Malformed", "cut short"},
		{"ahead", "3.0.0", nil, 0, "[] 3.0.0 1.0.0 none", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := oldWidget(t, ns)
			merge(t, w, fmt.Sprintf(`{"spec":{"owner":"me"},"metadata":{"annotations":{%q:%q}}}`, markerKey, tt.patch))
			w = get(t, w, &Widget{})
			proceed, result, err := migrator(t, admin, change("a", tt.up)).Reconcile(t.Context(), w)
			assert.False(t, proceed)
			assert.Equal(t, tt.name == "failed", err != nil, err)
			assert.Equal(t, tt.requeue, result.RequeueAfter)
			assert.Equal(t, tt.want+"\n", summary(t, w))
			assert.JSONEq(t, `{"owner":"me"}`, rawSpec(t, w))
			assert.Contains(t, fmt.Sprint(w.Status.Conditions), tt.why)
		})
	}
}

func TestRestoredReplacedAndDeleted(t *testing.T) {
	ns, steps := namespace(t), logs("a", "effect", "b")
	m, w := migrator(t, admin, steps...), oldWidget(t, ns)
	mustProceed(t, m, w)

	require.NoError(t, admin.Delete(t.Context(), w))
	w.ResourceVersion = ""
	require.NoError(t, admin.Create(t.Context(), w))
	w = get(t, w, &Widget{})
	require.Empty(t, w.Status.Version, "a restore drops the status")
	mustProceed(t, m, w)
	assert.Equal(t, migrated, summary(t, w))

	w.Annotations = nil
	require.NoError(t, admin.Update(t.Context(), w))
	mustProceed(t, m, w)
	assert.Equal(t, migrated, summary(t, w))

	for at := range 7 {
		for _, recreate := range []bool{false, true} {
			w, n := oldWidget(t, ns), -1
			twin := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: w.Name}}
			res, err := migrator(t, aroundWrites(func(write func() error) error {
				if n++; n == at {
					require.NoError(t, admin.Delete(t.Context(), w))
					require.True(t, !recreate || admin.Create(t.Context(), twin) == nil)
				}
				return write()
			}), steps...).Migrate(t.Context(), w)
			require.NoError(t, err)
			assert.Equal(t, migrate.OutcomeGone, res.Outcome)
			if recreate {
				assert.Equal(t, "[]   none\n", summary(t, twin))
			}
		}
	}

	w = oldWidget(t, ns)
	merge(t, w, `{"metadata":{"finalizers":["example.com/hold"]}}`)
	require.NoError(t, admin.Delete(t.Context(), w))
	mustProceed(t, m, w)
	assert.Equal(t, "[]  1.0.0 none\n", summary(t, w))
}

func TestOvertakenBeforeTheStatus(t *testing.T) {
	w, n := oldWidget(t, namespace(t)), 0
	proceed, result, err := migrator(t, aroundWrites(func(write func() error) error {
		if n++; n == 3 {
			merge(t, w, `{"metadata":{"annotations":{"`+markerKey+`":"3.0.0"}}}`)
		}
		return write()
	})).Reconcile(t.Context(), w)
	require.NoError(t, err)
	assert.False(t, proceed)
	assert.Positive(t, result.RequeueAfter)
	assert.Equal(t, "[] 3.0.0 1.0.0 none\n", summary(t, w))
}

func TestOldVerdictIsNotStampedOnANewSpec(t *testing.T) {
	w := oldWidget(t, namespace(t))
	fixedMeanwhile := beforeFirstWrite(func() { merge(t, w, `{"spec":{"owner":"me"}}`) })
	proceed, _, err := migrator(t, fixedMeanwhile, change("a", func(*Widget) error { return migrate.Manual("set an owner") })).Reconcile(t.Context(), w)
	require.NoError(t, err)
	assert.False(t, proceed)
	assert.Equal(t, "[]  1.0.0 none\n", summary(t, w))
}

func TestPatchStatusCanBeRetried(t *testing.T) {
	w := oldWidget(t, namespace(t))
	set := func() { w.Status.Version = "2.0.0" }
	require.Error(t, apiOf(aroundWrites(func(func() error) error { return errors.New("reset") })).PatchStatus(t.Context(), w, set))
	require.NoError(t, apiOf(admin).PatchStatus(t.Context(), w, set))
	assert.Equal(t, "2.0.0", get(t, w, &Widget{}).Status.Version)
}

func TestUnstructured(t *testing.T) {
	type object = *unstructured.Unstructured
	w := oldWidget(t, namespace(t))
	registry, err := migrate.New(kube.MigrationConfig("2.0.0", markerKey, func(u object) string {
		version, _, _ := unstructured.NestedString(u.Object, "status", "version")
		return version
	}), migrate.Step[object]{ID: "a", Version: "2.0.0", Up: func(_ context.Context, u object, _ *migrate.Notes) error {
		return unstructured.SetNestedField(u.Object, "set", "spec", "legacy")
	}})
	require.NoError(t, err)
	kind := &unstructured.Unstructured{}
	kind.SetGroupVersionKind(widgetKind)
	report, err := kube.Sweep[object]{
		Migrator: kube.Migrator[object]{API: apiOf(admin), Registry: registry}, For: kind, Options: []client.ListOption{client.InNamespace(w.Namespace)},
	}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[migrate.Outcome]int{migrate.OutcomeMigrated: 1}, report.Outcomes)
	assert.JSONEq(t, `{"legacy":"set"}`, rawSpec(t, w))
}

func TestPodAnnotations(t *testing.T) {
	w := &Widget{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{markerKey: "1.0", kube.DisabledGuardsAnnotation: "*"}}}
	assert.Nil(t, kube.PodAnnotations(w, markerKey))
	w.Annotations["team"] = "a"
	assert.Equal(t, map[string]string{"team": "a"}, kube.PodAnnotations(w, markerKey))
	assert.Len(t, w.Annotations, 3)
}
