package migrate

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/waiting"
)

// Apply returns the migrated copy of obj. If [Result.Changed] is set, save it with
// a write that is locked on its resourceVersion. While a step waits, the copy is
// the last checkpoint; after an error it is obj itself. The error names the step
// and wraps its cause.
//
// Effects do run. They run again if the copy is not saved or a later step fails,
// so with effects prefer [Registry.Run].
func (r *Registry[T]) Apply(ctx context.Context, obj T) (Result[T], error) {
	return r.inMemory(ctx, obj, pass[T]{})
}

// Preview is like [Registry.Apply], but skips effects and lists them in
// [Result.NotPreviewed]. The copy's marker does not count them as done.
func (r *Registry[T]) Preview(ctx context.Context, obj T) (Result[T], error) {
	return r.inMemory(ctx, obj, pass[T]{preview: true})
}

func (r *Registry[T]) inMemory(ctx context.Context, obj T, p pass[T]) (Result[T], error) {
	p.Registry = r
	p.result = Result[T]{Object: obj, To: r.target}
	if err := p.run(ctx); err != nil {
		return failed(Result[T]{Object: obj, From: p.result.From, To: r.target, NotPreviewed: p.result.NotPreviewed}, err)
	}
	return p.result, nil
}

func failed[T any](result Result[T], err error) (Result[T], error) {
	result.Outcome = outcomeOf(err)
	result.Why = err.Error()
	return result, err
}

// pass takes an object along its route, from checkpoint to checkpoint.
//
// Invariant: result describes the last checkpoint and nothing later. All that
// has happened since is in work and batch, so dropping those two undoes it.
type pass[T any] struct {
	*Registry[T]
	store   Store[T] // nil: checkpoints stay in memory
	preview bool

	result  Result[T] // as of the last checkpoint
	marker  Marker    // as of the last checkpoint; see route.marker
	work    T         // a copy of result.Object, if hasWork
	hasWork bool
	batch   batch[T]
	unsure  batch[T] // a repair that may have landed; see reload
	due     bool     // the route has a step that runs only once
	fresh   bool     // result.Object came from the store, and no effect has run since
}

// batch is what happened since the last checkpoint.
type batch[T any] struct {
	tried   []*entry[T] // for a Stager
	done    []string    // new to the marker
	applied []StepInfo
	notes   []Note
	repairs []Change[T] // only for a Stager
}

