package kube_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

// withEachCrash calls try with a client that dies before its first patch, then with
// one that dies after it, and so on. The last call has a client that stays alive.
func withEachCrash(t *testing.T, try func(ctx context.Context, dying client.Client)) {
	t.Helper()
	for at, died := 0, true; died; at++ {
		ctx, die := context.WithCancel(t.Context())
		moment := 0
		tick := func() error {
			if moment == at {
				die()
			}
			moment++
			return ctx.Err()
		}
		try(ctx, aroundWrites(func(write func() error) error {
			if err := tick(); err != nil {
				return err
			}
			return errors.Join(write(), tick())
		}))
		died = ctx.Err() != nil
		die()
	}
}

func stripping(field string) func(*unstructured.Unstructured, bool) error {
	return func(u *unstructured.Unstructured, _ bool) error {
		unstructured.RemoveNestedField(u.Object, "spec", field)
		return nil
	}
}

func TestNothingIsLost(t *testing.T) {
	plain, stripped := namespace(t), webhookNamespace(t, stripping("replicas"))
	clamped := webhookNamespace(t, func(u *unstructured.Unstructured, _ bool) error {
		return unstructured.SetNestedField(u.Object, int64(4), "spec", "replicas")
	})
	tidy := webhookNamespace(t, func(u *unstructured.Unstructured, dryRun bool) error {
		if _, isSet, _ := unstructured.NestedInt64(u.Object, "spec", "replicas"); isSet {
			return stripping("size")(u, dryRun)
		}
		return nil
	})
	moveSize := func(s *GadgetSpec) { s.move() }
	moveTuning := func(s *GadgetSpec) { s.Tuning.move() }
	movePorts := func(s *GadgetSpec) { s.Listeners, s.Ports = s.Ports, nil }
	tests := []struct {
		name, ns, spec string
		repeatable     bool
		up             func(*GadgetSpec)
		want, lossy    string
	}{
		{name: "a default would overwrite the moved value", spec: `{tuning: {size: 5}}`, repeatable: true, up: moveTuning, lossy: "spec.tuning.replicas is 5, and the default of spec.tuning.size"},
		{name: "a default would overwrite the new form", spec: `{tuning: {replicas: 5}}`, repeatable: true, up: moveTuning, lossy: "spec.tuning.replicas is 5"},
		{name: "a default comes back and overwrites nothing", spec: `{tuning: {size: 3}}`, repeatable: true, up: moveTuning, want: `{tuning: {size: 3, replicas: 3}}`},
		{name: "a default comes back after a step that runs once", spec: `{tuning: {size: 5}}`, up: moveTuning, want: `{tuning: {size: 3, replicas: 5}}`},
		{name: "a webhook strips the new field", ns: stripped, spec: `{size: 5}`, up: moveSize, lossy: "the server drops spec.replicas (5)"},
		{name: "a webhook forces it", ns: clamped, spec: `{size: 5}`, up: moveSize, lossy: "the server replaces spec.replicas (5) with spec.replicas (4)"},
		{name: "a webhook strips another field", ns: stripped, spec: `{replicas: 5}`, up: func(s *GadgetSpec) { s.Size = 1 }, lossy: "the server drops spec.replicas (5)"},
		{name: "a webhook clears the old field once the new one is set", ns: tidy, spec: `{size: 5}`, up: func(s *GadgetSpec) { s.Replicas = s.Size }, want: `{replicas: 5}`},
		{name: "an omitted zero moves", spec: `{ports: [{port: 1, tls: false}]}`, up: movePorts, want: `{listeners: [{port: 1, tls: false}]}`},
		{name: "to where the CRD lacks it", spec: `{ports: [{port: 1, tls: false}]}`, up: func(s *GadgetSpec) { s.Plain, s.Ports = s.Ports, nil }, want: `{plain: [{port: 1}]}`},
		{
			name: "an unknown zero in a list that is rebuilt", spec: `{ports: [{port: 1, tls: false, weight: 0}]}`,
			up:    func(s *GadgetSpec) { s.Listeners, s.Ports = []Listener{{Port: 2}}, nil },
			lossy: "spec.ports[0].weight (0)",
		},
		{name: "the storage version lacks it", spec: `{size: 5}`, up: func(s *GadgetSpec) { s.Fresh, s.Size = s.Size, 0 }, lossy: "the server drops spec.fresh (5)"},
		{
			name: "a null moves", spec: `{config: {protocols: {grpc: null}, big: 9007199254740993}}`,
			up:   func(s *GadgetSpec) { s.Settings, s.Config = s.Config, nil },
			want: `{settings: {protocols: {grpc: null}, big: 9007199254740993}}`,
		},
		{
			name: "a null stays in another item", spec: `{ports: [{port: 1, tls: null}, {port: 2}]}`,
			up:   func(s *GadgetSpec) { s.Ports[1].Port = 3 },
			want: `{ports: [{port: 1, tls: null}, {port: 3}]}`,
		},
		{
			name: "an unknown field in a nested list", spec: `{ports: [{port: 1, routes: [{port: 2, weight: 7}]}]}`,
			up:   func(s *GadgetSpec) { s.Ports[0].Routes[0].Port = 3 },
			want: `{ports: [{port: 1, routes: [{port: 3, weight: 7}]}]}`,
		},
		{name: "in a list of lists", spec: `{grid: [[{port: 1, weight: 7}]]}`, up: func(s *GadgetSpec) { s.Grid[0][0].Port = 3 }, want: `{grid: [[{port: 3, weight: 7}]]}`},
		{name: "in a list that moves", spec: `{ports: [{port: 1, weight: 7}]}`, up: movePorts, want: `{listeners: [{port: 1, weight: 7}]}`},
		{
			name: "in a list that moves and changes", spec: `{ports: [{port: 1, weight: 7}]}`,
			up:    func(s *GadgetSpec) { s.Listeners, s.Ports = []Listener{{Port: 2}}, nil },
			lossy: "spec.ports[0].weight (7) is not in the Go type",
		},
		{
			name: "in a list that moves to where the CRD lacks it", spec: `{ports: [{port: 1, weight: 7}]}`,
			up:    func(s *GadgetSpec) { s.Plain, s.Ports = s.Ports, nil },
			lossy: "spec.plain[0].weight (7) is not in the Go type",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.ns == "" {
				tt.ns = plain
			}
			withEachCrash(t, func(ctx context.Context, dying client.Client) {
				g := oldGadget(t, tt.ns, tt.spec)
				before := storedGadget(t, g)
				_, _ = gadgetMigrator(t, dying, tt.repeatable, tt.up).Migrate(ctx, g) // Only the end matters.
				m := gadgetMigrator(t, admin, tt.repeatable, tt.up)
				_, _ = m.Migrate(t.Context(), get(t, g, &Gadget{}))
				res, err := m.Migrate(t.Context(), get(t, g, &Gadget{}))
				if tt.lossy != "" {
					assert.Equal(t, "Lossy", upgradekit.Reason(err))
					assert.ErrorContains(t, err, tt.lossy)
					assert.Equal(t, before, storedGadget(t, g))
					return
				}
				require.NoError(t, err)
				assert.Equal(t, migrate.OutcomeCurrent, res.Outcome)
				assert.Equal(t, gadgetManifest(t, "", "", tt.want).Object["spec"], storedGadget(t, g).Object["spec"])
			})
		})
	}
}

