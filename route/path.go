package route

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// A Hop is one upgrade or rollback.
type Hop struct {
	From, To semverx.Version

	// Why says why the hop goes no further. It is for people, and its wording may change.
	Why string
}

// UnmarshalJSON reads both versions as releases, which is how [Policy.Path] takes them.
func (h *Hop) UnmarshalJSON(data []byte) error {
	type plain Hop
	err := json.Unmarshal(data, (*plain)(h))
	h.From, h.To = h.From.AsRelease(), h.To.AsRelease()
	return err
}

// Path returns the fewest hops from the version from to the highest reachable release
// within target. It returns none if from is already that release. The target may be
// partial. The releases may be in any order, and need not include from.
//
// All hops go in one direction. A path never overshoots the target, and does not go
// down from a version that is already within it. It takes a prerelease only if target
// names it, and a prerelease such as 2.0.0-rc.1 is not yet at the target 2.0.
//
// A path keeps from's [semverx.Version.Flavour] and vendor, unless target names another.
// A from without a flavour may enter a list that has only one. Among equally short paths,
// each hop goes as far as it can, to the highest patch, and then keeps the release of
// from's base OS.
//
// If there is no path, the error says what is missing. It wraps [ErrNotOffered] if no
// release is within target, [ErrDowngrade] if all of those are too low, and
// otherwise [ErrNoPath], with the refusal that is in the way.
//
// The time grows at most with the square of the number of releases.
func (p Policy) Path(from, target semverx.Version, releases []semverx.Version) ([]Hop, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if err := checkSet(from, target); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(releases, semverx.Version.IsZero); i >= 0 {
		return nil, refuse.With(ErrMalformed, "the release at index %d is unset", i)
	}

	s := search{policy: p, start: newStation(from), target: target.AsRelease(), bare: bareTarget(target.AsRelease())}
	if err := s.choose(releases); err != nil {
		return nil, err
	}
	end, err := s.run()
	if err != nil {
		return nil, err
	}
	if end == nil {
		return nil, s.noPath()
	}
	return s.hopsTo(end), nil
}

// A station is a version that a path may visit.
type station struct {
	own     semverx.Version // as the caller gave it
	version semverx.Version // as a release
	flavour string

	previous *station // on the best path here, once it is reached
	riskFrom *station // a reached station whose hop here was refused as risky
}

func newStation(v semverx.Version) *station {
	return &station{own: v, version: v.AsRelease(), flavour: v.Flavour()}
}

// A search is the state of one call of [Policy.Path].
type search struct {
	policy Policy
	start  *station
	target semverx.Version
	bare   semverx.Version // see bareTarget

	flavour   string          // the one to end on
	vendor    string          // likewise
	direction int             // +1 for up, -1 for down
	top       semverx.Version // the highest version that the path could end at
	stations  []*station      // those on the way, the best end of a hop first

	lastRefuser Rule // nil until a rule refuses
}

// arrived reports whether a path may end at v. The comparison rules out the
// prereleases that lead up to the target.
func (s *search) arrived(v semverx.Version) bool {
	if s.bare != s.target && v.Flavour() != s.flavour {
		return false
	}
	return v.Within(s.bare) && v.Compare(s.bare) >= 0
}

// behind reports whether going from a to b is against the search's direction.
func (s *search) behind(a, b semverx.Version) bool {
	return b.Compare(a) == -s.direction
}

