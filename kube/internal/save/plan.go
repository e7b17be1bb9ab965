package save

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/losses"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/migrate"
)

// change is one write of a migration, as it was planned.
type change[T client.Object] struct {
	before, after T
	losses.Write
	// These are the objects of Write, with all their metadata.
	stored, sent, known, wanted fields.Object
	// send makes the request.
	send  request
	heirs managedfields.Heirs

	dryReply  *unstructured.Unstructured // nil if the server does not say, as the fake client does not
	verdict   losses.Verdict
	predicted T
	notes     []string
	trimmed   bool // a reply had more than the dry run, and that was taken out once
}

// plan works out a write, and makes sure that the server would keep all of it.
func (w *Writer[T]) plan(ctx context.Context, write migrate.Write[T]) (*change[T], error) {
	c, err := w.newChange(ctx, write)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", migrate.ErrRejected, err)
	}
	if key, ok := fields.OnlyAnnotation(c.known, c.wanted); ok && managedfields.IsMarker(c.after.GetAnnotations()[key]) {
		return c, w.planMarker(ctx, c, key)
	}
	return c, w.planSteps(ctx, c)
}

func (w *Writer[T]) newChange(ctx context.Context, write migrate.Write[T]) (*change[T], error) {
	errs := []error{w.API.Validate()}
	of := func(obj T) fields.Object {
		whole, err := fields.Of(obj)
		errs = append(errs, err)
		return whole
	}
	c := &change[T]{before: write.Before, after: write.After, known: of(write.Before), wanted: of(write.After), predicted: apiclient.Clone(write.After)}
	c.Known = fields.Content(c.known)
	c.Wanted = fields.Content(c.wanted)
	c.Allowed = losses.AllowedFor(w.AllowLoss, c.before)
	c.IsPlain = func(path fields.Path, zero any) bool {
		typed, err := c.typed(path.Set(c.wanted, zero))
		return err == nil && reflect.DeepEqual(fields.WithoutMetadata(typed), fields.WithoutMetadata(c.Wanted))
	}
	c.ReplayWith = func(path fields.Path, value any) fields.Object {
		obj, err := Decode(&unstructured.Unstructured{Object: path.Set(c.known, value)}, c.before)
		if err != nil || write.Replay == nil || write.Replay(ctx, obj) != nil {
			return nil
		}
		whole, _ := fields.Of(obj) // Without it there is no telling either.
		return fields.WithoutMetadata(fields.Content(whole))
	}
	for _, r := range write.Repairs {
		c.Repairs = append(c.Repairs, migrate.Change[fields.Object]{Before: fields.Content(of(r.Before)), After: fields.Content(of(r.After))})
	}
	if c.before.GetResourceVersion() == "" {
		errs = append(errs, errors.New("the object has no resourceVersion to lock the write on"))
	}
	if fields.StatusDiffers(c.known, c.wanted) {
		errs = append(errs, errors.New("a step changed the status, which the server would ignore; set it in Migrator.SetStatus"))
	}
	return c, errors.Join(errs...)
}

// typed returns the content of an object as the Go type sees it.
func (c *change[T]) typed(whole fields.Object) (fields.Object, error) {
	obj, err := Decode(&unstructured.Unstructured{Object: whole}, c.before)
	if err != nil {
		return nil, err
	}
	typed, err := fields.Of(obj)
	return fields.Content(typed), err
}

func (c *change[T]) reply(u *unstructured.Unstructured) losses.Reply {
	typed, _ := c.typed(u.Object) // What does not fit the type is compared as it is.
	return losses.Reply{Whole: fields.Content(u.Object), Typed: typed}
}

func (c *change[T]) setObjects(stored, sent fields.Object) {
	c.stored = stored
	c.sent = sent
	c.Stored = fields.Content(stored)
	c.Sent = fields.Content(sent)
	c.Lacks = lacking(stored, c.before)
}

