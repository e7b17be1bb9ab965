package kubetest_test

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsac "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit/kube"
)

const (
	rolloutRestart = `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2026-01-02T03:04:05Z"}}}}}`
	deleteWithSet  = `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}}}`
)

func retaining(spec *appsv1.StatefulSetSpec) {
	spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
}

func rollingUpdate(spec *appsv1.StatefulSetSpec) {
	spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{}
}

func parallel(spec *appsv1.StatefulSetSpec) { spec.PodManagementPolicy = appsv1.ParallelPodManagement }

// large gives the controller 60 claims to write, which at its real limit takes seconds.
func large(spec *appsv1.StatefulSetSpec) {
	parallel(spec)
	spec.Replicas = ptr.To[int32](30)
	spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, *spec.VolumeClaimTemplates[0].DeepCopy())
	spec.VolumeClaimTemplates[1].Name = "log"
}

func labelTemplate(value string) func(*appsv1.StatefulSetSpec) {
	return func(spec *appsv1.StatefulSetSpec) {
		spec.VolumeClaimTemplates[0].Labels = map[string]string{"edit": value}
	}
}

func (s *storedSet) scaleTo(replicas int32) {
	s.desired.Spec.Replicas = &replicas
	s.patch(fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	s.awaitRolledOut()
}

// refusal calls Recreate until it does more than wait, and checks that it has changed nothing.
func (s *storedSet) refusal(api kube.API) error {
	before := s.live()
	var err error
	eventually(s.t, func(attempt *assert.CollectT) {
		var done bool
		done, err = api.Recreate(s.t.Context(), s.desired)
		assert.True(attempt, done || err != nil)
	})
	require.ErrorIs(s.t, err, kube.ErrInvalid)
	assert.Equal(s.t, before.UID, s.live().UID)
	assert.Equal(s.t, before.Generation, s.live().Generation)
	return err
}

func TestRecreateLosesNoClaimToASlowController(t *testing.T) {
	t.Parallel()
	t.Run("two edits in a row", func(t *testing.T) {
		t.Parallel()
		s := newStoredSet(t, large)
		s.awaitOwners()
		before := s.identities()
		require.Len(t, before, 90)
		for _, value := range []string{"one", "two"} {
			labelTemplate(value)(&s.desired.Spec)
			s.converge(cluster(t).API)
		}
		s.awaitRolledOut()
		s.awaitOwners()
		assert.Equal(t, before, s.identities())
	})
	t.Run("the policy was just turned on", func(t *testing.T) {
		t.Parallel()
		s := newStoredSet(t, large, retaining)
		before := s.identities()
		s.patch(deleteWithSet)
		s.desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		labelTemplate("one")(&s.desired.Spec)
		s.converge(cluster(t).API)
		s.awaitRolledOut()
		s.awaitOwners()
		assert.Equal(t, before, s.identities())
	})
}

func TestRecreateKeepsThePolicyOfAClaimWithoutAPod(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, retaining)
	s.scaleTo(2) // This claim never had the policy.
	s.patch(deleteWithSet)
	s.awaitRolledOut()
	s.scaleTo(1)
	s.desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	labelled := s.claims()[1].Labels
	for _, value := range []string{"one", "two"} {
		labelTemplate(value)(&s.desired.Spec)
		s.converge(cluster(t).API)
	}
	s.awaitRolledOut()

	claims := s.claims()
	assert.True(t, metav1.IsControlledBy(&claims[1], s.live()))
	assert.Equal(t, labelled, claims[1].Labels)
	assert.Empty(t, claims[2].OwnerReferences)
	require.NoError(t, s.c.Delete(t.Context(), s.live()))
	eventually(t, func(attempt *assert.CollectT) {
		assert.Equal(attempt, map[string]types.UID{"data-db-2": claims[2].UID}, s.identities())
	})
}

