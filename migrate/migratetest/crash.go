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
		ref, want, err := s.reference(obj)
		if err != nil {
			return err
		}
		writes := ref.store.Writes()
		proved = proved || writes > 0 && len(ref.ran) > 0
		for n := 1; n <= writes; n++ {
			for _, f := range allFaults() {
				if err := s.survives(obj, n, f, ref.ran, want); err != nil {
					return refuse.In(err, "%s at write %d of %d", f, n, writes)
				}
			}
		}
		return nil
	})
	if err == nil && !proved {
		return refuse.With(ErrInvalid, "no object gets through a step; add one from an earlier release")
	}
	return err
}

func (s Suite[T]) survives(obj T, n int, f Fault, usual []string, want state[T]) error {
	t, err := s.newTrial(obj)
	if err != nil {
		return err
	}
	t.store.Inject(n, f)
	if err := t.run(t.cfg.Target); err != nil {
		return err
	}
	if diff := t.diff(want, t.state()); diff != "" {
		return refuse.With(ErrViolation, "it ends differently without the fault (-) and with it (+)%s%s", repeats(usual, t.ran), diff)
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
