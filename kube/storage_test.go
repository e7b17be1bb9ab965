package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/migrate"
)

const oddSpec = `{"big":9007199254740993,"empty":{},"list":[null,{"a":null}],"off":false,"protocols":{"grpc":null}}`

func (c *crates) migrate(through client.Client) (kube.StorageReport, error) {
	return apiOf(through).MigrateStorage(c.t.Context(), c.crd.Name)
}

func TestMigrateStorageLetsAVersionGo(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.create("odd", oddSpec)
	require.NoError(t, admin.Status().Patch(t.Context(), c.crate("v1", "odd"), client.RawPatch(types.MergePatchType, []byte(`{"status":{"ready":true}}`))))
	require.NoError(t, c.apply("v1", "applied", `{"size": 1, "note": "a"}`))
	c.create("unmanaged", `{"size": 1}`)
	merge(t, c.crate("v1", "unmanaged"), `{"metadata":{"managedFields":[{}]}}`)
	c.create("both", `{"one": 1}`)
	merge(t, c.crate("v2", "both"), `{"spec":{"two":2}}`)
	c.create("leaving", `{"size": 1}`)
	merge(t, c.crate("v1", "leaving"), `{"metadata":{"finalizers":["example.com/keep"]}}`)
	require.NoError(t, admin.Delete(t.Context(), c.crate("v1", "leaving")))
	c.store("v2")

	report, err := c.migrate(admin)
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{Rewritten: 5, Removed: []string{"v1"}, Writers: map[string][]string{"v1": {"gitops", "kube.test"}}}, report)
	c.dropV1()

	odd := c.get("v2", "odd")
	assert.Equal(t, oddSpec, toJSON(t, odd.Object["spec"])) //nolint:testifylint // JSONEq would round the large number.
	assert.Equal(t, map[string]any{"ready": true}, odd.Object["status"])
	assert.EqualValues(t, 1, odd.GetGeneration())
	for _, name := range []string{"odd", "applied", "unmanaged", "both", "leaving"} {
		assert.NoError(t, c.apply("v2", name, `{"extra": 1}`), name)
	}
	assert.JSONEq(t, `{"extra": 1}`, c.spec("v2", "applied"), "its owner still owned the two fields")
	for _, field := range []string{"one", "two"} {
		err := c.apply("v2", "both", `{"`+field+`": 9}`)
		assert.True(t, apierrors.IsConflict(err), "%s kept its owner: %v", field, err)
	}

	var writes atomic.Int32
	report, err = c.migrate(counting(&writes))
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{CanDrop: true}, report)
	assert.Zero(t, writes.Load())
}

// testWrites is the report's Writers after objects were created through v1.
var testWrites = map[string][]string{"v1": {"kube.test"}}

type fixedDiscovery struct {
	discovery.ServerResourcesInterface
	resources *metav1.APIResourceList
}

func (d fixedDiscovery) ServerResourcesForGroupVersion(string) (*metav1.APIResourceList, error) {
	return d.resources, nil
}

func TestMigrateStorageAsksWhichVersionTheServerStores(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	earlier, err := server.API.Discovery.ServerResourcesForGroupVersion(c.crd.Spec.Group + "/v2")
	require.NoError(t, err)
	c.store("v2")
	behind := server.API
	behind.Discovery = fixedDiscovery{resources: earlier}
	_, err = behind.MigrateStorage(t.Context(), c.crd.Name)
	require.ErrorIs(t, err, kube.ErrRaced)
	assert.Equal(t, []string{"v1", "v2"}, c.storedVersions())

	report, err := server.API.MigrateStorage(t.Context(), c.crd.Name)
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{Removed: []string{"v1"}, CanDrop: true}, report)
}

func TestMigrateStorageFindsAWriteAfterTheTrim(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	require.NoError(t, c.apply("v1", "one", `{"size": 1, "note": "a"}`))
	c.store("v2")
	for range 2 {
		report, err := c.migrate(admin)
		require.NoError(t, err)
		assert.Equal(t, 1, report.Rewritten)
		assert.False(t, report.CanDrop)
		assert.Equal(t, map[string][]string{"v1": {"gitops"}}, report.Writers)
		require.NoError(t, c.apply("v1", "one", `{"size": 1, "note": "a"}`))
	}
	_, err := c.migrate(admin)
	require.NoError(t, err)
	c.dropV1()
	require.NoError(t, c.apply("v2", "one", `{"size": 2}`))
	assert.JSONEq(t, `{"size": 2}`, c.spec("v2", "one"))
}

