package rollout

import "maps"

// Group is a shard, a partition or a role.
type Group struct {
	Name string
	// Members are the IDs that hold a copy. Lagging are those of them whose copy
	// is not in sync.
	Members, Lagging []string
	// Size is the number of copies wanted. It is taken to be at least len(Members).
	Size int
	// Min is the number of live members to keep. With 0 the group holds no one.
	Min int
}

// Floor lets a member restart if each of its groups keeps Min live members: Up and
// not lagging, prepared or picked. A lagging member may restart only while the
// group has Min without it. The groups are copied.
//
// A floor that no restart could keep, such as that of a single copy, is lowered to
// Size − 1 with a warning, unless the guard is [Guard.Strict]. A member that is not
// in the cluster counts as Gone, with a warning.
//
// A copy that has no member, or that lags on one which has left the cluster, is
// expected back only while some member is Starting, or Gone and coming back.
// Otherwise a floor that needs it is [StatusBlocked].
func Floor(name string, groups ...Group) Guard {
	index, fault := indexGroups(groups)
	g := newGuard(name, kindCapacity, index.start)
	g.fault = fault
	return g
}

// floor returns how many of size members must stay live.
func (p *part) floor(wanted, size int) (need int, lowered bool) {
	if wanted >= size && size > 0 && !p.strict {
		return size - 1, true
	}
	return wanted, false
}

// floorTally is a [Floor] during one plan.
//
// Invariant: spare[g] is the live copies of group g, less its floor. A member may
// go if that stays at 0 or more in each of its groups. With a floor of 1, and
// copies on a, b and the lagging c, spare is 1. Once a is picked it is 0: then b
// is held, while c may still go, since its copy was never counted.
type floorTally struct {
	*groupIndex
	round  *round
	part   *part
	spare  []int32
	copies [][]shardCopy // by member
}

func (x *groupIndex) start(r *round, p *part) tally {
	t := &floorTally{groupIndex: x, round: r, part: p, spare: make([]int32, len(x.groups)), copies: make([][]shardCopy, len(r.members))}
	t.subtractFloors()
	present := make([]bool, len(x.ids))
	for i := range r.members {
		h, holds := x.holder[r.members[i].ID]
		if !holds {
			continue
		}
		present[h] = true
		t.copies[i] = x.copiesOf(h)
		if r.members[i].available() {
			t.add(i, 1)
		}
	}
	if r.outlook != outlookNow {
		t.addExpected(present)
	}
	t.warnOfAbsent(present)
	return t
}

func (t *floorTally) subtractFloors() {
	var lowered first
	for g, group := range t.groups {
		need, low := t.part.floor(int(group.min), int(group.size))
		t.spare[g] = -int32(need)
		if low {
			lowered.add(t.names[g])
		}
	}
	if lowered.n > 0 {
		t.round.warn(ReasonFloorLowered, "no restart could keep the floor of group %s, so it is lowered to one below the size", lowered)
	}
}

// addExpected counts the copies that no member of the cluster holds, as far as
// waiting will bring them back.
func (t *floorTally) addExpected(present []bool) {
	for h := range t.ids {
		if present[h] {
			continue
		}
		for _, c := range t.copiesOf(int32(h)) {
			// A copy that is said to be in sync is alive somewhere, or about to be reported lost.
			if t.round.underWay || !c.lagging() {
				t.spare[c.index()]++
			}
		}
	}
	if t.round.underWay {
		for g, group := range t.groups {
			t.spare[g] += group.unassigned
		}
	}
}

func (t *floorTally) warnOfAbsent(present []bool) {
	var absent first
	for h, id := range t.ids {
		if !present[h] {
			absent.add(id)
		}
	}
	strays := maps.Clone(t.strays)
	for i := 0; i < len(t.round.members) && len(strays) > 0; i++ {
		delete(strays, t.round.members[i].ID)
	}
	for id := range strays {
		if _, counted := t.holder[id]; !counted {
			absent.add(id)
		}
	}
	if absent.n > 0 {
		t.round.warn(ReasonUnknownMember, "a group names %s, which the cluster lacks and which counts as Gone", absent)
	}
}

func (t *floorTally) inSync(i int, c shardCopy) bool { return !c.lagging() || t.round.catchesUp(i) }

// add adds n to the group of each of a member's copies that is in sync.
func (t *floorTally) add(i int, n int32) {
	for _, c := range t.copies[i] {
		if t.inSync(i, c) {
			t.spare[c.index()] += n
		}
	}
}

// check names the group with the lowest name, so that their order does not matter.
func (t *floorTally) check(i int) error {
	const none = -1
	worst := none
	available := t.round.members[i].available()
	for _, c := range t.copies[i] {
		if c.lagging() && t.round.onlyAsIfUp(i) {
			continue // A repair does not lose a copy that lags.
		}
		g := c.index()
		spareWithout := t.spare[g]
		if available && t.inSync(i, c) {
			spareWithout--
		}
		if spareWithout < 0 && (worst == none || t.names[g] < t.names[worst]) {
			worst = g
		}
	}
	if worst == none {
		return nil
	}
	size := int(t.groups[worst].size)
	need, _ := t.part.floor(int(t.groups[worst].min), size)
	return hold(belowFloor{group: t.names[worst], live: need + int(t.spare[worst]), size: size, need: need})
}

func (t *floorTally) pick(i int) {
	if t.round.members[i].available() {
		t.add(i, -1)
	}
}
