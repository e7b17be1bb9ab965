package rollouttest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// world is the documented model of three members, written plainly. It keeps every
// crash count apart, and names revisions.
type world struct {
	state    [3]string // Up, Lagging, Starting, Down, Gone or Removed; or Down with " running" or " recent" after it
	revision [3]string // old, bad or good
	prepared [3]bool
	leaders  [3]int // of Leads and two Elections; -1 is none
	spec     string
	crashes  int
}

func (w world) up(i int) bool { return w.state[i] == "Up" || w.state[i] == "Lagging" }

func (w world) running(i int) bool { return strings.Contains(w.state[i], "running") }
func (w world) serves(i int) bool  { return w.up(i) || w.running(i) }

func (w world) with(i int, state string) world {
	w.state[i] = state
	for e, leader := range w.leaders {
		if leader == i {
			w.leaders[e] = -1
		}
	}
	return w
}

func (w world) observe(s rollouttest.Scenario) (c cluster) {
	for i, m := range s.Members {
		m.State = rollout.State(strings.Fields(w.state[i])[0])
		m.Running = w.running(i)
		m.MayRecover = strings.HasSuffix(w.state[i], "recent")
		m.Outdated = w.revision[i] != w.spec
		m.Prepared = w.prepared[i]
		if w.state[i] == "Lagging" {
			m.State = rollout.StateUp
			c.Lagging = append(c.Lagging, m.ID)
		}
		if w.state[i] != "Removed" {
			c.Members = append(c.Members, m)
		}
	}
	ids := map[int]string{0: "m-0", 1: "m-1", 2: "m-2"}
	c.Leader = ids[w.leaders[0]]
	for e := range s.Elections {
		c.Leaders = append(c.Leaders, ids[w.leaders[e+1]])
	}
	return c
}

func selects(s rollout.Selector, m rollout.Member) bool { return s != nil && s(m) }

func elections(s rollouttest.Scenario) []rollout.Selector {
	return append([]rollout.Selector{s.Leads}, s.Elections...)
}

// next returns the worlds after the events other than the operator's.
func (w world) next(s rollouttest.Scenario) (due, luck []world) {
	lowerAreUp := true
	for i, m := range s.Members {
		broken, state := w.revision[i] == "bad" && selects(s.BadRevision, m), w.state[i]
		switch {
		case state == "Gone" && m.Ordered && !lowerAreUp:
		case state == "Gone" && m.Leaving:
			due = append(due, w.with(i, "Removed"))
		case state == "Gone":
			made := w.with(i, "Starting")
			made.revision[i] = w.spec
			due = append(due, made)
		case state == "Starting" && broken:
			due = append(due, w.with(i, "Down"))
		case state == "Starting" && selects(s.Lags, m):
			due = append(due, w.with(i, "Lagging"))
		case state == "Starting" || state == "Lagging":
			due = append(due, w.with(i, "Up"))
		case state == "Down" && w.revision[i] == "good":
			due = append(due, w.with(i, "Gone"))
		}
		if lasting, recent := strings.CutSuffix(state, " recent"); recent {
			due = append(due, w.with(i, lasting))
			healed := map[bool]string{false: "Up", true: "Lagging"}[!w.running(i) && selects(s.Lags, m)]
			luck = append(luck, w.with(i, healed))
		}
		inTheWay := m.Ordered && slices.ContainsFunc(w.state[i+1:], func(higher string) bool {
			return higher == "Gone" || higher == "Down" || higher == "Down recent"
		})
		if w.running(i) && w.spec == "good" && (w.revision[i] == "good" || inTheWay) {
			due = append(due, w.with(i, "Gone"))
		}
		lowerAreUp = lowerAreUp && (w.up(i) || m.Leaving)
		for e, candidates := range elections(s) {
			led := w
			led.leaders[e] = i
			switch {
			case state != "Up" || !selects(candidates, m):
			case w.leaders[e] < 0:
				due = append(due, led)
			default:
				luck = append(luck, led)
			}
		}
		if w.crashes < s.Crashes && (w.serves(i) || state == "Starting") {
			hit := w
			hit.crashes++
			luck = append(luck, hit.with(i, "Starting"), hit.with(i, "Down"))
			if !broken {
				luck = append(luck, hit.with(i, "Gone"))
			}
			if selects(s.Unready, m) && !broken {
				luck = append(luck, hit.with(i, "Down recent"))
			}
			if selects(s.Unready, m) && state == "Up" {
				luck = append(luck, hit.with(i, "Down running"), hit.with(i, "Down running recent"))
			}
		}
	}
	if w.spec == "bad" {
		w.spec = "good"
		due = append(due, w)
	}
	return due, luck
}