func TestMigrateStorageLetsAnOldDefaultGo(t *testing.T) {
	t.Parallel()
	c := newCrates(t, `{type: object, properties: {size: {type: integer}, note: {type: string, default: none},
		tuning: {type: object, default: {}, properties: {level: {type: integer, default: 3}}}}}`, sizeOnly)
	c.create("plain", `{"size": 1}`)
	c.create("tuned", `{"size": 1, "tuning": {"level": 4}}`)
	c.store("v2")
	report, err := c.migrate(admin)
	require.ErrorIs(t, err, migrate.ErrLossy)
	require.ErrorContains(t, err, "/tuned")
	assert.Equal(t, 1, report.Rewritten)

	merge(t, c.crate("v1", "tuned"), `{"spec":{"tuning":null}}`)
	_, err = c.migrate(admin)
	require.NoError(t, err)
	c.dropV1()
	assert.JSONEq(t, `{"size": 1}`, c.spec("v2", "plain"))
}

func TestMigrateStorageMendsAnEntryOfADroppedVersion(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.store("v2")
	_, err := c.migrate(admin)
	require.NoError(t, err)
	c.create("late", `{"size": 1}`)
	c.dropV1()
	var status *apierrors.StatusError
	require.ErrorAs(t, c.apply("v2", "late", `{"extra": 1}`), &status)
	assert.EqualValues(t, http.StatusInternalServerError, status.Status().Code)

	_, err = c.migrate(admin)
	require.NoError(t, err)
	require.NoError(t, c.apply("v2", "late", `{"extra": 1}`))
	assert.True(t, apierrors.IsConflict(c.apply("v2", "late", `{"size": 2}`)), "the field kept its owner")
}

func TestMigrateStoragePagesPastConflictsAndDeletions(t *testing.T) {
	t.Parallel()
	const total = 520
	c := newCrates(t, freeForm, freeForm)
	for i := range total {
		c.create(fmt.Sprintf("c-%03d", i), `{"size": 1}`)
	}
	c.store("v2")

	var pages []int
	var writes atomic.Int32
	busy := interceptor.NewClient(counting(&writes), interceptor.Funcs{
		List: func(ctx context.Context, next client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			err := next.List(ctx, list, opts...)
			if len(pages) == 0 {
				merge(t, c.crate("v1", "c-001"), `{"spec":{"size":2}}`)
				assert.NoError(t, admin.Delete(ctx, c.crate("v1", "c-002")))
				assert.NoError(t, admin.Delete(ctx, c.crate("v1", "c-510")))
			} else {
				assert.Greater(t, int(writes.Load()), 2*499, "the first page is done before the second is read")
			}
			pages = append(pages, meta.LenList(list))
			return err
		},
	})
	report, err := c.migrate(busy)
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{Rewritten: total - 2, Removed: []string{"v1"}, Writers: testWrites}, report)
	assert.Equal(t, []int{500, 20}, pages)
	c.dropV1()
	assert.JSONEq(t, `{"size": 2}`, c.spec("v2", "c-001"))
	assert.NoError(t, c.apply("v2", "c-001", `{"extra": 1}`))
	assert.NoError(t, c.apply("v2", "c-519", `{"extra": 1}`))
}

