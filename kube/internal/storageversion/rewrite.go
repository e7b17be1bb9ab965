package storageversion

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
)

// rewriter rewrites the objects of one CRD.
type rewriter struct {
	api     apiclient.API
	storage schema.GroupVersionKind
	old     []string                                          // the other versions that objects may be stored in
	others  []apiextensionsv1.CustomResourceDefinitionVersion // the other served versions
	webhook bool                                              // converts between them
}

func newRewriter(a apiclient.API, crd *apiextensionsv1.CustomResourceDefinition, old []string) (*rewriter, error) {
	storage := storageVersion(crd)
	if !storage.Served {
		return nil, refuse.Invalid("CRD %s does not serve its storage version %s, so its objects cannot be written whole", crd.Name, storage.Name)
	}
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	r := &rewriter{api: a, storage: kind.WithVersion(storage.Name), old: old}
	r.webhook = crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	for _, v := range crd.Spec.Versions {
		switch {
		case v.Storage:
		case v.Served:
			r.others = append(r.others, v)
		case slices.Contains(old, v.Name) && !r.webhook && v.Schema != nil && storage.Schema != nil:
			// No request shows what an object holds in this version, so the schemas decide.
			field := fields.OnlyInSchema(v.Schema.OpenAPIV3Schema, storage.Schema.OpenAPIV3Schema, "")
			if field != "" {
				return nil, fmt.Errorf("%w: version %s has %s and %s does not; serve %s, so that each object can be checked",
					migrate.ErrLossy, v.Name, refuse.Plain(field), storage.Name, v.Name)
			}
		}
	}
	return r, nil
}

// rewriteAll goes on after a failure, so that one run finds them all.
func (r *rewriter) rewriteAll(ctx context.Context) (report Report, err error) {
	const mostNamed = 10
	var named []error
	failed := 0
	pages := apiclient.Pager{API: r.api, Kind: r.storage, Size: apiclient.DefaultPageSize}
	for !pages.Done {
		page, err := pages.Next(ctx)
		if err != nil {
			return report, fmt.Errorf("listing %s: %w", r.storage.Kind, err)
		}
		page = slices.DeleteFunc(page, func(obj unstructured.Unstructured) bool {
			found := report.addWriters(&obj, r.storage.Version)
			return !found && len(r.old) == 0
		})
		errs := make([]error, len(page))
		workqueue.ParallelizeUntil(ctx, apiclient.DefaultWorkers, len(page), func(i int) { errs[i] = r.rewrite(ctx, &page[i]) })
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		for i, err := range errs {
			switch {
			case err == nil:
				report.Rewritten++
			case !errors.Is(err, migrate.ErrGone):
				failed++
				key := client.ObjectKeyFromObject(&page[i])
				log.FromContext(ctx).Error(err, "Storage migration", "object", key)
				if len(named) < mostNamed {
					named = append(named, fmt.Errorf("%s: %w", key, err))
				}
			}
		}
	}
	if failed > 0 {
		first := errors.Join(named...)
		return report, upgradekit.Refuse(upgradekit.Reason(first), "%d of %d objects were not rewritten: %w", failed, failed+report.Rewritten, first)
	}
	return report, nil
}

// addWriters adds the field managers of obj that wrote through another version, and reports whether it has any.
func (r *Report) addWriters(obj client.Object, storage string) (found bool) {
	for _, e := range obj.GetManagedFields() {
		version := path.Base(e.APIVersion)
		if version == storage {
			continue
		}
		found = true
		if r.Writers == nil {
			r.Writers = map[string][]string{}
		}
		if i, known := slices.BinarySearch(r.Writers[version], e.Manager); !known {
			r.Writers[version] = slices.Insert(r.Writers[version], i, e.Manager)
		}
	}
	return found
}

// rewrite stores one object again, unless that would lose a field.
//
// Invariant: the write is locked on the resourceVersion that was checked. It names
// no field of the object, so nulls and unknown fields stay as they are.
func (r *rewriter) rewrite(ctx context.Context, listed *unstructured.Unstructured) error {
	obj := listed
	return apiclient.OnConflict(func() error {
		var err error
		// The pager may have listed another version.
		if obj.GroupVersionKind() != r.storage {
			obj, err = r.read(ctx, r.storage, listed)
			if err != nil {
				return err
			}
		}
		current := obj
		obj = &unstructured.Unstructured{} // Another try reads it again.
		return r.rewriteOnce(ctx, current)
	})
}

