package migrate

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// Apply returns the migrated copy of obj, for the caller to save if
// [Result.Changed] is set. Effects do run, and run again if the copy is not
// saved. While a step waits, the copy is the last checkpoint; after an error it
// is obj itself. The error names the step and wraps its cause.
func (r *Registry[T]) Apply(ctx context.Context, obj T) (Result[T], error) {
	return r.inMemory(ctx, obj, pass[T]{})
}

// Preview is like [Registry.Apply], but passes over effects and lists them in
// [Result.NotPreviewed]. The copy's marker does not count them as done.
func (r *Registry[T]) Preview(ctx context.Context, obj T) (Result[T], error) {
	return r.inMemory(ctx, obj, pass[T]{preview: true})
}

func (r *Registry[T]) inMemory(ctx context.Context, obj T, p pass[T]) (Result[T], error) {
	p.Registry, p.result = r, Result[T]{Object: obj, To: r.target}
	if err := p.run(ctx); err != nil {
		return failed(Result[T]{Object: obj, From: p.result.From, To: r.target, NotPreviewed: p.result.NotPreviewed}, err)
	}
	return p.result, nil
}

func failed[T any](result Result[T], err error) (Result[T], error) {
	result.Outcome, result.Why = outcomeOf(err), err.Error()
	return result, err
}

// pass takes an object along its route, from checkpoint to checkpoint.
type pass[T any] struct {
	*Registry[T]
	store   Store[T] // nil: checkpoints stay in memory
	preview bool

	result  Result[T] // as of the last checkpoint
	marker  Marker    // as of the last checkpoint; see route.marker
	work    T         // a copy of result.Object, if hasWork
	hasWork bool
	batch   batch
	unsure  batch // a repair that may have landed; see reload
}

// batch is what happened since the last checkpoint.
type batch struct {
	done    []string // new to the marker
	applied []StepInfo
	notes   []Note
}

// run plans from result.Object and goes as far as it can.
func (p *pass[T]) run(ctx context.Context) error {
	if err := interrupted(ctx); err != nil {
		return err
	}
	rt, err := p.route(p.result.Object)
	if !p.result.Changed {
		p.result.From = rt.from
	}
	p.result.Outcome, p.result.Why = rt.outcome, rt.why
	if err != nil || rt.idle() {
		return err
	}
	p.marker, p.hasWork, p.batch = rt.marker, false, batch{}
	for i, s := range rt.steps {
		err := p.step(ctx, s)
		if wait := onlyWaiting(err); wait != nil {
			p.result.Outcome, p.result.Why, p.result.RetryAfter = OutcomeWaiting, wait.why, wait.retryAfter
			return nil
		}
		// After the last step, the final write is the checkpoint.
		if err == nil && i < len(rt.steps)-1 && s.Effect && p.batch.ran(s.ID) {
			err = p.checkpoint(ctx)
		}
		if err != nil {
			return err
		}
	}
	if len(p.result.NotPreviewed) > 0 {
		return p.checkpoint(ctx)
	}
	final := p.marker
	if !final.version.IsZero() {
		final = Marker{version: p.target, steps: final.steps, unknown: final.unknown}
	}
	return p.commit(ctx, final)
}

func (b batch) ran(id string) bool { return len(b.applied) > 0 && b.applied[len(b.applied)-1].ID == id }

