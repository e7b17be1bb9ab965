package main

import (
	"maps"
	"slices"
	"strings"
)

// Collector is a custom resource in the style of a telemetry collector's.
type Collector struct {
	APIVersion string   `json:"apiVersion,omitempty"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`
	Status     Status   `json:"status,omitzero"`
}

// Metadata is the part of an object's metadata that matters here.
type Metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
}

// Spec is what the owner asks for.
type Spec struct {
	ManagementState string            `json:"managementState,omitempty"`
	UpgradeStrategy string            `json:"upgradeStrategy,omitempty"`
	Args            map[string]string `json:"args,omitempty"`
	MaxReplicas     int               `json:"maxReplicas,omitempty"` // moved to Autoscaler
	Autoscaler      Autoscaler        `json:"autoscaler,omitzero"`
	Config          map[string]any    `json:"config,omitempty"`
}

// Autoscaler bounds the number of replicas.
type Autoscaler struct {
	MaxReplicas int `json:"maxReplicas,omitempty"`
}

// Status is what the operator reports.
type Status struct {
	Version string `json:"version,omitempty"`
}

// DeepCopy stands in for the method that controller-gen would write.
func (c *Collector) DeepCopy() *Collector {
	clone := *c
	clone.Metadata.Annotations, clone.Spec.Args = maps.Clone(c.Metadata.Annotations), maps.Clone(c.Spec.Args)
	clone.Spec.Config, _ = copyValue(c.Spec.Config).(map[string]any)
	return &clone
}

func copyValue(v any) any {
	switch v := v.(type) {
	case map[string]any:
		m := maps.Clone(v)
		for key := range m {
			m[key] = copyValue(m[key])
		}
		return m
	case []any:
		list := slices.Clone(v)
		for i := range list {
			list[i] = copyValue(list[i])
		}
		return list
	}
	return v
}

// collectorV1alpha1 is the older API type, where arguments were a list of
// "--name=value". It lacks every field that was added since.
type collectorV1alpha1 struct{ Args []string }

func toV1alpha1(c *Collector) (*collectorV1alpha1, error) {
	old := &collectorV1alpha1{}
	for _, name := range slices.Sorted(maps.Keys(c.Spec.Args)) {
		old.Args = append(old.Args, "--"+name+"="+c.Spec.Args[name])
	}
	return old, nil
}

// fromV1alpha1 writes only what the old type has, so that the rest survives.
func fromV1alpha1(old *collectorV1alpha1, c *Collector) error {
	c.Spec.Args = map[string]string{}
	for _, arg := range old.Args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		c.Spec.Args[name] = value
	}
	return nil
}
