package rollout

import (
	"errors"
	"slices"
)

// outlook is the moment that a round plans for. A round for a later one is a
// forecast: it is asked only whether anything would restart.
type outlook byte

const (
	// outlookNow is the cluster as it was observed.
	outlookNow outlook = iota
	// outlookRecovered is once each member that can come Up by itself has done so,
	// none lags, and no Down one is still expected to recover.
	outlookRecovered
	// outlookOpen is the same, and each gate and custom guard that can open has too.
	outlookOpen
)

// stillClosed returns the error of a gate or a custom guard as of the outlook.
func (r *round) stillClosed(err error) error {
	if r.outlook == outlookOpen && !errors.Is(err, ErrBlocked) {
		return nil
	}
	return err
}

// answered reports whether a forecast has found what it is asked for.
func (r *round) answered() bool { return r.wouldRestart }

func isPrepared(m Member) bool { return m.Prepared }

func anyPrepared(members []Member) bool {
	for i := range members {
		if members[i].Prepared {
			return true
		}
	}
	return false
}

func (r *round) done() bool {
	for i := range r.members {
		if m := &r.members[i]; m.Outdated || !m.available() {
			return false
		}
	}
	return true
}

// status sums up a plan whose restarts and releases are known. It may use up r, all
// but its plan.
func (r *round) status(decide func(*round)) Status {
	switch {
	case len(r.plan.Restart)+len(r.plan.Release) > 0:
		return StatusProgressing
	case r.done():
		return StatusDone
	}
	var released []bool
	if anyPrepared(r.members) {
		if r.advances(decide, outlookOpen, nil) {
			return StatusWaiting
		}
		released = r.selected(isPrepared) // One that is not Up yet will be released.
	}
	if r.becomeForecast(decide, outlookOpen, released) {
		return StatusWaiting
	}
	return StatusBlocked
}

// releases returns the prepared members to put back into service.
func (r *round) releases(decide func(*round)) []string {
	if !anyPrepared(r.members) {
		return nil
	}
	deadlocked := r.deadlocked(decide)
	var ids []string
	for i, m := range r.members {
		if m.Prepared && m.State == StateUp && !m.Outdated || deadlocked[i] {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// deadlocked marks the fewest prepared members whose release lets the rollout go
// on, if waiting does not.
//
// With a budget of 1 and the leader last, a prepared member that becomes the
// leader waits for the others, and they wait for its slot: it is released. If it is
// held only because another member lags, it stays prepared, as that will pass.
//
// A gate or a custom guard may be what holds it, and may never open before the
// others have gone. So that is asked both as they stand and as if they were open.
//
// If nothing helps, all are marked: no member stays drained while a person is awaited.
func (r *round) deadlocked(decide func(*round)) []bool {
	released := r.serving()
	for i, m := range r.members {
		released[i] = m.Prepared && (released[i] || m.Outdated && m.State == StateUp)
	}
	if len(r.plan.Restart) > 0 || !slices.Contains(released, true) {
		return make([]bool, len(r.members))
	}
	for _, when := range [...]outlook{outlookRecovered, outlookOpen} {
		if r.advances(decide, when, nil) || !r.advances(decide, when, released) {
			continue
		}
		for i := range released {
			if released[i] {
				released[i] = false
				released[i] = !r.advances(decide, when, released)
			}
		}
		return released
	}
	if !r.advances(decide, outlookOpen, nil) && !r.advances(decide, outlookOpen, r.selected(isPrepared)) {
		return released
	}
	return make([]bool, len(r.members))
}

// advances reports whether something would restart, or all would be done, at a
// later moment and with some prepared members released. That list may be nil.
func (r *round) advances(decide func(*round), when outlook, released []bool) bool {
	return newRound(&r.policy, slices.Clone(r.members)).becomeForecast(decide, when, released)
}

// becomeForecast is like advances, but turns r itself into the later round. Most
// plans need one forecast, and this spares it a copy of everything.
func (r *round) becomeForecast(decide func(*round), when outlook, released []bool) bool {
	r.outlook = when
	down := lowestOf(r.members, isDown)
	anyLeaving := false
	for i := range r.members {
		m := &r.members[i]
		switch {
		case m.Leaving:
			anyLeaving = true
		case m.State == StateGone && down.below(m) != "":
			// It is not created while the lower one is stuck, and has no pod to restart.
			m.State = StateDown
			m.Outdated = false
		case m.State == StateGone || m.State == StateStarting:
			m.State = StateUp
			m.Running = true // It may lack the labels that it gets by joining.
			r.underWay = true
		}
		m.MayRecover = false
		if m.State == StateUp && !m.Outdated || released != nil && released[i] {
			m.Prepared = false
		}
	}
	if anyLeaving {
		r.members = slices.DeleteFunc(r.members, func(m Member) bool { return m.Leaving })
		r.actual = r.members
		r.labels = nil
	}
	if r.done() {
		return true
	}
	decide(r)
	return r.answered()
}
