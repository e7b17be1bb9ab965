package workflow

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
)

// maxHops bounds the way to a version.
const maxHops = 1000

// course is what the wanted version makes of an upgrade.
type course int

const (
	stay course = iota
	begin
	goOn
	retarget
	goBack
)

// Check says whether the user may ask for wanted now, for an admission webhook. It calls no
// phase. Call it only when the wanted version changes, since other edits must always pass.
func (w *Workflow[T]) Check(s State, wanted string) (err error) {
	defer caught(&err)
	course, _, err := w.courseOf(s, wanted)
	if err != nil || course != goOn {
		return err
	}
	hop, _ := s.Hop()
	err = w.leadsTo(hop.To, wanted)
	if i := slices.IndexFunc(w.phases, startedCommit[T](s)); err != nil && i >= 0 {
		return refuse.In(err, "phase %q has started, so the upgrade to %s cannot be taken back", w.phases[i].Name, hop.To)
	}
	return err
}

// courseOf decides what to do about wanted, and gives the target to begin or retarget with.
//
// Invariant: a workload only ever gets the hop's start, before any commit, or a version that
// is one legal hop from each that it may run.
//
// In a hop from 6.0 to 7.0.1, the user wants:
//
//	7.0.1  go on
//	7.0.2  retarget, as that is one hop from both; but after "finalize", finish first
//	6.0    go back; but after "finalize", finish, and then it is refused
//	9.9    nothing, as Next refuses it
func (w *Workflow[T]) courseOf(s State, wanted string) (_ course, target string, _ error) {
	if !isText(s.version) {
		return stay, "", refuse.With(ErrInvalid, "the state has no usable version; make it with Start or ParseState")
	}
	for _, name := range s.started {
		if w.indexOf(name) < 0 {
			return stay, "", refuse.With(ErrUnknownPhase, "%.100q has started; run the release that has it until the upgrade has ended", name)
		}
	}
	hop, underWay := s.Hop()
	next, refusal := w.next(s.version, wanted)
	switch {
	case refusal != nil:
	case !underWay && next == s.version:
		return stay, "", nil
	case next == hop.To:
		return goOn, "", nil
	default:
		refusal = w.leadsTo(next, wanted) // No hop begins that ends nowhere.
	}
	switch {
	case !underWay:
		return begin, next, refusal
	case refusal == nil && next != hop.From && w.mayRetarget(s, next):
		return retarget, next, nil
	case slices.ContainsFunc(w.phases, startedCommit[T](s)):
		return goOn, "", nil
	case refusal == nil && next == hop.From:
		return goBack, "", nil
	case w.leadsTo(hop.To, wanted) == nil:
		return goOn, "", nil
	}
	return goBack, "", refusal
}

func startedCommit[T any](s State) func(Phase[T]) bool {
	return func(p Phase[T]) bool { return p.Commits && has(s.started, p.Name) }
}

func (w *Workflow[T]) mayRetarget(s State, target string) bool {
	for _, earlier := range s.targets {
		if next, err := w.next(earlier, target); err != nil || next != target {
			return false
		}
	}
	hop, _ := s.Hop()
	other := Hop{From: hop.From, To: target, Number: hop.Number}
	inMove := w.inMove(s)
	for _, p := range w.phases {
		if p.When != nil && p.When(hop) != p.When(other) {
			return false
		}
		// Such a commit has acted on the old target, and may have to act again.
		if !inMove && p.Moves == "" && startedCommit[T](s)(p) {
			return false
		}
	}
	return true
}

// inMove reports whether the hop is in a move that has started.
func (w *Workflow[T]) inMove(s State) bool {
	p := w.due(s)
	return p != nil && p.Moves != "" && has(s.started, p.Name)
}

// next asks Config.Next. A version always does for itself, so the way back needs no list.
func (w *Workflow[T]) next(from, wanted string) (string, error) {
	if from == wanted {
		return from, nil
	}
	next, err := w.cfg.Next(from, wanted)
	if err == nil && !isText(next) {
		return "", refuse.With(ErrInvalid, "Config.Next gives %.100q after %q; want a version of up to 256 bytes, or an error", next, from)
	}
	return next, err
}

// leadsTo returns nil if Next arrives at wanted, and otherwise what stops it.
func (w *Workflow[T]) leadsTo(from, wanted string) error {
	var seen []string
	for len(seen) < maxHops && !slices.Contains(seen, from) {
		next, err := w.next(from, wanted)
		if err != nil || next == from {
			return err
		}
		seen = append(seen, from)
		from = next
	}
	return refuse.With(ErrInvalid, "Config.Next goes in circles, or takes over %d hops, on its way to %.100q: it has reached %q", maxHops, wanted, from)
}