// planMarker plans a write of the marker alone. Most releases make no other, so the object
// is read only if the dry run's reply gives cause to doubt that it is the whole of it.
func (w *Writer[T]) planMarker(ctx context.Context, c *change[T], key string) error {
	if err := checkFirstMarker(c, key); err != nil {
		return err
	}
	marker := c.after.GetAnnotations()[key]
	patch, _ := json.Marshal(map[string]metav1.ObjectMeta{ // Strings cannot fail.
		"metadata": {ResourceVersion: c.before.GetResourceVersion(), Annotations: map[string]string{key: marker}},
	})
	c.send = func(ctx context.Context, options ...client.PatchOption) (*unstructured.Unstructured, error) {
		return w.patch(ctx, c.before, client.RawPatch(types.MergePatchType, patch), options...)
	}
	reply, err := c.send(ctx, client.DryRunAll)
	if err != nil || reply.GetResourceVersion() == "" {
		return err
	}
	path := fields.Path{"metadata", "annotations", key}
	stored := path.Set(reply.Object, path.Get(c.known))
	asKnown := reflect.DeepEqual(fields.WithoutMetadata(c.reply(reply).Typed), fields.WithoutMetadata(c.Known))
	unknown, _ := unknownFields(reply.Object, c.before) // What the type lacks, only the server knows.
	if !asKnown || len(unknown) > 0 || managedfields.OwnsAbsent(reply) || w.has(c.before) {
		stored, err = w.whole(ctx, c.before)
		if err != nil {
			return err
		}
	}
	c.setObjects(stored, path.Set(stored, marker))
	return w.verify(ctx, c, reply)
}

// planSteps plans a write that lays the steps' changes over all that is stored.
func (w *Writer[T]) planSteps(ctx context.Context, c *change[T]) error {
	stored, err := w.whole(ctx, c.before)
	if err != nil {
		return err
	}
	c.send = func(ctx context.Context, options ...client.PatchOption) (*unstructured.Unstructured, error) {
		return w.replace(ctx, c.before, stored, c.sent, options...)
	}
	var merged fields.Merged
	var reply *unstructured.Unstructured
	// A field that the type lacks, or a zero that it omits, follows its value. If the CRD has
	// no room for that in the new place, the second try leaves behind what may be left.
	for _, leave := range []bool{false, true} {
		merged = fields.Merge(stored, c.known, c.wanted, fields.Type{Lacks: lacking(stored, c.before), LeaveOmitted: leave})
		if f, found := c.firstNotAllowed(merged.Stranded); found {
			return losses.Refusal(f.Path, "%s is not in the Go type, and nothing says where the step has put the value around it; "+
				"add the field to the type, or remove it from the object", f)
		}
		if leave {
			merged.Object = fields.Without(merged.Object, slices.DeleteFunc(slices.Clone(merged.Moved), func(f fields.Field) bool { return !c.Allowed.Has(f.Path) }))
		}
		if reflect.DeepEqual(merged.Object, c.sent) {
			break
		}
		c.setObjects(stored, merged.Object)
		reply, err = c.send(ctx, client.DryRunAll)
		if !isUnknownField(err) {
			break
		}
	}
	if f, found := c.firstNotAllowed(merged.Moved); found && isUnknownField(err) {
		return losses.Refusal(f.Path, "%s is not in the Go type, and was moved there with the value around it; "+
			"add the field to the CRD there, or remove it from the object: %w", f, err)
	}
	if err != nil || reply.GetResourceVersion() == "" {
		return err
	}
	c.heirs = managedfields.HeirsOfMoves(&unstructured.Unstructured{Object: stored}, c.sent, c.Repairs)
	return w.verify(ctx, c, reply)
}

func (c *change[T]) firstNotAllowed(all []fields.Field) (fields.Field, bool) {
	for _, f := range all {
		if !c.Allowed.Has(f.Path) {
			return f, true
		}
	}
	return fields.Field{}, false
}

// lacking returns a test of whether stored has a field of some name that like's type lacks.
func lacking(stored fields.Object, like client.Object) func(key string) bool {
	unknown := sync.OnceValues(func() ([]error, error) { return unknownFields(stored, like) })
	return func(key string) bool {
		const mostReported = 100
		errs, err := unknown()
		return err != nil || len(errs) >= mostReported || slices.ContainsFunc(errs, func(err error) bool {
			var field strictjson.FieldError
			return errors.As(err, &field) && strings.HasSuffix("."+field.FieldPath(), "."+key)
		})
	}
}

func unknownFields(obj fields.Object, like client.Object) ([]error, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return strictjson.UnmarshalStrict(data, apiclient.Blank(like), strictjson.DisallowUnknownFields)
}

func isUnknownField(err error) bool {
	return errors.Is(err, migrate.ErrRejected) && strings.Contains(err.Error(), "unknown field")
}

// checkFirstMarker keeps Config.MarkSkipped from writing to an object that is
// being deleted. A checkpoint is let through: with it, Skip did not hold.
func checkFirstMarker[T client.Object](c *change[T], key string) error {
	if c.before.GetDeletionTimestamp() == nil || c.before.GetAnnotations()[key] != "" {
		return nil
	}
	m, err := migrate.ParseMarker(c.after.GetAnnotations()[key])
	if err == nil && m.Target().IsZero() {
		return fmt.Errorf("%w: the object is being deleted", migrate.ErrRejected)
	}
	return err
}
