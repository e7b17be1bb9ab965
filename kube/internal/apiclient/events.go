package apiclient

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// The API server's limits, in bytes.
const (
	maxEventNote = 1024
	maxEventWord = 128 // reason and action
)

// Event is kube.Event, which converts to it.
type Event struct {
	Warning              bool
	Reason, Action, Note string
	Related              runtime.Object
}

// Event is kube.API.Event.
func (a API) Event(obj runtime.Object, e Event) {
	if a.Events == nil {
		return
	}
	kind := corev1.EventTypeNormal
	if e.Warning {
		kind = corev1.EventTypeWarning
	}
	a.Events.Eventf(obj, e.Related, kind, fields.Cut(cmp.Or(e.Reason, kind), maxEventWord), fields.Cut(cmp.Or(e.Action, "Reconcile"), maxEventWord),
		"%s", fields.Cut(e.Note, maxEventNote))
}