// choose sets the direction, and picks the releases that lie on the way.
func (s *search) choose(releases []semverx.Version) error {
	from := s.start.version
	for _, release := range releases {
		next := newStation(release)
		named := s.target.Prerelease() != "" && next.version.Within(s.target)
		if next.version.Prerelease() == "" || named {
			s.stations = append(s.stations, next)
		}
	}
	s.chooseProduct()
	var ends []semverx.Version
	if s.arrived(from) {
		ends = append(ends, from)
	}
	var others []*station
	for _, st := range s.stations {
		switch {
		case !s.arrived(st.version):
		case s.isOtherProduct(st):
			others = append(others, st)
		default:
			ends = append(ends, st.version)
		}
	}
	switch {
	case len(ends) == 0 && len(others) > 0:
		return s.onlyOthers(others)
	case len(ends) == 0:
		return s.notOffered(releases)
	}

	s.top = slices.MaxFunc(ends, semverx.Version.Compare)
	if s.policy.tooLow(from, s.top) {
		return s.policy.downgrade(from, s.top)
	}
	s.direction = +1
	furthest := s.top
	if s.top.Compare(from) < 0 {
		s.direction = -1
		ends = slices.DeleteFunc(ends, func(v semverx.Version) bool { return s.policy.tooLow(from, v) })
		furthest = slices.MinFunc(ends, semverx.Version.Compare)
	}

	// No hop between the start and the furthest end is larger than the whole move,
	// so the search need not look at Rollback again.
	s.stations = slices.DeleteFunc(s.stations, func(st *station) bool {
		v := st.version
		return s.isOtherProduct(st) || v.Equal(from) || s.behind(from, v) || s.behind(v, furthest)
	})
	sortByPreference(s.stations, from, s.direction)
	return nil
}

// run returns the station to end at, or nil if the target cannot be reached.
//
// It searches breadth first, and tries each pair of stations at most once.
// The queue is always in the order of the paths that lead to its stations: the
// shorter first, then by the better first hop, second hop and so on. So the first
// path to find a station is its best, and the first of several level ends is too.
func (s *search) run() (end *station, err error) {
	if s.arrived(s.start.version) {
		end = s.start
	}
	queue := []*station{s.start}
	unreached := slices.Clone(s.stations)
	for len(queue) > 0 && (end == nil || end.version.Compare(s.top) < 0) {
		here := queue[0]
		queue = queue[1:]
		left := unreached[:0]
		for _, next := range unreached {
			reached, err := s.try(here, next)
			if err != nil {
				return nil, err
			}
			if !reached {
				left = append(left, next)
				continue
			}
			queue = append(queue, next)
			if s.arrived(next.version) && (end == nil || next.version.Compare(end.version) > 0) {
				end = next
			}
		}
		unreached = left
	}
	return end, nil
}

// try takes a hop if it is allowed. Only a faulty rule is an error.
func (s *search) try(here, next *station) (reached bool, err error) {
	if s.changesBack(here, next) || s.behind(here.version, next.version) || here.version.Equal(next.version) {
		return false, nil
	}
	refusal := s.anyRefusal(here.version, next.version)
	if refusal == nil {
		next.previous = here
		return true, nil
	}
	// The reason is much quicker to find than a sentinel is to rule out.
	switch upgradekit.Reason(refusal) {
	case "Invalid":
		if errors.Is(refusal, ErrInvalid) {
			return false, refusal
		}
	case "Risky":
		// Accepting the risk is no help if an earlier rule refuses too.
		if errors.Is(s.policy.ask(here.version, next.version), ErrRisky) {
			next.riskFrom = here
		}
	}
	return false, nil
}

// anyRefusal returns the refusal of some rule, or nil. The rule that refused last
// usually refuses again, so asking it first saves asking the others.
func (s *search) anyRefusal(from, to semverx.Version) error {
	if s.lastRefuser != nil {
		if err := s.lastRefuser(from, to); err != nil {
			return err
		}
	}
	for _, rule := range s.policy.Rules {
		if err := rule(from, to); err != nil {
			s.lastRefuser = rule
			return err
		}
	}
	return nil
}

// hopsTo returns the path that the search found.
func (s *search) hopsTo(end *station) []Hop {
	var hops []Hop
	var after *station
	for at := end; at != s.start; at = at.previous {
		hops = append(hops, Hop{From: at.previous.own, To: at.own, Why: s.why(at, after)})
		after = at
	}
	slices.Reverse(hops)
	return hops
}
