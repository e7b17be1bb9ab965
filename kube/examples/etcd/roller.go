// Package etcd has the hooks that roll a real etcd cluster, for you to copy. Its tests run
// three etcd processes as pods, under a load of writes.
package etcd

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/examples/rollout/recipes"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
)

// mostBehind is how many entries a member may have yet to apply, and be in sync.
const mostBehind = 100

// Roller returns a roller for the etcd cluster with those pods. Give Roll an empty policy,
// as Observe sets it.
func Roller(api kube.API, etcd Gateway, members []string) kube.Roller {
	return kube.Roller{
		API: api,
		Observe: func(ctx context.Context, _ client.Object, o *kube.Observation) error {
			view := etcd.ask(ctx, members)
			o.Policy = recipes.Etcd(view.leads, view.lags)
			return nil
		},
		Prepare: func(ctx context.Context, _ client.Object, going []*corev1.Pod) error {
			return etcd.handOver(ctx, members, going)
		},
		// A hand-over leaves nothing to undo. Saying so lets the plan choose another pod.
		Release: func(context.Context, client.Object, *corev1.Pod) error { return nil },
	}
}

// handOver moves the leadership off a pod that is about to go, so that no write waits for
// an election. A member that does not answer leads nobody, and is let go.
func (g Gateway) handOver(ctx context.Context, members []string, going []*corev1.Pod) error {
	goes := func(name string) bool {
		return slices.ContainsFunc(going, func(pod *corev1.Pod) bool { return pod.Name == name })
	}
	view := g.ask(ctx, members)
	if !goes(view.leader) {
		return nil
	}
	for _, name := range members {
		if !goes(name) && view.inSync(name) {
			return g.MoveLeader(ctx, view.leader, view.answers[name])
		}
	}
	return nil // Nobody could take over, and the guards decide.
}

// view is what the members said at about one moment.
type view struct {
	answers map[string]Status
	leader  string
}

func (g Gateway) ask(ctx context.Context, members []string) view {
	v := view{answers: map[string]Status{}}
	for _, name := range members {
		status, err := g.Status(ctx, name)
		if err != nil {
			continue
		}
		v.answers[name] = status
		// A leader that was cut off still says so, in an older term.
		if status.Leads() && status.Term > v.answers[v.leader].Term {
			v.leader = name
		}
	}
	return v
}

func (v view) leads(m rollout.Member) bool { return m.ID == v.leader }

// lags is true only of a member that is known not to serve, since a quorum does not hold its
// repair. During an election, each one that answers may be a vote that is needed.
func (v view) lags(m rollout.Member) bool {
	_, answered := v.answers[m.ID]
	return !answered || v.leader != "" && !v.inSync(m.ID)
}

// inSync is false for a member that does not answer, and for all while there is no leader.
func (v view) inSync(member string) bool {
	status, answered := v.answers[member]
	leader := v.answers[v.leader]
	return answered && v.leader != "" && status.Leader == leader.Header.MemberID && status.Applied+mostBehind >= leader.Index
}
