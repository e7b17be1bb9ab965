package rollstate_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/podstate"
	"github.com/upgradekit/upgradekit/kube/internal/podtest"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/rollout"
)

var (
	up       = podtest.Up()
	starting = podtest.Unready(time.Second)
	down     = podtest.Unready(time.Hour)
	crashing = podtest.Unready(time.Minute, podtest.Waiting("CrashLoopBackOff"))
	pod      = podtest.Pod
)

// scene is one row of a table: a set of three, unless it says otherwise, under a budget of one.
type scene struct {
	pods        []corev1.Pod
	replicas    int
	ordered     bool
	annotations map[string]string
	arrange     func(*rollstate.Facts)
	want        string
}

func (s scene) facts() rollstate.Facts {
	set := podtest.Set(cmp.Or(s.replicas, 3))
	if s.ordered {
		set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	}
	f := rollstate.Facts{
		Scope:       rollstate.Scope{OwnerNamespace: "shop", Sets: []string{"db"}, Stems: map[string]string{"db": "shop"}},
		Snapshot:    podstate.Snapshot{Now: podtest.Now, DownAfter: 10 * time.Minute},
		Annotations: s.annotations,
		Policy:      budget(1),
	}
	f.AddSet(set, s.pods)
	if s.arrange != nil {
		s.arrange(&f)
	}
	f.MarkPrepared()
	return f
}

func budget(n int) rollout.Policy {
	return rollout.Policy{Guards: []rollout.Guard{rollout.Budget("budget", rollout.Count(n), rollout.All)}}
}

// spell gives the status before the actions, the actions, the annotations that they change, and the holds.
func spell(f rollstate.Facts, step rollstate.Step) string {
	words := []string{string(step.Result.Status)}
	for _, pod := range step.Release {
		words = append(words, "release "+pod.Name)
	}
	for _, pod := range step.Prepare {
		words = append(words, "prepare "+pod.Name)
	}
	for _, d := range step.Delete {
		words = append(words, map[bool]string{false: "delete ", true: "evict "}[d.Evict]+d.Pod.Name)
	}
	after := rollstate.Apply(f.Annotations, step.Edits...)
	for _, e := range step.Edits {
		words = append(words, fmt.Sprintf("%s:[%s]", path.Base(e.Annotation), after[e.Annotation]))
	}
	for _, id := range slices.Sorted(maps.Keys(step.Result.Held)) {
		words = append(words, id+"="+upgradekit.Reason(step.Result.Held[id][0].Err))
	}
	return strings.Join(words, ", ")
}

func play(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for name, s := range scenes {
		step, err := rollstate.Next(s.facts())
		require.NoError(t, err, name)
		assert.Equal(t, s.want, spell(s.facts(), step), name)
		assert.Equal(t, step.Result.Status == rollout.StatusDone, step.Result.RequeueAfter == 0, name)
	}
}

func allOld() []corev1.Pod {
	return []corev1.Pod{pod(0, "old", up), pod(1, "old", up), pod(2, "old", up)}
}

func terminating(since time.Duration) corev1.Pod {
	p := pod(1, "old", up)
	p.DeletionTimestamp = ptr.To(podtest.Ago(since))
	p.Finalizers = []string{"example.com/hold"}
	return p
}

func TestStatus(t *testing.T) {
	afterOne := func(status corev1.PodStatus, want string) scene {
		return scene{replicas: 2, pods: []corev1.Pod{pod(0, "old", up), pod(1, "new", status)}, want: want + ", db-0=BudgetExhausted"}
	}
	play(t, map[string]scene{
		"done":                 {replicas: 1, pods: []corev1.Pod{pod(0, "new", up)}, want: "Done"},
		"starting":             afterOne(starting, "Waiting"),
		"trouble that may end": afterOne(podtest.Unschedulable(time.Second), "Waiting"),
		"and has not":          afterOne(podtest.Unschedulable(time.Hour), "Blocked"),
		"a crash loop":         afterOne(crashing, "Blocked"),
		"terminating":          {replicas: 2, pods: []corev1.Pod{pod(0, "old", up), terminating(0)}, want: "Waiting, db-0=BudgetExhausted, db-1=Gone"},
		"stuck terminating":    {replicas: 2, pods: []corev1.Pod{pod(0, "old", up), terminating(time.Hour)}, want: "Blocked, db-0=BudgetExhausted, db-1=Gone"},
		"a pod has gone": {
			pods: allOld(), arrange: func(f *rollstate.Facts) { f.Deleted = []string{"db-2"} },
			want: "Progressing, delete db-2, db-0=BudgetExhausted, db-1=BudgetExhausted",
		},
		"stale":   {pods: allOld(), arrange: func(f *rollstate.Facts) { f.Stale = errors.New("stale") }, want: "Waiting"},
		"missing": {replicas: 2, pods: allOld()[:1], want: "Waiting, missing-since:[db-1=2026-01-02T03:04:05Z], db-0=BudgetExhausted"},
		"missing for DownAfter": {
			replicas: 2, pods: allOld()[:1], annotations: map[string]string{rollstate.MissingSinceAnnotation: "db-1=2026-01-02T02:54:05Z"},
			want: "Blocked, db-0=BudgetExhausted",
		},
		"a Secret is late": afterOne(podtest.Unready(time.Second, podtest.Waiting("CreateContainerConfigError")), "Waiting"),
		"ordered, behind a Down pod": {
			ordered: true, pods: []corev1.Pod{pod(0, "old", up), pod(1, "new", down)},
			arrange: func(f *rollstate.Facts) { f.Policy = budget(2) }, want: "Blocked, db-0=BudgetExhausted",
		},
		"a pod that is scaled away takes no repair slot": {
			replicas: 2, pods: []corev1.Pod{pod(0, "old", crashing), pod(1, "old", up), pod(2, "old", up)},
			arrange: func(f *rollstate.Facts) { f.Policy.MaxRepairs = 1 }, want: "Waiting, delete db-0, db-1=BudgetExhausted",
		},
	})
}

