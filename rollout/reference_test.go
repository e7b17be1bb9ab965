package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/rollout"
)

type member = rollout.Member

// view is a question to a rule: may c go, given the picks?
type view struct {
	c           member
	all, picked []member
	hopeful     bool
	underWay    bool     // a member is coming back, in a hopeful view
	repair      bool     // of a running member
	stayDown    []string // only count as Up, so their lag does not end
}

// asIfUp returns the view in which the repair of a running member is judged.
func (v view) asIfUp() view {
	actual := v
	v.all = slices.Clone(v.all)
	for i, m := range v.all {
		if actual.serves(m) {
			v.all[i].State = rollout.StateUp
			v.stayDown = append(v.stayDown, m.ID)
		}
	}
	v.repair = true
	return v
}

func (v view) serves(m member) bool {
	noneUp := v.count(func(o member) bool { return o.ID[0] == m.ID[0] && o.State == rollout.StateUp }) == 0
	return m.State == rollout.StateDown && m.Running && (m.Outdated || !m.MayRecover && noneUp)
}

func (v view) count(ok func(member) bool) int {
	n := 0
	for _, m := range v.all {
		if ok(m) {
			n++
		}
	}
	return n
}

func (v view) isPicked(m member) bool {
	return slices.ContainsFunc(v.picked, func(p member) bool { return p.ID == m.ID })
}

// out reports whether m is unavailable once the candidate has gone too.
func (v view) out(m member) bool {
	return m.State != rollout.StateUp || m.Prepared || v.isPicked(m) || m.ID == v.c.ID
}

func (v view) keeps(g rollout.Group, strict bool) bool {
	need, size := g.Min, max(g.Size, len(g.Members))
	if !strict {
		need = min(need, size-1)
	}
	if v.underWay {
		need -= size - len(g.Members)
	}
	excused := v.repair && slices.Contains(g.Lagging, v.c.ID)
	return excused || !slices.Contains(g.Members, v.c.ID) || need <= v.count(func(m member) bool {
		return slices.Contains(g.Members, m.ID) && !v.out(m) && (v.hopeful && !slices.Contains(v.stayDown, m.ID) || !slices.Contains(g.Lagging, m.ID))
	})
}

func (v view) after(first, then rollout.Selector) bool {
	return !then(v.c) || v.count(func(m member) bool {
		return first(m) && (m.Outdated || m.Prepared || m.State != rollout.StateUp) && (!first(v.c) || !then(m))
	}) == 0
}

// twin is a guard with its rule written out, counting afresh for each question.
type twin struct {
	rollout.Guard
	always, capacity bool
	allows           func(view) bool
}

