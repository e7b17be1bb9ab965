package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// chooseFlavour returns the flavour to end on: the target's, else the start's. A start without
// one takes that of a list which has no other.
func (s *search) chooseFlavour() string {
	flavour := cmp.Or(s.target.Flavour(), s.start.flavour)
	if flavour != "" || len(s.stations) == 0 {
		return flavour
	}
	first := s.stations[0].flavour
	if slices.ContainsFunc(s.stations, func(st *station) bool { return st.flavour != first }) {
		return ""
	}
	return first
}

// isOtherProduct reports whether st has a flavour or a vendor that neither the start nor the target has.
func (s *search) isOtherProduct(st *station) bool {
	vendor := cmp.Or(s.target.Vendor(), s.start.version.Vendor())
	own := st.version.Vendor()
	otherVendor := vendor != "" && own != "" && own != vendor && own != s.start.version.Vendor()
	return otherVendor || st.flavour != s.flavour && st.flavour != s.start.flavour
}

// changesBack reports whether a hop would leave the target's flavour for the start's.
func (s *search) changesBack(here, next *station) bool {
	return next.flavour != here.flavour && next.flavour != s.flavour
}

// onlyOthers is the error for a target whose releases are all of other products.
func (s *search) onlyOthers(others []*station) error {
	var names []string
	for _, st := range others {
		names = append(names, describeFlavour(st.flavour, st.version.Vendor()))
	}
	slices.Sort(names)
	return refuse.With(ErrNotOffered, "no release within %s has the flavour %s, only %s; to change it, name it in the target",
		s.target, describeFlavour(s.flavour, s.start.version.Vendor()), text.List(slices.Compact(names)))
}

func describeFlavour(flavour, vendor string) string {
	return cmp.Or(strings.Trim(flavour+"-"+vendor, "-"), "(plain)")
}
