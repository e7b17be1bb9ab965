package walkthrough

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/kubetest"
	"github.com/upgradekit/upgradekit/migrate"
)

// story is one cache, whose manifest is in git and is applied on the server.
type story struct {
	*testing.T
	api kube.API
}

var storyKey = client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "story"}

// sync applies a spec, and returns the generation.
func (s story) sync(spec string) (int64, error) {
	u := &unstructured.Unstructured{}
	manifest := `{"apiVersion":"example.com/v1","kind":"Cache","metadata":{"namespace":"default","name":"story"},"spec":{"image":"cache:1"` + spec + `}}`
	require.NoError(s, u.UnmarshalJSON([]byte(manifest)))
	err := s.api.Client.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("gitops"))
	return u.GetGeneration(), err
}

func (s story) mustSync(spec string) int64 {
	s.Helper()
	generation, err := s.sync(spec)
	require.NoError(s, err)
	return generation
}

func (s story) stored() *Cache {
	cache := &Cache{}
	require.NoError(s, s.api.Reader.Get(s.Context(), storyKey, cache))
	return cache
}

// reconcile runs a release once, and returns the replicas of the StatefulSet.
func (s story) reconcile(registry *migrate.Registry[*Cache]) int32 {
	s.Helper()
	r := &CacheReconciler{Client: s.api.Client, api: s.api, migrator: kube.Migrator[*Cache]{API: s.api, Registry: registry, SetStatus: setStatus}}
	_, err := r.Reconcile(s.Context(), ctrl.Request{NamespacedName: storyKey})
	require.NoError(s, err)
	set := &appsv1.StatefulSet{}
	require.NoError(s, s.api.Reader.Get(s.Context(), storyKey, set))
	return *set.Spec.Replicas
}

// changeCRD patches the schema of the spec, and waits until the server refuses what it should.
func (s story) changeCRD(operation, refused string) {
	s.Helper()
	crd := &unstructured.Unstructured{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	crd.SetName("caches.example.com")
	patch := strings.ReplaceAll("["+operation+"]", "SPEC", "/spec/versions/0/schema/openAPIV3Schema/properties/spec")
	require.NoError(s, s.api.Client.Patch(s.Context(), crd, client.RawPatch(types.JSONPatchType, []byte(patch))))
	dry := s
	dry.api.Client = client.NewDryRunClient(s.api.Client)
	require.Eventually(s, func() bool {
		_, err := dry.sync(refused)
		return err != nil
	}, time.Minute, 50*time.Millisecond)
}

func release(t *testing.T, version, oldest string, steps ...migrate.Step[*Cache]) *migrate.Registry[*Cache] {
	t.Helper()
	config := kube.MigrationConfig(version, "example.com/migrated", lastHandledBy)
	config.AllowRollback = true
	config.Oldest = oldest
	if oldest != "" {
		config.Retired = []string{"save-replicas"}
	}
	registry, err := migrate.New(config, steps...)
	require.NoError(t, err)
	return registry
}

func TestARenameFromStartToEnd(t *testing.T) {
	cluster, err := kubetest.Start(t.Context(), kubetest.Options{CRDs: []string{"crd.yaml"}})
	require.NoError(t, err)
	defer func() { require.NoError(t, cluster.Stop()) }()
	s := story{t, cluster.API}
	renaming := release(t, "1.1.0", "", sizeToReplicas)

	first := s.mustSync(`,"size":5`)
	for range 3 {
		assert.EqualValues(t, 5, s.reconcile(renaming))
		assert.Equal(t, first, s.mustSync(`,"size":5`), "a self-healing sync finds nothing to heal")
	}
	assert.EqualValues(t, 5, s.stored().Spec.Size, "release 1.0.0 can still read it")

	s.mustSync(``)
	assert.EqualValues(t, 3, s.reconcile(renaming), "removing the field from git unsets it")

	s.mustSync(`,"size":5,"replicas":9`)
	assert.EqualValues(t, 3, s.reconcile(renaming), "fields that disagree change nothing")
	assert.Contains(t, meta.FindStatusCondition(s.stored().Status.Conditions, kube.ConditionStalled).Message, "size and replicas disagree")

	s.mustSync(`,"size":5`)
	s.changeCRD(`{"op":"add","path":"SPEC/x-kubernetes-validations","value":[{"rule":"!(has(self.size) && has(self.replicas))"}]}`, `,"size":5,"replicas":5`)
	assert.EqualValues(t, 5, s.reconcile(renaming))
	s.mustSync(`,"size":5`)

	for size, registry := range []*migrate.Registry[*Cache]{release(t, "1.2.0", "", sizeToReplicas), renaming, release(t, "1.2.0", "", sizeToReplicas)} {
		s.mustSync(fmt.Sprint(`,"size":`, size+6))
		assert.EqualValues(t, size+6, s.reconcile(registry), "forward, back and forward again")
	}

	saved := sizeToReplicas
	saved.ID = "save-replicas"
	saved.Version = "1.3.0"
	saved.InMemory = false
	saved.Repeatable = true
	assert.EqualValues(t, 8, s.reconcile(release(t, "1.3.0", "", sizeToReplicas, saved)))
	assert.Equal(t, CacheSpec{Image: "cache:1", Replicas: 8}, s.stored().Spec)

	s.mustSync(`,"replicas":9`)
	s.changeCRD(`{"op":"remove","path":"SPEC/x-kubernetes-validations"},{"op":"remove","path":"SPEC/properties/size"}`, `,"size":5`)
	assert.EqualValues(t, 9, s.reconcile(release(t, "1.4.0", "1.3.0")))
}
