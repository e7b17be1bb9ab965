package rollouttest

import (
	"fmt"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// Wave is one plan of a simulated rollout.
type Wave struct {
	// Events tell a reader what happened since the last wave, other than
	// recoveries: a crash, an election, the fix of the spec.
	Events []string
	// Cluster is what the plan was made for.
	Cluster Cluster
	Plan    rollout.Plan
}

// Crash makes a member Down, until it is restarted.
type Crash struct {
	ID string
	// Wave is the first to see it Down, counting from 1.
	Wave int
}

// Simulate plays one run of a scenario of any size, and returns its waves up to
// the last before it is done, and one more if that was blocked. Every delete succeeds, and all that can recover does
// so before the next wave. The first member that can lead does. A bad revision is
// fixed once the rollout gets no further. The only crashes are those given.
//
// The waves so far come with any error. It wraps [ErrDeadlock], [ErrLivelock],
// [ErrPlanFailed], or [ErrInvalid], which is also for a crash that cannot happen.
func Simulate(s Scenario, crashes ...Crash) ([]Wave, error) {
	m, err := newModel(s)
	if err != nil {
		return nil, err
	}
	for _, c := range crashes {
		if _, ok := m.index[c.ID]; !ok {
			return nil, refuse.With(ErrInvalid, "%q cannot crash, as it is not a member", c.ID)
		}
		if c.Wave < 1 {
			return nil, refuse.With(ErrInvalid, "%q crashes at wave %d, want 1 or more", c.ID, c.Wave)
		}
	}
	p := &play{model: m, now: m.starts(s.BadRevision != nil)[0], seen: map[state]int{}}
	if err := p.run(crashes); err != nil {
		return p.waves, err
	}
	for _, c := range crashes {
		if c.Wave > len(p.waves) {
			return p.waves, refuse.With(ErrInvalid, "%q crashes at wave %d, but the rollout is done after wave %d", c.ID, c.Wave, len(p.waves))
		}
	}
	return p.waves, nil
}

// play is one call of Simulate.
type play struct {
	*model
	now    state
	events []string // for the next wave
	waves  []Wave
	seen   map[state]int // the number of its wave, since the last crash
}

func (p *play) run(crashes []Crash) error {
	for {
		if err := p.crash(crashes); err != nil {
			return err
		}
		plan, batch, err := p.plan(p.now)
		if err != nil {
			return p.fail(err, nil)
		}
		if len(batch) == 0 && p.now.done() {
			if n := len(p.waves); n > 0 && p.waves[n-1].Plan.Status == rollout.StatusBlocked {
				// Else the story would end blocked, without what freed it.
				p.waves = append(p.waves, Wave{Events: p.events, Cluster: p.observe(p.now), Plan: plan})
			}
			return nil
		}
		p.waves, p.events = append(p.waves, Wave{Events: p.events, Cluster: p.observe(p.now), Plan: plan}), nil
		p.seen[p.now] = len(p.waves)
		p.now = p.now.move(phaseGone, batch...)
		p.settle()

		switch again := p.seen[p.now]; {
		case again == 0 || p.intervene():
		case len(batch) == 0 && again == len(p.waves):
			return p.fail(errStopped, plan.Held)
		default:
			return p.fail(refuse.With(ErrLivelock, "waves %d to %d repeat for ever", again, len(p.waves)), nil)
		}
	}
}

func (p *play) crash(crashes []Crash) error {
	for _, c := range crashes {
		if c.Wave != len(p.waves)+1 {
			continue
		}
		i := p.index[c.ID]
		if was := p.now.phase(i); was == phaseDown || was == phaseGone {
			return refuse.With(ErrInvalid, "%q cannot crash at wave %d, as it is %s then", c.ID, c.Wave, phaseStates[was])
		}
		p.now, p.events = p.now.move(phaseDown, i), append(p.events, c.ID+textCrashDown)
		clear(p.seen)
	}
	return nil
}

// settle lets all happen that happens by itself.
func (p *play) settle() {
	p.elect() // Those that stayed Up come first.
	for i := range p.Members {
		for next, ok := p.recovery(p.now, i); ok; next, ok = p.recovery(p.now, i) {
			p.now = p.now.move(next, i)
		}
	}
	p.elect()
}

func (p *play) elect() {
	for i, m := range p.Members {
		if p.now.leader == nobody && p.canLead(p.now, i) {
			p.now, p.events = p.now.ledBy(i), append(p.events, m.ID+textElect)
		}
	}
}

// intervene does what a person would about a rollout that gets no further, and
// reports whether there was anything to do.
func (p *play) intervene() bool {
	before := p.now
	if p.now.bad {
		p.now, p.events = p.now.fixed(), append(p.events, textFix)
	}
	for i, m := range p.Members {
		if p.now.needsHand(i) {
			p.now, p.events = p.now.move(phaseGone, i), append(p.events, m.ID+textByHand)
		}
	}
	p.settle()
	return p.now != before
}

func (p *play) fail(err error, held map[string][]rollout.Hold) error {
	var lines []string
	for n, w := range p.waves {
		if lines = append(lines, w.Events...); len(w.Plan.Restart) > 0 {
			lines = append(lines, fmt.Sprintf("wave %d: restart %s", n+1, strings.Join(w.Plan.Restart, ", ")))
		}
	}
	return p.failure(err, append(lines, p.events...), p.now, held)
}
