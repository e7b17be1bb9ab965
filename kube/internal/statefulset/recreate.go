package statefulset

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// Server does the chores through an API.
type Server struct{ apiclient.API }

// Recreate is kube.API.Recreate.
func (a Server) Recreate(ctx context.Context, desired *appsv1.StatefulSet) (done bool, err error) {
	if err := a.validateSet(desired); err != nil {
		return false, err
	}
	if err := setrules.CheckSelector(desired); err != nil {
		return false, err
	}
	live, err := apiclient.Fresh(ctx, a.API, desired)
	switch {
	case apierrors.IsNotFound(err):
		done, err = a.succeed(ctx, desired)
	case err != nil:
		return false, fmt.Errorf("reading StatefulSet %s: %w", desired.Name, err)
	case live.DeletionTimestamp != nil:
		return false, nil // The garbage collector is still orphaning its pods.
	default:
		done, err = a.keepOrReplace(ctx, live, desired)
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return false, nil // The next call looks again.
	}
	return done, err
}

func (a Server) validateSet(desired *appsv1.StatefulSet) error {
	if desired == nil || desired.Namespace == "" || desired.Name == "" {
		return refuse.Invalid("the desired StatefulSet needs a namespace and a name")
	}
	return a.Validate()
}

func (a Server) keepOrReplace(ctx context.Context, live, desired *appsv1.StatefulSet) (done bool, err error) {
	if setrules.CheckOwner(live, desired) == nil {
		finished, err := a.outrunStatus(ctx, live)
		if !finished {
			return false, err
		}
	}
	if setrules.SameImmutableFields(live, desired) {
		return a.keep(ctx, live, desired)
	}
	return a.replace(ctx, live, desired)
}

