package podstate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/kube/internal/podstate"
	"github.com/upgradekit/upgradekit/kube/internal/podtest"
)

func snapshot(set *appsv1.StatefulSet, pods ...corev1.Pod) podstate.Snapshot {
	s := podstate.Snapshot{Now: podtest.Now, DownAfter: 10 * time.Minute}
	s.AddSet(set, pods)
	return s
}

func TestMembers(t *testing.T) {
	set := podtest.Set(9)
	set.Spec.MinReadySeconds = 600
	pods := []corev1.Pod{
		podtest.Pod(0, "old", podtest.Up()),
		podtest.Pod(1, "new", podtest.Ready(time.Second)),
		podtest.Pod(2, "old", podtest.Unready(time.Minute)),
		podtest.Pod(3, "old", podtest.Unready(time.Hour)),
		podtest.Pod(4, "new", podtest.Unready(0, podtest.Waiting("ImagePullBackOff"))),
		podtest.Pod(5, "new", podtest.Unready(0, podtest.Waiting("ContainerCreating"))),
		podtest.Pod(6, "old", podtest.Unschedulable(0)),
		podtest.Pod(7, "old", podtest.Up()),
		podtest.Pod(9, "old", podtest.Up()),
		podtest.Pod(10, "old", podtest.Up()),
	}
	pods[7].DeletionTimestamp = ptr.To(podtest.Ago(0))
	pods[9].OwnerReferences = nil

	s := snapshot(set, pods...)
	var got []string
	for _, m := range s.Members {
		got = append(got, fmt.Sprint(m.State, "/", m.Outdated))
		assert.Equal(t, "db", m.Labels["app"])
	}
	assert.Equal(t, "Up/true Starting/false Starting/true Down/true Down/false Starting/false Down/true Gone/true Gone/false Gone/false", strings.Join(got, " "))
	assert.Equal(t, []string{"db-8"}, s.Due)
}

func TestStateOfAPod(t *testing.T) {
	crash := func(started, finished time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: podtest.Ago(started), FinishedAt: podtest.Ago(finished)}}
	}
	runningAfter := func(restarts int32, last corev1.ContainerState) corev1.PodStatus {
		c := podtest.Running(0)
		c.RestartCount = restarts
		c.LastTerminationState = last
		return podtest.Unready(time.Minute, c)
	}
	disrupted := func(phase corev1.PodPhase, status corev1.PodStatus) corev1.PodStatus {
		status.Phase = phase
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue})
		return status
	}
	waitingFor := func(reason string) corev1.PodStatus { return podtest.Unready(time.Minute, podtest.Waiting(reason)) }
	quickCrash := crash(time.Minute, 50*time.Second)

	for name, tt := range map[string]struct {
		status corev1.PodStatus
		want   string
	}{
		"just unschedulable":    {podtest.Unschedulable(time.Second), "Down MayRecover MayClear"},
		"long unschedulable":    {podtest.Unschedulable(time.Hour), "Down"},
		"a failed pull":         {waitingFor("ErrImagePull"), "Down MayRecover MayClear"},
		"between pulls":         {waitingFor("ImagePullBackOff"), "Down MayRecover MayClear"},
		"no such image name":    {waitingFor("InvalidImageName"), "Down MayRecover"},
		"cannot be created":     {waitingFor("CreateContainerError"), "Down MayRecover"},
		"cannot run":            {waitingFor("RunContainerError"), "Down MayRecover"},
		"backing off":           {waitingFor("CrashLoopBackOff"), "Down MayRecover"},
		"trying again":          {runningAfter(2, quickCrash), "Down Running MayRecover"},
		"crashed again":         {podtest.Unready(time.Minute, corev1.ContainerStatus{RestartCount: 1, State: quickCrash}), "Down MayRecover"},
		"crashed once":          {runningAfter(1, quickCrash), "Starting Running"},
		"crashed after a day":   {runningAfter(5, crash(24*time.Hour, time.Minute)), "Starting Running"},
		"crashed a day ago":     {runningAfter(5, crash(24*time.Hour+time.Second, 24*time.Hour)), "Starting Running"},
		"a Secret is missing":   {waitingFor("CreateContainerConfigError"), "Down MayRecover MayClear"},
		"a sidecar crashes":     {podtest.Unready(time.Minute, podtest.Running(time.Hour), podtest.Waiting("CrashLoopBackOff")), "Down Running MayRecover"},
		"only the sidecar runs": {podtest.Unready(time.Hour, podtest.Waiting("CrashLoopBackOff"), podtest.Running(time.Hour)), "Down"},
		"a false gate":          {podtest.Unready(time.Hour, podtest.Running(time.Hour)), "Down Running"},
		"about to be drained":   {disrupted(corev1.PodRunning, podtest.Up()), "Gone"},
		"ended by a shutdown":   {disrupted(corev1.PodSucceeded, podtest.Unready(time.Hour)), "Down"},
		"failed by the kubelet": {disrupted(corev1.PodFailed, podtest.Unready(time.Hour)), "Down"},
	} {
		assert.Equal(t, tt.want, describe(snapshot(podtest.Set(1), podtest.Pod(0, "new", tt.status))), name)
	}
}

// describe spells the first member.
func describe(s podstate.Snapshot) string {
	words := string(s.Members[0].State)
	if s.Members[0].Running {
		words += " Running"
	}
	if s.Members[0].MayRecover {
		words += " MayRecover"
	}
	if s.MayClear("db-0") {
		words += " MayClear"
	}
	return words
}

func TestMainContainer(t *testing.T) {
	for name, want := range map[string]bool{"": false, "db": false, "sidecar": true, "none of them": false} {
		pod := podtest.Pod(0, "old", podtest.Unready(0, podtest.Waiting("CrashLoopBackOff"), podtest.Running(0)))
		pod.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": name}
		assert.Equal(t, want, snapshot(podtest.Set(1), pod).Members[0].Running, name)
	}
}

func TestStartupProbe(t *testing.T) {
	for name, tt := range map[string]struct {
		unready, running time.Duration
		started          bool
		want             string
	}{
		"within it":              {11 * time.Minute, 11 * time.Minute, false, "Starting Running"},
		"past it":                {21 * time.Minute, 21 * time.Minute, false, "Down Running"},
		"it has passed":          {11 * time.Minute, 11 * time.Minute, true, "Starting Running"},
		"it has passed long ago": {11 * time.Minute, time.Hour, true, "Down Running"},
		"it keeps starting over": {time.Hour, time.Minute, false, "Down Running"},
	} {
		c := podtest.Running(tt.running)
		c.Started = &tt.started
		pod := podtest.Pod(0, "new", podtest.Unready(tt.unready, c))
		pod.Spec.Containers[0].StartupProbe = &corev1.Probe{FailureThreshold: 120}
		assert.Equal(t, tt.want, describe(snapshot(podtest.Set(1), pod)), name)
	}
}
