package rollstate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upgradekit/upgradekit/kube/internal/setrules"
)

// The annotations on the owner, which package kube describes.
const (
	DisabledGuardsAnnotation  = "upgradekit.github.io/disabled-guards"
	FullRestartAnnotation     = "upgradekit.github.io/full-restart"
	FullRestartPodsAnnotation = "upgradekit.github.io/full-restart-pods"
	PreparedAnnotation        = "upgradekit.github.io/prepared"
	MissingSinceAnnotation    = "upgradekit.github.io/missing-since"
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

// Edit replaces one call's entries in an annotation. The owner's other pods may be
// rolled by other calls, and keep theirs.
type Edit struct {
	Annotation string
	ours       func(name string) bool
	want       entries
}

// apply returns the annotation's new entries, and whether they differ.
func (e Edit) apply(annotations map[string]string) (after entries, changed bool) {
	before := parseEntries(annotations[e.Annotation])
	after = maps.Clone(before)
	maps.DeleteFunc(after, func(name, _ string) bool { return e.ours(name) })
	maps.Copy(after, e.want)
	return after, !maps.Equal(before, after)
}

// Apply returns a copy of the annotations after the edits.
func Apply(annotations map[string]string, edits ...Edit) map[string]string {
	edited := map[string]string{}
	maps.Copy(edited, annotations)
	for _, e := range edits {
		after, changed := e.apply(edited)
		switch {
		case changed && len(after) == 0:
			delete(edited, e.Annotation)
		case changed:
			edited[e.Annotation] = after.String()
		}
	}
	return edited
}

// Scope says which of an owner's pods belong to one call. It goes by their names, as a
// pod may be gone.
type Scope struct {
	OwnerNamespace string
	// Sets has the names of the StatefulSets, if the pods are theirs.
	Sets []string
	// Names and Stems give a pod's namespace: by its name, or by that less its ordinal.
	Names, Stems map[string]string
}

// namespaceOf returns the namespace of one of this call's pods.
func (f *Facts) namespaceOf(name string) (namespace string, ours bool) {
	if pod := f.Pods[name]; pod != nil {
		return pod.Namespace, true
	}
	if namespace, ours := f.Names[name]; ours {
		return namespace, true
	}
	stem := setrules.Stem(name)
	namespace, ours = f.Stems[stem]
	return namespace, ours && stem != ""
}

// entryOf returns the name of one of this call's pods in an annotation. Outside the
// owner's namespace that is NAMESPACE/NAME.
func (f *Facts) entryOf(name string) string {
	namespace, _ := f.namespaceOf(name)
	if namespace == f.OwnerNamespace {
		return name
	}
	return namespace + "/" + name
}

// podOf is the reverse of entryOf.
func podOf(entry string) string { return entry[strings.LastIndexByte(entry, '/')+1:] }

// isOurEntry reports whether a pod that an annotation names is one of this call's.
func (f *Facts) isOurEntry(entry string) bool {
	_, ours := f.namespaceOf(podOf(entry))
	return ours && f.entryOf(podOf(entry)) == entry
}

// ourPods returns this call's entries in an annotation, by the pod's name.
func (f *Facts) ourPods(annotation string) entries {
	pods := entries{}
	for entry, value := range parseEntries(f.Annotations[annotation]) {
		if f.isOurEntry(entry) {
			pods[podOf(entry)] = value
		}
	}
	return pods
}

// prepared returns the pods that are recorded as prepared. Without hooks none is.
func (f *Facts) prepared() entries {
	if !f.HasPrepare && !f.HasRelease {
		return entries{}
	}
	return f.ourPods(PreparedAnnotation)
}

// ForeignPrepared returns the prepared pods that are not this call's, as NAMESPACE/NAME.
func (f *Facts) ForeignPrepared() []string {
	var foreign []string
	for _, entry := range slices.Sorted(maps.Keys(parseEntries(f.Annotations[PreparedAnnotation]))) {
		switch {
		case f.isOurEntry(entry):
		case entry == podOf(entry):
			foreign = append(foreign, f.OwnerNamespace+"/"+entry)
		default:
			foreign = append(foreign, entry)
		}
	}
	return foreign
}

// MarkPrepared sets Prepared on the members, as the record says.
func (f *Facts) MarkPrepared() {
	prepared := f.prepared()
	for i, m := range f.Members {
		f.Members[i].Prepared = prepared.has(m.ID)
	}
}

// SetPrepared returns the edit that adds pods to the record, or takes them out.
func (f *Facts) SetPrepared(pods []*corev1.Pod, prepared bool) Edit {
	names := entries{}
	for _, pod := range pods {
		names[f.entryOf(pod.Name)] = ""
	}
	e := Edit{Annotation: PreparedAnnotation, ours: names.has}
	if prepared {
		e.want = names
	}
	return e
}