func TestLossThatTheDryRunHidesIsUndone(t *testing.T) {
	var writes atomic.Int32
	ns := webhookNamespace(t, func(u *unstructured.Unstructured, dryRun bool) error {
		if dryRun {
			return nil
		}
		writes.Add(1)
		return stripping("replicas")(u, dryRun)
	})
	g := oldGadget(t, ns, `{size: 5, config: {grpc: null}}`)
	before := storedGadget(t, g)
	for range 10 {
		_, err := gadgetMigrator(t, admin, false, (*GadgetSpec).move).Migrate(t.Context(), get(t, g, &Gadget{}))
		assert.ErrorIs(t, err, migrate.ErrLossy)
		assert.ErrorContains(t, err, "spec.replicas (5)")
		assert.Equal(t, before.Object["spec"], storedGadget(t, g).Object["spec"])
		assert.Empty(t, storedGadget(t, g).GetAnnotations())
	}
	assert.EqualValues(t, 6, writes.Load(), "after three writes and their undos it pauses")
}

func TestAllowedRepairThatAWebhookTakesBackIsNotWritten(t *testing.T) {
	ns := webhookNamespace(t, func(u *unstructured.Unstructured, _ bool) error {
		return unstructured.SetNestedField(u.Object, int64(4), "spec", "replicas")
	})
	g := applyGadget(t, ns, "g", `{size: 1}`)
	m := gadgetMigrator(t, admin, true, func(s *GadgetSpec) { s.Replicas = 5 })
	m.AllowLoss = []string{"spec.replicas"}
	first, err := m.Migrate(t.Context(), g)
	require.NoError(t, err)
	again, err := m.Migrate(t.Context(), first.Object)
	require.NoError(t, err)
	assert.Equal(t, migrate.OutcomeCurrent, again.Outcome)
	assert.Equal(t, first.Object.ResourceVersion, storedGadget(t, g).GetResourceVersion())
}

