package semverx

// ParseRelease reads a version that comes from a list of releases, or from
// something that is running. It differs from [Parse] only where Parse finds a
// prerelease. Such a suffix stays a prerelease only in these cases:
//
//   - A whole run of letters outside a commit hash is, in any letter case, one of
//     alpha, beta, rc, rcv, cr, candidate, milestone, ea, eap, pre, prealpha,
//     prerelease, preview, experimental, unstable, draft, wip, dev, devel, develop,
//     development, test, testing, ci, pr, snapshot, nightly, daily, canary, edge,
//     next, insider, insiders, main, master, trunk, head or tip.
//   - It starts with a, b, c, m, dp, ec or fc and a number, as in 3.13.0b1, -M2
//     and -ec.1.
//   - It starts with Debian's "~", as in ~git20240105.
//
// Any other suffix is the packager's build: a release above the bare numbers, with
// runs of digits ordered as numbers. So
//
//	8.0.35-rc1 < 8.0.35 < 8.0.35-9 < 8.0.35-27 < 8.0.36
//
// Other packagers' builds are Java's 1.8.0_392, MicroK8s's v1.22.3-3+9ec7c40ec93c73
// and git describe's v1.31.2-15-gabcdef0.
//
// The text does not record the parser, and a Version decodes through Parse. To store
// a release, use [Release].
//
// ParseRelease does not allocate unless it fails.
func ParseRelease(s string) (Version, error) {
	v, fault := parse(s)
	if fault != "" {
		return Version{}, malformed("version", s, fault)
	}
	return v.AsRelease(), nil
}

// AsRelease returns v as [ParseRelease] reads its text, whichever parser made
// it. The text stays the same, and the zero Version stays zero. AsRelease does
// not allocate.
func (v Version) AsRelease() Version {
	if v.layout.has(hasPrerelease | helmPlus) {
		v.layout = v.releaseLayout()
	}
	return v
}

// Release is a Version that decodes as by [ParseRelease], for a field that is stored.
type Release struct{ Version }

// UnmarshalText is [Version.UnmarshalText], followed by [Version.AsRelease].
func (r *Release) UnmarshalText(text []byte) error {
	err := r.Version.UnmarshalText(text)
	r.Version = r.AsRelease()
	return err
}

// UnmarshalJSON is [Version.UnmarshalJSON], followed by [Version.AsRelease].
func (r *Release) UnmarshalJSON(data []byte) error {
	err := r.Version.UnmarshalJSON(data)
	r.Version = r.AsRelease()
	return err
}

func (v Version) releaseLayout() layout {
	if v.layout.has(helmPlus) {
		v, _ = parse(v.text) // ParseImageTag has checked it.
	}
	if !v.layout.has(hasPrerelease) {
		return v.layout
	}
	pre := v.Prerelease()
	if v.text[v.layout.at(preStart)-1] == '~' || startsWithStage(pre) || namesPrerelease(pre) {
		return v.layout
	}
	return v.layout&^hasPrerelease | hasPackagerBuild
}