// run plans from result.Object and goes as far as it can.
//
// Invariant: a step's changes and its ID are saved together, and an effect has a
// checkpoint on each side. With pure steps a, b and c and an effect E, from 1.0
// to 2.0:
//
//	run a, b   save {version 1.0, steps a b, target 2.0}
//	run E      save {version 1.0, steps a b E, target 2.0}
//	run c      save {version 2.0, steps a b E c}
//
// So a crash repeats at most one effect, and never a pure step that was saved.
func (p *pass[T]) run(ctx context.Context) error {
	if err := interrupted(ctx); err != nil {
		return err
	}
	rt, err := p.route(p.result.Object)
	if !p.result.Changed {
		p.result.From = rt.from
	}
	p.result.Outcome = rt.outcome
	p.result.Why = rt.why
	if err != nil || rt.idle() {
		return err
	}
	p.marker = rt.marker
	p.due = slices.ContainsFunc(rt.steps, func(s *entry[T]) bool { return !s.Repeatable })
	p.dropWork()

	for i, s := range rt.steps {
		err := p.step(ctx, s)
		wait := waiting.Only(err)
		if wait != nil {
			p.result.Outcome = OutcomeWaiting
			p.result.Why = wait.Why
			p.result.Step = s.ID
			p.result.RetryAfter = wait.RetryAfter
			return nil
		}
		// After the last step, the final write is the checkpoint.
		last := i == len(rt.steps)-1
		if err == nil && s.Effect && p.batch.ran(s.ID) && !last {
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

func (b batch[T]) ran(id string) bool {
	return len(b.applied) > 0 && b.applied[len(b.applied)-1].ID == id
}

func interrupted(ctx context.Context) error {
	err := ctx.Err()
	cause := context.Cause(ctx)
	if err != nil && !errors.Is(cause, err) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// step runs s on the working copy, and adds it to the batch. After an error the
// batch is never saved.
func (p *pass[T]) step(ctx context.Context, s *entry[T]) error {
	if err := interrupted(ctx); err != nil {
		return s.named(err)
	}
	if err := p.copy(); err != nil {
		return err
	}
	wanted, err := s.wanted(p.work)
	if err != nil {
		return s.named(err)
	}
	if wanted && s.Effect {
		if p.preview {
			p.result.NotPreviewed = append(p.result.NotPreviewed, s.info())
			return nil
		}
		if err := p.beforeEffect(ctx); err != nil {
			return err
		}
	}
	// Only a repeatable step comes here again. It counts as applied if it repairs something.
	again := p.marker.version.IsZero() || p.marker.has(s.ID)
	if !again {
		p.batch.done = append(p.batch.done, s.ID)
	}
	_, staging := p.store.(Stager[T])
	if staging && (wanted || !s.Effect) {
		p.batch.tried = append(p.batch.tried, s)
	}
	if !wanted {
		return nil
	}
	var before T
	if again || s.Repeatable && staging {
		before = p.cfg.Clone(p.work)
	}
	notes, err := p.up(ctx, s, p.work)
	if err != nil {
		return s.named(err)
	}
	if again {
		p.keepMarker(before)
	}
	if !again || !p.cfg.Equal(before, p.work) {
		p.batch.applied = append(p.batch.applied, s.info())
		if s.Repeatable && staging {
			p.batch.repairs = append(p.batch.repairs, Change[T]{before, p.cfg.Clone(p.work)})
		}
	}
	p.batch.notes = append(p.batch.notes, notes...)
	return nil
}

// beforeEffect saves what has happened so far, and makes sure that the effect
// starts from the object as it is stored now.
func (p *pass[T]) beforeEffect(ctx context.Context) error {
	if err := p.checkpoint(ctx); err != nil {
		return err
	}
	if p.store != nil && !p.fresh {
		if err := p.refresh(ctx); err != nil {
			return err
		}
	}
	p.fresh = false
	return p.copy()
}

// keepMarker puts back a marker that a repeatable step has overwritten, since on
// a current object no new one follows.
func (p *pass[T]) keepMarker(before T) {
	text := p.cfg.GetMarker(before)
	if p.cfg.GetMarker(p.work) == text {
		return
	}
	m, err := ParseMarker(text)
	if err == nil {
		p.cfg.SetMarker(p.work, m)
	}
}

// copy makes the working copy, unless there is one.
func (p *pass[T]) copy() error {
	if p.hasWork {
		return nil
	}
	p.work = p.cfg.Clone(p.result.Object)
	p.hasWork = true
	a, b := reflect.ValueOf(p.result.Object), reflect.ValueOf(p.work)
	if (a.Kind() == reflect.Pointer || a.Kind() == reflect.Map) && a.Kind() == b.Kind() && a.UnsafePointer() == b.UnsafePointer() {
		return refuse.With(ErrInvalid, "Config.Clone returned its argument, want a deep copy")
	}
	return nil
}

// dropWork goes back to the last checkpoint.
func (p *pass[T]) dropWork() {
	p.hasWork = false
	p.batch = batch[T]{}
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

// commit saves the working copy together with m and the batch's steps, unless
// that would change nothing. An unset m leaves the object's marker as it is.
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
		got, err := p.markerOf(p.work)
		if err != nil || !got.version.Equal(m.version) {
			return refuse.With(ErrInvalid, "Config.GetMarker returns %.100q after Config.SetMarker stored version %s", p.cfg.GetMarker(p.work), m.version)
		}
	}
	p.marker = m
	switch {
	case p.cfg.GetMarker(p.work) == stored && p.cfg.Equal(p.result.Object, p.work):
		if p.store != nil && len(p.batch.applied) == 0 {
			p.batch.notes = nil // Otherwise a repeatable step would speak on every reconcile.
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
	p.result.Object = obj
	p.result.Changed = true
	p.hasWork = false
	p.fresh = true
	p.report()
}

// report moves the batch into the result.
func (p *pass[T]) report() {
	if len(p.batch.applied) > 0 {
		p.result.Outcome = OutcomeMigrated
	}
	p.result.Applied = append(p.result.Applied, p.batch.applied...)
	p.result.Notes = append(p.result.Notes, p.batch.notes...)
	p.batch = batch[T]{}
}
