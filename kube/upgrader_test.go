package kube_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/workflow"
)

// upgrade is a ConfigMap's upgrade from version 1, in which a phase acts if it is not held.
type upgrade struct {
	*testing.T
	kube.Upgrader[*corev1.ConfigMap]
	c     client.WithWatch
	owner *corev1.ConfigMap
	held  string
	calls []string
}

func oneHop(from, wanted string) (string, error) {
	if wanted < from {
		return "", upgradekit.Refuse("Downgrade", "no way down")
	}
	return wanted, nil
}

func newUpgrade(t *testing.T) *upgrade {
	t.Helper()
	u := &upgrade{T: t, owner: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "db", Finalizers: []string{"example.com/hold"}}}}
	u.c = fake.NewClientBuilder().WithObjects(u.owner).Build()
	call := func(name string) error {
		if name == u.held {
			return workflow.Wait(time.Minute, "held")
		}
		u.calls = append(u.calls, name)
		return nil
	}
	type phase = workflow.Phase[*corev1.ConfigMap]
	flow, err := workflow.New(
		workflow.Config[*corev1.ConfigMap]{Next: oneHop, Runs: func(_ context.Context, _ *corev1.ConfigMap, workload, _ string) error { return call(workload) }},
		phase{Name: "healthy", Do: func(context.Context, *corev1.ConfigMap, workflow.Hop) error { return call("healthy") }},
		phase{Name: "servers", Moves: "servers"},
		phase{Name: "finalize", Do: func(context.Context, *corev1.ConfigMap, workflow.Hop) error { return call("finalize") }, Commits: true},
	)
	require.NoError(t, err)
	u.Upgrader = kube.Upgrader[*corev1.ConfigMap]{API: apiOf(u.c), Workflow: flow, Initial: func(_ context.Context, owner *corev1.ConfigMap) (workflow.State, error) {
		if status := owner.Data["status"]; status != "" {
			return workflow.ParseState(status)
		}
		return workflow.Start("1"), nil
	}}
	u.edit(func() {})
	return u
}

func (u *upgrade) edit(change func()) {
	fresh := &corev1.ConfigMap{}
	require.NoError(u, u.c.Get(u.Context(), client.ObjectKeyFromObject(u.owner), fresh))
	u.owner = fresh
	change()
	require.NoError(u, u.c.Update(u.Context(), u.owner))
}

func (u *upgrade) want(version, held string) kube.UpgradeResult {
	u.Helper()
	u.held = held
	r, err := u.Reconcile(u.Context(), u.owner, version)
	require.NoError(u, err)
	saved, _, err := kube.UpgradeState(u.owner)
	require.NoError(u, err)
	assert.Equal(u, r.State, saved)
	return r
}

func TestFakeUpgradeConditions(t *testing.T) {
	u := newUpgrade(t)
	for _, tt := range []struct {
		wanted, held, want string
		requeue            time.Duration
	}{
		{"2", "servers", "Unknown Waiting, stalled False", time.Minute},
		{"2", "", "True Current, stalled False", 0},
		{"1", "", "False Downgrade, stalled True", time.Minute},
	} {
		r := u.want(tt.wanted, tt.held)
		var conditions []metav1.Condition
		kube.SetProgress(&conditions, 1, r.Condition())
		assert.Equal(t, tt.want, fmt.Sprint(conditions[0].Status, " ", conditions[0].Reason, ", stalled ", conditions[2].Status))
		assert.Equal(t, tt.requeue, r.RequeueAfter)
		assert.Equal(t, "2", r.State.Version("servers"))
	}
	assert.NoError(t, u.c.Update(t.Context(), u.owner), "the caller's copy is current")
}

func TestFakeUpgradeAtRestCostsOneRead(t *testing.T) {
	u := newUpgrade(t)
	u.want("2", "")
	reads, version := 0, u.owner.ResourceVersion
	u.API.Reader = interceptor.NewClient(u.c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			reads++
			return c.Get(ctx, key, obj, opts...)
		},
	})
	u.want("2", "")
	assert.Equal(t, 1, reads)
	assert.Equal(t, version, u.owner.ResourceVersion)
}

