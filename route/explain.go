package route

import (
	"errors"
	"fmt"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// why says why the hop to at goes no further. The station after it is nil for the
// last hop. A path is as short as can be, so a rule refuses to leave a station out.
func (s *search) why(at, after *station) string {
	from := at.previous.version
	if after != nil {
		return s.whyNot(from, after.version)
	}
	if at.version.Compare(s.top) < 0 && !s.behind(from, s.top) {
		return "reaches the target, but " + s.whyNot(from, s.top)
	}
	return "reaches the target"
}

func (s *search) whyNot(from, to semverx.Version) string {
	return text.Escape(fmt.Sprintf("cannot go straight to %s: %v", to, s.policy.ask(from, to)))
}

// notOffered is the error for a target without a release that a path may end at.
func (s *search) notOffered(releases []semverx.Version) error {
	if len(releases) == 0 {
		return refuse.With(ErrNotOffered, "no release is within %s: the list is empty", s.target)
	}
	var below, above semverx.Version
	for _, release := range releases {
		v := release.AsRelease()
		switch {
		case v.Within(s.target):
			return refuse.With(ErrNotOffered, "only prereleases are within %s; to take one such as %s, name it as the target", s.target, v)
		case v.Compare(s.target) < 0:
			if v.Compare(below) > 0 {
				below = v
			}
		case above.IsZero() || v.Compare(above) < 0:
			above = v
		}
	}
	if below.IsZero() || above.IsZero() {
		_, nearest := ordered(below, above)
		return refuse.With(ErrNotOffered, "no release is within %s; the nearest is %s", s.target, nearest)
	}
	return refuse.With(ErrNotOffered, "no release is within %s; the nearest are %s and %s", s.target, below, above)
}

// noPath explains a search that failed, by the refusal of the shortest hop onwards
// from the furthest station that it reached.
func (s *search) noPath() error {
	last := s.start
	for _, st := range s.stations {
		if st.previous != nil && s.behind(st.version, last.version) {
			last = st
		}
	}
	// There is always a next station: the target's was not reached, and no station
	// lies beyond the furthest of those.
	var next, risky *station
	for _, st := range s.stations {
		if st.previous != nil {
			continue
		}
		if s.onwards(last, st) && !s.changesBack(last, st) && (next == nil || s.behind(next.version, st.version)) {
			next = st
		}
		if risky == nil && st.riskFrom != nil {
			risky = st
		}
	}

	refusal := s.policy.ask(last.version, next.version)
	cause := fmt.Errorf("%s cannot go on to %s: %w", last.version, next.version, refusal)
	var skipped skippedStop
	switch {
	case errors.As(refusal, &skipped) && !s.offers(skipped.stop):
		cause = fmt.Errorf("%w, and is %w", cause, ErrNotOffered)
	case errors.Is(refusal, ErrTooFar):
		cause = fmt.Errorf("%w, and no release lies between them", cause)
	case risky != nil && !errors.Is(refusal, ErrRisky):
		// In a graph the way on may start anywhere, and the user can accept a risk.
		from, to := risky.riskFrom.version, risky.version
		cause = fmt.Errorf("%w; and %w", cause, inHop(s.policy.ask(from, to), from, to))
	}
	return refuse.With(ErrNoPath, "from %s to %s: %w", s.start.version, s.target, cause)
}

// onwards reports whether going from last to st is progress. Another build of the
// same version is, only if it is at the target.
func (s *search) onwards(last, st *station) bool {
	if st.version.Compare(last.version) == 0 {
		return s.arrived(st.version)
	}
	return !s.behind(last.version, st.version)
}

// offers reports whether a release on the way is within stop.
func (s *search) offers(stop semverx.Version) bool {
	return slices.ContainsFunc(s.stations, func(st *station) bool { return st.version.Within(stop) })
}
