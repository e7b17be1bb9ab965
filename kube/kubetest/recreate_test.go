package kubetest_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/rollout"
)

// storedSet is a set of three with bound claims, which go when the set goes.
type storedSet struct {
	t       *testing.T
	c       client.WithWatch
	desired *appsv1.StatefulSet
	owner   *corev1.ConfigMap
}

func newStoredSet(t *testing.T, changes ...func(*appsv1.StatefulSetSpec)) *storedSet {
	t.Helper()
	s := &storedSet{t: t, c: clusterWithPods(t).API.Client.(client.WithWatch)}
	ns := namespace(t)
	s.owner = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "owner"}}
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: ns}, Provisioner: "example.com/disk", AllowVolumeExpansion: ptr.To(true)}
	require.NoError(t, errors.Join(s.c.Create(t.Context(), class), s.c.Create(t.Context(), s.owner)))

	fixture, _ := kubetest.OutdatedSet(ns, "db", 3)
	s.desired = &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"}, Spec: fixture.Spec}
	spec := &s.desired.Spec
	spec.ServiceName = "db"
	spec.PodManagementPolicy = "" // The server's default is no difference.
	spec.Template.Labels["tier"] = "storage"
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenDeleted: appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
	}
	spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class.Name,
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}}
	for _, change := range changes {
		change(spec)
	}
	s.converge(kube.API{Client: s.c, Reader: s.c})
	s.awaitRolledOut()
	for _, claim := range s.claims() {
		require.NoError(t, s.c.Status().Patch(t.Context(), &claim, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Bound"}}`))))
	}
	return s
}

func (s *storedSet) claims() []corev1.PersistentVolumeClaim {
	var list corev1.PersistentVolumeClaimList
	require.NoError(s.t, s.c.List(s.t.Context(), &list, client.InNamespace(s.desired.Namespace)))
	return list.Items
}

func (s *storedSet) live() *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{}
	require.NoError(s.t, client.IgnoreNotFound(s.c.Get(s.t.Context(), client.ObjectKeyFromObject(s.desired), set)))
	return set
}

// identities returns the UIDs of the pods and claims that are not being deleted.
func (s *storedSet) identities() map[string]types.UID {
	var pods corev1.PodList
	require.NoError(s.t, s.c.List(s.t.Context(), &pods, client.InNamespace(s.desired.Namespace)))
	uids := map[string]types.UID{}
	add := func(m metav1.ObjectMeta) {
		if m.DeletionTimestamp == nil {
			uids[m.Name] = m.UID
		}
	}
	for _, pod := range pods.Items {
		add(pod.ObjectMeta)
	}
	for _, claim := range s.claims() {
		add(claim.ObjectMeta)
	}
	return uids
}

// roll is a Roller that may delete every outdated pod at once.
func (s *storedSet) roll(set *appsv1.StatefulSet) (kube.RolloutResult, error) {
	policy := rollout.Policy{Guards: []rollout.Guard{rollout.Budget("budget", rollout.Count(3), rollout.All)}}
	roller := kube.Roller{API: kube.API{Client: s.c, Reader: s.c}}
	return roller.Roll(s.t.Context(), s.owner, policy, set)
}

// reconcile is what an operator does, up to its Roller.
func (s *storedSet) reconcile(ctx context.Context, api kube.API) (done bool, err error) {
	if err := api.GrowClaims(ctx, s.desired); err != nil {
		return false, err
	}
	done, err = api.Recreate(ctx, s.desired)
	if !done {
		return false, err
	}
	return true, client.IgnoreAlreadyExists(api.Client.Create(ctx, s.desired.DeepCopy()))
}

// converge reconciles until the set is applied. Between the reconciles, a Roller acts
// on the set as it is, and as a stale cache has it.
func (s *storedSet) converge(api kube.API) {
	stale := s.live()
	eventually(s.t, func(attempt *assert.CollectT) {
		done, err := s.reconcile(s.t.Context(), api)
		assert.NoError(s.t, err)
		for _, set := range []*appsv1.StatefulSet{stale, s.live()} {
			if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
				res, err := s.roll(set)
				assert.NoError(s.t, err)
				assert.NotEqual(s.t, rollout.StatusBlocked, res.Status)
			}
		}
		assert.True(attempt, done)
	})
}

func (s *storedSet) awaitRolledOut() {
	eventually(s.t, func(attempt *assert.CollectT) {
		set := s.live()
		if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			res, err := s.roll(set)
			require.NoError(attempt, err)
			assert.Equal(attempt, rollout.StatusDone, res.Status)
		}
		assert.GreaterOrEqual(attempt, set.Status.ObservedGeneration, set.Generation)
		want := ptr.Deref(set.Spec.Replicas, 1)
		assert.Equal(attempt, []int32{want, want, want}, []int32{set.Status.Replicas, set.Status.UpdatedReplicas, set.Status.ReadyReplicas})
	})
}

