package rollout

// Quorum is a [Floor] of a majority of the voters. Use [None] if no voter lags.
//
// A member that is not Up also counts as a voter, though never as live, if it would be one
// with the labels that it lacks filled in from another member of its set. So give a learner
// a value of its own, such as role=learner, or a stuck one holds the voters.
func Quorum(name string, voters, lagging Selector) Guard {
	return newGuard(name, kindCapacity, func(r *round, p *part) tally {
		t := &quorumTally{votes: make([]vote, len(r.members))}
		for i := range r.members {
			t.votes[i] = r.voteOf(i, voters, lagging)
			if t.votes[i].exists {
				t.count.voters++
			}
			if t.votes[i].live {
				t.count.live++
			}
		}
		need, lowered := p.floor(t.count.voters/2+1, t.count.voters)
		t.count.need = need
		if t.count.voters == 0 && len(r.members) > 0 {
			r.warn(ReasonNoVoters, "the selector of voters matches no member, so this guard holds no one")
		} else if lowered {
			r.warn(ReasonFloorLowered, "a quorum of %d cannot survive a restart, so it is lowered to %d", t.count.voters, need)
		}
		return t
	}, voters, lagging)
}

// vote is what a member adds to a quorum.
type vote struct {
	exists bool
	live   bool
	judged bool // its restart must leave a quorum
}

func (r *round) voteOf(i int, voters, lagging Selector) vote {
	m := &r.members[i]
	labelled := voters(*m)
	if !labelled && !r.joins(i, voters) {
		return vote{}
	}
	repaired := r.onlyAsIfUp(i)
	return vote{
		exists: true,
		live:   m.available() && (labelled || !repaired) && (r.catchesUp(i) || !lagging(*m)),
		judged: !repaired || !lagging(*m), // A vote that lags is not lost by a repair.
	}
}

type quorumTally struct {
	votes  []vote
	count  quorumCount
	atRisk *held[quorumCount] // shared, as it changes only with a pick
}

func (t *quorumTally) check(i int) error {
	liveWithout := t.count.live
	if t.votes[i].live {
		liveWithout--
	}
	if !t.votes[i].judged || liveWithout >= t.count.need {
		return nil
	}
	if t.atRisk == nil || t.atRisk.why != t.count {
		t.atRisk = hold(t.count)
	}
	return t.atRisk
}

func (t *quorumTally) pick(i int) {
	if t.votes[i].live {
		t.count.live--
	}
}
