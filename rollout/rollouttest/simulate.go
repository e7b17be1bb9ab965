package rollouttest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/rollout"
)

// maxDetail is the most members that the waves of one run list, all told.
const maxDetail = 2_000_000

// Wave is one plan of a simulated rollout. Its restarts and releases all happened.
type Wave struct {
	// Events tell a reader what happened since the last wave, other than
	// recoveries: a crash, an election, a prepare, the fix of the spec.
	Events []string
	// Cluster is what the plan was made for.
	Cluster Cluster
	Plan    rollout.Plan
	// Trimmed says that Cluster.Members and Plan.Held are left out. They grow with
	// the members times the waves, so once that passes 2,000,000 only the last
	// wave has them.
	Trimmed bool
}

// Crash makes a member Down, until it is restarted.
type Crash struct {
	ID string
	// Wave is the first to see it Down, counting from 1.
	Wave int
}

// Simulate plays one run of a scenario of any size, and returns its waves up to
// the last before it is done, and one more if that was blocked. Every delete and
// release succeeds, and all that can recover does so before the next wave. The first
// member that can lead does. A bad revision is fixed once the rollout gets no
// further. The only crashes are those given.
//
// A drain takes no time. If a plan picks members that must be prepared, they are,
// and the wave has the plan that is made after that.
//
// The waves so far come with any error. It wraps [ErrDeadlock], [ErrLivelock],
// [ErrPlanFailed], or [ErrInvalid], which is also for a crash that cannot happen.
//
// It checks no invariant, and no wave sees lag. Its time grows with the members
// times the waves.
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
	p := &play{model: m, seen: map[digest]int{}}
	for first := range m.starts(s.BadRevision != nil) {
		p.now = first
		break
	}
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
	orders orders
	events []string // for the next wave
	waves  []Wave
	seen   map[digest]int // the number of the wave that began there, since the last crash
}

// digest stands for a state, which has a byte for each member.
type digest = [sha256.Size]byte

func (p *play) run(crashes []Crash) error {
	for {
		if err := p.crash(crashes); err != nil {
			return err
		}
		began := sha256.Sum256(p.now)
		plan, err := p.prepareAndPlan()
		if err != nil {
			return p.fail(err, nil)
		}
		if p.orders.empty() && p.done(p.now) {
			if n := len(p.waves); n > 0 && p.waves[n-1].Plan.Status == rollout.StatusBlocked {
				p.record(plan) // Otherwise the story would end blocked, without what freed it.
			}
			return nil
		}
		p.record(plan)
		p.seen[began] = len(p.waves)
		for _, i := range p.orders.release {
			p.now.release(i)
		}
		for _, i := range p.orders.restart {
			if p.now.phase(i) != phaseGone { // A plan may name it twice.
				p.move(p.now, i, phaseGone)
			}
		}
		p.settle()

		again := p.seen[sha256.Sum256(p.now)]
		if again == 0 {
			continue
		}
		helped := p.intervene()
		switch {
		case helped:
		case p.orders.empty() && again == len(p.waves):
			return p.fail(errStopped, plan.Held)
		default:
			return p.fail(refuse.With(ErrLivelock, "waves %d to %d repeat for ever", again, len(p.waves)), nil)
		}
	}
}

// prepareAndPlan returns the first plan that has nobody left to prepare.
func (p *play) prepareAndPlan() (rollout.Plan, error) {
	for {
		plan, err := p.plan(p.now, &p.orders)
		if err != nil || len(p.orders.prepare) == 0 {
			return plan, err
		}
		for _, i := range p.orders.prepare {
			p.now.prepare(i)
			p.events = append(p.events, p.Members[i].ID+" is prepared")
		}
	}
}

// record adds a wave, and trims the one before it if that is past maxDetail.
func (p *play) record(plan rollout.Plan) {
	if n := len(p.waves); n > maxDetail/len(p.Members) {
		last := &p.waves[n-1]
		last.Cluster.Members = nil
		last.Plan.Held = nil
		last.Trimmed = true
	}
	p.waves = append(p.waves, Wave{Events: p.events, Cluster: p.observe(p.now), Plan: plan})
	p.events = nil
}

func (p *play) crash(crashes []Crash) error {
	for _, c := range crashes {
		if c.Wave != len(p.waves)+1 {
			continue
		}
		i := p.index[c.ID]
		if was := phaseStates[p.now.phase(i)]; was == rollout.StateDown || was == rollout.StateGone {
			return refuse.With(ErrInvalid, "%q cannot crash at wave %d, as it is %s then", c.ID, c.Wave, was)
		}
		p.move(p.now, i, phaseDown)
		p.events = append(p.events, c.ID+textCrashDown)
		clear(p.seen)
	}
	return nil
}

// settle lets all happen that happens by itself.
func (p *play) settle() {
	p.elect() // Those that stayed Up come first.
	for _, i := range p.lowestFirst {
		for next, ok := p.recovery(p.now, i); ok; next, ok = p.recovery(p.now, i) {
			p.move(p.now, i, next)
			if next == phaseRemoved {
				p.events = append(p.events, p.Members[i].ID+textRemoved)
			}
		}
	}
	p.elect()
}

func (p *play) elect() {
	for e, election := range p.elections {
		for i := 0; i < len(p.Members) && p.now.leader(e) == nobody; i++ {
			if p.canLead(p.now, e, i) {
				p.now.setLeader(e, i)
				p.events = append(p.events, p.Members[i].ID+textElect+election.of)
			}
		}
	}
}

// intervene does what a person would about a rollout that gets no further, and
// reports whether there was anything to do.
func (p *play) intervene() bool {
	before := slices.Clone(p.now)
	if p.now.bad() {
		p.fix(p.now)
		p.events = append(p.events, textFix)
	}
	for i, m := range p.Members {
		if p.needsHand(p.now, i) {
			p.events = append(p.events, m.ID+textByHand(p.now, i))
			p.move(p.now, i, phaseGone)
		}
	}
	p.settle()
	return !slices.Equal(p.now, before)
}

func (p *play) fail(err error, held map[string][]rollout.Hold) error {
	var lines []string
	for n, w := range p.waves {
		lines = append(lines, w.Events...)
		if len(w.Plan.Release) > 0 {
			lines = append(lines, fmt.Sprintf("wave %d: release %s", n+1, strings.Join(w.Plan.Release, ", ")))
		}
		if len(w.Plan.Restart) > 0 {
			lines = append(lines, fmt.Sprintf("wave %d: restart %s", n+1, strings.Join(w.Plan.Restart, ", ")))
		}
	}
	return p.failure(err, append(lines, p.events...), p.now, held)
}
