package kube_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

type mutation = func(obj *unstructured.Unstructured, dryRun bool) error

// onSpec returns a webhook that changes the spec.
func onSpec(change func(spec map[string]any)) mutation {
	return func(u *unstructured.Unstructured, _ bool) error {
		change(u.Object["spec"].(map[string]any))
		return nil
	}
}

func stamping() mutation {
	var n atomic.Int32
	return func(u *unstructured.Unstructured, _ bool) error {
		return unstructured.SetNestedField(u.Object, fmt.Sprint(n.Add(1)), "metadata", "annotations", "example.com/stamp")
	}
}

func assertSpec(t *testing.T, want string, g client.Object, note ...any) {
	t.Helper()
	assert.Equal(t, gadgetManifest(t, "", "", want).Object["spec"], storedGadget(t, g).Object["spec"], note...)
}

func applyGadget(t *testing.T, ns, name, spec string) *Gadget {
	t.Helper()
	u := gadgetManifest(t, ns, name, spec)
	require.NoError(t, admin.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("gitops")))
	return get(t, u, &Gadget{})
}

func TestStepsAreVerifiedByValue(t *testing.T) {
	plain := namespace(t)
	pruned := webhookNamespace(t, func(u *unstructured.Unstructured, _ bool) error {
		unstructured.RemoveNestedField(u.Object, "spec", "pool", "replicas")
		return nil
	})
	mirrored := webhookNamespace(t, onSpec(func(spec map[string]any) {
		if image, ok := spec["image"].(string); ok {
			spec["image"] = "mirror/" + strings.TrimPrefix(image, "mirror/")
		}
	}))
	pinned := webhookNamespace(t, onSpec(func(spec map[string]any) { spec["image"] = "pinned" }))
	filled := webhookNamespace(t, onSpec(func(spec map[string]any) {
		if spec["image"] == nil {
			spec["image"] = "default"
		}
	}))
	picky := webhookNamespace(t, func(u *unstructured.Unstructured, _ bool) error {
		if image, _, _ := unstructured.NestedString(u.Object, "spec", "image"); image != "" && image != "db:2" {
			return errors.New("no such image")
		}
		return unstructured.SetNestedField(u.Object, "pinned", "spec", "image")
	})
	var requests atomic.Int32
	alternating := webhookNamespace(t, onSpec(func(spec map[string]any) {
		if requests.Add(1)%2 == 1 {
			delete(spec, "replicas")
		}
	}))
	stamped := webhookNamespace(t, stamping())
	setImage := func(s *GadgetSpec) { s.Image = "db:2" }
	for _, tt := range []struct {
		name, ns, spec string
		up             func(*GadgetSpec)
		want, lossy    string
	}{
		{
			name: "an omitted false moves, and the step sets a sibling", spec: `{persistence: {enabled: false}}`,
			up: func(s *GadgetSpec) {
				s.Storage, s.Persistence = &Disk{Enabled: s.Persistence.Enabled, Class: "fast"}, nil
			},
			lossy: "spec.storage.enabled (true)",
		},
		{
			name: "the step means false, and the default is true", spec: `{net: {disableTLS: true}}`,
			up:    func(s *GadgetSpec) { s.Net.TLS, s.Net.DisableTLS = !s.Net.DisableTLS, false },
			lossy: "spec.net.tls (true)",
		},
		{name: "the storage version lacks an explicit 0", spec: `{count: 0}`, up: func(s *GadgetSpec) { s.Limit, s.Count = s.Count, nil }, lossy: "drops spec.limit (0)"},
		{name: "a webhook prunes, and the default comes back", ns: pruned, spec: `{pool: {size: 5}}`, up: func(s *GadgetSpec) { s.Pool.move() }, lossy: "spec.pool.replicas (5)"},
		{
			name: "a false moves out of a struct that stays", spec: `{persistence: {enabled: false, class: a}}`,
			up:    func(s *GadgetSpec) { s.Storage = &Disk{Enabled: s.Persistence.Enabled, Class: "fast"} },
			lossy: "spec.storage.enabled (true)",
		},
		{name: "a 0 moves into a new struct", spec: `{size: 0}`, up: func(s *GadgetSpec) { s.Pool = &Sizes{Replicas: s.Size} }, lossy: "spec.pool.replicas (1)"},
		{name: "a 0 beside an equal value", spec: `{pool: {size: 5, replicas: 5}}`, up: func(s *GadgetSpec) { s.Pool.Replicas = 0 }, lossy: "spec.pool.replicas (1)"},
		{name: "a webhook forces text, and refuses any other", ns: picky, spec: `{size: 5}`, up: setImage, lossy: "spec.image"},
		{name: "an old replica prunes every second request", ns: alternating, spec: `{replicas: 5}`, up: setImage, lossy: "spec.replicas (5)"},
		{name: "a webhook forces text", ns: pinned, spec: `{size: 5}`, up: setImage, lossy: "spec.image"},

		{
			name: "a renamed mount", spec: `{mounts: [{name: a, mountPath: /a, readOnly: false}]}`,
			up:   func(s *GadgetSpec) { s.Mounts[0] = corev1.VolumeMount{Name: "b", MountPath: "/b"} },
			want: `{mounts: [{name: b, mountPath: /b}]}`,
		},
		{name: "another unit", spec: `{tuning: {size: 5}}`, up: func(s *GadgetSpec) { s.Tuning = &Sizes{Replicas: s.Tuning.Size * 2} }, want: `{tuning: {size: 3, replicas: 10}}`},
		{
			name: "an unrelated false, and a new struct", spec: `{mounts: [{name: a, mountPath: /a, readOnly: false}]}`,
			up:   func(s *GadgetSpec) { s.Mounts, s.Storage = nil, &Disk{Class: "fast"} },
			want: `{storage: {class: fast, enabled: true}}`,
		},
		{name: "a renamed variable", spec: `{env: [{name: A, value: ""}]}`, up: func(s *GadgetSpec) { s.Env[0].Name = "B" }, want: `{env: [{name: B}]}`},
		{name: "a webhook mirrors", ns: mirrored, spec: `{size: 5}`, up: setImage, want: `{size: 5, image: "mirror/db:2"}`},
		{name: "a webhook mirrors what no step touches", ns: mirrored, spec: `{size: 5, image: db}`, up: (*GadgetSpec).move, want: `{replicas: 5, image: mirror/db}`},
		{name: "a webhook fills", ns: filled, spec: `{size: 5}`, up: (*GadgetSpec).move, want: `{replicas: 5, image: default}`},
		{name: "a webhook fills what a step clears", ns: filled, spec: `{image: db}`, up: func(s *GadgetSpec) { s.Image = "" }, want: `{image: default}`},
		{name: "a webhook stamps", ns: stamped, spec: `{size: 5}`, up: (*GadgetSpec).move, want: `{replicas: 5}`},
		{name: "a new struct takes its defaults", spec: `{size: 5}`, up: func(s *GadgetSpec) { s.Storage = &Disk{Class: "fast"} }, want: `{size: 5, storage: {class: fast, enabled: true}}`},
		{name: "cleared text takes its default", spec: `{net: {mode: old}}`, up: func(s *GadgetSpec) { s.Net.Mode = "" }, want: `{net: {mode: auto, tls: true}}`},
		{name: "a cleared number has none", spec: `{size: 5, image: db}`, up: func(s *GadgetSpec) { s.Size = 0 }, want: `{image: db}`},
		{name: "a false moves with its struct", spec: `{persistence: {enabled: false, class: a}}`, up: func(s *GadgetSpec) { s.Storage, s.Persistence = s.Persistence, nil }, want: `{storage: {enabled: false, class: a}}`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g := oldGadget(t, cmp.Or(tt.ns, plain), tt.spec)
			before := storedGadget(t, g)
			res, err := gadgetMigrator(t, admin, false, tt.up).Migrate(t.Context(), g)
			if tt.lossy == "" {
				require.NoError(t, err)
				assert.Equal(t, migrate.OutcomeMigrated, res.Outcome)
				assertSpec(t, tt.want, g)
				return
			}
			require.ErrorIs(t, err, migrate.ErrLossy)
			assert.ErrorContains(t, err, tt.lossy)
			assert.ErrorContains(t, err, "Migrator.AllowLoss or in the annotation upgradekit.github.io/allow-loss")
			assert.Equal(t, before, storedGadget(t, g))
		})
	}
}

