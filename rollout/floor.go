package rollout

import (
	"fmt"
	"maps"
)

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

// Floor lets a member go if each of its groups keeps Min live members: Up, not
// lagging and not picked. A lagging member may go only while the group has Min
// without it. The groups are copied.
//
// A floor that no restart could keep, such as that of a single copy, is lowered
// to Size − 1 with a warning, unless the guard is [Guard.Strict]. A member that is
// not in the cluster counts as Gone, with a warning.
func Floor(name string, groups ...Group) Guard {
	f, fault := indexGroups(groups)
	g := newGuard(name, kindRolling, f.start)
	g.fault = fault
	return g
}

// Quorum is a [Floor] of a majority of the voters. Use [None] if no voter lags.
func Quorum(name string, voters, lagging Selector) Guard {
	return newGuard(name, kindRolling, func(r *round, p *part) tally {
		voter, live := r.selected(voters), make([]bool, len(r.members))
		size, have := 0, 0
		for i, m := range r.members {
			if live[i] = voter[i] && m.State == StateUp && (r.hopeful || !lagging(m)); live[i] {
				have++
			}
			if voter[i] {
				size++
			}
		}
		need, lowered := p.floor(size/2+1, size)
		if size == 0 && len(r.members) > 0 {
			r.warn("NoVoters", "the selector of voters matches no member, so this guard holds no one")
		} else if lowered {
			r.warn("FloorLowered", "a quorum of %d cannot survive a restart, so it is lowered to %d", size, need)
		}
		return tally{
			check: func(i int) error {
				if !voter[i] || have > need || have == need && !live[i] {
					return nil
				}
				return &held{reason: "QuorumAtRisk", format: "%[2]d of %[3]d voters are live, and %[4]d must stay so", n: [3]int{have, size, need}}
			},
			pick: func(i int) {
				if live[i] {
					have--
				}
			},
		}
	}, voters, lagging)
}

// floor returns how many of size members must stay live.
func (p *part) floor(wanted, size int) (need int, lowered bool) {
	if wanted >= size && size > 0 && !p.strict {
		return size - 1, true
	}
	return wanted, false
}

// floors indexes groups by member. It is flat and free of pointers, since a
// cluster can have hundreds of thousands of copies.
type floors struct {
	names  []string
	groups []groupSize
	holder map[string]int32 // numbers the members that the groups name
	ids    []string         // by that number
	strays map[string]bool  // said to lag, and perhaps in no group
	// Holder h has copies[offsets[h]:offsets[h+1]].
	offsets []int32
	copies  []shardCopy
}

type groupSize struct{ min, size int32 }

// shardCopy is an index with a flag for a copy that lags.
type shardCopy uint32

func (c shardCopy) index() int    { return int(c >> 1) }
func (c shardCopy) lagging() bool { return c&1 != 0 }

const maxCopies = 1 << 30

