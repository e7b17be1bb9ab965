package migratetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/internal/textdiff"
	"github.com/upgradekit/upgradekit/migrate"
)

// maxRuns is how often a waiting step is tried.
const maxRuns = 100

// scenario is something that happens to an object, and can be played again.
type scenario[T any] struct {
	name   string // of its runs, for a message
	play   func(*trial[T]) error
	asJSON bool // objects also differ if only their JSON does
	traced bool // keep each step's result, which costs a snapshot of the world
}

func (sc scenario[T]) is(other scenario[T]) bool {
	return sc.name == other.name && sc.asJSON == other.asJSON
}

// jump goes straight to the target.
func jump[T any]() scenario[T] {
	return scenario[T]{name: "undisturbed runs", play: func(t *trial[T]) error { return t.run(t.cfg.Target) }}
}

// trial is the life of one object in a world of its own.
type trial[T any] struct {
	start    T
	scenario scenario[T]
	cfg      migrate.Config[T]
	steps    []migrate.Step[T]
	world    World
	store    *Store[T]

	// around, if set, is called in place of each step's Up.
	around func(ctx context.Context, step migrate.Step[T], obj T, notes *migrate.Notes) error

	ran     []string // the ID of each step whose Up succeeded
	trace   []stepResult[T]
	blocked error // from the last run, if it needs a person
	failure error // from the scenario
	end     state[T]
}

// try plays sc on obj in a new world. The error is only for a Setup that fails.
func (s Suite[T]) try(obj T, sc scenario[T]) (*trial[T], error) {
	r, world, err := s.setup()
	if err != nil {
		return nil, err
	}
	if world == nil {
		world = func() string { return "" }
	}
	t := &trial[T]{start: obj, scenario: sc, cfg: r.Config(), steps: r.Steps(), world: world, store: NewStore(r.Config(), obj)}
	t.failure = sc.play(t)
	end := t.store.Object()
	if t.failure == nil && t.blocked == nil {
		end = t.view(end)
	}
	t.end = state[T]{end, t.world(), cmp.Or(t.failure, t.blocked)}
	return t, nil
}

// view returns obj as the operator reads it, or as it is if that is refused.
func (t *trial[T]) view(obj T) T {
	if !slices.ContainsFunc(t.steps, isInMemory) {
		return obj
	}
	t.around = nil
	r, err := t.registry(t.cfg.Target)
	if err != nil {
		t.failure = err
		return obj
	}
	view, _, err := r.View(context.Background(), obj)
	switch {
	case err == nil:
		return view
	case errors.Is(err, migrate.ErrManual):
		t.blocked = err
	default:
		t.failure = refuse.With(ErrViolation, "making the view: %w", err)
	}
	return obj
}

func isInMemory[T any](step migrate.Step[T]) bool { return step.InMemory }

// registry returns the registry as a release had it. The later steps can stay,
// as they never run.
func (t *trial[T]) registry(release string) (*migrate.Registry[T], error) {
	var steps []migrate.Step[T]
	for _, step := range t.steps {
		steps = append(steps, t.watched(step))
	}
	cfg := t.cfg
	cfg.Target = release
	return migrate.New(cfg, steps...)
}

// watched returns a step that also tells the trial what it does.
func (t *trial[T]) watched(step migrate.Step[T]) migrate.Step[T] {
	watched := step
	watched.Up = func(ctx context.Context, obj T, notes *migrate.Notes) (err error) {
		if t.around != nil {
			err = t.around(ctx, step, obj, notes)
		} else {
			err = step.Up(ctx, obj, notes)
		}
		if err == nil {
			t.ran = append(t.ran, step.ID)
		}
		t.record(step.ID, obj, err)
		return err
	}
	if step.When != nil {
		watched.When = func(obj T) bool {
			wanted := step.When(obj)
			if !wanted {
				t.record(step.ID, obj, nil)
			}
			return wanted
		}
	}
	return watched
}

// run reconciles as that release would, through waits and crashes, until the
// object is done or needs a person.
func (t *trial[T]) run(release string) error {
	r, err := t.registry(release)
	if err != nil {
		return err
	}
	var result migrate.Result[T]
	for range maxRuns {
		t.store.Restart()
		result, err = r.Run(context.Background(), t.store, t.store.Object())
		switch {
		case errors.Is(err, ErrCrashed), result.Outcome == migrate.OutcomeWaiting:
		case err == nil, errors.Is(err, migrate.ErrManual):
			t.blocked = err
			return nil
		default:
			return refuse.With(ErrViolation, "migrating to %s: %w", release, err)
		}
	}
	return refuse.With(ErrViolation, "migrating to %s: still waiting after %d runs: %s", release, maxRuns, result.Why)
}

// state is an object and its world at one moment.
type state[T any] struct {
	obj   T
	world string
	err   error // what stopped it there
}

// reference returns an undisturbed trial for others to be compared with. It makes
// two, as a Setup that shares its world may show it only in the first.
func (s Suite[T]) reference(obj T) (*trial[T], error) {
	first, err := s.try(obj, jump[T]())
	if err != nil {
		return nil, err
	}
	second, err := s.try(obj, jump[T]())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(sameEnd(first, second), first.failure); err != nil {
		return nil, s.blame(first, err)
	}
	return first, nil
}

// diff returns "" for equal states, and otherwise lines to append to a message.
func (t *trial[T]) diff(want, got state[T]) string {
	var out strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&out, "\n%s:\n%s", title, strings.TrimSuffix(body, "\n"))
		}
	}
	if outcome(want.err) != outcome(got.err) {
		section("outcome", "-"+ending(want.err)+"\n+"+ending(got.err))
	}
	if !t.cfg.Equal(want.obj, got.obj) || t.scenario.asJSON && !bytes.Equal(jsonOf(want.obj), jsonOf(got.obj)) {
		section("object", objectDiff(want.obj, got.obj))
	}
	section("world", textDiff(want.world, got.world))
	return out.String()
}

// outcome says in a word how a step or a trial ended.
func outcome(err error) string {
	switch {
	case err == nil:
		return "finished"
	case errors.Is(err, ErrViolation):
		return "failed"
	case errors.Is(err, migrate.ErrManual):
		return "blocked"
	case isWait(err):
		return "waiting"
	}
	return "failed"
}

func ending(err error) string {
	if err == nil {
		return outcome(err)
	}
	return outcome(err) + ": " + text.Escape(err.Error())
}

func isWait(err error) bool { return errors.Is(err, migrate.ErrWaiting) }

// textDiff does not remark on a missing last newline, unless that is the
// difference.
func textDiff(a, b string) string {
	ended := func(s string) string {
		if s == "" || strings.HasSuffix(s, "\n") {
			return s
		}
		return s + "\n"
	}
	if diff := textdiff.Lines(ended(a), ended(b)); diff != "" {
		return escapeLines(diff)
	}
	return escapeLines(textdiff.Lines(a, b))
}

// objectDiff explains how two unequal objects differ. It is never "".
func objectDiff[T any](a, b T) string {
	x, errX := textdiff.YAML(a)
	y, errY := textdiff.YAML(b)
	if errX == nil && errY == nil && x != y {
		return textDiff(x, y)
	}
	return "Config.Equal finds a difference that JSON does not show\n" + textdiff.Lines(dump(a), dump(b))
}