func randomTwin(r *rand.Rand, name string, all []member) twin {
	subset := func(oneIn int) []string {
		var ids []string
		for _, m := range all {
			if r.IntN(oneIn) == 0 {
				ids = append(ids, m.ID)
			}
		}
		return ids
	}
	in := func(ids []string) rollout.Selector { return func(m member) bool { return slices.Contains(ids, m.ID) } }
	ids, lagging, n, strict := subset(1+r.IntN(2)), subset(5), r.IntN(4), r.IntN(4) == 0
	a, b := in(ids), in(subset(3))
	var t twin
	kind := r.IntN(8)
	switch kind {
	case 0:
		t = twin{Guard: rollout.Budget(name, rollout.Count(n), a), allows: func(v view) bool {
			return !a(v.c) || v.count(func(m member) bool { return a(m) && v.out(m) }) <= n
		}}
	case 1:
		groups := []rollout.Group{{Name: "x", Members: ids, Lagging: lagging, Min: n}, {Name: "y", Members: subset(2), Size: r.IntN(4), Min: 1}}
		t = twin{Guard: rollout.Floor(name, groups...), allows: func(v view) bool { return v.keeps(groups[0], strict) && v.keeps(groups[1], strict) }}
	case 2:
		t = twin{Guard: rollout.Quorum(name, a, in(lagging)), allows: func(v view) bool {
			return v.keeps(rollout.Group{Members: ids, Lagging: lagging, Min: len(ids)/2 + 1}, strict)
		}}
	case 3:
		t = twin{Guard: rollout.After(name, a, b), allows: func(v view) bool { return v.after(a, b) }}
	case 4:
		t = twin{Guard: rollout.KeepLast(name, b, a), allows: func(v view) bool {
			return v.after(b, a) || v.count(func(m member) bool {
				return a(m) && m.ID != v.c.ID && m.Outdated && m.State != rollout.StateGone && !m.Prepared && !v.isPicked(m)
			}) > 0
		}}
	case 5:
		t = twin{Guard: rollout.OneDomain(name, "set"), allows: func(v view) bool {
			return v.count(func(m member) bool { return v.out(m) && m.Labels["set"] != v.c.Labels["set"] }) == 0
		}}
	case 6:
		t = twin{Guard: rollout.Canary(name, rollout.Count(n), errRed, a), allows: func(v view) bool {
			return !a(v.c) || v.hopeful || v.count(func(m member) bool {
				return a(m) && (!m.Outdated || m.State == rollout.StateGone || m.Prepared || v.isPicked(m) || m.ID == v.c.ID)
			}) <= n
		}}
	default:
		t = twin{Guard: rollout.Gate(name, []error{errRed, errPaused}[n%2], b), allows: func(v view) bool { return !b(v.c) || v.hopeful && n%2 == 0 }}
	}
	t.capacity = kind <= 2 || kind == 5
	if strict {
		t.Guard = t.Strict()
	}
	if t.always = r.IntN(5) == 0; t.always {
		t.Guard = t.Always()
	}
	return t
}

func refusing(twins []twin, v view) (names []string) {
	for _, t := range twins {
		allows := !t.always && v.c.State != rollout.StateUp || t.allows(v)
		if t.capacity && v.c.State == rollout.StateDown && v.c.Running {
			allows = t.allows(v.asIfUp())
		}
		if !allows {
			names = append(names, t.Name())
		}
	}
	return names
}

func referencePlan(twins []twin, all []member, hopeful, underWay bool) (picked []member, held map[string][]string) {
	held = map[string][]string{}
	for _, state := range []rollout.State{rollout.StateDown, rollout.StateUp, rollout.StateStarting, rollout.StateGone} {
		for _, c := range slices.SortedFunc(slices.Values(all), rollout.OrderLast(func(m member) bool { return !m.Prepared }, nil)) {
			names := refusing(twins, view{c: c, all: all, picked: picked, hopeful: hopeful, underWay: underWay})
			failing := slices.ContainsFunc(all, func(m member) bool { return m.State == rollout.StateDown && !m.Outdated })
			if state == rollout.StateDown && c.MayRecover && failing && !hopeful {
				names = append([]string{"State"}, names...)
			}
			if (state == rollout.StateUp || c.Running) && waitsFor(c, all, rollout.StateDown, rollout.StateStarting, rollout.StateGone) {
				names = append(names, "Ordered")
			}
			switch {
			case !c.Outdated || c.State != state:
			case state == rollout.StateStarting || state == rollout.StateGone:
				held[c.ID] = []string{"State"}
			case names != nil:
				held[c.ID] = names
			default:
				picked = append(picked, c)
			}
		}
	}
	return picked, held
}

// waitsFor reports whether c is Ordered and has a lower member in one of the states.
func waitsFor(c member, all []member, states ...rollout.State) bool {
	return c.Ordered && slices.ContainsFunc(all, func(m member) bool {
		return m.ID[0] == c.ID[0] && m.ID < c.ID && slices.Contains(states, m.State)
	})
}

func done(list []member) bool {
	return !slices.ContainsFunc(list, func(m member) bool { return m.Outdated || m.Prepared || m.State != rollout.StateUp })
}

