package kube_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

func claimOf(name, size string) corev1.PersistentVolumeClaim {
	return corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
		},
	}
}

// claimsNamespace returns a new namespace, and a storage class of the same name that can expand.
func claimsNamespace(t *testing.T) string {
	t.Helper()
	ns := namespace(t)
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: ns}, Provisioner: "example.com/disk", AllowVolumeExpansion: ptr.To(true)}
	require.NoError(t, admin.Create(t.Context(), class))
	probe := createClaim(t, ns, "probe", ns, corev1.ClaimBound)
	probe.Spec.Resources = claimOf("", "2Gi").Spec.Resources
	require.Eventually(t, func() bool { return admin.Update(t.Context(), probe, client.DryRunAll) == nil }, time.Minute, 10*time.Millisecond)
	return ns
}

// createClaim creates a claim of 1Gi.
func createClaim(t *testing.T, ns, name, class string, phase corev1.PersistentVolumeClaimPhase) *corev1.PersistentVolumeClaim {
	t.Helper()
	claim := claimOf(name, "1Gi")
	claim.Namespace = ns
	claim.Spec.StorageClassName = &class
	require.NoError(t, admin.Create(t.Context(), &claim))
	claim.Status.Phase = phase
	claim.Status.Capacity = claim.Spec.Resources.Requests
	require.NoError(t, admin.Status().Update(t.Context(), &claim))
	return &claim
}

func setWithClaims(ns string, templates ...corev1.PersistentVolumeClaim) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"},
		Spec:       appsv1.StatefulSetSpec{Replicas: ptr.To[int32](1), VolumeClaimTemplates: templates},
	}
}

func requests(t *testing.T, ns string) map[string]string {
	t.Helper()
	var claims corev1.PersistentVolumeClaimList
	require.NoError(t, admin.List(t.Context(), &claims, client.InNamespace(ns)))
	sizes := map[string]string{}
	for _, claim := range claims.Items {
		sizes[claim.Name] = claim.Spec.Resources.Requests.Storage().String()
	}
	delete(sizes, "probe")
	return sizes
}

func TestGrowClaims(t *testing.T) {
	ns := claimsNamespace(t)
	for _, name := range []string{"data-db-0", "data-db-7", "log-db-0", "data-db-backup", "data-db-2-0", "data-other-0"} {
		createClaim(t, ns, name, ns, corev1.ClaimBound)
	}
	set := setWithClaims(ns, claimOf("data", "2Gi"), claimOf("log", "1024Mi"))
	overtaken := beforeFirstWrite(func() {
		merge(t, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "data-db-0"}}, `{"metadata":{"labels":{"a":"b"}}}`)
	})
	require.NoError(t, apiOf(overtaken).GrowClaims(t.Context(), set))
	assert.Equal(t, map[string]string{
		"data-db-0": "2Gi", "data-db-7": "2Gi",
		"log-db-0": "1Gi", "data-db-backup": "1Gi", "data-db-2-0": "1Gi", "data-other-0": "1Gi",
	}, requests(t, ns))

	var writes atomic.Int32
	require.NoError(t, apiOf(counting(&writes)).GrowClaims(t.Context(), set))
	assert.Zero(t, writes.Load())
}

func TestGrowClaimsChangesNothingIfOneCannotGrow(t *testing.T) {
	tests := map[string]struct {
		fixedClass bool
		phase      corev1.PersistentVolumeClaimPhase
		size       string
		want       string
	}{
		"a smaller template":         {phase: corev1.ClaimBound, size: "500Mi", want: "log-db-0 requests 1Gi, and cannot shrink to 500Mi"},
		"no size":                    {phase: corev1.ClaimBound, size: "0", want: `"log" of StatefulSet db requests no storage`},
		"a class that cannot expand": {fixedClass: true, phase: corev1.ClaimBound, size: "2Gi", want: "must support resize"},
		"an unbound claim":           {phase: corev1.ClaimPending, size: "2Gi", want: "log-db-0 cannot grow until it is bound"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			ns := claimsNamespace(t)
			class := ns
			if tt.fixedClass {
				class = "fixed"
			}
			createClaim(t, ns, "data-db-0", ns, corev1.ClaimBound)
			createClaim(t, ns, "log-db-0", class, tt.phase)
			err := apiOf(admin).GrowClaims(t.Context(), setWithClaims(ns, claimOf("data", "2Gi"), claimOf("log", tt.size)))
			require.ErrorIs(t, err, kube.ErrInvalid)
			require.ErrorContains(t, err, tt.want)
			assert.Equal(t, map[string]string{"data-db-0": "1Gi", "log-db-0": "1Gi"}, requests(t, ns))
		})
	}
	assert.ErrorIs(t, apiOf(admin).GrowClaims(t.Context(), nil), kube.ErrInvalid)
}

