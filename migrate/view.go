package migrate

import "context"

// View returns a copy of obj after the InMemory steps. Read the spec from it, and never write it back.
//
// The steps run in version order, on any object: also one that is new or skipped. Call View
// after [Registry.Run], as they come after the saved steps. If one fails, as with [Manual],
// there is no view, so handle an object's deletion first.
func (r *Registry[T]) View(ctx context.Context, obj T) (view T, notes []Note, err error) {
	var none T
	p := pass[T]{Registry: r, result: Result[T]{Object: obj}}
	if err := p.copy(); err != nil {
		return none, nil, err
	}
	for i := range r.unsaved {
		s := &r.unsaved[i]
		if err := interrupted(ctx); err != nil {
			return none, nil, s.named(err)
		}
		var more []Note
		wanted, err := s.wanted(p.work)
		if wanted {
			more, err = r.up(ctx, s, p.work)
		}
		if err != nil {
			return none, nil, s.named(err)
		}
		notes = append(notes, more...)
	}
	return p.work, notes, nil
}
