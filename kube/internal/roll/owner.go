package roll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
)

// entries is the list in an annotation: names, each of which may have a value.
type entries map[string]string

func parseEntries(annotation string) entries {
	e := entries{}
	for item := range strings.SplitSeq(annotation, ",") {
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		if name != "" {
			e[name] = strings.TrimSpace(value)
		}
	}
	return e
}

func (e entries) String() string {
	items := slices.Sorted(maps.Keys(e))
	for i, name := range items {
		if e[name] != "" {
			items[i] += "=" + e[name]
		}
	}
	return strings.Join(items, ",")
}

func (e entries) has(name string) bool {
	_, found := e[name]
	return found
}

// edit replaces one call's entries in an annotation. The owner's other pods may be
// rolled by other calls, and keep theirs. The zero edit changes nothing.
type edit struct {
	annotation string
	ours       func(name string) bool
	want       entries
}

// apply returns the annotation's new entries, and whether they differ.
func (e edit) apply(annotations map[string]string) (after entries, changed bool) {
	if e.annotation == "" {
		return nil, false
	}
	before := parseEntries(annotations[e.annotation])
	after = maps.Clone(before)
	maps.DeleteFunc(after, func(name, _ string) bool { return e.ours(name) })
	maps.Copy(after, e.want)
	return after, !maps.Equal(before, after)
}

// namespaceOf returns the namespace of one of this call's pods.
func (a *attempt) namespaceOf(name string) (namespace string, ours bool) {
	pod := a.seen.pods[name]
	if pod != nil {
		return pod.Namespace, true
	}
	return a.source.namespaceOf(name)
}

// entryOf returns the name of one of this call's pods in an annotation. Outside the
// owner's namespace that is NAMESPACE/NAME.
func (a *attempt) entryOf(name string) string {
	namespace, _ := a.namespaceOf(name)
	if namespace == a.owner.GetNamespace() {
		return name
	}
	return namespace + "/" + name
}

// podOf is the reverse of entryOf.
func podOf(entry string) string { return entry[strings.LastIndexByte(entry, '/')+1:] }

// isOurEntry reports whether a pod that an annotation names is one of this call's.
func (a *attempt) isOurEntry(entry string) bool {
	_, ours := a.namespaceOf(podOf(entry))
	return ours && a.entryOf(podOf(entry)) == entry
}

// ourPods returns this call's entries in an annotation, by the pod's name.
func (a *attempt) ourPods(annotation string) entries {
	pods := entries{}
	for entry, value := range parseEntries(a.annotations[annotation]) {
		if a.isOurEntry(entry) {
			pods[podOf(entry)] = value
		}
	}
	return pods
}

// differs reports whether some edit would change the owner.
func (a *attempt) differs(edits ...edit) bool {
	return slices.ContainsFunc(edits, func(e edit) bool {
		_, changed := e.apply(a.annotations)
		return changed
	})
}

// readOwner reads the owner from the server, and takes its records from there. It
// makes sure that the spec which the policy came from, and the annotation that
// disables guards, are still the owner's.
func (a *attempt) readOwner(ctx context.Context) (client.Object, error) {
	stored, err := apiclient.Fresh(ctx, a.API, a.owner)
	if err != nil {
		return nil, fmt.Errorf("reading the owner: %w", err)
	}
	sameSpec := stored.GetUID() == a.owner.GetUID() && stored.GetGeneration() == a.owner.GetGeneration()
	sameGuards := stored.GetAnnotations()[DisabledGuardsAnnotation] == a.owner.GetAnnotations()[DisabledGuardsAnnotation]
	if !sameSpec || !sameGuards {
		return nil, fmt.Errorf("the owner %w", errStale)
	}
	a.annotations = maps.Clone(stored.GetAnnotations())
	return stored, nil
}

// record makes the edits on the owner, in one write or none.
func (a *attempt) record(ctx context.Context, edits ...edit) error {
	if !a.differs(edits...) {
		return nil
	}
	return apiclient.OnConflict(func() error {
		stored, err := a.readOwner(ctx)
		if err != nil {
			return err
		}
		wasCurrent := stored.GetResourceVersion() == a.owner.GetResourceVersion()
		if err := a.API.Patch(ctx, stored, func() { applyEdits(stored, edits) }); err != nil {
			return fmt.Errorf("recording the rollout on its owner: %w", err)
		}
		a.annotations = stored.GetAnnotations()
		applyEdits(a.owner, edits)
		// The caller's next write must meet a conflict only if its copy was stale.
		if wasCurrent {
			a.owner.SetResourceVersion(stored.GetResourceVersion())
			a.owner.SetManagedFields(stored.GetManagedFields())
		}
		return nil
	})
}

func applyEdits(obj client.Object, edits []edit) {
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations())
	for _, e := range edits {
		after, changed := e.apply(annotations)
		switch {
		case changed && len(after) == 0:
			delete(annotations, e.annotation)
		case changed:
			annotations[e.annotation] = after.String()
		}
	}
	obj.SetAnnotations(annotations)
}