// During the operator's own rollout, any one request may reach the old replica's webhook.
func TestOneRequestReachesAnOldWebhook(t *testing.T) {
	olds := map[string]func(spec map[string]any){
		"prunes the new field": func(spec map[string]any) { delete(spec, "replicas") },
		"defaults the old field": func(spec map[string]any) {
			if spec["size"] == nil {
				spec["size"] = int64(3)
			}
		},
	}
	for name, old := range olds {
		var countdown atomic.Int32
		ns := webhookNamespace(t, onSpec(func(spec map[string]any) {
			if countdown.Add(-1) == 0 {
				old(spec)
			}
		}))
		for i, spec := range []string{`{size: 5}`, `{replicas: 5}`} { // The second needs the marker alone.
			for at := int32(1); at <= 4; at++ {
				countdown.Store(0)
				g := applyGadget(t, ns, fmt.Sprintf("g-%d-%d", i, at), spec)
				m := gadgetMigrator(t, admin, true, (*GadgetSpec).move)
				countdown.Store(at)
				_, _ = m.Migrate(t.Context(), g) // Only the end matters.
				countdown.Store(0)
				_, err := m.Migrate(t.Context(), get(t, g, &Gadget{}))
				require.NoError(t, err)
				assertSpec(t, `{replicas: 5}`, g, "it %s in request %d for %s", name, at, spec)
			}
		}
	}
}