func TestMigrateStorageLosesNoField(t *testing.T) {
	t.Parallel()
	c := newCrates(t, withNote, sizeOnly)
	c.create("plain", `{"size": 1}`)
	c.create("noted", `{"size": 1, "note": "keep me"}`)
	c.store("v2")

	report, err := c.migrate(admin)
	require.ErrorIs(t, err, migrate.ErrLossy)
	require.ErrorContains(t, err, "/noted")
	require.ErrorContains(t, err, `spec.note ("keep me")`)
	assert.Equal(t, "Lossy", upgradekit.Reason(err))
	assert.Equal(t, kube.StorageReport{Rewritten: 1, Writers: testWrites}, report)
	assert.Equal(t, []string{"v1", "v2"}, c.storedVersions())
	assert.JSONEq(t, `{"size": 1, "note": "keep me"}`, c.spec("v1", "noted"))

	c.stopServing(0)
	_, err = c.migrate(admin)
	require.ErrorIs(t, err, migrate.ErrLossy, "a version that is not served is judged by its schema")

	require.NoError(t, c.patchCRD(`[{"op": "add", "value": {"type": "string"},
		"path": "/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/note"}]`))
	_, err = c.migrate(admin)
	require.NoError(t, err)
	c.dropV1()
	assert.JSONEq(t, `{"size": 1, "note": "keep me"}`, c.spec("v2", "noted"))
}

func TestMigrateStorageThroughAWebhook(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.create("good", oddSpec)
	c.create("bad", `{"size": 1}`)
	url, certificate := serve(t, convertAllBut(t, "bad"))
	conversion := extensionsv1.CustomResourceConversion{Strategy: extensionsv1.WebhookConverter, Webhook: &extensionsv1.WebhookConversion{
		ClientConfig:             &extensionsv1.WebhookClientConfig{URL: &url, CABundle: certificate},
		ConversionReviewVersions: []string{"v1"},
	}}
	require.NoError(t, c.patchCRD(`[{"op": "add", "path": "/spec/conversion", "value": `+toJSON(t, conversion)+`}]`))
	c.store("v2")

	_, err := c.migrate(admin)
	require.ErrorContains(t, err, "cannot convert bad")
	assert.Equal(t, []string{"v1", "v2"}, c.storedVersions())

	url, _ = serve(t, convertAllBut(t, ""))
	require.NoError(t, c.patchCRD(`[{"op": "add", "path": "/spec/conversion/webhook/clientConfig/url", "value": "`+url+`"}]`))
	report, err := c.migrate(admin)
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{Rewritten: 2, Removed: []string{"v1"}, Writers: testWrites}, report)
	c.dropV1()
	assert.JSONEq(t, oddSpec, c.spec("v2", "good"))
}

func TestMigrateStorageTrimsNothingAfterARace(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.create("one", `{"size": 1}`)
	c.store("v2")
	_, err := c.migrate(beforeFirstWrite(func() {
		c.store("v1")
		c.store("v2")
	}))
	require.ErrorIs(t, err, kube.ErrRaced)
	assert.Equal(t, []string{"v1", "v2"}, c.storedVersions())
}

func TestMigrateStorageSurvivesEachCrash(t *testing.T) {
	t.Parallel()
	// Each crash needs a CRD of its own, and these settle side by side.
	const moments = 2*3 + 1 // the dry run, the write and the trim; then no crash
	fresh := make(chan *crates, moments)
	var installing sync.WaitGroup
	for range moments {
		installing.Go(func() {
			c := newCrates(t, freeForm, freeForm)
			assert.NoError(t, c.apply("v1", "one", oddSpec))
			c.store("v2")
			fresh <- c
		})
	}
	installing.Wait()
	close(fresh)

	withEachCrash(t, func(ctx context.Context, dying client.Client) {
		c := <-fresh
		require.NotNil(t, c, "more writes than expected")
		before := c.spec("v1", "one")
		_, _ = apiOf(dying).MigrateStorage(ctx, c.crd.Name)
		_, err := c.migrate(admin)
		require.NoError(t, err)
		c.dropV1()
		assert.Equal(t, before, c.spec("v2", "one"))
		assert.NoError(t, c.apply("v2", "one", `{"size": 2}`))
	})
	assert.Empty(t, fresh)
}

func TestMigrateStorageRefusesBadInput(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.store("v2")
	c.stopServing(1)
	_, err := c.migrate(admin)
	require.ErrorIs(t, err, kube.ErrInvalid)
	require.ErrorContains(t, err, "does not serve its storage version")

	_, err = apiOf(admin).MigrateStorage(t.Context(), "")
	require.ErrorIs(t, err, kube.ErrInvalid)
	_, err = kube.API{}.MigrateStorage(t.Context(), c.crd.Name)
	require.ErrorIs(t, err, kube.ErrInvalid)
	_, err = apiOf(admin).MigrateStorage(t.Context(), "none.example.com")
	assert.True(t, apierrors.IsNotFound(err), "%v", err)
}

