// Package mongodb is an operator for a MongoDB replica set of three members, which it upgrades
// one release series at a time. It is for you to copy; see docs/mongodb.md.
package mongodb

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// MongoDB is a replica set.
type MongoDB struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec is what the owner wants.
type Spec struct {
	// Version is a release, or a series such as "8.0" for its highest one.
	Version string `json:"version"`
	// VolumeSize is that of each member's volume.
	VolumeSize resource.Quantity `json:"volumeSize"`
	// FinalizeUpTo is optional. An upgrade to a higher series waits, and can still be taken
	// back, until this is raised.
	FinalizeUpTo string `json:"finalizeUpTo,omitempty"`
}

// Status is what the operator reports.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	// Upgrade is a copy of the upgrade's record. It stands in if that is lost.
	Upgrade string `json:"upgrade,omitempty"`
}

// In a kubebuilder project, the rest of this file is generated.

// List is a list of replica sets.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []MongoDB `json:"items"`
}

// NewScheme returns a scheme with these types and the built-in ones.
func NewScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(s))
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	s.AddKnownTypes(version, &MongoDB{})
	s.AddKnownTypeWithName(version.WithKind("MongoDBList"), &List{})
	metav1.AddToGroupVersion(s, version)
	return s
}

// DeepCopyObject implements [runtime.Object].
func (db *MongoDB) DeepCopyObject() runtime.Object {
	out := *db
	db.DeepCopyInto(&out.ObjectMeta)
	out.Spec.VolumeSize = db.Spec.VolumeSize.DeepCopy()
	out.Status.Conditions = slices.Clone(db.Status.Conditions)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (l *List) DeepCopyObject() runtime.Object {
	out := &List{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*MongoDB))
	}
	return out
}