func (r *rewriter) rewriteOnce(ctx context.Context, obj *unstructured.Unstructured) error {
	views, err := r.oldViews(ctx, obj)
	if err != nil {
		return err
	}
	var converted []*unstructured.Unstructured
	if r.webhook {
		converted = views // Without one, no field has another name.
	}
	entries := managedfields.MoveToVersion(obj, converted)
	if err := r.check(ctx, obj, views, entries); err != nil {
		return err
	}
	stored, err := r.write(ctx, obj, entries)
	if err != nil {
		return err
	}
	// The server counts the storage version's defaults as set by this write.
	if entries := managedfields.Disowned(stored, nil); entries != nil {
		_, err = r.write(ctx, stored, entries)
	}
	return err
}

// oldViews returns the object in each served version that it may be stored in, and in each
// that may give other names to the fields of its managers.
func (r *rewriter) oldViews(ctx context.Context, obj *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	var views []*unstructured.Unstructured
	for _, v := range r.others {
		written := slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return path.Base(e.APIVersion) == v.Name })
		if !slices.Contains(r.old, v.Name) && (!r.webhook || !written) {
			continue
		}
		view, err := r.read(ctx, r.storage.GroupKind().WithVersion(v.Name), obj)
		switch {
		case err == nil:
			views = append(views, view)
		case !errors.Is(err, migrate.ErrGone): // The write will tell. The fake client has only one version.
			return nil, err
		}
	}
	return views, nil
}

// check asks the server what it would keep of the object, as each version sees it. Only
// a webhook's versions need a dry run each, as otherwise fields keep their names.
func (r *rewriter) check(ctx context.Context, obj *unstructured.Unstructured, views []*unstructured.Unstructured, entries []metav1.ManagedFieldsEntry) error {
	lost := fields.Missing
	if r.webhook {
		lost = fields.Lost // Its Go types leave out zero values, and lose nothing by that.
	}
	var reply *unstructured.Unstructured
	for _, view := range append([]*unstructured.Unstructured{obj}, views...) {
		version := view.GroupVersionKind().Version
		if view != obj && !slices.Contains(r.old, version) {
			continue
		}
		if reply == nil || r.webhook {
			var err error
			reply, err = r.write(ctx, view, entries, client.DryRunAll)
			if err != nil {
				return fmt.Errorf("dry run in version %s: %w", version, err)
			}
		}
		if reply.GetResourceVersion() == "" {
			continue // The fake client's answer is blank.
		}
		field, found := lost(r.chosen(view), reply.Object)
		if found {
			return fmt.Errorf("%w: %s of version %s would be dropped; add it to version %s or to the webhook that drops it, or move its value first",
				migrate.ErrLossy, field, version, r.storage.Version)
		}
	}
	return nil
}

// chosen returns what someone may have chosen to put in a view. An old version's defaults
// are not that: the server fills them in on each read, and any write drops them.
func (r *rewriter) chosen(view *unstructured.Unstructured) fields.Object {
	content := fields.WithoutMetadata(view.Object)
	for _, v := range r.others {
		if v.Name == view.GroupVersionKind().Version && v.Schema != nil {
			content = fields.WithoutDefaults(content, v.Schema.OpenAPIV3Schema).(fields.Object)
		}
	}
	return content
}

// read returns the object of like's name in a version.
func (r *rewriter) read(ctx context.Context, kind schema.GroupVersionKind, like client.Object) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	err := r.api.Reader.Get(ctx, client.ObjectKeyFromObject(like), u)
	return u, classifyRewrite(err, like)
}

// write sends a patch that changes only managedFields. The server encodes the result
// in the storage version, and saves it if the bytes differ.
func (r *rewriter) write(ctx context.Context, obj *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry, options ...client.PatchOption) (*unstructured.Unstructured, error) {
	reply, err := r.api.SetOwners(ctx, obj, entries, options...)
	return reply, classifyRewrite(err, obj)
}

// classifyRewrite takes a 404 for a vanished object only if it is about that object.
// A version that is not served gives one too, and its objects are still there.
func classifyRewrite(err error, obj client.Object) error {
	var status *apierrors.StatusError
	if apierrors.IsNotFound(err) && errors.As(err, &status) {
		details := status.Status().Details
		if details == nil || details.Name != obj.GetName() || apierrors.IsUnexpectedServerError(err) {
			return err
		}
	}
	return apiclient.Classify(err)
}
