package etcd_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
)

// underLoad plays a story that ends in a finished rollout, and checks what must always hold.
func underLoad(t *testing.T, management appsv1.PodManagementPolicyType, story func(e *ensemble)) {
	t.Helper()
	e := newEnsemble(t, appsv1.OnDeleteStatefulSetStrategyType, management)
	stop := e.startLoad()
	story(e)
	e.awaitRolledOut()
	t.Logf("%+v", stop())
	assert.Empty(t, locked(e, func() []string { return e.tooFew }), "members that were stopped although the quorum needed them")
}

func (e *ensemble) awaitWhy(latest func() kube.RolloutResult, status rollout.Status, why string) {
	e.Helper()
	require.EventuallyWithT(e, func(attempt *assert.CollectT) {
		result := latest()
		assert.Equal(attempt, status, result.Status)
		assert.Regexp(attempt, why, result.Why)
	}, 3*time.Minute, 50*time.Millisecond)
}

// untouched returns an outdated member, a follower if there is one.
func (e *ensemble) untouched() (found string) {
	for _, name := range members {
		status, err := e.Status(e.Context(), name)
		if err == nil && e.pod(name).Spec.Containers[0].Image == "etcd:1" && (found == "" || !status.Leads()) {
			found = name
		}
	}
	return found
}

func TestPlainRollout(t *testing.T) {
	underLoad(t, appsv1.ParallelPodManagement, func(e *ensemble) {
		latest, _ := e.operate(t.Context(), e.c)
		e.ship("etcd", "etcd:2")
		e.awaitRolledOut()
		e.awaitWhy(latest, rollout.StatusDone, "3 of 3")
	})
}

func TestOperatorIsKilledAfterEachWrite(t *testing.T) {
	underLoad(t, appsv1.ParallelPodManagement, func(e *ensemble) {
		e.ship("etcd", "etcd:2")
		for range 3 * 3 { // For each pod: the record, the delete, and the end of the record.
			ctx, kill := context.WithTimeout(t.Context(), 3*time.Minute)
			_, ended := e.operate(ctx, interceptor.NewClient(e.c.(client.WithWatch), interceptor.Funcs{
				Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
					defer kill()
					return c.Patch(ctx, obj, p, opts...)
				},
				Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
					defer kill()
					return c.Delete(ctx, obj, opts...)
				},
			}))
			ended()
			require.ErrorIs(t, ctx.Err(), context.Canceled)
		}
		e.operate(t.Context(), e.c)
	})
}

func TestMemberIsKilled(t *testing.T) {
	underLoad(t, appsv1.ParallelPodManagement, func(e *ensemble) {
		mend := e.crash("etcd-0")
		e.ship("etcd", "etcd:2")
		latest, _ := e.operate(t.Context(), e.c)
		e.awaitWhy(latest, rollout.StatusBlocked, "etcd-0 is Down")
		mend()
	})
}

func TestBadRevisionAndItsFix(t *testing.T) {
	underLoad(t, appsv1.ParallelPodManagement, func(e *ensemble) {
		latest, _ := e.operate(t.Context(), e.c)
		e.ship("etcd", "etcd:bad")
		e.awaitWhy(latest, rollout.StatusBlocked, "is Down")
		assert.Equal(t, 2, locked(e, func() int { return len(e.serving) }))
		e.ship("etcd", "etcd:2")
	})
}

func TestSidecarsCrashWhileEtcdIsHealthy(t *testing.T) {
	for _, management := range []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement} {
		t.Run(string(management), func(t *testing.T) {
			underLoad(t, management, func(e *ensemble) {
				latest, _ := e.operate(t.Context(), e.c)
				e.sidecarsFail.Store(true)
				e.awaitWhy(latest, rollout.StatusBlocked, "etcd-2 is Down, like etcd-1, etcd-0")
				e.ship("sidecar", "sidecar:2")
			})
		})
	}
}

func TestBadRevisionDoesNotSpreadToAMemberThatRecovers(t *testing.T) {
	underLoad(t, appsv1.ParallelPodManagement, func(e *ensemble) {
		latest, _ := e.operate(t.Context(), e.c)
		e.ship("etcd", "etcd:bad")
		e.awaitWhy(latest, rollout.StatusBlocked, "is Down")
		name := e.untouched()
		before := e.pod(name).UID
		mend := e.crash(name)
		e.awaitWhy(latest, rollout.StatusWaiting, name+" is held by State .it may recover")
		mend()
		e.await("its recovery", func() bool { return locked(e, func() bool { return e.serving[name] }) })
		assert.Equal(t, before, e.pod(name).UID)
		e.ship("etcd", "etcd:2")
	})
}

// follower returns the lowest member that does not lead.
func (e *ensemble) follower() string {
	status, err := e.Status(e.Context(), members[0])
	require.NoError(e, err)
	if status.Leads() {
		return members[1]
	}
	return members[0]
}

// BenchmarkRollout makes one rollout an iteration, beside the StatefulSet's own. In "killed",
// a follower is killed as the rollout begins, and stays away for three seconds.
func BenchmarkRollout(b *testing.B) {
	for _, story := range []string{"plain", "killed"} {
		for name, strategy := range map[string]appsv1.StatefulSetUpdateStrategyType{
			"Roller": appsv1.OnDeleteStatefulSetStrategyType, "RollingUpdate": appsv1.RollingUpdateStatefulSetStrategyType,
		} {
			b.Run(story+"/"+name, func(b *testing.B) {
				e := newEnsemble(b, strategy, appsv1.ParallelPodManagement)
				if name == "Roller" {
					e.operate(b.Context(), e.c)
				}
				stop := e.startLoad()
				term := e.term()
				for n := 2; b.Loop(); n++ {
					if story == "killed" {
						time.AfterFunc(3*time.Second, e.crash(e.follower()))
					}
					e.ship("etcd", fmt.Sprint("etcd:", n))
					e.awaitRolledOut()
				}
				o := stop()
				b.ReportMetric(float64(o.failed), "failed-writes")
				b.ReportMetric(float64(o.written), "writes")
				b.ReportMetric(o.longestStall.Seconds(), "s-longest-stall")
				b.ReportMetric(float64(e.term()-term), "elections")
			})
		}
	}
}
