package storageversion

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
)

// Report is kube.StorageReport, which it converts to.
type Report struct {
	Rewritten int
	Removed   []string
	CanDrop   bool
	Writers   map[string][]string
}

// Server migrates storage through an API.
type Server struct{ apiclient.API }

// Migrate is kube.API.MigrateStorage.
func (a Server) Migrate(ctx context.Context, crdName string) (Report, error) {
	if err := a.Validate(); err != nil {
		return Report{}, err
	}
	if crdName == "" {
		return Report{}, refuse.Invalid("MigrateStorage needs the name of a CRD, such as widgets.example.com")
	}
	crd, err := a.readCRD(ctx, crdName)
	if err != nil {
		return Report{}, err
	}
	storage := storageVersion(crd)
	old := slices.DeleteFunc(slices.Clone(crd.Status.StoredVersions), func(v string) bool { return v == storage.Name })
	if len(old) == 0 && !storage.Served {
		return Report{}, nil
	}
	r, err := newRewriter(a.API, crd, old)
	if err != nil {
		return Report{}, err
	}
	if len(old) > 0 {
		if err := a.awaitServers(ctx, crd); err != nil {
			return Report{}, err
		}
	}
	report, err := r.rewriteAll(ctx)
	if err != nil {
		return report, err
	}
	if len(old) > 0 {
		if err := apiclient.OnConflict(func() error { return a.trim(ctx, crd) }); err != nil {
			return report, err
		}
		report.Removed = old
	}
	report.CanDrop = len(report.Writers) == 0
	if report.Rewritten > 0 || len(old) > 0 {
		log.FromContext(ctx).Info("Migrated the storage", "crd", crdName, "objects", report.Rewritten, "removed", old, "writers", report.Writers)
	}
	return report, nil
}

// untypedCRD spares the caller from adding CRDs to the client's scheme.
func untypedCRD(name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	u.SetName(name)
	return u
}

func (a Server) readCRD(ctx context.Context, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	u, err := apiclient.Fresh(ctx, a.API, untypedCRD(name))
	if err != nil {
		return nil, fmt.Errorf("reading CRD %q: %w", name, err)
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, crd)
}

func storageVersion(crd *apiextensionsv1.CustomResourceDefinition) apiextensionsv1.CustomResourceDefinitionVersion {
	for _, v := range crd.Spec.Versions {
		if v.Storage {
			return v
		}
	}
	return apiextensionsv1.CustomResourceDefinitionVersion{}
}

// awaitServers waits until the storage version is in force. An API server learns of a
// change to the CRD through a watch, and until then goes on storing the old version.
//
// The server that we write through shows its storage version in discovery. The other servers
// of a control plane cannot be asked, so they get a margin after the change.
func (a Server) awaitServers(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	const margin = 3 * time.Second // The times are whole seconds, so this is two at least.
	var pause time.Duration
	for _, e := range crd.ManagedFields {
		if e.Subresource == "" && e.Time != nil {
			pause = max(pause, margin-time.Since(e.Time.Time))
		}
	}
	if err := apiclient.Sleep(ctx, min(pause, margin)); err != nil || a.Discovery == nil {
		return err
	}
	storage := storageVersion(crd).Name
	served, err := a.Discovery.ServerResourcesForGroupVersion(crd.Spec.Group + "/" + storage)
	if err != nil {
		return fmt.Errorf("asking the server which version of %s it stores: %w", crd.Name, err)
	}
	for _, resource := range served.APIResources {
		for _, version := range crd.Status.StoredVersions {
			if version != storage && resource.StorageVersionHash == storageVersionHash(crd, version) {
				return fmt.Errorf("%w: the server still stores %s in version %s", refuse.ErrRaced, crd.Name, version)
			}
		}
	}
	return nil
}

// storageVersionHash is what discovery shows for a storage version.
func storageVersionHash(crd *apiextensionsv1.CustomResourceDefinition, version string) string {
	sum := sha256.Sum256([]byte(crd.Spec.Group + "/" + version + "/" + crd.Spec.Names.Kind))
	return base64.StdEncoding.EncodeToString(sum[:8])
}

// trim leaves only the storage version in status.storedVersions, unless the spec is
// no longer the one that the objects were rewritten under. Comparing the storage
// version alone would miss a change that was taken back.
func (a Server) trim(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	now, err := a.readCRD(ctx, crd.Name)
	if err != nil {
		return err
	}
	storage := storageVersion(crd).Name
	if now.UID != crd.UID || now.Generation != crd.Generation || storageVersion(now).Name != storage {
		return fmt.Errorf("%w: CRD %s changed while its objects were rewritten, so its storage version may have too", refuse.ErrRaced, crd.Name)
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]string{"resourceVersion": now.ResourceVersion},
		"status":   map[string][]string{"storedVersions": {storage}},
	})
	if err != nil {
		return err
	}
	if err := a.Client.Status().Patch(ctx, untypedCRD(crd.Name), client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("trimming the stored versions of %s: %w", crd.Name, err)
	}
	return nil
}
