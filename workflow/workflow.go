package workflow

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// Phase is one part of an upgrade.
type Phase[T any] struct {
	// Name is stored, so it never changes. It has no comma, and no space at either end.
	Name string
	// When is optional. It says which hops have this phase.
	When func(Hop) bool
	// Do and Undo are optional. Each brings about a state, so it is safe to repeat, and Undo is
	// safe after a Do that never ran or ran halfway. They may return [Wait] or [Manual].
	Do, Undo func(ctx context.Context, obj T, hop Hop) error
	// Moves names a workload that gets the new version now. The phase ends when it runs that,
	// and has no Do or Undo.
	Moves string
	// Commits says that there is no way back once this phase has started.
	Commits bool
}

// Config is what a workflow must know of the product.
type Config[T any] struct {
	// Next returns the version that follows from on the way to wanted, or from itself if that
	// will do, or a refusal. Versions are only text to this package. See route.Policy.Next.
	Next func(from, wanted string) (string, error)
	// Runs returns nil once all of a workload runs that version and is ready, or else [Wait]
	// or [Manual]. A workflow without a move does not need it. See kube.API.Runs.
	Runs func(ctx context.Context, obj T, workload, version string) error
}

// Workflow is a product's upgrade. It is immutable, and safe for concurrent use.
type Workflow[T any] struct {
	cfg     Config[T]
	phases  []Phase[T]
	skipped []string
}

// New returns a workflow of the phases, in that order. The error wraps [ErrInvalid].
func New[T any](cfg Config[T], phases ...Phase[T]) (*Workflow[T], error) {
	if cfg.Next == nil {
		return nil, refuse.With(ErrInvalid, "Config.Next is missing")
	}
	w := &Workflow[T]{cfg: cfg, phases: slices.Clone(phases)}
	for i, p := range phases {
		var fault string
		switch {
		case !isText(p.Name) || strings.Contains(p.Name, ",") || strings.TrimSpace(p.Name) != p.Name:
			fault = "needs a name of up to 256 bytes, without a comma or a space at either end"
		case w.indexOf(p.Name) != i:
			fault = "has the name of an earlier one"
		case p.Moves == "":
		case !isText(p.Moves):
			fault = "needs a workload name of up to 256 bytes of UTF-8"
		case p.Do != nil || p.Undo != nil:
			fault = "is a move, so it cannot have a Do or an Undo; give those a phase of their own"
		case cfg.Runs == nil:
			fault = "is a move, and Config.Runs is missing"
		}
		if fault != "" {
			return nil, refuse.With(ErrInvalid, "phase %.100q %s", p.Name, fault)
		}
	}
	return w, nil
}

// isText reports whether a name or a version survives in a state.
func isText(s string) bool { return s != "" && len(s) <= 256 && utf8.ValidString(s) }

func (w *Workflow[T]) indexOf(name string) int {
	return slices.IndexFunc(w.phases, func(p Phase[T]) bool { return p.Name == name })
}

// Workloads returns the workloads that the phases move, in that order.
func (w *Workflow[T]) Workloads() (workloads []string) {
	for _, p := range w.phases {
		if p.Moves != "" && !slices.Contains(workloads, p.Moves) {
			workloads = append(workloads, p.Moves)
		}
	}
	return workloads
}

// Skipping returns a workflow that calls neither Do nor Undo of the named phases. It is a
// person's way past, say, a health check that a broken install can never pass.
//
// Moves and commits cannot be skipped. The error names those, and names that are no phase's.
// The workflow is usable all the same, and skips the rest.
func (w *Workflow[T]) Skipping(names ...string) (*Workflow[T], error) {
	skipping := &Workflow[T]{cfg: w.cfg, phases: w.phases, skipped: w.skipped}
	var refused []string
	for _, name := range names {
		if i := w.indexOf(name); i < 0 || w.phases[i].Moves != "" || w.phases[i].Commits {
			refused = append(refused, text.Quote(name, 100))
		} else {
			skipping.skipped = with(skipping.skipped, name)
		}
	}
	if len(refused) > 0 {
		return skipping, refuse.With(ErrMalformed, "cannot skip %s; name only phases that neither move nor commit", text.List(refused))
	}
	return skipping, nil
}
