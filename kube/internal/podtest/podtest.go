// Package podtest builds pods for the tables that test the pure packages.
package podtest

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// Now is the moment that all statuses are seen at.
var Now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// Ago returns a time before [Now].
func Ago(d time.Duration) metav1.Time { return metav1.NewTime(Now.Add(-d)) }

// Set returns an observed, Parallel, OnDelete set "db", whose revision is "new".
func Set(replicas int) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "set"}}
	set.Spec.Replicas = ptr.To(int32(replicas))
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}
	set.Spec.Template.Labels = map[string]string{"app": "db"}
	set.Status.CurrentRevision = "new"
	set.Status.UpdateRevision = "new"
	return set
}

// Pod returns a pod of [Set], with the containers "db" and "sidecar". Its UID is ORDINAL-REVISION.
func Pod(ordinal int, revision string, status corev1.PodStatus) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         "shop",
			Name:              fmt.Sprint("db-", ordinal),
			UID:               types.UID(fmt.Sprint(ordinal, "-", revision)),
			CreationTimestamp: Ago(0),
			Labels:            map[string]string{"app": "db", appsv1.StatefulSetRevisionLabel: revision},
			OwnerReferences:   []metav1.OwnerReference{{Name: "db", UID: "set", Controller: ptr.To(true)}},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "db"}, {Name: "sidecar"}}},
		Status: status,
	}
}

// Up is the status of a pod that has been ready for an hour.
func Up() corev1.PodStatus { return Ready(time.Hour) }

// Ready is the status of a pod that has been ready for so long.
func Ready(d time.Duration) corev1.PodStatus {
	return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: Ago(d)}}}
}

// Unready is the status of a pod that has been unready for so long. The containers get
// the names "db" and "sidecar".
func Unready(d time.Duration, containers ...corev1.ContainerStatus) corev1.PodStatus {
	status := Ready(d)
	status.Conditions[0].Status = corev1.ConditionFalse
	for i, c := range containers {
		c.Name = []string{"db", "sidecar"}[i]
		status.ContainerStatuses = append(status.ContainerStatuses, c)
	}
	return status
}

// Waiting is a container that waits, such as for "CrashLoopBackOff".
func Waiting(reason string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}
}

// Running is a container that has run for so long.
func Running(d time.Duration) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: Ago(d)}}}
}

// Unschedulable is the status of a pod that has had no node for so long.
func Unschedulable(d time.Duration) corev1.PodStatus {
	c := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: Ago(d)}
	return corev1.PodStatus{Conditions: []corev1.PodCondition{c}}
}
