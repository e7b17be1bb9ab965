// Package walkthrough is the operator that docs/walkthrough.md builds: a plain
// reconciler that gains a migration, a guarded rollout and a version upgrade.
package walkthrough

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Cache is a replicated cache that needs a majority of its pods.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   CacheSpec   `json:"spec"`
	Status CacheStatus `json:"status,omitzero"`
}

// CacheSpec is what the owner wants.
type CacheSpec struct {
	Image    string `json:"image"`
	Size     int32  `json:"size,omitempty"`     // old
	Replicas int32  `json:"replicas,omitempty"` // new

	Version string `json:"version,omitempty"`
}

// CacheStatus is what the operator reports.
type CacheStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Version            string             `json:"version,omitempty"`    // new
	Conditions         []metav1.Condition `json:"conditions,omitempty"` // new

	Upgrade string `json:"upgrade,omitempty"`
}

// In a kubebuilder project, the rest of this file is generated.

// CacheList is a list of caches.
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Cache `json:"items"`
}

// AddToScheme registers the types.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	s.AddKnownTypes(version, &Cache{}, &CacheList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// DeepCopyObject implements [runtime.Object].
func (c *Cache) DeepCopyObject() runtime.Object {
	out := *c
	c.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(c.Status.Conditions)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (l *CacheList) DeepCopyObject() runtime.Object {
	out := &CacheList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*Cache))
	}
	return out
}