func TestRecreateGivesThePolicyBackIfTheEditIsTakenBack(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t)
	s.scaleTo(2)
	before := s.live()
	edited := s.desired.DeepCopy()
	parallel(&edited.Spec)
	eventually(t, func(attempt *assert.CollectT) {
		_, err := cluster(t).API.Recreate(t.Context(), edited)
		require.NoError(t, err)
		assert.Greater(attempt, s.live().Generation, before.Generation)
	})
	s.converge(cluster(t).API)
	assert.Equal(t, before.UID, s.live().UID)
	assert.Equal(t, before.Spec, s.live().Spec)
	s.awaitOwners()

	retain := appsac.StatefulSet("db", before.Namespace).WithSpec(appsac.StatefulSetSpec().
		WithPersistentVolumeClaimRetentionPolicy(appsac.StatefulSetPersistentVolumeClaimRetentionPolicy().WithWhenDeleted("Retain")))
	assert.NoError(t, s.c.Apply(t.Context(), retain, client.FieldOwner("operator")), "no claim on the field is left to conflict with")
}

func TestRecreateTrustsNoStatusOfTheOldSet(t *testing.T) {
	t.Parallel()
	for _, stale := range []int64{3, 77} {
		s := newStoredSet(t)
		s.patch(`{"spec":{"minReadySeconds":2}}`)
		s.awaitRolledOut()
		// When a pod becomes available, the controller writes a true status over the stale one.
		// So all must be, also under the minReadySeconds that Recreate sets for a moment.
		eventually(t, func(attempt *assert.CollectT) {
			assert.Equal(attempt, *s.desired.Spec.Replicas, s.live().Status.AvailableReplicas)
		})
		time.Sleep(3 * time.Second)
		patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d}}`, stale)
		require.NoError(t, s.c.Status().Patch(t.Context(), s.live(), client.RawPatch(types.MergePatchType, patch)))
		parallel(&s.desired.Spec)
		deleted := 0
		s.converge(kube.API{Reader: s.c, Client: interceptor.NewClient(s.c, interceptor.Funcs{
			Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
				deleted++
				set := obj.(*appsv1.StatefulSet)
				assert.Greater(t, set.Status.ObservedGeneration, stale)
				assert.Equal(t, set.Generation, set.Status.ObservedGeneration)
				assert.EqualValues(t, 2, set.Spec.MinReadySeconds)
				return c.Delete(ctx, obj, opts...)
			},
		})})
		assert.Positive(t, deleted)
	}
}

// apply is a server-side apply of the desired set, without force.
func (s *storedSet) apply() error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.desired)
	require.NoError(s.t, err)
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	unstructured.RemoveNestedField(u.Object, "spec", "updateStrategy")
	return s.c.Apply(s.t.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("operator"))
}

func TestRecreateWaitsForAPartition(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, rollingUpdate)
	s.patch(`{"spec":{"updateStrategy":{"rollingUpdate":{"partition":2}}}}`)
	parallel(&s.desired.Spec)
	s.desired.Spec.Template.Spec.Containers[0].Image = "new"
	require.ErrorContains(t, s.refusal(cluster(t).API), "partition", "it would hold pods back from this very edit")

	s.patch(`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"new"}]}}}}`)
	require.ErrorContains(t, s.refusal(cluster(t).API), "partition")

	s.patch(`{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`)
	s.awaitRolledOut()
	before := s.identities()
	s.converge(cluster(t).API)
	s.awaitRolledOut()
	assert.Equal(t, appsv1.ParallelPodManagement, s.live().Spec.PodManagementPolicy)
	assert.Equal(t, before, s.identities())
}

func TestRecreateKeepsARolloutRestart(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, rollingUpdate, func(spec *appsv1.StatefulSetSpec) {
		spec.Template.Annotations = map[string]string{"scrape": "true"}
	})
	s.patch(rolloutRestart)
	s.awaitRolledOut()
	before := s.identities()
	parallel(&s.desired.Spec)
	desired := s.desired.DeepCopy()
	s.converge(cluster(t).API)
	assert.Equal(t, desired, s.desired)
	require.NoError(t, s.apply())
	s.awaitRolledOut()
	assert.Equal(t, before, s.identities())

	s.desired.Spec.Template.Annotations = nil
	s.desired.Spec.Template.Spec.Containers[0].Image = "new"
	require.NoError(t, s.apply())
	assert.NotContains(t, s.live().Spec.Template.Annotations, "scrape", "the operator alone owns what it applies")
}

func TestRecreateRefusesToDropWhatOthersPutInTheTemplate(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, rollingUpdate)
	s.patch(`{"spec":{"template":{"metadata":{"annotations":{"reloader.example.com/hash":"1"}}}}}`)
	s.awaitRolledOut()
	before := s.identities()
	parallel(&s.desired.Spec)
	require.ErrorContains(t, s.refusal(cluster(t).API), `"kubectl"`)

	s.desired.Spec.Template.Annotations = map[string]string{"reloader.example.com/hash": "1"}
	s.converge(cluster(t).API)
	s.awaitRolledOut()
	assert.Equal(t, before, s.identities())
}

func TestRecreateRefusesASelectorThatNeedsANewTemplate(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, rollingUpdate)
	for _, pod := range awaitPods(t, s.desired.Namespace, 3, corev1.PodRunning) {
		require.NoError(t, s.c.Patch(t.Context(), &pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"new":"label"}}}`))))
	}
	s.desired.Spec.Template.Labels["new"] = "label"
	s.desired.Spec.Selector.MatchLabels = maps.Clone(s.desired.Spec.Template.Labels)
	require.ErrorContains(t, s.refusal(cluster(t).API), "restart")

	s.patch(`{"spec":{"template":{"metadata":{"labels":{"new":"label"}}}}}`)
	s.awaitRolledOut()
	before := s.identities()
	s.converge(cluster(t).API)
	s.awaitRolledOut()
	assert.Equal(t, before, s.identities())
}

