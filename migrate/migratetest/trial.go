package migratetest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/textdiff"
	"github.com/upgradekit/upgradekit/migrate"
)

// maxRuns is how often a waiting step is tried.
const maxRuns = 100

// trial is the life of one object in a world of its own.
type trial[T any] struct {
	cfg   migrate.Config[T]
	steps []migrate.Step[T]
	world World
	store *Store[T]

	// around, if set, is called in place of each step's Up.
	around func(ctx context.Context, step migrate.Step[T], obj T, notes *migrate.Notes) error

	ran     []string // the ID of each step whose Up succeeded
	blocked error    // from the last run, if it needs a person
}

func (s Suite[T]) newTrial(obj T) (*trial[T], error) {
	r, world, err := s.setup()
	if err != nil {
		return nil, err
	}
	if world == nil {
		world = func() string { return "" }
	}
	return &trial[T]{cfg: r.Config(), steps: r.Steps(), world: world, store: NewStore(r.Config(), obj)}, nil
}

// registry returns the registry as a release had it. The later steps can stay,
// as they never run.
func (t *trial[T]) registry(release string) (*migrate.Registry[T], error) {
	var steps []migrate.Step[T]
	for _, step := range t.steps {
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
			return err
		}
		steps = append(steps, watched)
	}
	cfg := t.cfg
	cfg.Target = release
	return migrate.New(cfg, steps...)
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
	obj     T
	world   string
	blocked error
}

func (t *trial[T]) state() state[T] { return state[T]{t.store.Object(), t.world(), t.blocked} }

// reference returns an undisturbed trial and its end. It makes two, so that what
// differs from run to run is not blamed on a fault or a path.
func (s Suite[T]) reference(obj T) (*trial[T], state[T], error) {
	var (
		t    *trial[T]
		ends [2]state[T]
		err  error
	)
	for i := range ends {
		if t, err = s.newTrial(obj); err == nil {
			err = t.run(t.cfg.Target)
		}
		if err != nil {
			return nil, state[T]{}, err
		}
		ends[i] = t.state()
	}
	if diff := t.diff(ends[0], ends[1]); diff != "" {
		err = refuse.With(ErrViolation, "two undisturbed runs (- and +) end differently; "+
			"Setup must make a new world each time, and steps must not depend on a clock, chance or map order%s", diff)
	}
	return t, ends[1], err
}

// diff returns "" for equal states, and otherwise lines to append to a message.
func (t *trial[T]) diff(want, got state[T]) string {
	var out strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&out, "\n%s:\n%s", title, strings.TrimSuffix(body, "\n"))
		}
	}
	if (want.blocked == nil) != (got.blocked == nil) {
		section("outcome", "-"+ending(want.blocked)+"\n+"+ending(got.blocked))
	}
	if !t.cfg.Equal(want.obj, got.obj) {
		section("object", objectDiff(want.obj, got.obj))
	}
	section("world", textDiff(want.world, got.world))
	return out.String()
}

func ending(blocked error) string {
	if blocked == nil {
		return "finished"
	}
	return "blocked: " + blocked.Error()
}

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
		return diff
	}
	return textdiff.Lines(a, b)
}

// objectDiff explains how two unequal objects differ. It is never "".
func objectDiff[T any](a, b T) string {
	x, errX := textdiff.YAML(a)
	y, errY := textdiff.YAML(b)
	if errX == nil && errY == nil && x != y {
		return textdiff.Lines(x, y)
	}
	return "Config.Equal finds a difference that JSON does not show\n" + textdiff.Lines(dump(a), dump(b))
}
