package rollouttest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

// world is the documented model of three members, written plainly. It keeps every
// crash count apart, and names revisions.
type world struct {
	state           [3]string // Up, Lagging, Starting, Down or Gone
	revision        [3]string // old, bad or good
	spec            string
	leader, crashes int
}

func (w world) with(i int, state string) world {
	if w.state[i] = state; w.leader == i {
		w.leader = -1
	}
	return w
}

func (w world) observe(s rollouttest.Scenario) (c cluster) {
	for i, m := range s.Members {
		m.State, m.Outdated = rollout.State(w.state[i]), w.revision[i] != w.spec
		if w.state[i] == "Lagging" {
			m.State, c.Lagging = rollout.StateUp, append(c.Lagging, m.ID)
		}
		if c.Members = append(c.Members, m); w.leader == i {
			c.Leader = m.ID
		}
	}
	return c
}

func selects(s rollout.Selector, m rollout.Member) bool { return s != nil && s(m) }

// next returns the worlds after the events other than restarts.
func (w world) next(s rollouttest.Scenario) (due, luck []world) {
	for i, m := range s.Members {
		broken, state := w.revision[i] == "bad" && selects(s.BadRevision, m), w.state[i]
		switch {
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
		if led := w; state == "Up" && selects(s.Leads, m) {
			if led.leader = i; w.leader < 0 {
				due = append(due, led)
			} else {
				luck = append(luck, led)
			}
		}
		if hit := w; w.crashes < s.Crashes && state != "Gone" && state != "Down" {
			hit.crashes++
			luck = append(luck, hit.with(i, "Starting"), hit.with(i, "Down"))
		}
	}
	if w.spec == "bad" {
		w.spec = "good"
		due = append(due, w)
	}
	return due, luck
}

// shortestFault returns the reason and the length of the shortest run that loses
// the quorum or stops. If there is none it returns all that the policy can see.
func shortestFault(s rollouttest.Scenario) (reason string, length int, views map[string]bool) {
	var level []world
	for leader, m := range s.Members {
		w := world{state: [3]string{"Up", "Up", "Up"}, revision: [3]string{"old", "old", "old"}, spec: "good", leader: leader}
		if s.Leads == nil {
			w.leader = -1
		} else if !s.Leads(m) {
			continue
		}
		if level = append(level, w); s.BadRevision != nil {
			w.spec = "bad"
			level = append(level, w)
		}
	}
	seen, views := map[world]bool{}, map[string]bool{}
	for ; len(level) > 0; length++ {
		var below []world
		unsafe := false
		for _, w := range level {
			if seen[w] {
				continue
			}
			c := w.observe(s)
			seen[w], views[fmt.Sprint(c)] = true, true
			plan, _ := s.Plan(c)
			batches := []world{w}
			for i, m := range s.Members {
				if slices.Contains(plan.Restart, m.ID) {
					for _, b := range batches {
						batches = append(batches, b.with(i, "Gone"))
					}
				}
			}
			up := func(m rollout.Member) bool { return m.State == rollout.StateUp }
			for _, b := range batches[1:] {
				after := b.observe(s)
				unsafe = unsafe || after.Count(up) < c.Count(up) && after.Count(after.IsLive) < 2
			}
			due, luck := w.next(s)
			if len(due) == 0 && len(plan.Restart) == 0 && plan.Status != rollout.StatusDone {
				return "Deadlock", length, nil
			}
			below = slices.Concat(below, batches[1:], due, luck)
		}
		if level = below; unsafe {
			return "Violation", length + 1, nil
		}
	}
	return "", 0, views
}

func TestCheckAgainstReference(t *testing.T) {
	rng, numbered := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\n  \d+\. `)
	outcomes := map[string]int{}
	for trial := range 150 {
		some := func() rollout.Selector {
			return []rollout.Selector{nil, rollout.All, is("m-0"), rollout.Not(is("m-1"))}[rng.IntN(4)]
		}
		size, chosen, always := 1+rng.IntN(2), rng.IntN(16), rng.IntN(16)&rng.IntN(16)
		s := scenario(3, func(c cluster) guards {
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
			return gs
		})
		s.Lags, s.Leads, s.BadRevision, s.Crashes = some(), some(), some(), rng.IntN(3)
		reason, length, views := shortestFault(s)
		outcomes[reason]++

		plan, got := s.Plan, map[string]bool{}
		s.Plan = func(c cluster) (rollout.Plan, error) {
			got[fmt.Sprint(c)] = true
			return plan(c)
		}
		_, err := rollouttest.Check(s, rollouttest.Quorum(rollout.All), rollouttest.Finishes())
		require.Equal(t, reason, upgradekit.Reason(err), "trial %d: %v", trial, err)
		if err == nil {
			require.Equal(t, views, got, "trial %d", trial)
		} else {
			require.Len(t, numbered.FindAllString(err.Error(), -1), length, "trial %d: %v", trial, err)
		}
	}
	for _, reason := range []string{"", "Deadlock", "Violation"} {
		require.Greater(t, outcomes[reason], 15, "too few trials end in %q", reason)
	}
}
