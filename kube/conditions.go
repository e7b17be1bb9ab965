package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// The types of condition. The first three are True when done, Unknown while under
// way and False when stuck. The last two sum them up for kstatus, and so for
// Flux, Helm and other tools that wait for a resource.
const (
	ConditionMigrated    = "Migrated"
	ConditionUpgraded    = "Upgraded"
	ConditionRolledOut   = "RolledOut"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// maxConditionMessage is the API server's limit, in bytes.
const maxConditionMessage = 32768

// SetProgress sets c, which is a [ConditionMigrated], [ConditionUpgraded] or
// [ConditionRolledOut], as of an object's generation. It then derives [ConditionReconciling] and
// [ConditionStalled] from them, where one from an older generation counts as under
// way. Long messages are cut, so that the conditions are always valid.
func SetProgress(conditions *[]metav1.Condition, generation int64, c metav1.Condition) {
	set := func(c metav1.Condition) {
		c.Reason = upgradekit.Reason(upgradekit.Refuse(c.Reason, ""))
		c.ObservedGeneration, c.Message = generation, fields.Cut(c.Message, maxConditionMessage)
		meta.SetStatusCondition(conditions, c)
	}
	set(c)
	reconciling := metav1.Condition{Type: ConditionReconciling, Status: metav1.ConditionFalse, Reason: "Idle"}
	stalled := metav1.Condition{Type: ConditionStalled, Status: metav1.ConditionFalse, Reason: "NotStalled"}
	// What comes first in a reconcile has the last word.
	for _, name := range []string{ConditionRolledOut, ConditionUpgraded, ConditionMigrated} {
		switch part := meta.FindStatusCondition(*conditions, name); {
		case part == nil:
		case part.ObservedGeneration < generation:
			reconciling.Status, reconciling.Reason, reconciling.Message = metav1.ConditionTrue, "NewGeneration", ""
		case part.Status == metav1.ConditionFalse:
			stalled.Status, stalled.Reason, stalled.Message = metav1.ConditionTrue, part.Reason, part.Message
		case part.Status == metav1.ConditionUnknown:
			reconciling.Status, reconciling.Reason, reconciling.Message = metav1.ConditionTrue, part.Reason, part.Message
		}
	}
	if stalled.Status == metav1.ConditionTrue {
		reconciling.Status, reconciling.Reason, reconciling.Message = metav1.ConditionFalse, ConditionStalled, ""
	}
	set(reconciling)
	set(stalled)
}

// Event is something that happened to an object.
type Event struct {
	Warning bool
	// Reason says why, and Action what was being done. The recorder merges events
	// that differ only in their Note.
	Reason, Action, Note string
	// Related is a second object, such as the pod that was deleted. It is optional.
	Related runtime.Object
}

// Event records e about obj, if a.Events is set. Long texts are cut, so that the
// server accepts it.
//
// RBAC: create and patch on events in the group events.k8s.io.
func (a API) Event(obj runtime.Object, e Event) {
	a.inner().Event(obj, apiclient.Event(e))
}

// Sooner returns the sooner of two RequeueAfter values, of which zero means never.
func Sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b <= 0 {
		return max(a, b)
	}
	return min(a, b)
}