// as returns the API of a user who may do only that in the set's namespace.
func (s *storedSet) as(rules ...rbacv1.PolicyRule) kube.API {
	ns := s.desired.Namespace
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: ns, GenerateName: "user-"}, Rules: rules}
	require.NoError(s.t, s.c.Create(s.t.Context(), role))
	require.NoError(s.t, s.c.Create(s.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
	}))
	eventually(s.t, func(attempt *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: role.Name, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: ns, Verb: "list", Resource: "pods"},
		}}
		require.NoError(attempt, s.c.Create(s.t.Context(), review))
		assert.True(attempt, review.Status.Allowed)
	})
	config := rest.CopyConfig(cluster(s.t).Config)
	config.Impersonate.UserName = role.Name
	c, err := client.New(config, client.Options{})
	require.NoError(s.t, err)
	return kube.API{Client: c, Reader: c}
}

func TestRecreateUnderEachRole(t *testing.T) {
	t.Parallel()
	var (
		sets      = rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"get", "create", "delete"}}
		patchSets = rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"patch"}}
		pods      = rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}
		claims    = rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"persistentvolumeclaims"}, Verbs: []string{"list", "patch"}}
	)
	recreate := func(s *storedSet, api kube.API) {
		before := s.identities()
		eventually(s.t, func(attempt *assert.CollectT) {
			done, err := api.Recreate(s.t.Context(), s.desired)
			assert.NoError(s.t, err)
			assert.True(attempt, done)
		})
		require.NoError(s.t, client.IgnoreAlreadyExists(api.Client.Create(s.t.Context(), s.desired.DeepCopy())))
		s.awaitRolledOut()
		assert.Equal(s.t, appsv1.ParallelPodManagement, s.live().Spec.PodManagementPolicy)
		assert.Equal(s.t, before, s.identities())
	}

	s := newStoredSet(t, retaining)
	s.patch(rolloutRestart)
	s.awaitRolledOut()
	parallel(&s.desired.Spec)
	recreate(s, s.as(sets, pods))

	s = newStoredSet(t)
	s.scaleTo(2)
	parallel(&s.desired.Spec)
	require.ErrorContains(t, s.refusal(s.as(sets, pods, claims)), `cannot patch resource "statefulsets"`)
	require.ErrorContains(t, s.refusal(s.as(sets, pods, patchSets)), `cannot list resource "persistentvolumeclaims"`)
	recreate(s, s.as(sets, pods, patchSets, claims))
	s.awaitOwners()
}
