package input

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
)

// maxMinors keeps a release's range under semverx's limit. Real ones have about ten.
const maxMinors = 100

// EKSAddons reads the output of
//
//	aws eks describe-addon-versions
//
// and returns each add-on's releases in ascending order. It refuses a list that
// --kubernetes-version has filtered, in which all releases support the same one minor. Pages,
// and the outputs for several values of --addon-name, may follow each other.
//
// A release that supports no minor is left out. Platform versions, architectures
// and compute types are not read. The limit is 100 minors for one release.
func EKSAddons(r io.Reader) (map[string][]preflight.Release, error) {
	releases, err := readEKSAddons(r)
	if err != nil {
		const command = "aws eks describe-addon-versions --output json, without --kubernetes-version, --max-items or --no-paginate"
		return nil, wantOutputOf(command, err)
	}
	return releases, nil
}

func readEKSAddons(r io.Reader) (map[string][]preflight.Release, error) {
	addons := map[string]matrix{}
	answer := map[string]matrix{} // the pages of one command
	err := eachPage(r, func(n document.Node) (string, error) {
		var page struct {
			Addons    []document.Node
			NextToken string
		}
		if err := n.Decode(&page); err != nil {
			return "", err
		}
		if page.Addons == nil {
			return "", n.Errorf("no addons")
		}
		for _, item := range page.Addons {
			if err := cmp.Or(addEKSAddon(addons, item), addEKSAddon(answer, item)); err != nil {
				return "", err
			}
		}
		if page.NextToken != "" {
			return page.NextToken, nil
		}
		defer clear(answer)
		return "", checkUnfiltered(n, answer)
	})
	if err != nil {
		return nil, err
	}
	if len(addons) == 0 {
		return nil, fileErrorf(r, "the list of addons is empty")
	}
	releases := map[string][]preflight.Release{}
	for _, name := range slices.Sorted(maps.Keys(addons)) {
		releases[name], err = addons[name].releases()
		if err != nil {
			return nil, fileErrorf(r, "add-on %.100q: %w", name, err)
		}
	}
	return releases, nil
}

func checkUnfiltered(at document.Node, addons map[string]matrix) error {
	var count int
	var minors []semverx.Version
	for _, m := range addons {
		count += len(m)
		minors = sortedSet(slices.Concat(append(slices.Collect(maps.Values(m)), minors)...))
	}
	if count > 1 && len(minors) == 1 {
		return at.Errorf("every release supports only %s, so the list was filtered with --kubernetes-version", minors[0])
	}
	return nil
}

func addEKSAddon(addons map[string]matrix, n document.Node) error {
	var v struct {
		AddonName     string
		AddonVersions []document.Node
	}
	if err := n.Decode(&v); err != nil {
		return err
	}
	name := strings.TrimSpace(v.AddonName)
	switch {
	case name == "":
		return n.Errorf("no addonName")
	case v.AddonVersions == nil:
		return n.Errorf("no addonVersions")
	case addons[name] == nil:
		addons[name] = matrix{}
	}
	for _, item := range v.AddonVersions {
		if err := addons[name].add(item); err != nil {
			return err
		}
	}
	return nil
}

// matrix has, for each release of an add-on, the minors that it supports.
type matrix map[semverx.Version][]semverx.Version

// add adds an item of addonVersions to what is known of that release.
func (m matrix) add(n document.Node) error {
	var v struct {
		AddonVersion    semverx.Version
		Compatibilities []struct{ ClusterVersion minor }
	}
	switch err := n.Decode(&v); {
	case err != nil:
		return err
	case v.AddonVersion.IsZero():
		return n.Errorf("no addonVersion")
	case v.Compatibilities == nil:
		return n.Errorf("no compatibilities")
	}
	release := v.AddonVersion.AsRelease()
	for i, c := range v.Compatibilities {
		supported := c.ClusterVersion.version()
		switch {
		case supported.IsZero():
			return n.Errorf("compatibilities[%d] has no clusterVersion", i)
		case slices.Contains(m[release], supported):
			continue
		case len(m[release]) == maxMinors:
			return n.Errorf("%w: %s supports over %d minors", ErrTooLarge, release, maxMinors)
		}
		m[release] = append(m[release], supported)
	}
	return nil
}

func (m matrix) releases() ([]preflight.Release, error) {
	var releases []preflight.Release
	for _, release := range slices.SortedFunc(maps.Keys(m), ascending) {
		var minors []string
		for _, supported := range sortedSet(m[release]) {
			minors = append(minors, supported.String())
		}
		kubernetes, err := semverx.ParseRange(strings.Join(minors, " || "))
		if err != nil {
			return nil, err
		}
		releases = append(releases, preflight.Release{Version: release, Kubernetes: kubernetes})
	}
	return releases, nil
}
