package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/rollout"
)

// remove deletes or evicts the pods, in order.
func (a *attempt) remove(ctx context.Context, batch []*corev1.Pod) error {
	rolling := !a.full && len(a.unfinished) == 0
	// A disruption budget would stop a full restart halfway.
	evict := map[string]bool{}
	for _, m := range a.seen.members {
		evict[m.ID] = a.Evict && rolling && m.State == rollout.StateUp
	}
	throttled := &held{reason: "Throttled", text: "the delete was throttled, or took longer than DeleteTimeout"}
	for i, pod := range batch {
		err := a.send(ctx, pod, evict[pod.Name])
		switch {
		case err == nil:
			a.result.Deleted = append(a.result.Deleted, pod.Name)
			a.API.Event(a.owner, apiclient.Event{Reason: "Restarting", Action: "DeletePod", Note: "deleted pod " + pod.Name + " to update it", Related: pod})
			log.FromContext(ctx).Info("Deleted a pod to update it", "pod", pod.Name)
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			a.result.hold(pod, "State", &held{reason: "Changed", text: "it has changed since the plan"})
		case evict[pod.Name] && apierrors.IsTooManyRequests(err):
			a.result.hold(pod, "Evict", &held{reason: "EvictionRefused", text: refusalOf(err)})
		case evict[pod.Name] && hasSeveralBudgets(err):
			a.result.hold(pod, "Evict", upgradekit.Refuse("SeveralBudgets", "%w: %w", rollout.ErrBlocked, err))
		case ctx.Err() != nil || !isThrottled(err):
			return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
		case rolling:
			for _, rest := range batch[i:] {
				a.result.hold(rest, "State", throttled)
			}
			return nil
		default:
			a.result.hold(pod, "State", throttled)
		}
	}
	return nil
}

func (a *attempt) send(ctx context.Context, pod *corev1.Pod, evict bool) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.DeleteTimeout, 3*time.Second))
	defer cancel()
	if !evict {
		return a.API.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	}
	// Only the UID: an eviction that fails on a resourceVersion has spent the budget.
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	return a.API.Client.SubResource("eviction").Create(ctx, pod, eviction)
}

// refusalOf returns the server's message, which names the budget only in a cause.
func refusalOf(err error) string {
	cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	if found {
		return cause.Message
	}
	return err.Error()
}

// hasSeveralBudgets goes by the message, as the server gives that error no reason.
func hasSeveralBudgets(err error) bool {
	return strings.Contains(err.Error(), "more than one PodDisruptionBudget")
}

func isThrottled(err error) bool {
	// The client's own rate limiter gives up early, with an error that wraps nothing.
	ownLimit := strings.Contains(err.Error(), "would exceed context deadline")
	return ownLimit || errors.Is(err, context.DeadlineExceeded) || apierrors.IsTooManyRequests(err)
}
