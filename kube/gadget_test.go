package kube_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

var gadgetKind = schema.GroupVersionKind{Group: "test.example.com", Version: "v2", Kind: "Gadget"}

// Gadget differs from its CRD in ways that lose data; see testdata/gadgets.yaml.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              GadgetSpec `json:"spec"`
}

type GadgetSpec struct {
	Sizes
	Fresh     int32                 `json:"fresh,omitempty"`
	Tuning    *Sizes                `json:"tuning,omitempty"`
	Config    *runtime.RawExtension `json:"config,omitempty"`
	Settings  *runtime.RawExtension `json:"settings,omitempty"`
	Ports     []Listener            `json:"ports,omitempty"`
	Listeners []Listener            `json:"listeners,omitempty"`
	Grid      [][]Listener          `json:"grid,omitempty"`
	Plain     []Listener            `json:"plain,omitempty"`

	Persistence *Disk                `json:"persistence,omitempty"`
	Storage     *Disk                `json:"storage,omitempty"`
	Net         *Net                 `json:"net,omitempty"`
	Pool        *Sizes               `json:"pool,omitempty"`
	Count       *int32               `json:"count,omitempty"`
	Limit       *int32               `json:"limit,omitempty"`
	Image       string               `json:"image,omitempty"`
	Mounts      []corev1.VolumeMount `json:"mounts,omitempty"`
	Env         []corev1.EnvVar      `json:"env,omitempty"`
}

type Disk struct {
	Enabled bool   `json:"enabled,omitempty"`
	Class   string `json:"class,omitempty"`
}

type Net struct {
	DisableTLS bool   `json:"disableTLS,omitempty"`
	TLS        bool   `json:"tls,omitempty"`
	Mode       string `json:"mode,omitempty"`
}

type Sizes struct {
	Size     int32 `json:"size,omitempty"`
	Replicas int32 `json:"replicas,omitempty"`
}

func (s *Sizes) move() {
	if s.Size != 0 {
		s.Replicas, s.Size = s.Size, 0
	}
}

type Listener struct {
	Port   int        `json:"port,omitempty"`
	TLS    bool       `json:"tls,omitempty"`
	Routes []Listener `json:"routes,omitempty"`
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	c := &Gadget{TypeMeta: g.TypeMeta, ObjectMeta: *g.DeepCopy()}
	data, err := json.Marshal(g.Spec)
	if err != nil || json.Unmarshal(data, &c.Spec) != nil {
		panic("the spec does not survive JSON")
	}
	return c
}

// gadgetManifest is what an owner wrote for release 1.0.0. The spec is YAML.
func gadgetManifest(t *testing.T, ns, name, spec string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "spec: %s", spec), &u.Object))
	u.SetGroupVersionKind(gadgetKind)
	u.SetNamespace(ns)
	u.SetName(name)
	return u
}

func oldGadget(t *testing.T, ns, spec string) *Gadget {
	t.Helper()
	u := gadgetManifest(t, ns, "", spec)
	u.SetGenerateName("g-")
	require.NoError(t, admin.Create(t.Context(), u))
	return get(t, u, &Gadget{})
}

func gadgetMigrator(t *testing.T, c client.Client, repeatable bool, up func(*GadgetSpec)) kube.Migrator[*Gadget] {
	t.Helper()
	registry, err := migrate.New(kube.MigrationConfig("2.0.0", markerKey, func(*Gadget) string { return "1.0.0" }), migrate.Step[*Gadget]{
		ID: "a", Version: "2.0.0", Repeatable: repeatable,
		Up: func(_ context.Context, g *Gadget, _ *migrate.Notes) error {
			up(&g.Spec)
			return nil
		},
	})
	require.NoError(t, err)
	return kube.Migrator[*Gadget]{API: apiOf(c), Registry: registry}
}

func storedGadget(t *testing.T, g client.Object) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gadgetKind)
	return get(t, g, u)
}