// outrunStatus makes observedGeneration mean something again. A late sync of the old set
// can write its status on the new one, and the controller never lowers that number by
// itself. Until the generation passes it, every change would look observed at once.
//
// Only a change to the spec raises the generation, so minReadySeconds goes up and back. A
// crash between the two leaves it one second higher.
func (a Server) outrunStatus(ctx context.Context, live *appsv1.StatefulSet) (finished bool, err error) {
	const mostPairs = 25 // for one call
	stale := live.Status.ObservedGeneration
	if stale <= live.Generation || live.Generation == 0 { // The fake client counts no generations.
		return true, nil
	}
	pairs := (stale-live.Generation)/2 + 1
	for range min(pairs, mostPairs) {
		for _, change := range []int32{+1, -1} {
			// The status changes meanwhile, and a lock on it would come between the two.
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"minReadySeconds":%d}}`, live.UID, live.Spec.MinReadySeconds+change)
			reply := apiclient.Blank(live)
			err := a.Client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), apiclient.FieldOwner)
			if apierrors.IsForbidden(err) {
				return true, nil // Then a set that deletes its claims is refused, and no other needs this.
			}
			if err != nil {
				return false, fmt.Errorf("raising the generation of StatefulSet %s: %w", live.Name, err)
			}
			*live = *reply
		}
	}
	return pairs <= mostPairs, nil
}

// replace takes one step towards deleting live.
func (a Server) replace(ctx context.Context, live, desired *appsv1.StatefulSet) (done bool, err error) {
	pods, err := a.podsOf(ctx, live)
	if err != nil {
		return false, err
	}
	if err := setrules.CheckRecreate(live, desired, pods); err != nil {
		return false, err
	}
	admitted, err := a.admitted(ctx, desired)
	if err != nil {
		return false, err
	}
	if setrules.SameImmutableFields(live, admitted) {
		return a.keep(ctx, live, desired) // A webhook makes the difference, and would make it again.
	}
	if err := a.checkCreate(ctx, desired); err != nil {
		return false, err
	}
	if !setrules.IsSettled(live, pods) {
		return false, nil
	}
	if err := setrules.CheckRestarts(live, admitted, desired, pods); err != nil {
		return false, err
	}
	safe, err := a.detachClaims(ctx, live, desired)
	if !safe {
		return false, err
	}
	// The lock makes sure that the policy is still Retain.
	unchanged := client.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion}
	if err := a.Client.Delete(ctx, live, unchanged, client.PropagationPolicy(metav1.DeletePropagationOrphan)); err != nil {
		return false, fmt.Errorf("deleting StatefulSet %s: %w", live.Name, err)
	}
	log.FromContext(ctx).Info("Deleted a StatefulSet, and not its pods, to change an immutable field", "statefulset", live.Name)
	return false, nil
}

// succeed is for the moment between the two sets, when desired may have changed again.
// It creates the new set only if the caller's would lack something of the old one.
func (a Server) succeed(ctx context.Context, desired *appsv1.StatefulSet) (done bool, err error) {
	pods, err := a.podsWithoutSet(ctx, desired)
	if err != nil {
		return false, err
	}
	if err := setrules.CheckOrphans(desired, pods); err != nil {
		return false, err
	}
	heir, inherits := setrules.WithRestart(desired, pods)
	marked, err := a.markedClaims(ctx, desired)
	if err != nil {
		return false, err
	}
	if !inherits && len(marked) == 0 {
		return true, nil
	}
	if err := a.Client.Create(ctx, creatable(heir, desired.Name), apiclient.FieldOwner); err != nil {
		return false, fmt.Errorf("creating StatefulSet %s: %w", desired.Name, err)
	}
	return false, nil
}

// keep ends what earlier calls began on a set that stays.
func (a Server) keep(ctx context.Context, live, desired *appsv1.StatefulSet) (done bool, err error) {
	if err := a.handOver(ctx, live, desired); err != nil && !apierrors.IsForbidden(err) {
		return false, fmt.Errorf("handing StatefulSet %s over: %w", live.Name, err)
	}
	err = a.reattachClaims(ctx, live)
	return err == nil, err
}

// handOver leaves no trace of us on the set. A caller that may not patch needs none of
// this: it cannot apply, and we cannot have changed its policy.
func (a Server) handOver(ctx context.Context, live, desired *appsv1.StatefulSet) error {
	if managedfields.WeOwn(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") && setrules.DeletesClaims(desired) {
		// The edit was taken back before the set was deleted.
		if err := a.setWhenDeleted(ctx, live, appsv1.DeletePersistentVolumeClaimRetentionPolicyType); err != nil {
			return err
		}
	}
	// A server-side apply can neither change nor remove a field that another manager owns.
	// Some entry must stay, or the next apply would make up a manager that owns all. The
	// selector is immutable, so that claim is in nobody's way.
	return a.Patch(ctx, live, func() { live.ManagedFields = managedfields.KeepingOnly(live.ManagedFields, "spec", "selector") })
}

// podsOf returns the pods that a set controls, and those that it would adopt.
func (a Server) podsOf(ctx context.Context, set *appsv1.StatefulSet) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return nil, refuse.Invalid("the selector of StatefulSet %s: %w", set.Name, err)
	}
	return a.podsNamedAfter(ctx, set, client.MatchingLabelsSelector{Selector: selector})
}

// podsWithoutSet knows the pods by their names, as the old selector is gone.
func (a Server) podsWithoutSet(ctx context.Context, desired *appsv1.StatefulSet) ([]corev1.Pod, error) {
	return a.podsNamedAfter(ctx, desired, client.HasLabels{appsv1.StatefulSetPodNameLabel})
}

func (a Server) podsNamedAfter(ctx context.Context, set *appsv1.StatefulSet, among client.ListOption) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := a.Reader.List(ctx, &list, client.InNamespace(set.Namespace), among); err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", set.Name, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return setrules.Stem(pod.Name) != set.Name }), nil
}

// admitted returns desired as the server's defaults and webhooks would change it, or as it
// is if the server does not say. The set's own name is taken, so it is tried under another,
// and whatever a webhook has made of that name is put right.
func (a Server) admitted(ctx context.Context, desired *appsv1.StatefulSet) (*appsv1.StatefulSet, error) {
	alias := desired.Name + "-dry-run"
	trial, err := a.tryCreate(ctx, desired, alias)
	if apiclient.IsRefusal(err) || apierrors.IsAlreadyExists(err) {
		return desired, nil // It may be about the name; see checkCreate.
	}
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(trial)
	if err != nil {
		return nil, err
	}
	admitted := &appsv1.StatefulSet{}
	return admitted, json.Unmarshal(bytes.ReplaceAll(data, []byte(alias), []byte(desired.Name)), admitted)
}

// checkCreate keeps a set from being deleted for one that is then refused. The server
// notices that the name is taken only after every other check.
func (a Server) checkCreate(ctx context.Context, desired *appsv1.StatefulSet) error {
	_, err := a.tryCreate(ctx, desired, desired.Name)
	switch {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"):
		return nil // The old set still counts.
	case apiclient.IsRefusal(err):
		return refuse.Invalid("the server would not create StatefulSet %s again: %w", desired.Name, err)
	}
	return client.IgnoreAlreadyExists(err)
}

func (a Server) tryCreate(ctx context.Context, desired *appsv1.StatefulSet, name string) (*appsv1.StatefulSet, error) {
	trial := creatable(desired, name)
	if err := a.Client.Create(ctx, trial, client.DryRunAll); err != nil {
		return nil, fmt.Errorf("dry run of StatefulSet %s: %w", desired.Name, err)
	}
	return trial, nil
}

// creatable returns a copy of a set without the metadata that the server gives.
func creatable(set *appsv1.StatefulSet, name string) *appsv1.StatefulSet {
	set = set.DeepCopy()
	set.ObjectMeta = metav1.ObjectMeta{
		Namespace:       set.Namespace,
		Name:            name,
		Labels:          set.Labels,
		Annotations:     set.Annotations,
		OwnerReferences: set.OwnerReferences,
		Finalizers:      set.Finalizers,
	}
	return set
}