func TestUndoSurvives(t *testing.T) {
	ns := webhookNamespace(t, func(u *unstructured.Unstructured, dryRun bool) error {
		if dryRun {
			return nil
		}
		return stripping("replicas")(u, dryRun)
	})
	for _, tt := range []struct {
		name  string
		edit  bool
		reply error
		want  string
	}{
		{"a lost reply", false, errors.New("connection reset"), `{size: 5}`},
		{"an edit", true, nil, `{size: 5, image: theirs}`},
		{"both", true, errors.New("connection reset"), `{size: 5, image: theirs}`},
	} {
		g, patches := oldGadget(t, ns, `{size: 5}`), 0
		c := aroundWrites(func(write func() error) error {
			err := write()
			patches++
			if patches != 2 {
				return err
			}
			if tt.edit {
				merge(t, g, `{"spec":{"image":"theirs"}}`)
			}
			return tt.reply
		})
		_, err := gadgetMigrator(t, c, false, (*GadgetSpec).move).Migrate(t.Context(), g)
		assert.ErrorIs(t, err, migrate.ErrLossy, tt.name)
		assertSpec(t, tt.want, g, tt.name)
		assert.Empty(t, storedGadget(t, g).GetAnnotations(), tt.name)
	}
}

func TestWhoOwnsAMovedField(t *testing.T) {
	ns := namespace(t)
	run := func(g *Gadget, repeatable bool) {
		_, err := gadgetMigrator(t, admin, repeatable, (*GadgetSpec).move).Migrate(t.Context(), g)
		require.NoError(t, err)
	}
	t.Run("after a repeatable move it goes with the old one", func(t *testing.T) {
		run(applyGadget(t, ns, "a", `{size: 5, image: db}`), true)
		run(applyGadget(t, ns, "a", `{size: 5, image: db}`), true)
		assertSpec(t, `{replicas: 5, image: db}`, &Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "a"}})
		assertSpec(t, `{image: db}`, applyGadget(t, ns, "a", `{image: db}`))
	})
	t.Run("a sync never deletes the work of a step that runs once", func(t *testing.T) {
		run(applyGadget(t, ns, "b", `{size: 5}`), false)
		assertSpec(t, `{size: 5, replicas: 5}`, applyGadget(t, ns, "b", `{size: 5}`))
	})
	t.Run("in a new struct", func(t *testing.T) {
		for name, sibling := range map[string]int32{"alone": 0, "shared": 7} {
			m := gadgetMigrator(t, admin, true, func(s *GadgetSpec) { s.Pool, s.Size = &Sizes{Replicas: s.Size, Size: sibling}, 0 })
			_, err := m.Migrate(t.Context(), applyGadget(t, ns, name, `{size: 5, image: db}`))
			require.NoError(t, err)
			assert.Equal(t, sibling == 0, applyGadget(t, ns, name, `{image: db}`).Spec.Pool == nil, name)
		}
	})
	t.Run("an owner who starts to apply later has no conflict", func(t *testing.T) {
		g := oldGadget(t, ns, `{size: 5}`)
		run(g, true)
		assertSpec(t, `{replicas: 7}`, applyGadget(t, ns, g.Name, `{replicas: 7}`))
	})
}

