package setrules_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/podtest"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

func claim(name, request, capacity string) corev1.PersistentVolumeClaim {
	c := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(request)}
	c.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(capacity)}
	if capacity == "0" {
		c.Status.Phase = corev1.ClaimPending
	}
	return c
}

func setOf(size string) *appsv1.StatefulSet {
	set := podtest.Set(3)
	set.Spec.ServiceName = "db"
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claim("data", size, "0")}
	return set
}

type change = func(live, desired *appsv1.StatefulSet)

func partition(n int32) appsv1.StatefulSetUpdateStrategy {
	return appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &n}}
}

func TestWhatRecreateRefuses(t *testing.T) {
	gainLabel := func(label string) change {
		return func(_, d *appsv1.StatefulSet) {
			d.Spec.Selector.MatchLabels[label] = "yes"
			d.Spec.Template.Labels[label] = "yes"
		}
	}
	owned := func(uid types.UID) []metav1.OwnerReference {
		return []metav1.OwnerReference{{Kind: "ConfigMap", Name: "owner", UID: uid, Controller: ptr.To(true)}}
	}
	annotated := func(fields string) change {
		return func(l, _ *appsv1.StatefulSet) {
			l.Spec.Template.Annotations = map[string]string{"hash": "1"}
			l.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "editor"}}
			require.NoError(t, json.Unmarshal([]byte(fields), &l.ManagedFields[0].FieldsV1))
		}
	}
	const hash = `"f:template":{"f:metadata":{"f:annotations":{".":{},"f:hash":{}}}}`
	for name, tt := range map[string]struct {
		change change
		want   string
	}{
		"nothing":                     {func(_, _ *appsv1.StatefulSet) {}, ""},
		"no selector":                 {func(_, d *appsv1.StatefulSet) { d.Spec.Selector = nil }, "needs a selector"},
		"no labels":                   {func(_, d *appsv1.StatefulSet) { d.Spec.Template.Labels = nil }, "its template's labels"},
		"a label that no pod has":     {gainLabel("new"), "pod db-0 does not match"},
		"a label that only pods have": {gainLabel("by-hand"), "restarts every pod"},
		"another service":             {func(_, d *appsv1.StatefulSet) { d.Spec.ServiceName = "other" }, "has the serviceName"},
		"no replicas":                 {func(_, d *appsv1.StatefulSet) { d.Spec.Replicas = nil }, "needs Replicas"},
		"a renamed template":          {func(_, d *appsv1.StatefulSet) { d.Spec.VolumeClaimTemplates[0].Name = "disk" }, `with ["disk"]`},
		"no template":                 {func(_, d *appsv1.StatefulSet) { d.Spec.VolumeClaimTemplates = nil }, `with []`},
		"another template": {func(_, d *appsv1.StatefulSet) {
			d.Spec.VolumeClaimTemplates = append(d.Spec.VolumeClaimTemplates, claim("log", "1Gi", "0"))
		}, `with ["data" "log"]`},
		"another owner": {func(l, d *appsv1.StatefulSet) {
			l.OwnerReferences = owned("a")
			d.OwnerReferences = owned("b")
		}, `controlled by another owner, the ConfigMap "owner"`},
		"a finished partition": {func(_, d *appsv1.StatefulSet) { d.Spec.UpdateStrategy = partition(2) }, ""},
		"a partition over a missing pod": {func(l, d *appsv1.StatefulSet) {
			l.Status.CurrentRevision = "old"
			d.Spec.UpdateStrategy = partition(2)
		}, "has the partition 2"},
		"a partition that this edit ends": {func(l, d *appsv1.StatefulSet) {
			l.Status.CurrentRevision = "old"
			l.Spec.UpdateStrategy = partition(2)
			d.Spec.UpdateStrategy = partition(0)
		}, ""},
		"another's sidecar, put first": {func(l, d *appsv1.StatefulSet) {
			annotated(`{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"agent\"}":{}}}}}}`)(l, d)
			l.Spec.Template.Spec.Containers = []corev1.Container{{Name: "agent"}, {Name: "db"}}
			d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db"}}
		}, `"editor"`},
		"the caller's own, on a set that it did not create": {func(l, d *appsv1.StatefulSet) {
			annotated(`{"f:spec":{`+hash+`}}`)(l, d)
			d.ManagedFields = l.ManagedFields
		}, ""},
		"a pause by OnDelete": {func(l, d *appsv1.StatefulSet) {
			l.Status.UpdateRevision = "newer"
			d.Spec.UpdateStrategy.Type = ""
		}, "OnDelete"},
		"another's first ordinal":       {func(l, _ *appsv1.StatefulSet) { l.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} }, "needs Ordinals"},
		"dropping another's annotation": {annotated(`{"f:spec":{` + hash + `}}`), `"editor"`},
		"dropping one's own":            {annotated(`{"f:spec":{"f:selector":{},` + hash + `}}`), ""},
	} {
		live, desired := setOf("1Gi"), setOf("2Gi")
		tt.change(live, desired)
		pods := []corev1.Pod{podtest.Pod(0, "new", podtest.Up())}
		pods[0].Labels["by-hand"] = "yes"
		err := cmp.Or(setrules.CheckSelector(desired), setrules.CheckRecreate(live, desired, pods), setrules.CheckRestarts(live, desired.DeepCopy(), desired, pods))
		if tt.want == "" {
			assert.NoError(t, err, name)
			continue
		}
		assert.ErrorIs(t, err, refuse.ErrInvalid, name)
		assert.ErrorContains(t, err, tt.want, name)
	}
}

