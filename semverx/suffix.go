package semverx

import (
	"strings"

	"github.com/upgradekit/upgradekit/internal/identifiers"
)

// vendorBuilds lists the suffixes that mark a vendor's release. Each is a
// prefix followed by a revision or a hash, and runs to the first "+" or to the
// end. Any other "+text" is an opaque build, and any other suffix but a release
// marker is a prerelease.
var vendorBuilds = [...]struct {
	prefix, vendor string
	opaque         bool // a hash follows, not a revision
}{
	{prefix: "-gke.", vendor: "gke"},
	{prefix: "-eksbuild.", vendor: "eks"},
	{prefix: "-eks-", vendor: "eks", opaque: true},
	{prefix: "+k3s", vendor: "k3s"},
	{prefix: "-k3s", vendor: "k3s"}, // An image tag cannot hold a "+".
	{prefix: "+k3s.", vendor: "k3s"},
	{prefix: "-k3s.", vendor: "k3s"},
	{prefix: "+rke2r", vendor: "rke2"},
	{prefix: "-rke2r", vendor: "rke2"},
	{prefix: "+k0s.", vendor: "k0s"},
	{prefix: "-k0s.", vendor: "k0s"},
	{prefix: "+vmware.", vendor: "vmware"},
}

func isReleaseMarker(s string) bool {
	return strings.EqualFold(s, ".Final") || strings.EqualFold(s, ".GA") || strings.EqualFold(s, ".RELEASE")
}

const faultDigest = `want a digest such as sha256:<hex> after "@"`

func isDigest(s string) bool {
	algorithm, hex, _ := strings.Cut(s, ":")
	return (algorithm == "@sha256" || algorithm == "@sha384" || algorithm == "@sha512") && isHex(hex)
}

// parseSuffix classifies s[start:], which is all that follows the numbers.
func parseSuffix(s string, start int) (l layout, fault string) {
	l, plus, end, fault := scanSuffix(s, start)
	if fault != "" || end == start {
		return 0, fault
	}

	// The prerelease, if any, is s[from:to].
	from, to := start, plus
	if at, build := findVendorBuild(s[:plus], start); build != 0 {
		l |= build
		to = at
	} else if plus < end {
		l |= matchVendorBuild(s[:end], plus)
	}
	switch {
	case from == to:
	case s[from] == '.' && isReleaseMarker(s[from:to]):
		l |= hasMarker
		from = to
	default:
		if !isLetter(s[from]) {
			from++
		}
		l |= hasPrerelease
	}
	return l | preStart.set(from) | preEnd.set(to) | headEnd.set(plus) | suffixEnd.set(end), ""
}

// scanSuffix checks the characters of s[start:]. It returns the flags that
// depend on them, and the offsets headEnd and suffixEnd.
func scanSuffix(s string, start int) (flags layout, plus, end int, fault string) {
	part := start + 1 // where the current dot-separated part begins
	switch c := s[start]; {
	case c == '-':
	case c == '+':
		plus = start
	case c == '@':
		part = start
	case c == '.' && startsWithWildcard(s[part:]), startsWithWildcard(s[start:]):
		return 0, 0, 0, faultWildcard
	case c == '.', c == '_':
		flags = notSemVer
	case isLetter(c):
		flags, part = notSemVer, start
	default:
		return 0, 0, 0, unexpected(s[start:])
	}

	for i := part; ; i++ {
		for i < len(s) && identifierBytes[s[i]] {
			i++
		}
		last := i == len(s) || s[i] == '@'
		switch {
		case last:
			if i < len(s) && !isDigest(s[i:]) {
				return 0, 0, 0, faultDigest
			}
		case s[i] == '_':
			flags |= notSemVer
			continue
		case s[i] != '.' && s[i] != '+':
			return 0, 0, 0, unexpected(s[i:])
		}

		switch {
		case i > part:
			if plus == 0 && (s[part] == '0' || i-part >= 20) {
				flags |= numericFlags(s[part:i])
			}
			end = i
			if plus != 0 && plus < part-1 && s[part-1] == '+' {
				flags |= notSemVer
			}
		case last && (i == start || s[i-1] == '+'):
			// A digest after the numbers, or a trailing "+".
			end = max(end, start)
		default:
			return 0, 0, 0, faultEmptyPart
		}
		if last {
			if plus == 0 {
				plus = end
			}
			return flags, plus, end, ""
		}
		if s[i] == '+' && plus == 0 {
			plus = i
		}
		part = i + 1
	}
}

// identifierBytes marks the bytes of a SemVer identifier. A table is used
// because branches are mispredicted all the way through a commit hash.
var identifierBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = isDigit(byte(c)) || isLetter(byte(c)) || c == '-'
	}
	return table
}()

// numericFlags checks one identifier of a prerelease.
func numericFlags(id string) layout {
	switch {
	case len(id) == 1 || !identifiers.IsNumber(id):
		return 0
	case id[0] == '0':
		return notSemVer
	case overflows(id):
		return hugeNumber
	}
	return 0
}

// findVendorBuild looks for a build that starts with "-" at or after start and
// ends s. It returns 0 if there is none.
func findVendorBuild(s string, start int) (at int, l layout) {
	for i := start; i+minVendorBuildLen <= len(s); i++ {
		// At start+1 the prerelease before the build would be a bare separator.
		if s[i] == '-' && (i != start+1 || isLetter(s[start])) {
			if l := matchVendorBuild(s, i); l != 0 && s[i-1] != '.' {
				return i, l
			}
		}
	}
	return 0, 0
}

const minVendorBuildLen = len("-k3s1")

// matchVendorBuild returns the layout of the build s[at:], or 0 if it is none.
func matchVendorBuild(s string, at int) layout {
	build := s[at:]
	if len(build) < minVendorBuildLen || !vendorInitials[build[1]] {
		return 0
	}
	for row := range vendorBuilds {
		b := &vendorBuilds[row]
		if b.prefix[1] != build[1] || b.prefix[2] != build[2] {
			continue
		}
		tag, ok := strings.CutPrefix(build, b.prefix)
		l := layout(row+1)<<vendorShift | tagStart.set(at+len(b.prefix))
		switch {
		case ok && b.opaque && isHex(tag):
			return l
		case ok && !b.opaque && identifiers.IsNumber(tag):
			return l | hasRevision
		}
	}
	return 0
}

// vendorInitials lets most prereleases skip the search of vendorBuilds.
var vendorInitials = func() (table [256]bool) {
	for _, b := range vendorBuilds {
		table[b.prefix[1]] = true
	}
	return table
}()
