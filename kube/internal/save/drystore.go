package save

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/migrate"
)

// DryStore is a store whose commits are dry runs. The server never gets a checkpoint,
// so each is tried as a change of the object that it does have.
type DryStore[T client.Object] struct {
	writer *Writer[T]
	stored T        // what the server has
	latest T        // what it would have by now
	Paths  []string // at which the two differ
	failed bool     // a dry run did, so stored may be out of date
}

// NewDryStore returns a store for one object.
func NewDryStore[T client.Object](w *Writer[T], obj T) *DryStore[T] {
	return &DryStore[T]{writer: w, stored: obj, latest: obj}
}

// Reload implements the method of a migrate.Store, without writing.
func (s *DryStore[T]) Reload(ctx context.Context, obj T) (T, error) {
	if s.failed {
		stored, err := s.writer.Reload(ctx, obj)
		if err != nil {
			return obj, err
		}
		*s = DryStore[T]{writer: s.writer, stored: stored, latest: stored}
	}
	return apiclient.Clone(s.latest), nil
}

// Stage implements [migrate.Stager]. Its Commit only notes what would be stored.
func (s *DryStore[T]) Stage(ctx context.Context, write migrate.Write[T]) (migrate.Staged[T], error) {
	if len(s.Paths) > 0 {
		write.Replay = nil // It lacks the steps before the last checkpoint.
	}
	write.Before = s.stored
	staged, err := s.writer.Stage(ctx, write)
	s.failed = err != nil
	staged.Commit = func(context.Context) (T, error) {
		s.latest = staged.Predicted
		from, errFrom := fields.Of(s.stored)
		to, errTo := fields.Of(s.latest)
		s.Paths = fields.Changed(fields.Content(from), fields.Content(to))
		return s.latest, errors.Join(errFrom, errTo)
	}
	return staged, err
}

// Commit implements the method of a migrate.Store, without writing.
func (s *DryStore[T]) Commit(ctx context.Context, before, after T) (T, error) {
	staged, err := s.Stage(ctx, plainWrite(before, after))
	if err != nil {
		return before, err
	}
	return staged.Commit(ctx)
}