func TestIsSettled(t *testing.T) {
	set := podtest.Set(1)
	pods := []corev1.Pod{podtest.Pod(0, "new", podtest.Up())}
	assert.True(t, setrules.IsSettled(set, pods))
	set.Generation++
	assert.False(t, setrules.IsSettled(set, pods))
	pods[0].OwnerReferences = nil
	assert.False(t, setrules.IsSettled(podtest.Set(1), pods))
}

func TestPlanSizes(t *testing.T) {
	for name, tt := range map[string]struct{ had, size, claims, want string }{
		"growth":                               {"10Gi", "20Gi", "10Gi/10Gi 20Gi/10Gi", "raise 0"},
		"one was grown by hand":                {"10Gi", "20Gi", "10Gi/10Gi 50Gi/50Gi 50Gi/10Gi", "raise 0"},
		"all were":                             {"10Gi", "10Gi", "50Gi/50Gi", ""},
		"a typo":                               {"20Ti", "20Gi", "20Ti/10Gi 20Ti/10Gi", "lower 0 lower 1"},
		"a typo, beside a large volume":        {"20Ti", "20Gi", "20Ti/10Gi 20Ti/50Gi", "lower 0 lower 1"},
		"a typo, and a claim without a volume": {"20Ti", "20Gi", "20Ti/10Gi 20Ti/0", "lower 0 lower 1"},
		"a typo that a volume reached":         {"30Gi", "20Gi", "30Gi/10Gi 30Gi/30Gi", "cannot shrink"},
		"below all volumes":                    {"20Ti", "5Gi", "20Ti/10Gi", "cannot shrink"},
		"back after a failed growth":           {"20Gi", "10Gi", "20Gi/20Gi 10Gi/10Gi", ""},
		"no set, and smaller":                  {"", "5Gi", "10Gi/10Gi", "cannot shrink"},
		"no set, and one by hand":              {"", "10Gi", "10Gi/10Gi 50Gi/50Gi", ""},
		"no size":                              {"10Gi", "0", "10Gi/10Gi", "requests no storage"},
	} {
		var former *appsv1.StatefulSet
		if tt.had != "" {
			former = setOf(tt.had)
		}
		var claims []corev1.PersistentVolumeClaim
		for i, sizes := range strings.Fields(tt.claims) {
			request, capacity, _ := strings.Cut(sizes, "/")
			claims = append(claims, claim(fmt.Sprint("data-db-", i), request, capacity))
		}
		plan, err := setrules.PlanSizes(setOf(tt.size), former, claims)
		if err != nil {
			assert.NotEmpty(t, tt.want, name)
			assert.ErrorContains(t, err, tt.want, name)
			continue
		}
		var got []string
		for _, c := range plan.Raise {
			got = append(got, "raise "+strings.TrimPrefix(c.Name, "data-db-"))
		}
		for _, c := range plan.Lower {
			got = append(got, "lower "+strings.TrimPrefix(c.Name, "data-db-"))
		}
		assert.Equal(t, tt.want, strings.Join(got, " "), name)
	}
}