// patch changes the live set as another program would.
func (s *storedSet) patch(patch string) {
	require.NoError(s.t, s.c.Patch(s.t.Context(), s.live(), client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("kubectl")))
}

// awaitOwners waits until the live set owns each claim that is not being deleted.
func (s *storedSet) awaitOwners() {
	eventually(s.t, func(attempt *assert.CollectT) {
		set := s.live()
		for _, claim := range s.claims() {
			assert.True(attempt, claim.DeletionTimestamp != nil || metav1.IsControlledBy(&claim, set), claim.Name)
		}
	})
}

func growTo(size int) func(*appsv1.StatefulSetSpec) {
	return func(spec *appsv1.StatefulSetSpec) {
		spec.VolumeClaimTemplates[0].Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(fmt.Sprint(size, "Gi"))
	}
}

func TestRecreateKeepsPodsAndClaims(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t)
	before := s.identities()
	require.Len(t, before, 6)
	// Each change follows the last at once, before the pods are adopted.
	for _, change := range []func(*appsv1.StatefulSetSpec){
		growTo(2),
		func(spec *appsv1.StatefulSetSpec) { spec.PodManagementPolicy = appsv1.ParallelPodManagement },
		func(spec *appsv1.StatefulSetSpec) { spec.Selector.MatchLabels = map[string]string{"tier": "storage"} },
		growTo(3),
	} {
		old := s.live().UID
		change(&s.desired.Spec)
		s.converge(cluster(t).API)
		assert.NotEqual(t, old, s.live().UID)
	}
	s.awaitRolledOut()
	assert.Equal(t, before, s.identities())
	for _, claim := range s.claims() {
		assert.Equal(t, "3Gi", claim.Spec.Resources.Requests.Storage().String())
	}

	settled := s.live().UID
	s.converge(cluster(t).API)
	assert.Equal(t, settled, s.live().UID)

	require.NoError(t, s.c.Delete(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.desired.Namespace, Name: "db-1"}}))
	awaitPods(t, s.desired.Namespace, 3, corev1.PodRunning)
}

func TestRecreateRefusesTheTraps(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t)
	before := s.live().UID
	tests := map[string]func(*appsv1.StatefulSetSpec){
		"pod db-0 does not match": func(spec *appsv1.StatefulSetSpec) {
			spec.Selector.MatchLabels["new"] = "label"
			spec.Template.Labels["new"] = "label"
		},
		"needs a selector":        func(spec *appsv1.StatefulSetSpec) { spec.Selector = nil },
		"its template's labels":   func(spec *appsv1.StatefulSetSpec) { spec.Template.Labels = nil },
		"has the serviceName":     func(spec *appsv1.StatefulSetSpec) { spec.ServiceName = "other" },
		"needs Replicas":          func(spec *appsv1.StatefulSetSpec) { spec.Replicas = nil },
		"server would not create": func(spec *appsv1.StatefulSetSpec) { spec.PodManagementPolicy = "Sideways" },
		`with ["disk"]`:           func(spec *appsv1.StatefulSetSpec) { spec.VolumeClaimTemplates[0].Name = "disk" },
		`with []`:                 func(spec *appsv1.StatefulSetSpec) { spec.VolumeClaimTemplates = nil },
		`with ["data" "log"]`: func(spec *appsv1.StatefulSetSpec) {
			spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, spec.VolumeClaimTemplates[0])
			spec.VolumeClaimTemplates[1].Name = "log"
		},
	}
	for want, change := range tests {
		t.Run(want, func(t *testing.T) {
			desired := s.desired.DeepCopy()
			desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			change(&desired.Spec)
			done, err := cluster(t).API.Recreate(t.Context(), desired)
			require.ErrorIs(t, err, kube.ErrInvalid)
			require.ErrorContains(t, err, want)
			assert.False(t, done)
			assert.Equal(t, before, s.live().UID)
			assert.Nil(t, s.live().DeletionTimestamp)
		})
	}

	// They can also be sprung between the sets.
	require.NoError(t, s.c.Delete(t.Context(), s.live(), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	eventually(t, func(attempt *assert.CollectT) { assert.Empty(attempt, s.live().Name) })
	for _, want := range []string{"pod db-0 does not match", "needs Replicas", "has the serviceName", `with ["disk"]`, `with []`, `with ["data" "log"]`} {
		desired := s.desired.DeepCopy()
		tests[want](&desired.Spec)
		_, err := cluster(t).API.Recreate(t.Context(), desired)
		assert.ErrorContains(t, err, want)
	}
}

func TestRecreateAsksAboutTheSetItself(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t)
	forbidden := func(why string) error {
		return apierrors.NewForbidden(appsv1.Resource("statefulsets"), "db", errors.New(why))
	}
	// A webhook has labelled the claim template after the set.
	labelled := func(set *appsv1.StatefulSet) error {
		set.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"backup": "of-" + set.Name}
		return nil
	}
	require.NoError(t, labelled(s.desired))
	s.converge(cluster(t).API)
	s.awaitRolledOut()
	s.desired.Spec.VolumeClaimTemplates[0].Labels = nil
	s.desired.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: s.owner.Name, UID: s.owner.UID}}

	tests := map[string]struct {
		admit func(*appsv1.StatefulSet) error
		want  string
	}{
		"a webhook that uses the name": {labelled, "done"},
		"a role without create":        {func(*appsv1.StatefulSet) error { return forbidden(`User "operator" cannot create resource`) }, "Invalid"},
		"a quota that the set fills":   {func(*appsv1.StatefulSet) error { return forbidden("exceeded quota: sets") }, "deleted"},
		"a policy on names and owners": {func(set *appsv1.StatefulSet) error {
			if set.Name != "db" || len(set.OwnerReferences) == 0 {
				return forbidden("denied request")
			}
			return nil
		}, "deleted"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := ""
			admitting := interceptor.NewClient(s.c, interceptor.Funcs{
				Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
					if err := tt.admit(obj.(*appsv1.StatefulSet)); err != nil {
						return err
					}
					return c.Create(ctx, obj, opts...)
				},
				Delete: func(context.Context, client.WithWatch, client.Object, ...client.DeleteOption) error {
					got += "deleted"
					return nil
				},
			})
			eventually(t, func(attempt *assert.CollectT) {
				done, err := kube.API{Client: admitting, Reader: s.c}.Recreate(t.Context(), s.desired)
				if done {
					got += "done"
				}
				got += upgradekit.Reason(err)
				assert.NotEmpty(attempt, got)
			})
			assert.Equal(t, tt.want, got)
		})
	}
}

