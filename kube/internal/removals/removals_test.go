// Package removals_test compares preflight's table of removed APIs with the lifecycle
// methods of k8s.io/api, which the root module must not import.
package removals_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
)

// moduleMinor is the release of k8s.io/api in go.mod. A later removal is only a plan there.
const moduleMinor = 35

// lifecycle is the minors from a type's methods. Each is 0 if there is no such method.
type lifecycle struct{ introduced, removed int }

func lifecycles(t *testing.T) map[schema.GroupVersionKind]lifecycle {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, clientgoscheme.AddToScheme(scheme))
	require.NoError(t, apiextensionsv1.AddToScheme(scheme))
	require.NoError(t, apiextensionsv1beta1.AddToScheme(scheme))
	all := map[schema.GroupVersionKind]lifecycle{}
	for gvk, typ := range scheme.AllKnownTypes() {
		var l lifecycle
		object := reflect.New(typ).Interface()
		if o, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
			_, l.introduced = o.APILifecycleIntroduced()
		}
		if o, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, l.removed = o.APILifecycleRemoved()
		}
		// A list goes with its items, and a few lists' own methods are stale.
		if !strings.HasSuffix(gvk.Kind, "List") {
			all[gvk] = l
		}
	}
	return all
}

// removal walks through each minor up to the module's, and returns the finding that
// blocks. It is zero if there is none.
func removal(t *testing.T, apiVersion, kind string) preflight.Finding {
	t.Helper()
	var versions []semverx.Version
	for minor := range uint64(moduleMinor + 1) {
		versions = append(versions, semverx.New(1, minor, 0))
	}
	findings, err := preflight.RemovedAPIs(preflight.API{APIVersion: apiVersion, Kind: kind})(versions)
	require.NoError(t, err)
	findings = slices.DeleteFunc(findings, func(f preflight.Finding) bool { return f.Action == preflight.Warns })
	if len(findings) == 0 {
		return preflight.Finding{}
	}
	require.Len(t, findings, 1)
	require.True(t, findings[0].Blocks)
	return findings[0]
}

func TestRemovalsMatchTheLifecycleMethods(t *testing.T) {
	removed := 0
	for gvk, l := range lifecycles(t) {
		want := 0
		if l.removed > 0 && l.removed <= moduleMinor {
			want = l.removed
			removed++
		}
		if l.removed == 0 && strings.Contains(gvk.Version, "alpha") {
			continue // The older alpha types have no such methods.
		}
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		for _, name := range []string{gvk.Kind, resource.Resource} {
			got := removal(t, gvk.GroupVersion().String(), name).At.Minor()
			assert.Equal(t, uint64(want), got, "the removal of %s %s", gvk.GroupVersion(), name)
		}
	}
	assert.Greater(t, removed, 50, "the lifecycle methods were not found")
}

var replacement = regexp.MustCompile(`(\S+) \(served since 1\.\d+\)`)

func TestReplacementsAreServedAfterTheHop(t *testing.T) {
	all := lifecycles(t)
	checked := 0
	for gvk, old := range all {
		if old.removed == 0 || old.removed > moduleMinor {
			continue
		}
		why := removal(t, gvk.GroupVersion().String(), gvk.Kind).Why
		named := replacement.FindAllStringSubmatch(why, -1)
		for _, match := range named {
			l, exists := all[schema.FromAPIVersionAndKind(match[1], gvk.Kind)]
			assert.True(t, exists, why)
			assert.LessOrEqual(t, l.introduced, old.removed, why)
			assert.True(t, l.removed == 0 || l.removed > old.removed, why)
			checked++
		}
		// Only a rollback was dropped without a successor.
		assert.Equal(t, gvk.Kind == "DeploymentRollback", len(named) == 0, why)
	}
	assert.Greater(t, checked, 50)
}
