package losses

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
)

// Verdict is what a dry run has shown to be harmless. Later replies must agree with it.
type Verdict struct {
	// accepted has the paths that may differ from what was sent. For a rewritten value it has
	// what the server puts there if none is sent, which in a later reply would be a loss.
	accepted map[string]unset
}

type unset struct {
	known bool
	value any
}

// Accept notes a difference that the server makes in answer to the write, or a default.
func (v *Verdict) Accept(d fields.Difference) { v.accept(d, unset{}) }

// AcceptRewrite notes a value that the server rewrites, and what it answers without that.
func (v *Verdict) AcceptRewrite(d fields.Difference, without any) { v.accept(d, unset{true, without}) }

func (v *Verdict) accept(d fields.Difference, u unset) {
	if v.accepted == nil {
		v.accepted = map[string]unset{}
	}
	v.accepted[d.Path.String()] = u
}

// Disagreements returns where a later reply has lost what the dry run kept, removals
// included, and what else it has that the dry run lacked. That happens if one request goes
// to a webhook's old replica and the other to its new one.
func (v Verdict) Disagreements(w Write, reply Reply) (lost, extra []Finding) {
	findings, defaults := w.Check(reply)
	for _, f := range findings {
		u, accepted := v.accepted[f.Path.String()]
		if !accepted || u.known && (f.Got == nil || reflect.DeepEqual(f.Got, u.value)) {
			lost = append(lost, f)
		}
	}
	for _, d := range defaults {
		switch _, accepted := v.accepted[d.Path.String()]; {
		case accepted:
		case d.Path.Get(w.Stored) != nil:
			lost = append(lost, Finding{d, true})
		default:
			extra = append(extra, Finding{Difference: d})
		}
	}
	return lost, extra
}

// IsOthersEdit reports whether a disagreement in an object that was read again is the work
// of someone who wrote after us. A webhook's change leaves managedFields as they were, while
// a client owns what it sets, and nobody owns what it has removed.
func (f Finding) IsOthersEdit(obj metav1.Object) bool {
	ours, others := managedfields.Owners(obj, f.Path.Keys()...)
	switch {
	case f.Sent == nil:
		return others
	case f.Touched:
		return !ours
	}
	return f.Got != nil || !others
}