func TestAllowLoss(t *testing.T) {
	ns := webhookNamespace(t, onSpec(func(spec map[string]any) {
		if count, ok := spec["count"]; ok {
			spec["replicas"] = count
			delete(spec, "count")
		}
	}))
	m := gadgetMigrator(t, admin, false, func(s *GadgetSpec) { s.Image = "db" })
	_, err := m.Migrate(t.Context(), oldGadget(t, ns, `{count: 5}`))
	assert.ErrorContains(t, err, "list spec.count in Migrator.AllowLoss")

	u := gadgetManifest(t, ns, "annotated", `{count: 5}`)
	u.SetAnnotations(map[string]string{kube.AllowLossAnnotation: "spec.other, spec.count"})
	require.NoError(t, admin.Create(t.Context(), u))
	_, err = m.Migrate(t.Context(), get(t, u, &Gadget{}))
	require.NoError(t, err)
	assertSpec(t, `{replicas: 5, image: db}`, u)

	m.AllowLoss = []string{"spec.count"}
	g := oldGadget(t, ns, `{count: 5}`)
	_, err = m.Migrate(t.Context(), g)
	require.NoError(t, err)
	assertSpec(t, `{replicas: 5, image: db}`, g)
}

func TestMarkerAloneIsOptional(t *testing.T) {
	for name, webhook := range map[string]mutation{
		"a policy refuses every update": func(*unstructured.Unstructured, bool) error { return errors.New("frozen") },
		"any write would lose a value":  stripping("replicas"),
	} {
		g := oldGadget(t, webhookNamespace(t, webhook), `{replicas: 5}`)
		m := gadgetMigrator(t, admin, true, (*GadgetSpec).move)
		recorder := events.NewFakeRecorder(10)
		m.API.Events = recorder
		proceed, _, err := m.Reconcile(t.Context(), g)
		require.NoError(t, err)
		require.True(t, proceed, name)
		assert.Contains(t, <-recorder.Events, "Warning")
		assertSpec(t, `{replicas: 5}`, g)
	}
}

func TestStampedRepairSettles(t *testing.T) {
	g := oldGadget(t, webhookNamespace(t, stamping()), `{tuning: {size: 3}}`)
	m := gadgetMigrator(t, admin, true, func(s *GadgetSpec) { s.Tuning.move() })
	first, err := m.Migrate(t.Context(), g)
	require.NoError(t, err)
	again, err := m.Migrate(t.Context(), first.Object)
	require.NoError(t, err)
	assert.Equal(t, migrate.OutcomeCurrent, again.Outcome)
	assert.Equal(t, first.Object.ResourceVersion, storedGadget(t, g).GetResourceVersion())
}

func TestRefusedStatusIsAWarning(t *testing.T) {
	w := oldWidget(t, namespace(t))
	m := migrator(t, admin, logs("a")...)
	m.SetStatus = func(w *Widget, _ string, _ metav1.Condition) { w.Status.Unknown = "to the CRD" }
	recorder := events.NewFakeRecorder(10)
	m.API.Events = recorder
	proceed, _, err := m.Reconcile(t.Context(), w)
	require.NoError(t, err)
	require.True(t, proceed)
	assert.Contains(t, <-recorder.Events, `unknown field "status.unknown"`)
}