func TestMigrateStorageClaimsNoDefault(t *testing.T) {
	t.Parallel()
	c := newCrates(t, withNote, `{type: object, properties: {size: {type: integer}, note: {type: string, default: none}}}`)
	require.NoError(t, c.apply("v1", "one", `{"size": 1}`))
	c.store("v2")

	var writes atomic.Int32
	_, err := c.migrate(aroundWrites(func(write func() error) error {
		if writes.Add(1) > 2 { // The dry run and the rewrite get through.
			return errForbidden
		}
		return write()
	}))
	require.Error(t, err)
	_, err = c.migrate(admin)
	require.NoError(t, err)
	c.dropV1()
	assert.NoError(t, c.apply("v2", "one", `{"size": 1, "note": "mine"}`))
}

func TestMigrateStorageKeepsTheOwnerOfARenamedField(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.convertWith(func(u *unstructured.Unstructured, version string) {
		from, to := []string{"spec", "size"}, []string{"spec", "scale", "replicas"}
		if version == "v1" {
			from, to = to, from
		}
		if value, found, _ := unstructured.NestedInt64(u.Object, from...); found {
			unstructured.RemoveNestedField(u.Object, from[:2]...)
			assert.NoError(t, unstructured.SetNestedField(u.Object, value, to...))
		}
	})
	require.NoError(t, c.apply("v1", "one", `{"size": 3, "note": "a"}`))
	c.store("v2")
	_, err := c.migrate(admin)
	require.NoError(t, err)
	c.dropV1()

	rival := client.ApplyConfigurationFromUnstructured(c.withSpec("v2", "one", `{"scale": {"replicas": 1}}`))
	err = admin.Apply(t.Context(), rival, client.FieldOwner("rival"))
	assert.True(t, apierrors.IsConflict(err), "%v", err)
	require.NoError(t, c.apply("v2", "one", `{"note": "a"}`))
	assert.NotContains(t, c.spec("v2", "one"), "replicas")
}

// An admission policy is how a cluster keeps clients off an old version.
func TestMigrateStorageNeedsNoWriteInTheOldVersion(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.create("one", `{"size": 1}`)
	c.store("v2")
	_, err := c.migrate(interceptor.NewClient(admin, interceptor.Funcs{
		Patch: func(ctx context.Context, next client.WithWatch, obj client.Object, p client.Patch, opts ...client.PatchOption) error {
			if obj.GetObjectKind().GroupVersionKind().Version == "v1" {
				return errForbidden
			}
			return next.Patch(ctx, obj, p, opts...)
		},
	}))
	assert.NoError(t, err)
}

// The fake client has an object in one version only.
func TestFakeMigrateStorage(t *testing.T) {
	var crd, crate unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: crates.example.com}, status: {storedVersions: [v1, v2]},
		spec: {group: example.com, names: {kind: Crate}, versions: [{name: v1, served: true}, {name: v2, served: true, storage: true}]}}`), &crd))
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: example.com/v2, kind: Crate, metadata: {name: one}}`), &crate))
	c := fake.NewClientBuilder().WithScheme(runtime.NewScheme()).WithObjects(&crd, &crate).Build()
	report, err := apiOf(c).MigrateStorage(t.Context(), crd.GetName())
	require.NoError(t, err)
	assert.Equal(t, kube.StorageReport{Rewritten: 1, Removed: []string{"v1"}, CanDrop: true}, report)
}

func TestMigrateStorageLosesNoFieldToAWebhook(t *testing.T) {
	t.Parallel()
	c := newCrates(t, freeForm, freeForm)
	c.convertWith(func(u *unstructured.Unstructured, _ string) { unstructured.RemoveNestedField(u.Object, "spec", "note") })
	c.create("noted", `{"size": 1, "note": "keep me"}`)
	c.store("v2")
	_, err := c.migrate(admin)
	require.ErrorIs(t, err, migrate.ErrLossy)
	assert.JSONEq(t, `{"size": 1, "note": "keep me"}`, c.spec("v1", "noted"))
}
