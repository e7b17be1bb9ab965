package skew

import (
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Hop is a move that a provider lets a control plane make. Either end may be partial.
type Hop struct {
	From, To semverx.Version
	// WithPools says that the provider makes it only for the whole cluster, as AKS does from a
	// minor that is out of support. The pools' steps then follow at once, and are one upgrade with it.
	WithPools bool
}

// hopList is the hops of an offer. If it is empty, the policy alone decides.
type hopList []Hop

func newHopList(hops []Hop) hopList {
	l := make(hopList, len(hops))
	for i, h := range hops {
		l[i] = Hop{From: h.From.AsRelease(), To: h.To.AsRelease(), WithPools: h.WithPools}
	}
	return l
}

// from returns the hops that start at v.
func (l hopList) from(v semverx.Version) hopList {
	var starting hopList
	for _, h := range l {
		if v.Within(h.From) || omitsRevision(v, h.From) {
			starting = append(starting, h)
		}
	}
	return starting
}

func (l hopList) endsAt(v semverx.Version) bool {
	return slices.ContainsFunc(l, func(h Hop) bool { return v.Within(h.To) })
}

// has reports whether a hop leads from one version to another.
func (l hopList) has(from, to semverx.Version) bool { return l.from(from).endsAt(to) }

// caution is how much a search for hops asks of each.
type caution int

const (
	// keepPatchOrder wants each member to survive it with no node above the control plane.
	keepPatchOrder caution = iota
	// keepSkew lets a node have a higher patch, if the policy does.
	keepSkew
	// anyListedHop asks nothing, so that the plan can name the member that is in the way.
	anyListedHop
)

// nextHop returns the first stop of the fewest hops to the target.
func (p *planner) nextHop() (semverx.Version, error) {
	var starts []semverx.Version
	for _, u := range p.servers {
		if !u.at(p.target) {
			starts = append(starts, u.low())
		}
	}
	for _, c := range []caution{keepPatchOrder, keepSkew, anyListedHop} {
		stop := p.newSearch(c).firstStop(starts)
		if !stop.IsZero() {
			return stop, nil
		}
	}
	return semverx.Version{}, refuse.With(ErrNoPath, "no hops of the offer lead from %s to %s, so that move is %w", p.plane.low, p.target, ErrNotOffered)
}

// mayPatch reports whether the hops allow the control plane a patch, and lead on from there.
func (p *planner) mayPatch(patch semverx.Version) bool {
	if len(p.hops) == 0 {
		return true
	}
	for _, u := range p.servers {
		if above(patch, u.low()) && !p.hops.has(u.low(), patch) {
			return false
		}
	}
	return reached(patch, p.target) || !p.newSearch(keepSkew).firstStop([]semverx.Version{patch}).IsZero()
}

// search finds the fewest hops from each offered version to the target.
//
// Going as far as possible is not always that. With 1.30 → 1.32 or 1.33, 1.32 → 1.35
// and 1.33 → 1.34 → 1.35, the way to 1.35 is through 1.32.
type search struct {
	*planner
	caution caution
	kinds   []unit // one of each kind of follower
	// left has, for each version of the control ladder, the hops that are left.
	left []int
}

const noWay = -1

// newSearch fills in left from the top down, as every hop goes up the ladder.
func (p *planner) newSearch(c caution) *search {
	s := &search{planner: p, caution: c, kinds: kindsOf(p.followers), left: slices.Repeat([]int{noWay}, len(p.control))}
	for i, v := range slices.Backward(p.control) {
		if reached(v, p.target) {
			s.left[i] = 0
			continue
		}
		next := s.best([]semverx.Version{v})
		if next != noWay {
			s.left[i] = s.left[next] + 1
		}
	}
	return s
}

// firstStop returns the unset version if there is no way.
func (s *search) firstStop(servers []semverx.Version) semverx.Version {
	next := s.best(servers)
	if next == noWay {
		return semverx.Version{}
	}
	return s.control[next]
}

// best returns the index of the stop with the fewest hops left that all the servers
// can hop to, and among equals the highest.
func (s *search) best(servers []semverx.Version) int {
	low := slices.MinFunc(servers, order)
	var listed []hopList
	for _, v := range servers {
		listed = append(listed, s.hops.from(v))
	}
	best := noWay
	for i, stop := range slices.Backward(s.control) {
		shorter := s.left[i] != noWay && (best == noWay || s.left[i] < s.left[best])
		gains := above(stop, low) || s.left[i] == 0
		if !shorter || !gains || slices.ContainsFunc(listed, func(l hopList) bool { return !l.endsAt(stop) }) {
			continue
		}
		if s.caution == anyListedHop || s.survives(low, stop) {
			best = i
		}
	}
	return best
}

// survives reports whether every member can be rolled far enough, under a control
// plane at from, to be within skew of one at to. That does not depend on the hops
// before, since a roll that an earlier stop allows is allowed at a later one too.
func (s *search) survives(from, to semverx.Version) bool {
	if s.checkLeap(from, to) != nil {
		return false
	}
	if s.takesPoolsAlong(from) {
		return true
	}
	next := controlPlane{}.with(to)
	for _, u := range s.kinds {
		u.versions = slices.Clone(u.versions)
		limit := ceiling{version: from, higherPatch: s.caution == keepSkew && s.mayLead(&u)}
		for s.lag(&u, next) > 0 {
			further, _ := s.farthest(&u, limit)
			if further.IsZero() {
				return false
			}
			u.versions = append(u.versions[:0], further)
		}
	}
	return true
}

// kindsOf returns one copy of each unit that moves in its own way, without partners.
func kindsOf(units []*unit) []unit {
	type kind struct {
		component Component
		low, high semverx.Version
		stride    uint64
	}
	seen := map[kind]bool{}
	var kinds []unit
	for _, u := range units {
		k := kind{component: u.component, low: u.low(), high: u.high(), stride: u.stride}
		if !seen[k] {
			seen[k] = true
			kinds = append(kinds, unit{component: u.component, versions: u.versions, stride: u.stride})
		}
	}
	return kinds
}

// checkLeap refuses a hop over a minor that the API servers themselves cannot take.
func (p *planner) checkLeap(from, to semverx.Version) error {
	leap := excess(to.Minor(), from.Minor())
	if leap <= 1 {
		return nil
	}
	if len(p.servers) > 1 && to.Minor() > p.plane.high.Minor() {
		return refuse.With(ErrNoPath, "the hop from %s to %s would put the API servers more than one minor apart; "+
			"if the provider moves them as one, list them under one name", from, to)
	}
	for _, u := range p.servers {
		if leap > u.maxStep {
			return refuse.With(ErrNoPath, "%s moves at most %s at a time, and the hop from %s to %s is longer", u, minors(u.maxStep), from, to)
		}
	}
	return nil
}
