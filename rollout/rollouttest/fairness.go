package rollouttest

// duties are the events under weak fairness (Lamport, Specifying Systems, section 8.4): one
// that stays enabled must happen in the end. So a pod that starts for ever is no livelock.
// Each kind of event has a set: of members, of elections, or of the one spec.
type duties [eventFix + 1]set

// duties returns those that a due event carries out.
func (e event) duties() (d duties) {
	switch e.kind {
	case eventElect:
		d[eventElect] = 1 << e.election
	case eventFix:
		d[eventFix] = 1
	case eventByHand:
		d[eventRecover] = e.who
	default:
		d[e.kind] = e.who
	}
	return d
}

func (d duties) none() bool { return d == duties{} }

func (d duties) with(o duties) duties {
	for kind := range d {
		d[kind] |= o[kind]
	}
	return d
}

func (d duties) without(o duties) duties {
	for kind := range d {
		d[kind] &^= o[kind]
	}
	return d
}

// within returns the duties that are in both.
func (d duties) within(o duties) duties { return d.without(d.without(o)) }
