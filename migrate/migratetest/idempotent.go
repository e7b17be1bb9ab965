package migratetest

import (
	"context"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/migrate"
)

// Idempotent checks that the steps which may run twice can. An effect is run
// again on the object as it was checkpointed, and must leave the object and the
// world as its first run did. A repeatable step is run on its own output and on
// the finished object, and must change nothing.
func (s Suite[T]) Idempotent() error {
	needed, proved := false, false
	doubled := scenario[T]{
		name: "runs that repeat their steps",
		play: func(t *trial[T]) error {
			d := doubler[T]{trial: t}
			err := d.runWith(d.twice)
			if err == nil && t.blocked == nil {
				err = d.runWith(d.onFinished)
			}
			proved = proved || d.repeated
			return err
		},
	}
	err := s.eachObject(func(obj T) error {
		t, err := s.try(obj, doubled)
		if err != nil {
			return err
		}
		if t.failure != nil {
			return s.blame(t, t.failure)
		}
		for _, step := range t.steps {
			needed = needed || step.Effect || step.Repeatable
		}
		return nil
	})
	if err == nil && needed && !proved {
		return s.unproved("no object gets through an effect or a repeatable step; add one that does")
	}
	return err
}

// doubler repeats the steps of a trial from within its run, where they see the
// very object and world that they would in production.
type doubler[T any] struct {
	*trial[T]
	repeated  bool
	violation error // kept apart, as a run forgives a step that asks for a person
}

func (d *doubler[T]) runWith(around func(context.Context, migrate.Step[T], T, *migrate.Notes) error) error {
	d.around = around
	if err := d.run(d.cfg.Target); d.violation == nil {
		return err
	}
	return d.violation
}

func (d *doubler[T]) twice(ctx context.Context, step migrate.Step[T], obj T, notes *migrate.Notes) error {
	checkpointed := d.cfg.Clone(obj)
	err := step.Up(ctx, obj, notes)
	switch {
	case err == nil && step.Effect:
		return d.again(ctx, step, checkpointed, obj, notes, "on the checkpointed object")
	case err == nil && step.Repeatable:
		return d.again(ctx, step, obj, obj, notes, "on its own output")
	}
	return err
}

func (d *doubler[T]) onFinished(ctx context.Context, step migrate.Step[T], obj T, notes *migrate.Notes) error {
	return d.again(ctx, step, obj, obj, notes, "on the finished object")
}

// again runs step on a copy of input. That must give output, in an unchanged world.
func (d *doubler[T]) again(ctx context.Context, step migrate.Step[T], input, output T, notes *migrate.Notes, where string) error {
	d.repeated = true
	want := state[T]{obj: d.cfg.Clone(output), world: d.world()}
	var (
		obj T
		err error
	)
	for range maxRuns {
		obj = d.cfg.Clone(input)
		err = nil
		if step.When == nil || step.When(obj) {
			err = step.Up(ctx, obj, notes)
		}
		if !isWait(err) {
			break
		}
	}
	d.record(step.ID, obj, err)
	if err != nil {
		d.violation = refuse.With(ErrViolation, "step %q fails when run again %s: %w", step.ID, where, err)
	} else if diff := d.diff(want, state[T]{obj: d.cfg.Clone(obj), world: d.world()}); diff != "" {
		d.violation = refuse.Lines(ErrViolation, "step %q makes a difference (+) when run again %s%s", step.ID, where, diff)
	} else {
		return nil
	}
	return ErrViolation
}