func indexGroups(groups []Group) (f *floors, fault string) {
	total := 0
	for i := range groups {
		total += len(groups[i].Members)
	}
	if total > maxCopies || len(groups) > maxCopies {
		return nil, fmt.Sprintf("has over %d copies", maxCopies)
	}
	f = &floors{names: make([]string, len(groups)), groups: make([]groupSize, len(groups)), holder: map[string]int32{}, strays: map[string]bool{}}
	byGroup := make([]shardCopy, 0, total) // here the index is the holder's
	type progress struct{ last, count int32 }
	var holders []progress // last is the position after its latest copy
	for g := range groups {
		group, first := &groups[g], int32(len(byGroup))
		if group.Min < 0 || group.Size < 0 {
			return nil, fmt.Sprintf("has group %q with Min %d and Size %d; want 0 or more", group.Name, group.Min, group.Size)
		}
		f.names[g], f.groups[g] = group.Name, groupSize{int32(min(group.Min, maxCopies)), int32(min(max(group.Size, len(group.Members)), maxCopies))}
		for _, id := range group.Members {
			h, ok := f.holder[id]
			if !ok {
				h = int32(len(f.ids))
				f.holder[id], f.ids, holders = h, append(f.ids, id), append(holders, progress{})
			}
			if holders[h].last > first {
				return nil, fmt.Sprintf("has group %q with the member %q twice", group.Name, id)
			}
			byGroup = append(byGroup, shardCopy(h)<<1)
			holders[h] = progress{int32(len(byGroup)), holders[h].count + 1}
		}
		for _, id := range group.Lagging {
			if h, ok := f.holder[id]; ok && holders[h].last > first {
				byGroup[holders[h].last-1] |= 1
			} else if !ok {
				f.strays[id] = true
			}
		}
	}

	f.offsets, f.copies = make([]int32, len(holders)+1), make([]shardCopy, total)
	for h := range holders {
		f.offsets[h+1] = f.offsets[h] + holders[h].count
		holders[h].last = f.offsets[h]
	}
	for g := range groups {
		n := len(groups[g].Members)
		for _, c := range byGroup[:n] {
			f.copies[holders[c.index()].last] = shardCopy(g)<<1 | c&1
			holders[c.index()].last++
		}
		byGroup = byGroup[n:]
	}
	return f, ""
}

func (f *floors) copiesOf(h int32) []shardCopy { return f.copies[f.offsets[h]:f.offsets[h+1]] }

func (f *floors) start(r *round, p *part) tally {
	// spare is how many live members each group has above its floor.
	spare := f.negatedFloors(r, p)
	inSync := func(c shardCopy) bool { return r.hopeful || !c.lagging() }
	add := func(copies []shardCopy, n int32) {
		for _, c := range copies {
			if inSync(c) {
				spare[c.index()] += n
			}
		}
	}
	copies, present := make([][]shardCopy, len(r.members)), make([]bool, len(f.ids))
	for i := range r.members {
		if h, ok := f.holder[r.members[i].ID]; ok {
			copies[i], present[h] = f.copiesOf(h), true
			add(copies[i], int32(r.cost(i)))
		}
	}
	var absent first
	for h, id := range f.ids {
		if !present[h] {
			if absent.add(id); r.hopeful {
				add(f.copiesOf(int32(h)), 1)
			}
		}
	}
	strays := maps.Clone(f.strays)
	for i := 0; i < len(r.members) && len(strays) > 0; i++ {
		delete(strays, r.members[i].ID)
	}
	for id := range strays {
		if _, counted := f.holder[id]; !counted {
			absent.add(id)
		}
	}
	if absent.n > 0 {
		r.warn("UnknownMember", "a group names %s, which the cluster lacks and which counts as Gone", absent)
	}

	return tally{
		check: func(i int) error {
			worst, cost := -1, int32(r.cost(i))
			for _, c := range copies[i] {
				g := c.index()
				if short := spare[g] < 0 || spare[g] < cost && inSync(c); short && (worst < 0 || f.names[g] < f.names[worst]) {
					worst = g
				}
			}
			if worst < 0 {
				return nil
			}
			size := int(f.groups[worst].size)
			need, _ := p.floor(int(f.groups[worst].min), size)
			return &held{"BelowFloor", "group %[1]q has %[2]d of %[3]d members live, and %[4]d must stay so", f.names[worst], [3]int{need + int(spare[worst]), size, need}}
		},
		pick: func(i int) { add(copies[i], -int32(r.cost(i))) },
	}
}

// negatedFloors returns minus the floor of each group.
func (f *floors) negatedFloors(r *round, p *part) []int32 {
	floors := make([]int32, len(f.groups))
	var lowered first
	for g, group := range f.groups {
		need, low := p.floor(int(group.min), int(group.size))
		if floors[g] = -int32(need); low {
			lowered.add(f.names[g])
		}
	}
	if lowered.n > 0 {
		r.warn("FloorLowered", "no restart could keep the floor of group %s, so it is lowered to one below the size", lowered)
	}
	return floors
}
