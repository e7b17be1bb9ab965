package kube

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/rollout"
)

// RolloutResult is what a [Roller] did.
type RolloutResult struct {
	// Status is Progressing only if a pod was deleted. It is empty if no plan could be made.
	Status rollout.Status
	// Why sums up the rest for people.
	Why string
	// Deleted has the names of the pods that were deleted.
	Deleted []string
	// Held and Warnings are as in [rollout.Plan]. A hold can also be by "Prepare",
	// "ReadyToGo", "Release" or "Evict".
	Held     map[string][]rollout.Hold
	Warnings []rollout.Hold
	// RequeueAfter is zero once the rollout is done. Time alone can make a pod Up
	// or Down, or open a gate, so a watch on the pods is not enough.
	RequeueAfter time.Duration
	// Members are those of the last plan, so as they were before the deletes.
	Members []rollout.Member
}

// Condition returns a [ConditionRolledOut], for [SetProgress].
func (r RolloutResult) Condition() metav1.Condition {
	c := metav1.Condition{Type: ConditionRolledOut, Status: metav1.ConditionUnknown, Reason: string(r.Status), Message: r.Why}
	switch r.Status {
	case rollout.StatusDone:
		c.Status = metav1.ConditionTrue
	case rollout.StatusBlocked:
		c.Status = metav1.ConditionFalse
	}
	return c
}
