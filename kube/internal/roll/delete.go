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
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/rollout"
)

// delete deletes or evicts the pods, in order. It returns those that went, and why the others did not.
func (c Call) delete(ctx context.Context, batch []rollstate.Deletion) (deleted []string, refused map[string]rollout.Hold, err error) {
	refused = map[string]rollout.Hold{}
	throttled := rollstate.Hold("State", "Throttled", "the delete was throttled, or took longer than DeleteTimeout")
	for i, d := range batch {
		name := d.Pod.Name
		err := c.send(ctx, d.Pod, d.Evict)
		switch {
		case err == nil:
			deleted = append(deleted, name)
			c.API.Event(c.Owner, apiclient.Event{Reason: "Restarting", Action: "DeletePod", Note: "deleted pod " + name + " to update it", Related: d.Pod})
			log.FromContext(ctx).Info("Deleted a pod to update it", "pod", name)
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			refused[name] = rollstate.Hold("State", "Changed", "it has changed since the plan")
		case d.Evict && apierrors.IsTooManyRequests(err):
			refused[name] = rollstate.Hold("Evict", "EvictionRefused", refusalOf(err))
		case d.Evict && hasSeveralBudgets(err):
			refused[name] = rollout.Hold{Guard: "Evict", Err: upgradekit.Refuse("SeveralBudgets", "%w: %w", rollout.ErrBlocked, err)}
		case ctx.Err() != nil || !isThrottled(err):
			return deleted, refused, fmt.Errorf("deleting pod %s: %w", name, err)
		case d.Together:
			refused[name] = throttled
		default: // The plan is getting old.
			for _, rest := range batch[i:] {
				refused[rest.Pod.Name] = throttled
			}
			return deleted, refused, nil
		}
	}
	return deleted, refused, nil
}

func (c Call) send(ctx context.Context, pod *corev1.Pod, evict bool) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.DeleteTimeout, 3*time.Second))
	defer cancel()
	if !evict {
		return c.API.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	}
	// Only the UID: an eviction that fails on a resourceVersion has spent the budget.
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	return c.API.Client.SubResource("eviction").Create(ctx, pod, eviction)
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