// operate returns the worlds after each part of what a plan asks for, and whether
// one of those loses the quorum.
func (w world) operate(s rollouttest.Scenario, plan rollout.Plan) (all []world, unsafe bool) {
	for mask := 1; mask < 8; mask++ {
		after, kinds, disrupts := w, map[string]bool{}, false
		for i, m := range s.Members {
			picked := slices.Contains(plan.Restart, m.ID)
			switch {
			case mask>>i&1 == 0:
				continue
			case picked && w.serves(i) && !w.prepared[i] && selects(s.Drains, m):
				kinds["prepare"] = true
				after.prepared[i] = true
			case picked:
				kinds["restart"] = true
				after = after.with(i, "Gone")
			case slices.Contains(plan.Release, m.ID):
				kinds["release"] = true
				after.prepared[i] = false
			default:
				kinds["none"] = true
			}
			disrupts = disrupts || picked && w.serves(i)
		}
		if len(kinds) > 1 || kinds["none"] {
			continue
		}
		live := 0
		for i, state := range after.state {
			if (state == "Up" || after.running(i)) && !after.prepared[i] {
				live++
			}
		}
		unsafe = unsafe || disrupts && live < 2 // of two voters or three
		all = append(all, after)
	}
	return all, unsafe
}

func firstWorlds(s rollouttest.Scenario) []world {
	w := world{revision: [3]string{"old", "old", "old"}, leaders: [3]int{-1, -1, -1}, spec: "good"}
	for i, m := range s.Members {
		w.state[i] = string(m.State)
	}
	all := []world{w}
	if s.BadRevision != nil {
		w.spec = "bad"
		all = append(all, w)
	}
	for e, candidates := range elections(s) {
		var led []world
		for _, w := range all {
			for i, m := range s.Members {
				if w.up(i) && selects(candidates, m) {
					w.leaders[e] = i
					led = append(led, w)
				}
			}
		}
		if led != nil {
			all = led
		}
	}
	return all
}

// shortestFault returns the reason and the length of the shortest run that loses
// the quorum or stops. If there is none it returns all that the policy can see, and
// the worlds that each leads to without luck.
func shortestFault(s rollouttest.Scenario) (reason string, length int, views map[string]bool, edges map[world][]world) {
	views, edges = map[string]bool{}, map[world][]world{}
	for level := firstWorlds(s); len(level) > 0; length++ {
		var below []world
		anyUnsafe := false
		for _, w := range level {
			if _, seen := edges[w]; seen {
				continue
			}
			c := w.observe(s)
			views[fmt.Sprint(c)] = true
			plan, _ := s.Plan(c)
			operated, unsafe := w.operate(s, plan)
			anyUnsafe = anyUnsafe || unsafe
			due, luck := w.next(s)
			edges[w] = slices.Concat(operated, due)
			if len(edges[w]) == 0 && plan.Status != rollout.StatusDone {
				return "Deadlock", length, nil, nil
			}
			below = append(append(below, edges[w]...), luck...)
		}
		if anyUnsafe {
			return "Violation", length + 1, nil, nil
		}
		level = below
	}
	return "", 0, views, edges
}

// unending counts the worlds from which some run never ends, fair or not, and those
// from which none does.
func unending(edges map[world][]world) (may, must int) {
	always, can := map[world]bool{}, map[world]bool{}
	for before := -1; before != len(always)+len(can); {
		before = len(always) + len(can)
		for w, next := range edges {
			if !slices.ContainsFunc(next, func(n world) bool { return !always[n] }) {
				always[w] = true
			}
			if len(next) == 0 || slices.ContainsFunc(next, func(n world) bool { return can[n] }) {
				can[w] = true
			}
		}
	}
	return len(edges) - len(always), len(edges) - len(can)
}