func TestStuckPodIsNamed(t *testing.T) {
	step, err := rollstate.Next(scene{replicas: 2, pods: []corev1.Pod{pod(0, "old", up), terminating(time.Hour)}}.facts())
	require.NoError(t, err)
	assert.Regexp(t, `db-1 has been terminating since \S+, with the finalizers \["example.com/hold"\]`, step.Result.Why)
}

func TestHooks(t *testing.T) {
	one := []corev1.Pod{pod(0, "old", up)}
	said := func(full bool, verdict error) func(*rollstate.Facts) {
		return func(f *rollstate.Facts) {
			f.Full = full
			f.HasReadyToGo = true
			f.Verdicts = map[rollstate.PodKey]error{{Name: "db-0", UID: "0-old"}: verdict}
		}
	}
	never := fmt.Errorf("no node has room for its shards: %w", rollout.ErrBlocked)
	play(t, map[string]scene{
		"the record comes first":    {replicas: 1, pods: one, arrange: func(f *rollstate.Facts) { f.HasRelease = true }, want: "Waiting, prepare db-0, prepared:[db-0]"},
		"ready to go":               {replicas: 1, pods: one, arrange: said(false, nil), want: "Waiting, delete db-0"},
		"replaced meanwhile":        {replicas: 1, pods: []corev1.Pod{pod(0, "older", up)}, arrange: said(false, nil), want: "Waiting, db-0=NotPrepared"},
		"never ready":               {replicas: 1, pods: one, arrange: said(false, never), want: "Blocked, db-0=Blocked"},
		"never ready, full restart": {replicas: 1, pods: one, arrange: said(true, never), want: "Blocked, db-0=Blocked"},
		"only an Up pod is evicted": {
			replicas: 2, pods: []corev1.Pod{pod(0, "old", up), pod(1, "old", down)},
			arrange: func(f *rollstate.Facts) {
				f.Evict = true
				f.Policy = budget(2)
			},
			want: "Waiting, delete db-1, evict db-0",
		},
	})
}

func TestFullRestartRecord(t *testing.T) {
	const (
		dropped    = "full-restart:[], full-restart-pods:[]"
		oneAtATime = "db-0=BudgetExhausted, db-1=BudgetExhausted"
	)
	recorded := func(pods string) map[string]string {
		return map[string]string{rollstate.FullRestartAnnotation: "db", rollstate.FullRestartPodsAnnotation: pods}
	}
	all := recorded("db-0=0-old,db-1=1-old,db-2=2-old")
	unbegun := recorded("db-0=0-old,db-1=1-old")
	bare := map[string]string{rollstate.FullRestartAnnotation: "db"} // Version 1 lists no pods.
	twoOld := func(third ...corev1.Pod) []corev1.Pod { return append(allOld()[:2], third...) }
	full := func(f *rollstate.Facts) { f.Full = true }
	play(t, map[string]scene{
		"it is recorded first": {
			pods: allOld(), arrange: full,
			want: "Waiting, delete db-2, delete db-1, delete db-0, full-restart:[db], full-restart-pods:[db-0=0-old,db-1=1-old,db-2=2-old]",
		},
		"and only once, as a write wakes the reconciler": {pods: twoOld(pod(2, "new", up)), annotations: unbegun, arrange: full, want: "Waiting, delete db-1, delete db-0"},
		"one that is left over waives nothing": {
			pods: []corev1.Pod{pod(0, "newer", up), pod(1, "newer", up), pod(2, "new", starting)}, annotations: all,
			want: "Waiting, " + dropped + ", " + oneAtATime,
		},
		"one that has not begun waives no guard": {
			pods: twoOld(pod(2, "new", up)), annotations: unbegun, want: "Waiting, delete db-1, " + dropped + ", db-0=BudgetExhausted",
		},
		"and no hook": {
			pods: twoOld(pod(2, "new", up)), annotations: unbegun,
			arrange: func(f *rollstate.Facts) {
				f.Full = true
				f.HasPrepare = true
				f.PrepareErr = errors.New("not flushed")
			},
			want: "Waiting, " + dropped,
		},
		"it finishes only its own pods": {pods: twoOld(pod(2, "newer", up)), annotations: all, want: "Waiting, delete db-1, delete db-0"},
		"a scale-down does not begin it": {
			pods: allOld(), annotations: recorded("db-0=0-old,db-1=1-old,db-2=2-old,db-3=3-old"),
			want: "Waiting, delete db-2, " + dropped + ", " + oneAtATime,
		},
		"version 1, cut short":  {pods: twoOld(pod(2, "new", starting)), annotations: bare, want: "Waiting, delete db-1, delete db-0"},
		"version 1, all are up": {pods: twoOld(pod(2, "new", up)), annotations: bare, want: "Waiting, delete db-1, full-restart:[], db-0=BudgetExhausted"},
		"version 1, not begun":  {pods: twoOld(pod(2, "old", down)), annotations: bare, want: "Waiting, delete db-2, full-restart:[], " + oneAtATime},
		"version 1, only a scale-down": {
			pods: append(allOld(), pod(3, "old", up)), annotations: bare,
			want: "Waiting, full-restart:[], " + oneAtATime + ", db-2=BudgetExhausted",
		},
	})
}
