package apiclient

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
)

// FieldOwner is the field manager of a migration's writes. It is not the
// operator's, so that its claims can be given up without touching those.
const FieldOwner = client.FieldOwner(managedfields.Manager)

// Disown gives up the ownership of all that migrations wrote to obj, but
// the marker. Otherwise an owner who uses server-side apply would get a conflict
// on changing a field that a step has set. It returns the object as stored.
//
// applied says that the object is known to have had a manager that applies.
func Disown[T client.Object](ctx context.Context, a API, obj T, applied bool) (T, error) {
	entries, given := managedfields.WithoutOurs(obj)
	if given.Empty() || len(entries) == 0 { // To the server an empty list means no change.
		return obj, nil
	}
	if !applied && !managedfields.HasApplier(obj) && managedfields.OthersOwn(obj, given) {
		return obj, nil
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {ResourceVersion: obj.GetResourceVersion(), ManagedFields: entries},
	})
	if err != nil {
		return obj, err
	}
	stored := Blank(obj)
	if err := a.Client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch), FieldOwner); err != nil {
		return obj, Classify(err)
	}
	return stored, nil
}