func TestFakeUpgradeRefusesAStaleOwner(t *testing.T) {
	u := newUpgrade(t)
	u.want("2", "healthy")
	stale := u.owner.DeepCopy()
	u.want("2", "finalize")
	older, other := u.owner.DeepCopy(), u.owner.DeepCopy()
	older.Generation--
	other.UID = "other"
	for _, owner := range []*corev1.ConfigMap{stale, older, other} {
		_, err := u.Reconcile(t.Context(), owner, "1")
		assert.ErrorIs(t, err, kube.ErrStale)
	}
}

func TestFakeNoCommitStartsForAnOldSpec(t *testing.T) {
	u := newUpgrade(t)
	u.want("2", "servers")
	owner, patches := u.owner, 0
	u.held = ""
	u.API.Client = interceptor.NewClient(u.c, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
			patches++
			u.edit(func() { u.owner.Generation += int64(patches / 3) }) // The first edit is harmless, and each causes a conflict.
			return c.Patch(ctx, obj, p, opts...)
		},
	})
	_, err := u.Reconcile(t.Context(), owner, "2")
	assert.ErrorIs(t, err, kube.ErrStale)
	assert.NotContains(t, u.calls, "finalize")
}

func TestFakeUpgradeRecordAndStatusStandInForEachOther(t *testing.T) {
	u := newUpgrade(t)
	state := u.want("2", "finalize").State
	u.edit(func() { u.owner.Data = map[string]string{"status": workflow.Start("0").String()} })
	assert.Equal(t, state, u.want("2", "finalize").State, "the record goes first")

	u.edit(func() {
		u.owner.Annotations = nil
		u.owner.Data["status"] = state.String()
	})
	assert.Equal(t, state, u.want("1", "finalize").State)

	u.edit(func() { u.owner.Annotations[kube.UpgradeAnnotation] = "{" })
	_, err := u.Reconcile(t.Context(), u.owner, "2")
	assert.ErrorIs(t, err, workflow.ErrMalformed)
	assert.Equal(t, "{", u.owner.Annotations[kube.UpgradeAnnotation])
}

func TestFakeSkipPhases(t *testing.T) {
	u := newUpgrade(t)
	recorder := events.NewFakeRecorder(20)
	u.API.Events = recorder
	u.edit(func() { u.owner.Annotations = map[string]string{kube.SkipPhasesAnnotation: " healthy, finalize\n"} })
	assert.Equal(t, workflow.StatusCurrent, u.want("2", "healthy").Status)
	assert.Equal(t, []string{"servers", "finalize"}, u.calls)
	assert.Contains(t, <-recorder.Events, `cannot skip "finalize"`)
}

func TestFakeDeletedOwnerIsNotUpgraded(t *testing.T) {
	u := newUpgrade(t)
	state := u.want("2", "servers").State
	require.NoError(t, u.c.Delete(t.Context(), u.owner))
	u.calls = nil
	assert.Equal(t, state, u.want("2", "").State)
	assert.Empty(t, u.calls)
}

func TestJobName(t *testing.T) {
	names := map[string]bool{}
	for _, name := range []string{"db", strings.Repeat("a.", 100) + "a"} {
		for _, uid := range []types.UID{"1", "2"} {
			for _, phase := range []string{"Back up!", "back-up", "é"} {
				for _, hop := range []workflow.Hop{{To: "2", Number: 1}, {To: "3", Number: 1}, {To: "2", Number: 2}} {
					job := kube.JobName(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}}, phase, hop)
					assert.Empty(t, validation.IsDNS1123Label(job), job)
					names[job] = true
				}
			}
		}
	}
	assert.Len(t, names, 36)
	pinned := kube.JobName(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "1"}}, "backup", workflow.Hop{To: "2", Number: 1})
	assert.Equal(t, "db-backup-1-ee148e9785", pinned, "with another name, a new release would run the Job again")
}
