package kubetest_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/kubetest"
)

// scripted runs a container as its image says.
func scripted(stopping <-chan struct{}) func(context.Context, *corev1.Pod, corev1.Container, func(bool)) error {
	return func(ctx context.Context, _ *corev1.Pod, c corev1.Container, ready func(bool)) error {
		switch c.Image {
		case "crashes":
			return errors.New("no such flag")
		case "succeeds":
			return nil
		}
		ready(true)
		<-ctx.Done()
		if c.Image == "lingers" {
			<-stopping
		}
		return nil
	}
}

func TestRun(t *testing.T) {
	clusterWithPods(t)
	stopping := make(chan struct{})
	stop := sync.OnceFunc(func() { close(stopping) })
	c, err := kubetest.Start(t.Context(), kubetest.Options{Run: scripted(stopping)})
	require.NoError(t, err)
	defer func() { assert.NoError(t, c.Stop()) }()
	defer stop()
	assert.FileExists(t, c.Kubeconfig)

	specOf := func(images ...string) (spec corev1.PodSpec) {
		for _, image := range images {
			spec.Containers = append(spec.Containers, corev1.Container{Name: image, Image: image})
		}
		return spec
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }
	create := func(obj client.Object) { require.NoError(t, c.API.Client.Create(t.Context(), obj)) }
	await := func(obj client.Object, holds func() bool) {
		eventually(t, func(attempt *assert.CollectT) {
			require.NoError(attempt, c.API.Reader.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
			assert.True(attempt, holds(), "%+v", obj)
		})
	}
	is := func(pod *corev1.Pod, kind corev1.PodConditionType) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == "True" })
	}

	// A sidecar crashes beside a container that runs.
	pod := &corev1.Pod{ObjectMeta: named("sidecar"), Spec: specOf("serves", "crashes")}
	create(pod)
	await(pod, func() bool {
		return len(pod.Status.ContainerStatuses) == 2 && pod.Status.ContainerStatuses[1].RestartCount >= 1 &&
			ptr.Deref(pod.Status.ContainerStatuses[1].State.Waiting, corev1.ContainerStateWaiting{}).Reason == "CrashLoopBackOff"
	})
	assert.NotNil(t, pod.Status.ContainerStatuses[0].State.Running)
	assert.Equal(t, "no such flag", pod.Status.ContainerStatuses[1].LastTerminationState.Terminated.Message)
	assert.False(t, is(pod, corev1.PodReady))

	// An init container, a readiness gate, and a slow end.
	pod = &corev1.Pod{ObjectMeta: named("gated"), Spec: specOf("lingers")}
	pod.Spec.InitContainers = specOf("succeeds").Containers
	pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/open"}}
	create(pod)
	await(pod, func() bool { return is(pod, corev1.ContainersReady) })
	assert.False(t, is(pod, corev1.PodReady))
	open := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"example.com/open","status":"True"}]}}`))
	require.NoError(t, c.API.Client.Status().Patch(t.Context(), pod, open))
	await(pod, func() bool { return is(pod, corev1.PodReady) })
	require.NoError(t, c.API.Client.Delete(t.Context(), pod))

	for image, want := range map[string]batchv1.JobConditionType{"succeeds": batchv1.JobComplete, "crashes": batchv1.JobFailed} {
		job := &batchv1.Job{ObjectMeta: named(image), Spec: batchv1.JobSpec{BackoffLimit: new(int32), Template: corev1.PodTemplateSpec{Spec: specOf(image)}}}
		job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		create(job)
		await(job, func() bool {
			return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == want })
		})
	}
	labels := map[string]string{"app": "web"}
	web := &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: specOf("serves")},
	}}
	create(web)
	await(web, func() bool { return web.Status.ReadyReplicas == 1 })

	await(pod, func() bool { return pod.DeletionTimestamp != nil }) // All that while.
	stop()
	eventually(t, func(attempt *assert.CollectT) {
		assert.True(attempt, apierrors.IsNotFound(c.API.Reader.Get(t.Context(), client.ObjectKeyFromObject(pod), pod)))
	})
}