func interrupted(ctx context.Context) error {
	err := ctx.Err()
	if cause := context.Cause(ctx); err != nil && !errors.Is(cause, err) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// step runs s on the working copy.
func (p *pass[T]) step(ctx context.Context, s *entry[T]) error {
	named := func(err error) error { return refuse.In(err, "step %q of %s", s.ID, s.Version) }
	if err := interrupted(ctx); err != nil {
		return named(err)
	}
	if err := p.copy(); err != nil {
		return err
	}
	wanted := true
	if s.When != nil {
		if err := protect(func() error { wanted = s.When(p.work); return nil }); err != nil {
			return named(err)
		}
	}
	if wanted && s.Effect {
		if p.preview {
			p.result.NotPreviewed = append(p.result.NotPreviewed, s.info())
			return nil
		}
		if err := p.checkpoint(ctx); err != nil {
			return err
		}
		if err := p.copy(); err != nil {
			return err
		}
	}
	again := p.marker.version.IsZero() || p.marker.has(s.ID)
	if !again {
		p.batch.done = append(p.batch.done, s.ID)
	}
	if !wanted {
		return nil
	}
	var before T
	if again {
		before = p.cfg.Clone(p.work)
	}
	notes := Notes{step: s.ID, config: &p.cfg}
	if err := protect(func() error { return s.Up(ctx, p.work, &notes) }); err != nil {
		return named(err)
	}
	if again && p.cfg.GetMarker(p.work) != p.cfg.GetMarker(before) {
		// The step overwrote the marker, and on a current object no new one follows.
		if m, err := ParseMarker(p.cfg.GetMarker(before)); err == nil {
			p.cfg.SetMarker(p.work, m)
		}
	}
	if !again || !p.cfg.Equal(before, p.work) {
		p.batch.applied = append(p.batch.applied, s.info())
	}
	p.batch.notes = append(p.batch.notes, notes.notes...)
	return nil
}

// copy makes the working copy, unless there is one.
func (p *pass[T]) copy() error {
	if p.hasWork {
		return nil
	}
	p.work, p.hasWork = p.cfg.Clone(p.result.Object), true
	a, b := reflect.ValueOf(p.result.Object), reflect.ValueOf(p.work)
	if (a.Kind() == reflect.Pointer || a.Kind() == reflect.Map) && a.Kind() == b.Kind() && a.UnsafePointer() == b.UnsafePointer() {
		return refuse.With(ErrInvalid, "Config.Clone returned its argument, want a deep copy")
	}
	return nil
}

// checkpoint commits the batch under the old version. The target tells an older
// binary to keep its hands off.
func (p *pass[T]) checkpoint(ctx context.Context) error {
	m := p.marker
	if m.version.Compare(p.target) < 0 {
		m.target = p.target
	}
	return p.commit(ctx, m)
}

// commit saves the working copy together with m and the batch's steps. An unset
// m leaves the object's marker as it is.
func (p *pass[T]) commit(ctx context.Context, m Marker) error {
	if err := p.copy(); err != nil {
		return err
	}
	stored := p.cfg.GetMarker(p.result.Object)
	if !m.version.IsZero() {
		m = m.with(p.batch.done)
		p.cfg.SetMarker(p.work, m)
		if p.cfg.GetMarker(p.result.Object) != stored {
			return refuse.With(ErrInvalid, "Config.Clone shares the marker with its argument, want a deep copy")
		}
		if got, err := p.markerOf(p.work); err != nil || !got.version.Equal(m.version) {
			return refuse.With(ErrInvalid, "Config.GetMarker returns %.100q after Config.SetMarker stored version %s", p.cfg.GetMarker(p.work), m.version)
		}
	}
	p.marker = m
	switch {
	case p.cfg.GetMarker(p.work) == stored && p.cfg.Equal(p.result.Object, p.work):
		if p.store != nil && len(p.batch.applied) == 0 {
			p.batch.notes = nil // Else a repeatable step would speak on every reconcile.
		}
		p.report()
		return nil
	case p.store == nil:
		p.saved(p.work)
		return nil
	}
	return p.write(ctx)
}

// saved moves the last checkpoint to obj.
func (p *pass[T]) saved(obj T) {
	p.result.Object, p.result.Changed, p.hasWork = obj, true, false
	p.report()
}

func (p *pass[T]) report() {
	if len(p.batch.applied) > 0 {
		p.result.Outcome = OutcomeMigrated
	}
	p.result.Applied = append(p.result.Applied, p.batch.applied...)
	p.result.Notes = append(p.result.Notes, p.batch.notes...)
	p.batch = batch{}
}
