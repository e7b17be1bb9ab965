package apiclient

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
)

// FieldOwner is the field manager of this library's writes. It is not the operator's, so
// that its fields can be given up without touching those.
const FieldOwner = client.FieldOwner(managedfields.Manager)

// SetOwners sends a patch that changes only managedFields, locked on obj's resourceVersion.
// With no entries it changes nothing, but the server still stores the object anew.
func (a API) SetOwners(ctx context.Context, obj *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {ResourceVersion: obj.GetResourceVersion(), ManagedFields: entries},
	})
	if err != nil {
		return nil, err
	}
	reply := Blank(obj)
	return reply, a.Client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), append(options, FieldOwner)...)
}
