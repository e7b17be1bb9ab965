package roll

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/rollstate"
	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// memory has what a rollout must know later, and may not write on its owner. It is package
// state, since callers make a new Roller for each reconcile, and it ends with the process.
var memory = cache.NewExpiring()

// ownerKey has the name too, since the fake client gives no UIDs.
type ownerKey struct {
	uid  types.UID
	name client.ObjectKey
}

func (c Call) ownerKey() ownerKey {
	return ownerKey{c.Owner.GetUID(), client.ObjectKeyFromObject(c.Owner)}
}

// annotationKey finds the text that stands in for an annotation.
type annotationKey struct {
	ownerKey
	source, annotation string
}

func (c Call) keyOf(annotation string) annotationKey {
	return annotationKey{c.ownerKey(), c.Source.id(c.Owner), annotation}
}

// isRemembered reports whether an annotation is kept in memory. When a pod went missing is
// written only on request, as that takes two writes to the owner for each restart.
func (c Call) isRemembered(annotation string) bool {
	if annotation == rollstate.MissingSinceAnnotation {
		return c.StalledAfter == 0
	}
	_, found := memory.Get(c.keyOf(annotation))
	return found
}

func (c Call) remember(facts *rollstate.Facts, e rollstate.Edit) {
	facts.Annotations = rollstate.Apply(facts.Annotations, e)
	memory.Set(c.keyOf(e.Annotation), facts.Annotations[e.Annotation], forgetAfter)
}

// forgetAfter is far longer than an unfinished rollout goes without a call.
const forgetAfter = time.Hour

// recall returns the owner's annotations, with those that are kept in memory.
func (c Call) recall(annotations map[string]string) map[string]string {
	all := rollstate.Apply(annotations)
	for _, annotation := range []string{rollstate.PreparedAnnotation, rollstate.MissingSinceAnnotation} {
		if !c.isRemembered(annotation) {
			continue
		}
		value, _ := memory.Get(c.keyOf(annotation))
		all[annotation], _ = value.(string)
		if all[annotation] != "" {
			memory.Set(c.keyOf(annotation), value, forgetAfter)
		}
	}
	return all
}

// stemKey finds the stems of the call that last rolled the pods with one stem.
type stemKey struct {
	ownerKey
	generation int64
	stem       string // as NAMESPACE/STEM
}

// abandoned returns the prepared pods that neither this call rolls, nor another that shares
// its owner. A call that has stems in common with this one was this one, before a set was dropped.
func (c Call) abandoned(facts rollstate.Facts) []string {
	const recently = 2 * apiclient.RecheckAfter // A call with a prepared pod comes again within one.
	key := func(stem string) stemKey { return stemKey{c.ownerKey(), c.Owner.GetGeneration(), stem} }
	ours := sets.New[string]()
	for stem, namespace := range facts.Stems {
		ours.Insert(namespace + "/" + stem)
	}
	for stem := range ours {
		memory.Set(key(stem), ours, recently)
	}
	return slices.DeleteFunc(facts.ForeignPrepared(), func(pod string) bool {
		theirs, found := memory.Get(key(setrules.Stem(pod)))
		return found && ours.Intersection(theirs.(sets.Set[string])).Len() == 0
	})
}
