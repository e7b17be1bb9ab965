package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// chooseProduct sets the flavour and the vendor to end on: the target's, else the start's.
func (s *search) chooseProduct() {
	var flavours, vendors []string
	for _, st := range s.stations {
		flavours = append(flavours, st.flavour)
		vendors = append(vendors, st.version.Vendor())
	}
	s.flavour = cmp.Or(s.target.Flavour(), s.start.flavour, only(flavours))
	s.vendor = cmp.Or(s.target.Vendor(), s.start.version.Vendor(), only(vendors))
	// A server reports 1.29.3-eks-036c24b for what its provider lists as 1.29.
	if !slices.Contains(vendors, s.vendor) && slices.Contains(vendors, "") {
		s.vendor = ""
	}
}

// only returns the name that all have, or "".
func only(names []string) string {
	names = slices.Compact(slices.Clone(names))
	if len(names) == 1 {
		return names[0]
	}
	return ""
}

// isOtherProduct reports whether st has a flavour or a vendor that the path neither starts nor ends on.
func (s *search) isOtherProduct(st *station) bool {
	vendor := st.version.Vendor()
	return vendor != s.vendor && vendor != s.start.version.Vendor() || st.flavour != s.flavour && st.flavour != s.start.flavour
}

// bareTarget returns the numbers of a target such as 16.7-ee, whose suffix is a flavour
// and nothing else, so that it matches every build of that flavour. Any other stays as it is.
func bareTarget(target semverx.Version) semverx.Version {
	numbers, suffix, _ := strings.Cut(target.String(), "-")
	bare, err := semverx.ParseRelease(numbers)
	if err != nil || len(suffix) != len(target.Flavour()) {
		return target
	}
	return bare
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
