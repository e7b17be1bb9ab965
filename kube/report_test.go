package kube_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

var awkward = []string{"", "not valid", strings.Repeat("A", 1024), strings.Repeat("界", 20000), "x" + strings.Repeat("a\xff", 20000), "100%s"}

func TestSetProgress(t *testing.T) {
	var conditions []metav1.Condition
	for _, tt := range []struct {
		generation int64
		condition  string
		status     metav1.ConditionStatus
		want       string
	}{
		{1, kube.ConditionMigrated, "Unknown", "Reconciling"},
		{1, kube.ConditionMigrated, "True", ""},
		{1, kube.ConditionRolledOut, "False", "Stalled"},
		{1, kube.ConditionMigrated, "Unknown", "Stalled"},
		{2, kube.ConditionMigrated, "True", "Reconciling"},
		{2, kube.ConditionRolledOut, "True", ""},
	} {
		for _, text := range awkward {
			kube.SetProgress(&conditions, tt.generation, metav1.Condition{Type: tt.condition, Status: tt.status, Reason: text, Message: text})
			assert.Empty(t, validation.ValidateConditions(conditions, field.NewPath("conditions")))
			for _, summary := range []string{kube.ConditionReconciling, kube.ConditionStalled} {
				assert.Equal(t, summary == tt.want, meta.IsStatusConditionTrue(conditions, summary), "%+v", tt)
				assert.Equal(t, tt.generation, meta.FindStatusCondition(conditions, summary).ObservedGeneration)
			}
		}
	}
}

// recorder returns a real recorder, and a function that waits for n events in ns.
func recorder(t *testing.T, ns string) (events.EventRecorder, func(n int) []eventsv1.Event) {
	t.Helper()
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: kubernetes.NewForConfigOrDie(server.Config).EventsV1()})
	require.NoError(t, broadcaster.StartRecordingToSinkWithContext(t.Context()))
	t.Cleanup(broadcaster.Shutdown)
	return broadcaster.NewRecorder(scheme, "test"), func(n int) []eventsv1.Event {
		var list eventsv1.EventList
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.NoError(c, admin.List(t.Context(), &list, client.InNamespace(ns)))
			assert.Len(c, list.Items, n)
		}, time.Minute, 20*time.Millisecond)
		return list.Items
	}
}

func TestServerAcceptsEveryEvent(t *testing.T) {
	ns := namespace(t)
	api, w := apiOf(admin), oldWidget(t, ns)
	var await func(int) []eventsv1.Event
	api.Events, await = recorder(t, ns)
	for i, text := range awkward {
		api.Event(w, kube.Event{Warning: i%2 == 0, Reason: text, Action: text, Note: text})
	}
	var notes []string
	for _, e := range await(len(awkward)) {
		notes = append(notes, e.Note)
	}
	assert.Subset(t, notes, []string{"100%s", strings.Repeat("界", 340) + "..."})
}

func TestMigrationEvents(t *testing.T) {
	ns := namespace(t)
	m := migrator(t, admin,
		step{ID: "notes", Version: "2.0.0", Effect: true, Up: func(_ context.Context, _ *Widget, notes *migrate.Notes) error {
			notes.Warnf("one")
			notes.Warnf("two")
			return nil
		}},
		change("long", func(w *Widget) error {
			if w.Spec.Owner == "" {
				return migrate.Manual(awkward[3])
			}
			return nil
		}))
	var await func(int) []eventsv1.Event
	m.API.Events, await = recorder(t, ns)
	w := oldWidget(t, ns)
	_, _, err := m.Reconcile(t.Context(), w)
	require.NoError(t, err)
	assert.Empty(t, validation.ValidateConditions(get(t, w, &Widget{}).Status.Conditions, field.NewPath("conditions")))
	assert.True(t, meta.IsStatusConditionTrue(w.Status.Conditions, kube.ConditionStalled))

	merge(t, w, `{"spec":{"owner":"me"}}`)
	mustProceed(t, m, get(t, w, &Widget{}))
	var got []string
	for _, e := range await(3) {
		got = append(got, fmt.Sprintf("%s %s %.32s", e.Type, e.Reason, e.Note))
	}
	assert.ElementsMatch(t, []string{
		"Warning MigrationNote one; two", `Warning Manual step "long" of 2.0.0: a person m`, "Normal Migrated now at version 2.0.0, after long",
	}, got)
}