func TestRecreateWaitsForAdoption(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t, retaining)
	unadopted := interceptor.NewClient(s.c, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			err := c.List(ctx, list, opts...)
			if pods, ok := list.(*corev1.PodList); ok {
				pods.Items[1].OwnerReferences = nil
			}
			return err
		},
	})
	s.desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	before := s.live().UID
	done, err := kube.API{Client: s.c, Reader: unadopted}.Recreate(t.Context(), s.desired)
	require.NoError(t, err)
	assert.False(t, done)
	assert.Equal(t, before, s.live().UID)
	assert.Nil(t, s.live().DeletionTimestamp)
}

// The set has all that takes a write: the policy, a claim without a pod, and a restart to carry over.
func TestRecreateSurvivesEachCrash(t *testing.T) {
	t.Parallel()
	s := newStoredSet(t)
	s.scaleTo(2)
	s.patch(rolloutRestart)
	s.awaitRolledOut()
	before := s.identities()
	errCrash := errors.New("crash")
	tries := map[string]int{}
	// Each write dies once before it is sent, and then once after it has landed.
	around := func(what string, dryRun []string, write func() error) error {
		if len(dryRun) > 0 {
			return write()
		}
		tries[what]++
		if tries[what] == 1 {
			return errCrash
		}
		if err := write(); err != nil {
			return err
		}
		return errCrash
	}
	version := regexp.MustCompile(`"resourceVersion":"\d+"`)
	dying := interceptor.NewClient(s.c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			dryRun := new(client.CreateOptions).ApplyOptions(opts).DryRun
			return around("create", dryRun, func() error { return c.Create(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
			data, err := p.Data(obj)
			require.NoError(t, err)
			dryRun := new(client.PatchOptions).ApplyOptions(opts).DryRun
			return around(obj.GetName()+string(version.ReplaceAll(data, nil)), dryRun, func() error { return c.Patch(ctx, obj, p, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return around("delete", nil, func() error { return c.Delete(ctx, obj, opts...) })
		},
	})
	api := kube.API{Client: dying, Reader: s.c}
	growTo(2)(&s.desired.Spec)
	eventually(t, func(attempt *assert.CollectT) {
		err := api.GrowClaims(t.Context(), s.desired)
		done := false
		if err == nil {
			done, err = api.Recreate(t.Context(), s.desired)
		}
		if err != nil {
			assert.ErrorIs(t, err, errCrash)
		}
		assert.True(attempt, done)
	})
	s.awaitRolledOut()
	s.awaitOwners()
	assert.Equal(t, before, s.identities())
	assert.Equal(t, "2Gi", s.live().Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String())
	for _, write := range []string{"create", "delete", `"whenDeleted":"Retain"`, `awaits-owner":"true"`, `awaits-owner":null`, `"ownerReferences":null`, "managedFields"} {
		assert.Contains(t, fmt.Sprint(tries), write)
	}
}
