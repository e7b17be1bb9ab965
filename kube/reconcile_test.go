package kube_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

func effect(id string, f func(ctx context.Context, w *Widget) error) step {
	return step{ID: id, Version: "2.0.0", Effect: true, Up: func(ctx context.Context, w *Widget, _ *migrate.Notes) error { return f(ctx, w) }}
}

// release returns a migrator for another version, with both options for production.
func release(t *testing.T, version string, steps ...step) kube.Migrator[*Widget] {
	t.Helper()
	m := migrator(t, admin)
	cfg := m.Registry.Config()
	cfg.Target = version
	cfg.AllowRollback = true
	cfg.MarkSkipped = true
	deleting := cfg.Skip
	cfg.Skip = func(w *Widget) string { return deleting(w) + w.Labels["paused"] }
	var err error
	m.Registry, err = migrate.New(cfg, steps...)
	require.NoError(t, err)
	return m
}

func TestStaleCopyRepeatsNoEffect(t *testing.T) {
	var ran []string
	var copies []*Widget
	record := func(id string) step {
		return effect(id, func(_ context.Context, w *Widget) error {
			ran = append(ran, id)
			copies = append(copies, w.DeepCopyObject().(*Widget))
			return nil
		})
	}
	m, w := migrator(t, admin, record("stop"), record("resume")), oldWidget(t, namespace(t))
	mustProceed(t, m, w)
	for _, stale := range copies {
		mustProceed(t, m, stale.DeepCopyObject().(*Widget))
	}
	require.NoError(t, admin.Delete(t.Context(), w))
	res, err := m.Migrate(t.Context(), copies[0])
	require.NoError(t, err)
	assert.Equal(t, migrate.OutcomeGone, res.Outcome)
	assert.Equal(t, []string{"stop", "resume"}, ran)
}

// watchedContext tells when someone first waits for it.
type watchedContext struct {
	context.Context
	awaited func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.awaited()
	return c.Context.Done()
}

func TestSweepAndReconcilerTakeTurns(t *testing.T) {
	w := oldWidget(t, namespace(t))
	var runs atomic.Int32
	entered := make(chan struct{}, 2)
	reconcilerWaits := make(chan struct{})
	slow := effect("slow", func(context.Context, *Widget) error {
		runs.Add(1)
		entered <- struct{}{}
		<-reconcilerWaits
		return nil
	})
	s := sweep(t, admin, w.Namespace)
	s.Migrator = migrator(t, admin, slow)
	var both sync.WaitGroup
	both.Go(func() { assert.NoError(t, s.Start(t.Context())) })
	<-entered

	// The effect ends once the reconciler waits for something. That must be the sweep's lock,
	// so by its first request the sweep has finished.
	ctx := watchedContext{t.Context(), sync.OnceFunc(func() { close(reconcilerWaits) })}
	var requests atomic.Int32
	reconciler := migrator(t, aroundWrites(func(write func() error) error {
		requests.Add(1)
		assert.Contains(t, get(t, w, &Widget{}).Annotations[markerKey], "slow")
		return write()
	}), slow)
	proceed, _, err := reconciler.Reconcile(ctx, w)
	require.NoError(t, err)
	assert.True(t, proceed)
	both.Wait()
	assert.Positive(t, requests.Load())
	assert.EqualValues(t, 1, runs.Load())
}

func TestWaitingForTheLock(t *testing.T) {
	ns := namespace(t)
	w, other := oldWidget(t, ns), oldWidget(t, ns)
	inner := migrator(t, admin)
	inner.SetStatus = nil
	_, err := migrator(t, admin, effect("outer", func(ctx context.Context, _ *Widget) error {
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := inner.Migrate(impatient, w)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = inner.Migrate(t.Context(), other)
		assert.NoError(t, err, "another object does not wait")
		_, err = inner.Migrate(ctx, w)
		assert.NoError(t, err, "nor does the step that holds the lock")
		return migrate.Wait(time.Second, "")
	})).Migrate(t.Context(), w)
	assert.NoError(t, err)
}