func TestStoreAloneChecksToo(t *testing.T) {
	store := kube.Store[*Gadget]{API: apiOf(admin)}
	g := oldGadget(t, namespace(t), `{size: 5, tuning: {size: 5}}`)
	after := g.DeepCopyObject().(*Gadget)
	after.Spec.Fresh = 5
	_, err := store.Commit(t.Context(), g, after)
	assert.ErrorIs(t, err, migrate.ErrLossy)

	_, err = gadgetMigrator(t, admin, true, func(s *GadgetSpec) { s.Tuning.move() }).Registry.Run(t.Context(), store, g)
	assert.ErrorIs(t, err, migrate.ErrLossy)
	assert.Equal(t, g.ResourceVersion, storedGadget(t, g).GetResourceVersion())
}

func TestEditBetweenTheDryRunAndTheWrite(t *testing.T) {
	g, patches := oldGadget(t, namespace(t), `{size: 5}`), 0
	res, err := gadgetMigrator(t, aroundWrites(func(write func() error) error {
		patches++
		if patches == 2 {
			merge(t, g, `{"spec":null}`) // A "remove" of spec.size would now give 422.
		}
		return write()
	}), false, (*GadgetSpec).move).Migrate(t.Context(), g)
	require.NoError(t, err)
	assert.Equal(t, migrate.OutcomeMigrated, res.Outcome)
	assert.Nil(t, storedGadget(t, g).Object["spec"])
}

func TestSecretStringDataIsNoLoss(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace(t), Name: "s"}}
	require.NoError(t, admin.Create(t.Context(), secret))
	after := secret.DeepCopy()
	after.StringData = map[string]string{"key": "value"}
	stored, err := kube.Store[*corev1.Secret]{API: apiOf(admin)}.Commit(t.Context(), secret, after)
	require.NoError(t, err)
	assert.Equal(t, "value", string(stored.Data["key"]))
}

func TestNumberThatDoesNotFit(t *testing.T) {
	ns := namespace(t)
	g := oldGadget(t, ns, `{size: 5}`)
	merge(t, storedGadget(t, g), `{"spec":{"size":4294967299}}`)
	m := gadgetMigrator(t, admin, false, (*GadgetSpec).move)

	report, err := kube.Sweep[*Gadget]{Migrator: m, For: &Gadget{}, Options: []client.ListOption{client.InNamespace(ns)}}.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Failures, 1)
	assert.ErrorIs(t, report.Failures[0].Err, migrate.ErrMalformed)
	assert.ErrorContains(t, report.Failures[0].Err, "4294967299")

	_, err = m.Migrate(t.Context(), g) // The copy is stale, so the number comes with the reload.
	assert.ErrorIs(t, err, migrate.ErrMalformed)
	assert.JSONEq(t, `{"size":4294967299}`, toJSON(t, storedGadget(t, g).Object["spec"]))
}

func TestOwnerKeepsApplying(t *testing.T) {
	ns, n := namespace(t), 0
	for _, rest := range []string{"", "config: {a: 1}"} { // Without more, the migration leaves the owner no field.
		withEachCrash(t, func(ctx context.Context, dying client.Client) {
			n++
			apply := func(spec string) *unstructured.Unstructured {
				u := gadgetManifest(t, ns, fmt.Sprint("g-", n), "{"+spec+", "+rest+"}")
				require.NoError(t, admin.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("gitops")))
				return u
			}
			g := get(t, apply("size: 5"), &Gadget{})
			_, _ = gadgetMigrator(t, dying, false, (*GadgetSpec).move).Migrate(ctx, g) // Only the end matters.
			var writes atomic.Int32
			m := gadgetMigrator(t, counting(&writes), false, (*GadgetSpec).move)
			_, err := m.Migrate(t.Context(), get(t, g, &Gadget{}))
			require.NoError(t, err)

			apply("replicas: 5")
			apply("replicas: 7")
			writes.Store(0)
			res, err := m.Migrate(t.Context(), get(t, g, &Gadget{}))
			require.NoError(t, err)
			assert.Equal(t, Sizes{Replicas: 7}, res.Object.Spec.Sizes)
			assert.Equal(t, migrate.OutcomeCurrent, res.Outcome)
			assert.Zero(t, writes.Load())
		})
	}
}

func TestCostOfAWrite(t *testing.T) {
	ns := namespace(t)
	applied := gadgetManifest(t, ns, "applied", `{replicas: 5}`)
	require.NoError(t, admin.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("gitops")))
	for _, tt := range []struct {
		name    string
		g       *Gadget
		patches int32
	}{
		{"a marker alone", oldGadget(t, ns, `{replicas: 5}`), 2},
		{"a marker alone, under an owner who applies", get(t, applied, &Gadget{}), 2},
		{"a step: a dry run, the write, and giving up the field", oldGadget(t, ns, `{size: 5}`), 3},
	} {
		var patches atomic.Int32
		m := gadgetMigrator(t, counting(&patches), true, (*GadgetSpec).move)
		for range 2 {
			proceed, _, err := m.Reconcile(t.Context(), tt.g)
			require.NoError(t, err)
			assert.True(t, proceed)
			assert.Equal(t, tt.patches, patches.Load(), tt.name)
		}
	}
}
