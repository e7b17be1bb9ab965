package rollouttest

import (
	"fmt"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/rollout"
)

// trace is a run.
type trace struct {
	start state
	steps []step
}

type step struct {
	by event
	to state
}

// What happens to a member, in the words of both Check and Simulate.
const (
	textCrashDown = " crashes and stays Down"
	textLasting   = " does not recover in time"
	textElect     = " is elected leader"
	textRemoved   = " is scaled away"
	textFix       = "the spec is fixed, so every member is outdated"
)

var crashTexts = [...]string{
	phaseStarting:     " crashes and is Starting",
	phaseDown:         textCrashDown,
	phaseGone:         " is evicted",
	phaseFlaky:        " crashes, and is Down but may recover",
	phaseUnready:      " is Down, but runs and serves",
	phaseNewlyUnready: " is Down, but runs and serves, and may recover",
}

// textByHand says why a person restarts a member.
func textByHand(s state, i int) string {
	if s.outdated(i) {
		return " is restarted by hand, as a higher member cannot come back without it"
	}
	return " is restarted by hand, as it is updated and Down"
}

// explain returns err, followed by the run that led to it.
func (m *model) explain(err error, t trace, held map[string][]rollout.Hold) error {
	var lines []string
	if t.start.bad() {
		lines = append(lines, "at the start the revision is bad")
	}
	for e, election := range m.elections {
		if i := t.start.leader(e); i != nobody {
			lines = append(lines, "at the start "+m.Members[i].ID+" leads"+election.of)
		}
	}
	end := t.start
	for n, s := range t.steps {
		lines = append(lines, fmt.Sprintf("%d. %s", n+1, m.tell(end, s.by)))
		end = s.to
	}
	return m.failure(err, lines, end, held)
}

// failure returns err, followed by what happened and by how that left each member.
func (m *model) failure(err error, lines []string, end state, held map[string][]rollout.Hold) error {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString("\n  " + text.Escape(line))
	}
	b.WriteString("\n  now:")
	c, width := m.observe(end), 0
	for _, member := range c.Members {
		width = max(width, len(text.Escape(member.ID)))
	}
	for _, member := range c.Members {
		fmt.Fprintf(&b, "\n    %-*s  %s", width, text.Escape(member.ID), member.State)
		if member.Outdated {
			b.WriteString(", outdated")
		} else {
			b.WriteString(", updated")
		}
		if member.Running {
			b.WriteString(", running")
		}
		if member.MayRecover {
			b.WriteString(", may recover")
		}
		if c.IsLagging(member) {
			b.WriteString(", lagging")
		}
		if c.IsLeader(member) {
			b.WriteString(", leader")
		}
		if member.Prepared {
			b.WriteString(", prepared")
		}
		if member.Leaving {
			b.WriteString(", leaving")
		}
		if i := m.index[member.ID]; end.phase(i) == phaseGone && m.waitsForLower(end, i) {
			b.WriteString(", waits for a lower member")
		}
		for _, hold := range held[member.ID] {
			b.WriteString("\n      " + text.Escape(fmt.Sprintf("held by %s: %v", hold.Guard, hold.Err)))
		}
	}
	return upgradekit.Refuse(upgradekit.Reason(err), "%w%s", err, b.String())
}

func (m *model) appendIDs(ids []string, s set) []string {
	for i := range s.all() {
		ids = append(ids, m.Members[i].ID)
	}
	return ids
}

func (m *model) tell(before state, e event) string {
	who := strings.Join(m.appendIDs(nil, e.who), ", ")
	switch e.kind {
	case eventRestart:
		return "restart " + who
	case eventPrepare:
		return "prepare " + who
	case eventRelease:
		return "release " + who
	case eventByHand:
		return who + textByHand(before, e.who.lowest())
	case eventElect:
		return who + textElect + m.elections[e.election].of
	case eventFix:
		return textFix
	case eventTakeOver:
		return who + " takes over as leader" + m.elections[e.election].of
	case eventCrash:
		return who + crashTexts[e.to]
	case eventHeal:
		return who + " recovers by itself"
	}
	switch e.to {
	case phaseUnready:
		return who + textLasting
	case phaseRemoved:
		return who + textRemoved
	case phaseLagging:
		return who + " is Up, but lags"
	case phaseDoomed:
		return who + " is Starting on the bad revision"
	case phaseDown:
		if before.phase(e.who.lowest()) == phaseFlaky {
			return who + textLasting
		}
		return who + " is Down on the bad revision"
	case phaseStarting:
		return who + " is Starting"
	default:
		if m.lags[e.who.lowest()] {
			return who + " catches up"
		}
		return who + " is Up"
	}
}
