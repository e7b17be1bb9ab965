package migratetest

import (
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// CrashEverywhere injects each [Fault] at each write of each object's migration,
// one a trial, and lets the migration carry on. It checks that the object and the
// world end as they do without the fault.
func (s Suite[T]) CrashEverywhere() error {
	proved := false
	err := s.eachObject(func(obj T) error {
		ref, err := s.reference(obj)
		if err != nil {
			return err
		}
		writes := ref.store.Writes()
		proved = proved || writes > 0 && len(ref.ran) > 0
		for n := 1; n <= writes; n++ {
			for _, f := range allFaults() {
				if err := s.survives(ref, n, f); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && !proved {
		return s.unproved("no object gets through a step; add one from an earlier release")
	}
	return err
}

// survives checks that ref's object ends as it did there, despite f at write n.
func (s Suite[T]) survives(ref *trial[T], n int, f Fault) error {
	fault := fmt.Sprintf("%s at write %d of %d", f, n, ref.store.Writes())
	t, err := s.try(ref.start, scenario[T]{
		name: "runs with " + fault,
		play: func(t *trial[T]) error {
			t.store.Inject(n, f)
			return t.run(t.cfg.Target)
		},
	})
	if err != nil {
		return err
	}
	err = t.failure
	if diff := t.diff(ref.end, t.end); err == nil && diff != "" {
		err = refuse.Lines(ErrViolation, "it ends differently without the fault (-) and with it (+)%s%s", repeats(ref.ran, t.ran), diff)
	}
	if err != nil {
		return s.blame(t, refuse.In(err, "%s", fault))
	}
	return nil
}

// repeats names the suspects: the steps that ran more often than usual.
func repeats(usual, ran []string) string {
	extra := slices.Clone(ran)
	for _, id := range usual {
		if i := slices.Index(extra, id); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		}
	}
	if len(extra) == 0 {
		return ""
	}
	return fmt.Sprintf("; steps that ran again: %q", extra)
}
