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

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/managedfields"
	"github.com/upgradekit/upgradekit/migrate"
)

// plan works out the write, and makes sure that the server would keep all of it.
func (w *Writer[T]) plan(ctx context.Context, before, after T) (*change[T], error) {
	known, errKnown := fields.Of(before)
	wanted, errWanted := fields.Of(after)
	if err := errors.Join(w.API.Validate(), errKnown, errWanted); err != nil {
		return nil, fmt.Errorf("%w: %w", migrate.ErrRejected, err)
	}
	if before.GetResourceVersion() == "" {
		return nil, fmt.Errorf("%w: the object has no resourceVersion to lock the write on", migrate.ErrRejected)
	}
	if fields.StatusDiffers(known, wanted) {
		return nil, fmt.Errorf("%w: a step changed the status, which the server would ignore; set it in Migrator.SetStatus", migrate.ErrRejected)
	}
	c := &change[T]{before: before, after: after, predicted: apiclient.Clone(after)}
	if key, ok := fields.OnlyAnnotation(known, wanted); ok && managedfields.IsMarker(after.GetAnnotations()[key]) {
		c.markerKey = key
		return c, checkFirstMarker(c)
	}

	var err error
	c.stored, err = w.whole(ctx, before)
	if err != nil {
		return nil, err
	}
	goType := fields.Type{Lacks: lacking(c.stored, before)}
	reply, err := w.dryRun(ctx, c, fields.Merge(c.stored, known, wanted, goType))
	if isUnknownField(err) {
		// A zero that the type omits may have followed its value into a place that lacks it.
		goType.LeaveOmitted = true
		if plain := fields.Merge(c.stored, known, wanted, goType); !reflect.DeepEqual(plain, c.merged) {
			reply, err = w.dryRun(ctx, c, plain)
		}
	}
	if err != nil {
		return nil, c.explain(err)
	}
	if reply.GetResourceVersion() == "" {
		return c, nil // The fake client's answer is blank.
	}
	c.cleared, err = w.clearsInAnswer(ctx, c, reply)
	if err != nil {
		return nil, err
	}
	if err := c.checkReply(reply); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(fields.Content(reply.Object), fields.Content(c.stored)) {
		c.predicted = apiclient.Clone(before) // At most the owners of fields would change.
		return c, nil
	}
	c.predicted, err = Decode(reply, before)
	return c, err
}

// dryRun makes merged the content of c, and returns what the server would store.
func (w *Writer[T]) dryRun(ctx context.Context, c *change[T], merged fields.Merged) (*unstructured.Unstructured, error) {
	c.merged = merged
	if len(merged.Stranded) > 0 {
		return nil, fmt.Errorf("%w: %s is not in the Go type, and nothing says where the step has put the value around it; "+
			"add the field to the type, or remove it from the object", migrate.ErrLossy, merged.Stranded[0])
	}
	return w.replace(ctx, c.before, c.stored, merged.Object, client.DryRunAll)
}

// lacking returns a test of whether stored has a field of some name that like's type lacks.
func lacking(stored fields.Object, like client.Object) func(key string) bool {
	unknown := sync.OnceValues(func() ([]error, error) {
		data, err := json.Marshal(stored)
		if err != nil {
			return nil, err
		}
		return strictjson.UnmarshalStrict(data, apiclient.Blank(like), strictjson.DisallowUnknownFields)
	})
	return func(key string) bool {
		const mostReported = 100
		errs, err := unknown()
		return err != nil || len(errs) >= mostReported || slices.ContainsFunc(errs, func(err error) bool {
			var field strictjson.FieldError
			return errors.As(err, &field) && strings.HasSuffix("."+field.FieldPath(), "."+key)
		})
	}
}

// clearsInAnswer reports whether the server drops fields that c leaves alone, and
// only because of c: as it drops the node ports of a Service that changes its type.
// A webhook that does not know a field drops it from an empty write too.
func (w *Writer[T]) clearsInAnswer(ctx context.Context, c *change[T], reply *unstructured.Unstructured) (bool, error) {
	_, untouched := fields.Split(c.stored, c.merged.Object)
	if _, found := fields.Lost(untouched, reply.Object); !found {
		return false, nil
	}
	control, err := w.replace(ctx, c.before, c.stored, c.stored, client.DryRunAll)
	if errors.Is(err, migrate.ErrRejected) {
		return false, nil // There is no telling, so it counts as a loss.
	}
	if err != nil {
		return false, err
	}
	_, found := fields.Lost(untouched, control.Object)
	return !found, nil
}

func isUnknownField(err error) bool {
	return errors.Is(err, migrate.ErrRejected) && strings.Contains(err.Error(), "unknown field")
}

// checkFirstMarker keeps Config.MarkSkipped from writing to an object that is
// being deleted. A checkpoint is let through: with it, Skip did not hold.
func checkFirstMarker[T client.Object](c *change[T]) error {
	if c.before.GetDeletionTimestamp() == nil || c.before.GetAnnotations()[c.markerKey] != "" {
		return nil
	}
	m, err := migrate.ParseMarker(c.after.GetAnnotations()[c.markerKey])
	if err == nil && m.Target().IsZero() {
		return fmt.Errorf("%w: the object is being deleted", migrate.ErrRejected)
	}
	return err
}

// explain turns the refusal of a field that no step knew of into a loss.
func (c *change[T]) explain(err error) error {
	if isUnknownField(err) && len(c.merged.Moved) > 0 {
		return fmt.Errorf("%w: %s is not in the Go type, and was moved there with the value around it; "+
			"add the field to the CRD there, or remove it from the object: %w", migrate.ErrLossy, c.merged.Moved[0], err)
	}
	return err
}

func (c *change[T]) checkReply(reply *unstructured.Unstructured) error {
	set, untouched := fields.Split(c.stored, c.merged.Object)
	lost, found := fields.Lost(set, reply.Object)
	if !found && !c.cleared {
		lost, found = fields.Lost(untouched, reply.Object)
	}
	if !found {
		return nil
	}
	return fmt.Errorf("%w: the server drops %s; upgrade the mutating or conversion webhook that does not know the field, "+
		"or add it to the CRD's storage version", migrate.ErrLossy, lost)
}