func TestGrowClaimsSurvivesEachCrash(t *testing.T) {
	withEachCrash(t, func(ctx context.Context, dying client.Client) {
		ns := claimsNamespace(t)
		createClaim(t, ns, "data-db-0", ns, corev1.ClaimBound)
		createClaim(t, ns, "data-db-1", ns, corev1.ClaimBound)
		set := setWithClaims(ns, claimOf("data", "2Gi"))
		_ = apiOf(dying).GrowClaims(ctx, set)
		require.NoError(t, apiOf(admin).GrowClaims(t.Context(), set))
		assert.Equal(t, map[string]string{"data-db-0": "2Gi", "data-db-1": "2Gi"}, requests(t, ns))
	})
}

// threeClaims returns a set with a template of 10Gi, which the server has too, and
// whose three volumes have that size.
func threeClaims(t *testing.T) *appsv1.StatefulSet {
	t.Helper()
	ns := claimsNamespace(t)
	fixture, _ := kubetest.OutdatedSet(ns, "db", 3)
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"}, Spec: fixture.Spec}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claimOf("data", "10Gi")}
	require.NoError(t, admin.Create(t.Context(), set.DeepCopy()))
	for _, name := range []string{"data-db-0", "data-db-1", "data-db-2"} {
		claim := createClaim(t, ns, name, ns, corev1.ClaimBound)
		growByHand(t, claim, "10Gi")
		reach(t, claim, "10Gi")
	}
	return set
}

func claimIn(set *appsv1.StatefulSet, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name}}
}

func growByHand(t *testing.T, claim *corev1.PersistentVolumeClaim, size string) {
	t.Helper()
	merge(t, claim, `{"spec":{"resources":{"requests":{"storage":"`+size+`"}}}}`)
}

