package input

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

// AKSPlan is a cluster's supportPlan, as az aks show prints it.
type AKSPlan string

// The support plans.
const (
	AKSOfficial        AKSPlan = "KubernetesOfficial"
	AKSLongTermSupport AKSPlan = "AKSLongTermSupport"
)

// AKS reads the output of
//
//	az aks get-versions --location LOCATION
//
// The offer has the patches of the minors that the plan covers, in ascending order
// and without previews. Its hops are the upgrades that AKS lists to those patches.
//
// A running patch that is no longer listed has the hops of its minor's newest patch,
// and one to that patch. Without long-term support, a cluster whose minor is out of
// support goes to the next supported minor, and no further in that hop. Under either plan, a hop from a minor that
// it does not cover takes the pools along. A minor that
// the file does not list has no hops, so a cluster that runs it gets no plan.
//
// The limit is 100,000 hops.
func AKS(r io.Reader, plan AKSPlan) (skew.Offer, error) {
	if plan != AKSOfficial && plan != AKSLongTermSupport {
		return skew.Offer{}, refuse.With(ErrInvalid, "AKS plan %.64q, want %s or %s", plan, AKSOfficial, AKSLongTermSupport)
	}
	offer, err := readAKS(r, plan)
	if err != nil {
		return skew.Offer{}, wantOutputOf("az aks get-versions --location LOCATION --output json", err)
	}
	return offer, nil
}

func readAKS(r io.Reader, plan AKSPlan) (skew.Offer, error) {
	minors, err := readAKSMinors(r)
	if err != nil {
		return skew.Offer{}, err
	}
	var offer skew.Offer
	for _, m := range minors {
		if !m.offeredIn(plan) {
			continue
		}
		offer.ControlPlane = append(offer.ControlPlane, m.patches...)
		if m.isDefault {
			offer.Default = m.newest()
		}
	}
	if len(offer.ControlPlane) == 0 {
		return skew.Offer{}, fileErrorf(r, "values has no version for the plan %s, other than previews", plan)
	}
	offer.Nodes = slices.Clone(offer.ControlPlane)
	offer.Hops, err = aksHops(minors, plan, offer.ControlPlane)
	if err != nil {
		return skew.Offer{}, fileErrorf(r, "%w", err)
	}
	return offer, nil
}

// aksMinor is an item of values.
type aksMinor struct {
	version              semverx.Version
	isDefault, isPreview bool
	plans                []string
	patches              []semverx.Version                     // ascending; at least one
	upgrades             map[semverx.Version][]semverx.Version // by the patch's numbers; ascending
}

func (m aksMinor) newest() semverx.Version { return m.patches[len(m.patches)-1] }

func (m aksMinor) offeredIn(plan AKSPlan) bool {
	if len(m.plans) == 0 {
		// Answers from before long-term support name no plan.
		return !m.isPreview && plan == AKSOfficial
	}
	return !m.isPreview && slices.ContainsFunc(m.plans, func(p string) bool { return strings.EqualFold(strings.TrimSpace(p), string(plan)) })
}

// readAKSMinors returns the minors that have a patch, in ascending order.
func readAKSMinors(r io.Reader) ([]aksMinor, error) {
	var minors []aksMinor
	seen := map[semverx.Version]bool{}
	err := eachPage(r, func(n document.Node) (string, error) {
		var page struct {
			Values   []document.Node
			NextLink string
		}
		if err := n.Decode(&page); err != nil {
			return "", err
		}
		if page.Values == nil {
			return "", n.Errorf("no values")
		}
		for _, item := range page.Values {
			m, err := readAKSMinor(item)
			if err != nil {
				return "", err
			}
			if seen[m.version] {
				return "", item.Errorf("%s appears again, as it would for another location", m.version)
			}
			seen[m.version] = true
			if len(m.patches) > 0 {
				minors = append(minors, m)
			}
		}
		return page.NextLink, nil
	})
	slices.SortFunc(minors, func(a, b aksMinor) int { return ascending(a.version, b.version) })
	return minors, err
}

func readAKSMinor(n document.Node) (aksMinor, error) {
	var v struct {
		Version              semverx.Version
		IsDefault, IsPreview bool
		Capabilities         struct{ SupportPlan []string }
		PatchVersions        map[string]document.Node
	}
	switch err := n.Decode(&v); {
	case err != nil:
		return aksMinor{}, err
	case v.PatchVersions == nil:
		return aksMinor{}, n.Errorf("no patchVersions")
	case v.Version.IsZero():
		return aksMinor{}, n.Errorf("no version")
	}
	m := aksMinor{
		version:   minorOf(v.Version).version(),
		isDefault: v.IsDefault,
		isPreview: v.IsPreview,
		plans:     v.Capabilities.SupportPlan,
		upgrades:  map[semverx.Version][]semverx.Version{},
	}
	for _, key := range slices.Sorted(maps.Keys(v.PatchVersions)) {
		if err := m.addPatch(key, v.PatchVersions[key]); err != nil {
			return aksMinor{}, err
		}
	}
	slices.SortFunc(m.patches, ascending)
	return m, nil
}

func (m *aksMinor) addPatch(key string, n document.Node) error {
	patch, err := semverx.ParseRelease(key)
	if err != nil {
		return n.Errorf("%w", err)
	}
	if !patch.Within(m.version) {
		return n.Errorf("%s is not a patch of %s", patch, m.version)
	}
	patch = numbersOf(patch)
	if _, repeated := m.upgrades[patch]; repeated {
		return n.Errorf("%s appears again", patch)
	}
	var v struct{ Upgrades []semverx.Version }
	if err := n.Decode(&v); err != nil {
		return err
	}
	for i, to := range v.Upgrades {
		if to.IsZero() {
			return n.Errorf("upgrades[%d] is empty", i)
		}
		v.Upgrades[i] = numbersOf(to)
	}
	m.patches = append(m.patches, patch)
	m.upgrades[patch] = sortedSet(v.Upgrades)
	return nil
}

// numbersOf returns v in one spelling. AKS's versions have no suffix.
func numbersOf(v semverx.Version) semverx.Version {
	return semverx.New(v.Major(), v.Minor(), v.Patch())
}