// waitingHelps plans for the recovered cluster, with or without its drains.
func waitingHelps(twins []twin, all []member, keepPrepared bool) bool {
	recovered, underWay := slices.Clone(all), false
	for i, m := range all {
		if m.State == rollout.StateGone && waitsFor(m, all, rollout.StateDown) {
			recovered[i].State, recovered[i].Outdated = rollout.StateDown, false
		} else if m.State == rollout.StateStarting || m.State == rollout.StateGone {
			recovered[i].State, underWay = rollout.StateUp, true
		}
		recovered[i].MayRecover = false
		recovered[i].Running = m.Running && m.State == rollout.StateDown
		recovered[i].Prepared = m.Prepared && keepPrepared && (m.Outdated || recovered[i].State != rollout.StateUp)
	}
	later, _ := referencePlan(twins, recovered, true, underWay)
	return later != nil || done(recovered)
}

func referenceStatus(twins []twin, all []member, acts bool) rollout.Status {
	switch {
	case acts:
		return rollout.StatusProgressing
	case done(all):
		return rollout.StatusDone
	case waitingHelps(twins, all, true) || waitingHelps(twins, all, false):
		return rollout.StatusWaiting
	}
	return rollout.StatusBlocked
}

func TestAgainstReference(t *testing.T) {
	statuses := map[rollout.Status]int{}
	for seed := range uint64(20000) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := ""
		for i := range 1 + r.IntN(7) {
			text += fmt.Sprintf(" %s%c%d:%s", []string{"+", "", ""}[r.IntN(3)], 'a'+r.IntN(2), i, []string{"Up", "Up", "Up", "Up", "Up", "Down", "Starting", "Gone"}[r.IntN(8)])
		}
		all := members(text)
		for i := range all {
			all[i].Ordered = seed%4 == 1
			all[i].Prepared = seed%2 == 1 && r.IntN(4) == 0
			if seed >= 10000 {
				all[i].State = []rollout.State{all[i].State, rollout.StateDown}[r.IntN(2)]
				all[i].Running = r.IntN(3) > 0
				all[i].MayRecover = r.IntN(2) == 0
			}
		}
		var twins []twin
		var policy rollout.Policy
		for i := range 1 + r.IntN(4) {
			twins = append(twins, randomTwin(r, fmt.Sprint("g", i), all))
			policy.Guards = append(policy.Guards, twins[i].Guard)
		}
		plan, err := policy.Plan(all)
		require.NoError(t, err)

		given := slices.Clone(all)
		for i, m := range all {
			if m.State == rollout.StateStarting && m.Running && m.Prepared && m.Outdated {
				all[i].State = rollout.StateUp
			}
		}
		picked, wantHeld := referencePlan(twins, all, false, false)
		var restart []string
		for _, m := range picked {
			restart = append(restart, m.ID)
		}
		held := map[string][]string{}
		for id, holds := range plan.Held {
			for _, h := range holds {
				held[id] = append(held[id], h.Guard)
			}
		}
		require.Equal(t, restart, plan.Restart, "seed %d", seed)
		require.Equal(t, wantHeld, held, "seed %d", seed)
		require.Equal(t, referenceStatus(twins, all, picked != nil || plan.Release != nil), plan.Status, "seed %d", seed)
		for _, m := range all {
			released := slices.Contains(plan.Release, m.ID)
			if m.Prepared && (m.State == rollout.StateUp && m.Outdated || view{all: all}.serves(m)) {
				require.False(t, released && picked != nil, "seed %d: there is no deadlock to release %s for", seed, m.ID)
			} else {
				require.Equal(t, m.Prepared && m.State == rollout.StateUp, released, "seed %d", seed)
			}
		}
		statuses[plan.Status]++

		for mask := range 1 << len(picked) {
			var part []member
			for i, c := range picked {
				if mask>>i&1 != 0 {
					require.Empty(t, refusing(twins, view{c: c, all: all, picked: part}), "seed %d: a part of the batch is unsafe", seed)
					part = append(part, c)
				}
			}
		}

		r.Shuffle(len(given), func(i, j int) { given[i], given[j] = given[j], given[i] })
		shuffled, err := policy.Plan(given)
		require.NoError(t, err)
		require.Equal(t, plan, shuffled, "seed %d", seed)
	}
	require.Len(t, statuses, 4)
}