// reach says that a claim's volume has a size.
func reach(t *testing.T, claim *corev1.PersistentVolumeClaim, size string) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"capacity":{"storage":"`+size+`"}}}`))
	require.NoError(t, admin.Status().Patch(t.Context(), claim, patch))
}

// resize calls GrowClaims, and then replaces the set as an operator would.
func resize(t *testing.T, set *appsv1.StatefulSet, size string) error {
	t.Helper()
	set.Spec.VolumeClaimTemplates[0] = claimOf("data", size)
	if err := apiOf(admin).GrowClaims(t.Context(), set); err != nil {
		return err
	}
	require.NoError(t, admin.Delete(t.Context(), set))
	return admin.Create(t.Context(), set.DeepCopy())
}

func threeRequests(a, b, c string) map[string]string {
	return map[string]string{"data-db-0": a, "data-db-1": b, "data-db-2": c}
}

func TestGrowClaimsLeavesAClaimThatWasGrownByHand(t *testing.T) {
	set := threeClaims(t)
	growByHand(t, claimIn(set, "data-db-1"), "50Gi")
	require.NoError(t, resize(t, set, "10Gi"))
	require.NoError(t, resize(t, set, "20Gi"))
	assert.Equal(t, threeRequests("20Gi", "50Gi", "20Gi"), requests(t, set.Namespace), "its volume is still growing")

	reach(t, claimIn(set, "data-db-1"), "50Gi")
	require.NoError(t, resize(t, set, "30Gi"))
	assert.Equal(t, threeRequests("30Gi", "50Gi", "30Gi"), requests(t, set.Namespace))
}

func TestGrowClaimsTakesATypoBack(t *testing.T) {
	set := threeClaims(t)
	require.NoError(t, resize(t, set, "20Ti"))
	require.NoError(t, resize(t, set, "20Gi"))
	assert.Equal(t, threeRequests("20Gi", "20Gi", "20Gi"), requests(t, set.Namespace))

	for name := range requests(t, set.Namespace) {
		reach(t, claimIn(set, name), "20Gi")
	}
	err := resize(t, set, "15Gi")
	require.ErrorIs(t, err, kube.ErrInvalid)
	require.ErrorContains(t, err, "cannot shrink to 15Gi")
}

func TestGrowClaimsUnderAQuota(t *testing.T) {
	set := threeClaims(t)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: "storage"}}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourceRequestsStorage: resource.MustParse("50Gi")}
	require.NoError(t, admin.Create(t.Context(), quota))
	quota.Status.Hard = quota.Spec.Hard
	quota.Status.Used = corev1.ResourceList{corev1.ResourceRequestsStorage: resource.MustParse("30Gi")}
	require.NoError(t, admin.Status().Update(t.Context(), quota))
	tooLarge := get(t, claimIn(set, "data-db-0"), &corev1.PersistentVolumeClaim{})
	tooLarge.Spec.Resources = claimOf("", "1Ti").Spec.Resources
	require.Eventually(t, func() bool {
		err := admin.Update(t.Context(), tooLarge.DeepCopy(), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	}, time.Minute, 10*time.Millisecond)

	for range 2 {
		err := resize(t, set, "20Gi")
		require.ErrorIs(t, err, kube.ErrInvalid)
		require.ErrorContains(t, err, "claim data-db-2 may not grow to 20Gi")
		require.ErrorContains(t, err, "exceeded quota")
		require.ErrorContains(t, err, "data-db-0, data-db-1")
	}
	require.NoError(t, resize(t, set, "10Gi"))
	assert.Equal(t, threeRequests("20Gi", "20Gi", "10Gi"), requests(t, set.Namespace))
}

// A refusal between the two sets would leave the pods without one.
func TestGrowClaimsRefusesNoSizeBetweenTheSets(t *testing.T) {
	set := threeClaims(t)
	for name := range requests(t, set.Namespace) {
		growByHand(t, claimIn(set, name), "50Gi")
		reach(t, claimIn(set, name), "50Gi")
	}
	orphan := kubetest.UpdatedPod(set, 0)
	orphan.OwnerReferences = nil
	require.NoError(t, admin.Create(t.Context(), orphan))
	require.NoError(t, admin.Delete(t.Context(), set))
	assert.NoError(t, apiOf(admin).GrowClaims(t.Context(), set))
}

func TestGrowClaimsLetsALostSetComeBack(t *testing.T) {
	ns := claimsNamespace(t)
	claim := createClaim(t, ns, "data-db-0", ns, corev1.ClaimBound)
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"5Gi"}}}}`))
	require.NoError(t, admin.Patch(t.Context(), claim, patch, client.FieldOwner("kubectl-edit")))
	reach(t, claim, "5Gi")
	assert.NoError(t, apiOf(admin).GrowClaims(t.Context(), setWithClaims(ns, claimOf("data", "1Gi"))))
}

func TestGrowClaimsTakesATypoBackAfterEachCrash(t *testing.T) {
	withEachCrash(t, func(ctx context.Context, dying client.Client) {
		set := threeClaims(t)
		for _, size := range []string{"20Ti", "20Gi"} {
			set.Spec.VolumeClaimTemplates[0] = claimOf("data", size)
			_ = apiOf(dying).GrowClaims(ctx, set)
		}
		require.NoError(t, resize(t, set, "20Gi"))
		assert.Equal(t, threeRequests("20Gi", "20Gi", "20Gi"), requests(t, set.Namespace))
	})
}
