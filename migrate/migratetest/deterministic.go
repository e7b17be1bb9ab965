package migratetest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// repetitions is how often a scenario is played to see whether it can end in two
// ways. Go starts a small map at a random one of eight slots, so two keys come in
// their usual order seven times in eight. The chance that all plays agree is then
// (7/8)^200 + (1/8)^200, or about 1 in 400 billion. With 20 it would be 1 in 14.
const repetitions = 200

// Deterministic fails if the same object can end in two ways, as it does when a
// step depends on map order. It names the first step whose result differs.
//
// Each object is migrated 200 times in one jump and, if there are
// [Suite.Releases], 200 times release by release. The runs must give equal objects
// and worlds, and must all finish or all need a person. Notes and the words of an
// error are not compared, and neither is a difference that a later step removes.
//
// A range over a map of two keys gives its rarer order once in eight runs, so an
// ordinary test mostly passes. This check misses it about once in 400 billion tries.
func (s Suite[T]) Deterministic() error {
	r, _, err := s.setup()
	if err == nil && len(s.Releases) > 0 {
		_, err = s.releases(r)
	}
	if err != nil {
		return err
	}
	proved := false
	err = s.eachObject(func(obj T) error {
		t, err := s.try(obj, jump[T]())
		if err != nil {
			return err
		}
		proved = proved || len(t.ran) > 0 || t.blocked != nil
		return s.blame(t, t.failure)
	})
	if err == nil && !proved {
		return refuse.With(ErrInvalid, "no object reaches a step; add one from an earlier release")
	}
	return err
}

// blame returns what a check found wrong with t, unless chance explains it.
func (s Suite[T]) blame(t *trial[T], finding error) error {
	return cmp.Or(s.ruleOutChance(t), finding)
}

// unproved says what the objects lack for a check, unless one may have stopped
// short by chance.
func (s Suite[T]) unproved(lack string) error {
	err := s.eachObject(func(obj T) error {
		t, err := s.try(obj, jump[T]())
		if err != nil {
			return err
		}
		return s.ruleOutChance(t)
	})
	return cmp.Or(err, refuse.With(ErrInvalid, "%s", lack))
}

// ruleOutChance fails if the object of a finished trial can end in two ways: in
// one jump, release by release, or in the trial's own scenario. A check calls it
// before it blames a path, a fault, a repeat or a file.
func (s Suite[T]) ruleOutChance(seen *trial[T]) error {
	scenarios := []scenario[T]{jump[T]()}
	if stops := s.stops(seen.start); len(stops) > 0 {
		scenarios = append(scenarios, stopover[T](stops))
	}
	if !slices.ContainsFunc(scenarios, seen.scenario.is) {
		scenarios = append(scenarios, seen.scenario)
	}
	for _, sc := range scenarios {
		if err := s.repeat(sc, seen); err != nil {
			return err
		}
	}
	return nil
}

// stops returns the releases on obj's way to the target. A fault gives none: not
// every check needs releases, and each has reported the faults that concern it.
func (s Suite[T]) stops(obj T) []semverx.Version {
	r, _, err := s.setup()
	if err != nil {
		return nil
	}
	releases, _ := s.releases(r)
	whole, _ := routeOf(r, releases, obj)
	return whole.stops
}

// repeat plays sc on seen's object until two trials end differently.
func (s Suite[T]) repeat(sc scenario[T], seen *trial[T]) error {
	sc.traced = true
	first, err := s.try(seen.start, sc)
	if err != nil {
		return err
	}
	for range repetitions - 1 {
		next, err := s.try(seen.start, sc)
		if err != nil {
			return err
		}
		if err := sameEnd(first, next); err != nil {
			return err
		}
	}
	// The odd one out may be too rare to come again.
	if sc.is(seen.scenario) {
		return sameEnd(first, seen)
	}
	return nil
}

// sameEnd compares two trials of one scenario.
func sameEnd[T any](a, b *trial[T]) error {
	if a.diff(a.end, b.end) == "" {
		return nil
	}
	culprit := "the migration"
	x, y := a.end, b.end
	if a.scenario.traced && b.scenario.traced {
		i := parting(a, b)
		if id := cmp.Or(a.traceAt(i).step, b.traceAt(i).step); id != "" {
			culprit = fmt.Sprintf("step %q", id)
			x, y = a.traceAt(i).state, b.traceAt(i).state
		}
	}
	// The message must not depend on which came first.
	diff := min(a.diff(x, y), a.diff(y, x))
	if diff == "" {
		diff = min(a.diff(a.end, b.end), a.diff(b.end, a.end))
	}
	return refuse.Lines(ErrViolation, "%s is not deterministic: two %s (- and +) end differently; "+
		"steps must not depend on map order, a clock or chance, and Setup must make a new world each time%s", culprit, a.scenario.name, diff)
}

// parting returns the place in their traces where two trials part for good. They
// may have differed before, as when one step lists a map and the next sorts the list.
func parting[T any](a, b *trial[T]) int {
	agreed := 0
	for i := range min(len(a.trace), len(b.trace)) {
		x, y := a.trace[i], b.trace[i]
		if x.step != y.step {
			break
		}
		if a.diff(x.state, y.state) == "" {
			agreed = i + 1
		}
	}
	return agreed
}

// stepResult is what one run of a step left behind.
type stepResult[T any] struct {
	step string
	state[T]
}

// record adds a step's result to the trace, if the trial keeps one.
func (t *trial[T]) record(step string, obj T, err error) {
	if t.scenario.traced {
		t.trace = append(t.trace, stepResult[T]{step, state[T]{t.cfg.Clone(obj), t.world(), err}})
	}
}

// traceAt returns the ith result. Past the last there is only the trial's end.
func (t *trial[T]) traceAt(i int) stepResult[T] {
	if i < len(t.trace) {
		return t.trace[i]
	}
	return stepResult[T]{state: t.end}
}