// randomScenario has three members. With extras it may also have drains, ordered
// start-up, a scale-down and more leaders.
func randomScenario(rng *rand.Rand, extras bool) rollouttest.Scenario {
	some := func() rollout.Selector {
		return []rollout.Selector{nil, rollout.All, is("m-0"), rollout.Not(is("m-1"))}[rng.IntN(4)]
	}
	size, chosen, always := 1+rng.IntN(2), rng.IntN(16), rng.IntN(16)&rng.IntN(16)
	fickle, repairs := extras && rng.IntN(6) == 0, 0
	s := rollouttest.Scenario{Members: rollouttest.Members("m", 3, nil), Plan: func(c cluster) (rollout.Plan, error) {
		var leaderless error
		if c.Leader == "" && c.Count(isDown) > 0 {
			leaderless = errors.New("no leader")
		}
		gs := guards{budget(size)}
		for n, g := range (guards{quorum(c), rollout.After("leader", rollout.All, c.IsLeader), rollout.After("order", is("m-0"), is("m-2")), rollout.Gate("gate", leaderless, rollout.All)}) {
			if always>>n&1 != 0 {
				g = g.Always()
			}
			if chosen>>n&1 != 0 {
				gs = append(gs, g)
			}
		}
		return rollout.Policy{Guards: gs, MaxRepairs: repairs}.Plan(c.Members)
	}}
	s.Lags, s.Leads, s.BadRevision, s.Crashes = some(), some(), some(), rng.IntN(3)
	if !extras {
		return s
	}
	s.Drains = some()
	s.Crashes = rng.IntN(2)
	s.Unready = some()
	repairs = rng.IntN(2)
	s.Elections = []rollout.Selector{rollout.Not(is("m-0")), rollout.Not(is("m-2"))}[:rng.IntN(3)]
	if rng.IntN(2) == 0 {
		ordered(s.Members)
	}
	if rng.IntN(5) == 0 {
		leaver := &s.Members[rng.IntN(3)]
		leaver.State = rollout.StateGone
		leaver.Leaving = true
	}
	if fickle { // It undoes each drain of the first member, which is a livelock.
		plan := s.Plan
		s.Plan = func(c cluster) (rollout.Plan, error) {
			p, err := plan(c)
			if m := c.Members[0]; m.Prepared && m.State == rollout.StateUp {
				p = rollout.Plan{Release: []string{m.ID}}
			}
			return p, err
		}
	}
	return s
}

func TestCheckAgainstReference(t *testing.T) {
	numbered := regexp.MustCompile(`\n  \d+\. `)
	for _, extras := range []bool{false, true} {
		rng, outcomes := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for trial := range 150 {
			s := randomScenario(rng, extras)
			reason, length, views, edges := shortestFault(s)

			plan, got := s.Plan, map[string]bool{}
			s.Plan = func(c cluster) (rollout.Plan, error) {
				got[fmt.Sprint(c)] = true
				return plan(c)
			}
			_, err := rollouttest.Check(s, rollouttest.Quorum(rollout.All), rollouttest.Finishes())
			outcomes[upgradekit.Reason(err)]++
			where := fmt.Sprintf("extras %t, trial %d: %v", extras, trial, err)
			if reason != "" {
				require.Equal(t, reason, upgradekit.Reason(err), where)
				require.Len(t, numbered.FindAllString(err.Error(), -1), length, where)
				continue
			}
			require.Equal(t, views, got, where)
			mayLoop, mustLoop := unending(edges)
			if err != nil {
				require.ErrorIs(t, err, rollouttest.ErrLivelock, where)
				require.Positive(t, mayLoop, where)
			} else {
				require.Zero(t, mustLoop, where)
			}
		}
		for _, reason := range []string{"", "Deadlock", "Violation"} {
			require.Greater(t, outcomes[reason], 15, "too few trials end in %q: %v", reason, outcomes)
		}
		require.Equal(t, extras, outcomes["Livelock"] > 0, "%v", outcomes)
	}
}
