package predicates

import (
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// InPackage accepts the bundles of one package.
func InPackage(name string) Predicate[*Bundle] {
	return func(b *Bundle) error {
		if b.Package != name {
			return refuse.As("OtherPackage", ErrNoMatch, "it is in package %q, not %q", b.Package, name)
		}
		return nil
	}
}

// InChannel accepts a bundle that any of the channels lists. With no names it
// accepts all.
func InChannel(names ...string) Predicate[*Bundle] {
	names = slices.Clone(names)
	return func(b *Bundle) error {
		if len(names) == 0 || slices.ContainsFunc(b.Entries, func(e Entry) bool { return e.in(names) }) {
			return nil
		}
		return refuse.As("OtherChannel", ErrNoMatch, "it is not in channel %s; its channels are %s", text.List(names), text.List(channelsOf(b)))
	}
}

func channelsOf(bundles ...*Bundle) []string {
	var names []string
	for _, b := range bundles {
		for _, e := range b.Entries {
			names = append(names, e.Channel)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// InRange accepts a bundle whose version r contains. For OLM's answer, parse r
// with [semverx.ParseMastermindsRange]. An unset range refuses all.
func InRange(r semverx.Range) Predicate[*Bundle] {
	p := func(b *Bundle) error {
		if err := r.Check(b.Version); err != nil {
			return refuse.As(upgradekit.Reason(err), ErrNoMatch, "%w", err)
		}
		return nil
	}
	if r.IsZero() {
		return illFormed(p)
	}
	return p
}

// AtLeast accepts a bundle that is not below v in the order of [Compare], and
// refuses the rest with [ErrDowngrade]. An unset v refuses all.
func AtLeast(v semverx.Version) Predicate[*Bundle] {
	return needing(v, "lowest", func(b *Bundle) error { return notBelow(Installed{Version: v}, b) })
}

func notBelow(i Installed, b *Bundle) error {
	if compare(b.Installed(), i) < 0 {
		return refuse.With(ErrDowngrade, "%s is below %s", b.Installed().version(), i.version())
	}
	return nil
}

// needing returns p, or a predicate that refuses all if v is unset.
func needing(v semverx.Version, what string, p Predicate[*Bundle]) Predicate[*Bundle] {
	if v.IsZero() {
		return malformed[*Bundle]("the " + what + " version is unset")
	}
	return p
}

// SuccessorOf accepts a bundle with an edge from i in any of the channels, or in
// any channel if there are none. It does not look at the package, so combine it
// with [InPackage]. If i has no name, only a skipRange can match; see
// [Installed.Lookup]. If it has no version either, all are refused.
func SuccessorOf(i Installed, channels ...string) Predicate[*Bundle] {
	channels = slices.Clone(channels)
	p := func(b *Bundle) error {
		if slices.ContainsFunc(b.Entries, func(e Entry) bool { return e.in(channels) && e.Via(i) != "" }) {
			return nil
		}
		return refuse.With(ErrNotSuccessor, "no replaces, skips or skipRange leads to it from %s", i.describe())
	}
	if i.Name == "" && i.Version.IsZero() {
		return illFormed(p)
	}
	return p
}

// NotDeprecated accepts a bundle that is not deprecated.
func NotDeprecated() Predicate[*Bundle] {
	return func(b *Bundle) error {
		if b.Deprecated != "" {
			return refuse.As("Deprecated", ErrNoMatch, "it is deprecated: %s", b.Deprecated)
		}
		return nil
	}
}

// RunsOnKubernetes accepts a bundle whose MinKubeVersion, if any, is not above v.
// Only the numbers count, so v1.30.0-gke.1 is 1.30.0. An unset v refuses all.
func RunsOnKubernetes(v semverx.Version) Predicate[*Bundle] {
	return needing(v, "Kubernetes", func(b *Bundle) error {
		if b.MinKubeVersion.Core().Compare(v.Core()) > 0 {
			return refuse.As("Incompatible", ErrNoMatch, "it needs Kubernetes %s or later, not %s", b.MinKubeVersion, v)
		}
		return nil
	})
}

// RunsOnOpenShift accepts a bundle whose MaxOpenShiftVersion, if any, is not
// below v. Only the major and minor count, so 4.20 allows 4.20.5. OpenShift 4.23
// and 5.0 are one release, so either allows both. An unset v refuses all.
func RunsOnOpenShift(v semverx.Version) Predicate[*Bundle] {
	minor := semverx.New(v.Major(), v.Minor(), 0)
	if v.Major() == 5 && v.Minor() == 0 {
		minor = semverx.New(4, 23, 0)
	}
	return needing(v, "OpenShift", func(b *Bundle) error {
		if limit := b.MaxOpenShiftVersion; !limit.IsZero() && limit.Core().Compare(minor) < 0 {
			return refuse.As("Incompatible", ErrNoMatch, "it runs on OpenShift up to %s, not %s", limit, v)
		}
		return nil
	})
}
