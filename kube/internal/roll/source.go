package roll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/podstate"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
	"github.com/upgradekit/upgradekit/rollout"
)

// Source is where the members of a rollout come from: [StatefulSets] or [Pods].
type Source interface {
	validate(owner client.Object) error
	scope(owner client.Object) rollstate.Scope
	// id tells the source from the others of its owner.
	id(owner client.Object) string
	// current returns the source as the server has it now. The error wraps errStale
	// if that is not what the caller meant.
	current(ctx context.Context, api apiclient.API) (Source, error)
	read(ctx context.Context, from client.Reader, owner client.Object, into *podstate.Snapshot) error
}

// StatefulSets are the sets as the caller last read or wrote them.
type StatefulSets []*appsv1.StatefulSet

func (sets StatefulSets) validate(client.Object) error {
	if len(sets) == 0 || slices.Contains(sets, nil) {
		return refuse.Invalid("Roller needs at least one StatefulSet, and none that is nil")
	}
	return nil
}

func (sets StatefulSets) scope(owner client.Object) rollstate.Scope {
	scope := rollstate.Scope{OwnerNamespace: owner.GetNamespace(), Stems: map[string]string{}}
	for _, set := range sets {
		scope.Sets = append(scope.Sets, set.Name)
		scope.Stems[set.Name] = set.Namespace
	}
	return scope
}

// id is the same in any order.
func (sets StatefulSets) id(client.Object) string {
	first := slices.MinFunc(sets, func(a, b *appsv1.StatefulSet) int { return cmp.Compare(a.Name, b.Name) })
	return fmt.Sprint(client.ObjectKeyFromObject(first), first.UID)
}

// stored reads the sets from the server.
func (sets StatefulSets) stored(ctx context.Context, api apiclient.API) (StatefulSets, error) {
	var all StatefulSets
	for _, set := range sets {
		stored, err := apiclient.Fresh(ctx, api, set)
		if err != nil {
			return nil, err
		}
		all = append(all, stored)
	}
	return all, nil
}

func (sets StatefulSets) current(ctx context.Context, api apiclient.API) (Source, error) {
	stored, err := sets.stored(ctx, api)
	if apierrors.IsNotFound(err) { // It may be between the two halves of Recreate.
		return nil, fmt.Errorf("a StatefulSet %w: %w", errStale, err)
	}
	if err != nil {
		return nil, err
	}
	for i, set := range stored {
		// A pod would come back with a template that the policy was not made for,
		// or not at all.
		if !equality.Semantic.DeepEqual(set.Spec.Template, sets[i].Spec.Template) || set.DeletionTimestamp != nil {
			return nil, fmt.Errorf("StatefulSet %s %w", set.Name, errStale)
		}
	}
	return stored, nil
}

func (sets StatefulSets) read(ctx context.Context, from client.Reader, _ client.Object, into *podstate.Snapshot) error {
	for _, set := range sets {
		if err := podstate.CheckSet(set); err != nil {
			return err
		}
		selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
		if err != nil {
			return refuse.Invalid("StatefulSet %s: %w", set.Name, err)
		}
		pods, err := listPods(ctx, from, set.Name, set.Namespace, selector)
		if err != nil {
			return err
		}
		into.AddSet(set, pods)
	}
	return nil
}

// Pods is kube.Pods, which converts to it.
type Pods struct {
	Namespace string
	Selector  labels.Selector
	Want      []rollout.Member
	Outdated  func(*corev1.Pod) bool
}

func (p Pods) namespace(owner client.Object) string { return cmp.Or(p.Namespace, owner.GetNamespace()) }

func (p Pods) validate(owner client.Object) error {
	if p.Selector == nil || p.Outdated == nil {
		return refuse.Invalid("Pods needs a Selector and an Outdated")
	}
	if p.namespace(owner) == "" {
		return refuse.Invalid("Pods needs a Namespace, as the owner has none")
	}
	seen := map[string]bool{}
	for _, m := range p.Want {
		if faults := validation.IsDNS1123Subdomain(m.ID); len(faults) > 0 {
			return refuse.Invalid("Pods.Want has the ID %.64q, which is no pod's name: %s", m.ID, strings.Join(faults, "; "))
		}
		if seen[m.ID] {
			return refuse.Invalid("Pods.Want has the ID %q twice", m.ID)
		}
		seen[m.ID] = true
	}
	return nil
}

// scope also has a pod that differs from a wanted one only in its number, as one that
// was scaled away does.
func (p Pods) scope(owner client.Object) rollstate.Scope {
	scope := rollstate.Scope{OwnerNamespace: owner.GetNamespace(), Names: map[string]string{}, Stems: map[string]string{}}
	for _, m := range p.Want {
		scope.Names[m.ID] = p.namespace(owner)
		scope.Stems[setrules.Stem(m.ID)] = p.namespace(owner)
	}
	return scope
}

func (p Pods) id(owner client.Object) string { return fmt.Sprint(p.namespace(owner), p.Selector) }

// current has nothing to check: Want comes from the owner's spec.
func (p Pods) current(context.Context, apiclient.API) (Source, error) { return p, nil }

func (p Pods) read(ctx context.Context, from client.Reader, owner client.Object, into *podstate.Snapshot) error {
	pods, err := listPods(ctx, from, owner.GetName(), p.namespace(owner), p.Selector)
	if err == nil {
		into.Add(podstate.Group{Controller: owner, Want: p.Want, Outdated: p.Outdated}, pods)
	}
	return err
}

func listPods(ctx context.Context, from client.Reader, of, namespace string, selector labels.Selector) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := from.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", of, err)
	}
	return list.Items, nil
}
