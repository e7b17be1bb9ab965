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
	notes, err = r.runAll(ctx, r.unsaved, p.work)
	if err != nil {
		return none, nil, err
	}
	return p.work, notes, nil
}

// runAll runs steps on obj, whatever its marker says.
func (r *Registry[T]) runAll(ctx context.Context, steps []*entry[T], obj T) (notes []Note, err error) {
	for _, s := range steps {
		if err := interrupted(ctx); err != nil {
			return nil, s.named(err)
		}
		var more []Note
		wanted, err := s.wanted(obj)
		if wanted {
			more, err = r.up(ctx, s, obj)
		}
		if err != nil {
			return nil, s.named(err)
		}
		notes = append(notes, more...)
	}
	return notes, nil
}
