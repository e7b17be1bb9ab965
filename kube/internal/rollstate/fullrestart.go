package rollstate

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upgradekit/upgradekit/kube/internal/setrules"
	"github.com/upgradekit/upgradekit/rollout"
)

// mark returns the edits that record a full restart of batch, or that drop this
// call's mark if batch is empty.
func (f *Facts) mark(batch []*corev1.Pod) []Edit {
	names := f.Sets
	if len(names) == 0 {
		return nil
	}
	// The mark has no namespaces, so it stays while a namesake elsewhere needs it.
	elsewhere := map[string]bool{}
	for entry := range parseEntries(f.Annotations[FullRestartPodsAnnotation]) {
		if !f.isOurEntry(entry) {
			elsewhere[setrules.Stem(podOf(entry))] = true
		}
	}
	isOurSet := func(name string) bool { return slices.Contains(names, name) && !elsewhere[name] }
	sets := Edit{Annotation: FullRestartAnnotation, ours: isOurSet, want: entries{}}
	pods := Edit{Annotation: FullRestartPodsAnnotation, ours: f.isOurEntry, want: entries{}}
	for _, pod := range batch {
		pods.want[f.entryOf(pod.Name)] = identity(pod)
	}
	if len(batch) > 0 {
		for _, name := range names {
			sets.want[name] = ""
		}
	}
	return []Edit{sets, pods}
}

// identity tells a pod from its replacement. The fake client gives no UIDs, but a
// replacement has another revision.
func identity(pod *corev1.Pod) string {
	return cmp.Or(string(pod.UID), pod.Labels[appsv1.StatefulSetRevisionLabel])
}

// leftOfFullRestart returns the pods that a full restart has yet to delete, if it
// has begun. Only those are spared the hooks and guards.
//
// For the record "db-0=a,db-1=b":
//
//	db-0 a, db-1 b   nothing has begun    none
//	db-0 a, db-1 c   it was cut short     db-0
//	db-0 d, db-1 c   it is over           none, even if both are outdated again
func (f *Facts) leftOfFullRestart() []string {
	marked := parseEntries(f.Annotations[FullRestartAnnotation])
	if _, hasPods := f.Annotations[FullRestartPodsAnnotation]; !hasPods {
		return f.leftOfBareMark(marked)
	}
	if !slices.ContainsFunc(f.Sets, marked.has) {
		return nil
	}
	recorded := f.ourPods(FullRestartPodsAnnotation)
	var left []string
	begun := false
	for _, m := range f.Members {
		pod := f.Pods[m.ID]
		switch {
		case !recorded.has(m.ID) || m.Leaving: // A scale-down begins nothing.
		case pod == nil || pod.DeletionTimestamp != nil || identity(pod) != recorded[m.ID]:
			begun = true
		case m.Outdated:
			left = append(left, m.ID)
		}
	}
	if !begun {
		return nil
	}
	return left
}

// leftOfBareMark is for the first format of the mark, which lists no pods. It cannot
// be told from one that was left behind, so it counts only while the cluster looks
// half restarted: some pod has gone or is updated, and not all are Up.
func (f *Facts) leftOfBareMark(marked entries) []string {
	names := f.Sets
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !marked.has(name) }) {
		return nil
	}
	var left []string
	var begun, disrupted bool
	for _, m := range f.Members {
		if m.Leaving {
			continue
		}
		disrupted = disrupted || m.State != rollout.StateUp
		if m.Outdated && m.State != rollout.StateGone {
			left = append(left, m.ID)
		} else {
			begun = true
		}
	}
	if !begun || !disrupted {
		return nil
	}
	return left
}
