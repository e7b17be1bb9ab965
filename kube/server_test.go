package kube_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/binaries"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

var (
	server *kubetest.Cluster
	admin  client.WithWatch
	scheme = runtime.NewScheme()
)

// start is lazy, so that examples and fuzz workers need no server.
var start = sync.OnceValue(func() error {
	scheme.AddKnownTypes(widgetKind.GroupVersion(), &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, widgetKind.GroupVersion())
	scheme.AddKnownTypes(gadgetKind.GroupVersion(), &Gadget{})
	metav1.AddToGroupVersion(scheme, gadgetKind.GroupVersion())
	if err := clientscheme.AddToScheme(scheme); err != nil {
		return err
	}
	ctx := context.Background()
	assets, err := binaries.Find(ctx)
	if err != nil {
		return err
	}
	server, err = kubetest.Start(ctx, kubetest.Options{CRDs: []string{"testdata"}, Scheme: scheme, Assets: assets})
	if err != nil {
		return err
	}
	admin = server.API.Client.(client.WithWatch)
	return nil
})

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code := m.Run()
	if server != nil {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// namespace returns a new namespace on the real server.
func namespace(tb testing.TB) string {
	tb.Helper()
	require.NoError(tb, start())
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(tb, admin.Create(tb.Context(), ns))
	return ns.Name
}

func apiOf(c client.Client) kube.API { return kube.API{Client: c, Reader: c} }

// aroundWrites returns a client that sends each patch through f.
func aroundWrites(f func(write func() error) error) client.WithWatch {
	return interceptor.NewClient(admin, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
			return f(func() error { return c.Patch(ctx, obj, p, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, sub string, obj client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return f(func() error { return c.SubResource(sub).Patch(ctx, obj, p, opts...) })
		},
	})
}

func counting(writes *atomic.Int32) client.WithWatch {
	return aroundWrites(func(write func() error) error { writes.Add(1); return write() })
}

// beforeFirstWrite returns a client whose first patch is overtaken by f.
func beforeFirstWrite(f func()) client.WithWatch {
	var once sync.Once
	return aroundWrites(func(write func() error) error { once.Do(f); return write() })
}

var widgetKind = schema.GroupVersionKind{Group: "test.example.com", Version: "v1", Kind: "Widget"}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              WidgetSpec `json:"spec"`
	Status            struct {
		Version    string             `json:"version,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
		Unknown    string             `json:"unknown,omitempty"`
	} `json:"status,omitzero"`
}

type WidgetSpec struct {
	Log   []string `json:"log,omitempty"`
	Size  int      `json:"size,omitempty"`
	Owner string   `json:"owner,omitempty"`
	Novel string   `json:"novel,omitempty"`
	Ports []Port   `json:"ports,omitempty"`
}

type Port struct {
	Name string `json:"name,omitempty"`
	Port int    `json:"port,omitempty"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	c := *w
	w.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Log, c.Spec.Ports, c.Status.Conditions = slices.Clone(w.Spec.Log), slices.Clone(w.Spec.Ports), slices.Clone(w.Status.Conditions)
	return &c
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	c := *l
	c.Items = nil
	for _, w := range l.Items {
		c.Items = append(c.Items, *w.DeepCopyObject().(*Widget))
	}
	return &c
}

func get[T client.Object](tb testing.TB, like client.Object, into T) T {
	tb.Helper()
	require.NoError(tb, admin.Get(tb.Context(), client.ObjectKeyFromObject(like), into))
	return into
}

// merge patches obj as a user would.
func merge(tb testing.TB, obj client.Object, patch string) {
	tb.Helper()
	require.NoError(tb, admin.Patch(tb.Context(), obj.DeepCopyObject().(client.Object), client.RawPatch("application/merge-patch+json", []byte(patch))))
}

func toJSON(tb testing.TB, v any) string {
	tb.Helper()
	data, err := json.Marshal(v)
	require.NoError(tb, err)
	return string(data)
}