func TestChangingMessageDoesNotLoop(t *testing.T) {
	for name, stop := range map[string]func(string) error{
		"waiting": func(why string) error { return migrate.Wait(time.Minute, why) },
		"blocked": migrate.Manual,
		"failed":  errors.New,
	} {
		t.Run(name, func(t *testing.T) {
			w, tries, backedUp := oldWidget(t, namespace(t)), 0, false
			m := migrator(t, admin, change("backup", func(*Widget) error {
				if backedUp {
					return nil
				}
				tries++
				return stop("copied " + strings.Repeat("x", tries) + ".")
			}), change("restore", func(*Widget) error { return stop("restoring") }))
			setStatus := m.SetStatus
			m.SetStatus = func(w *Widget, version string, c metav1.Condition) {
				c.Message = "migration: " + c.Message
				setStatus(w, version, c)
			}
			message := func() string {
				_, _, _ = m.Reconcile(t.Context(), w) // The status tells.
				return meta.FindStatusCondition(get(t, w, &Widget{}).Status.Conditions, kube.ConditionMigrated).Message
			}
			assert.Contains(t, message(), "copied x.")
			written := w.ResourceVersion
			assert.Contains(t, message(), "copied x.")
			w.ManagedFields = nil // as from a cache that strips them
			assert.Contains(t, message(), "copied x.")
			assert.Equal(t, written, get(t, w, &Widget{}).ResourceVersion)

			w = get(t, w, &Widget{})
			for i := range w.ManagedFields {
				w.ManagedFields[i].Time = &metav1.Time{Time: time.Now().Add(-time.Minute)}
			}
			assert.Contains(t, message(), "copied xxxx.", "a minute later")
			merge(t, w, `{"spec":{"owner":"me"}}`)
			w = get(t, w, &Widget{})
			assert.Contains(t, message(), "copied xxxxx.", "for a new spec")
			backedUp = true
			assert.Contains(t, message(), "restoring", "for another step")
		})
	}
}

func TestRefusedMarker(t *testing.T) {
	ns := webhookNamespace(t, func(*unstructured.Unstructured, bool) error { return errors.New("no longer valid") })
	w := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "new"}}
	require.NoError(t, admin.Create(t.Context(), w))
	m, recorder := migrator(t, admin, logs("a")...), events.NewFakeRecorder(10)
	m.API.Events = recorder
	mustProceed(t, m, w)
	assert.Equal(t, "[]  2.0.0 True/Current\n", summary(t, w))
	require.Len(t, recorder.Events, 1)
	assert.Regexp(t, "^Warning .*no longer valid", <-recorder.Events)

	due := oldWidget(t, ns)
	proceed, _, err := m.Reconcile(t.Context(), due)
	require.NoError(t, err)
	assert.False(t, proceed)
	assert.Equal(t, "[]  1.0.0 False/Rejected\n", summary(t, due))
}

func TestRollbackByAPatch(t *testing.T) {
	w := oldWidget(t, namespace(t))
	mustProceed(t, release(t, "2.0.1", logs("a")...), w)
	written := w.ResourceVersion
	mustProceed(t, release(t, "2.0.0", logs("a")...), w)
	assert.Equal(t, written, get(t, w, &Widget{}).ResourceVersion)
}

func TestCreatedWhileSkipped(t *testing.T) {
	ns, n := namespace(t), 0
	paused := func(finalizers ...string) *Widget {
		n++
		w := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprint("w-", n), Labels: map[string]string{"paused": "yes"}, Finalizers: finalizers}}
		require.NoError(t, admin.Create(t.Context(), w))
		return w
	}
	withEachCrash(t, func(ctx context.Context, dying client.Client) {
		w, m := paused(), release(t, "1.0.0")
		crashing := m
		crashing.API = apiOf(dying)
		_, _ = crashing.Migrate(ctx, w) // Only the end matters.
		mustProceed(t, m, w)
		assert.Empty(t, w.Status)
		merge(t, w, `{"metadata":{"labels":null}}`)
		mustProceed(t, release(t, "2.0.0", logs("a", "effect", "b")...), get(t, w, &Widget{}))
		assert.Equal(t, migrated, summary(t, w))
	})

	w := paused("example.com/hold")
	require.NoError(t, admin.Delete(t.Context(), w))
	m, recorder := release(t, "1.0.0"), events.NewFakeRecorder(10)
	m.API.Events = recorder
	mustProceed(t, m, get(t, w, &Widget{}))
	assert.Equal(t, "[]   none\n", summary(t, w))
	assert.Empty(t, recorder.Events)
}

func TestStepOfAPrerelease(t *testing.T) {
	w, steps := oldWidget(t, namespace(t)), logs("a")
	w.Status.Version = "2.2.0-1"
	require.NoError(t, admin.Status().Update(t.Context(), w))
	steps[0].Version = "2.2.0-2"
	mustProceed(t, release(t, "2.2.0-2", steps...), w)
	assert.Equal(t, []string{"a"}, get(t, w, &Widget{}).Spec.Log)
}
