package semverx

import (
	"encoding/json"
	"strconv"
	"strings"
)

// A Version is a small immutable value. The zero Version is unset, which is
// not 0.0.0: it sorts first, and is in no range.
//
// The == operator compares spelling, and tells apart two parsers' readings of
// one text where they differ. [Version.Equal] compares meaning.
type Version struct {
	// The other fields follow from the text and the parser, so == works.
	// Four words fit in registers, so comparing two Versions reads no memory.
	text   string
	key    key
	layout layout
}

// New returns the release major.minor.patch.
func New(major, minor, patch uint64) Version {
	return numbers{major, minor, patch}.version()
}

// Major returns the first number.
func (v Version) Major() uint64 { return v.numbers()[0] }

// Minor returns the second number, or 0 if there is none.
func (v Version) Minor() uint64 { return v.numbers()[1] }

// Patch returns the third number, or 0 if there is none.
func (v Version) Patch() uint64 { return v.numbers()[2] }

// Prerelease returns the prerelease without the separator before it, such as
// "rc.1", or "" for a release. It never includes a vendor build or a base OS.
func (v Version) Prerelease() string {
	if !v.layout.has(hasPrerelease) {
		return ""
	}
	return v.text[v.layout.at(preStart):v.layout.at(preEnd)]
}

// Metadata returns the text after the first "+", without a digest.
func (v Version) Metadata() string {
	plus, end := v.layout.at(headEnd), v.layout.at(suffixEnd)
	if plus == end {
		return ""
	}
	return v.text[plus+1 : end]
}

// Vendor returns "aliyun", "cce", "do", "docker", "eks", "gke", "iks", "k0s",
// "k3s", "mirantis", "rancher", "rke2", "tke" or "vmware" for a build by that
// vendor, and otherwise "". A later release may add to the list.
func (v Version) Vendor() string {
	if row := v.layout.vendorRow(); row >= 0 {
		return vendorBuilds[row].vendor
	}
	return ""
}

// Core returns the numbers alone, spelled as by [New]: the core of v1.30-rc.1
// is 1.30.0. A fourth number is kept unless it is 0. So two cores are == exactly
// if they are equal, which makes them good map keys. The core of the zero Version
// is the zero Version.
func (v Version) Core() Version {
	if v.IsZero() {
		return v
	}
	var buf [maxNumbersLen]byte
	n := v.numbers()
	text, l := n.append(buf[:0])
	// Most versions contain their core, which saves an allocation.
	if s := trimV(v.text); len(s) >= len(text) && s[:len(text)] == string(text) {
		return Version{s[:len(text)], v.key, l}
	}
	return n.version()
}

// IsZero reports whether v is unset.
func (v Version) IsZero() bool { return v.key == 0 }

// String returns v as it was written, without outer white space. It is "" for
// the zero Version.
func (v Version) String() string { return v.text }

// MarshalText returns the text of [Version.String].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.text), nil }

// UnmarshalText reads text as [Parse] does, except that empty text gives the
// zero Version. On error v is unchanged.
//
// The text does not record which parser made a version, so 8.0.35-27 from
// [ParseRelease] and 1.2.3_build.5 from [ParseImageTag] come back as prereleases.
// A [Release] reads them as releases.
func (v *Version) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*v = parsed
	return nil
}

// UnmarshalJSON reads a JSON string as [Version.UnmarshalText] does, and
// leaves v unchanged for null. It refuses a number, because whatever wrote it
// may already have turned 1.30 into 1.3.
func (v *Version) UnmarshalJSON(data []byte) error {
	raw := trimSpace(string(data))
	if raw == "null" {
		return nil
	}
	if raw != "" && (isDigit(raw[0]) || raw[0] == '-') {
		return malformed("version", raw, "it is a JSON number; quote it, or 1.30 may be read as 1.3")
	}
	var s string
	if err := json.Unmarshal(data, &s); err != nil {
		return malformed("version", raw, "not a JSON string")
	}
	return v.UnmarshalText([]byte(s))
}

// packagerBuild returns what [ParseRelease] found in place of a prerelease.
func (v Version) packagerBuild() string {
	if !v.layout.has(hasPackagerBuild) {
		return ""
	}
	return v.text[v.layout.at(preStart):v.layout.at(preEnd)]
}

// tag returns what follows the prefix of a vendor build.
func (v Version) tag() string {
	start, end := v.layout.at(tagStart), v.layout.at(headEnd)
	switch {
	case start == 0:
		return ""
	case start > end:
		end = v.layout.at(suffixEnd)
	}
	return v.text[start:end]
}

// revision returns the part of a vendor build that has an order. It starts with
// a digit, unless it is empty.
func (v Version) revision() string {
	switch {
	case !v.layout.has(hasRevision):
		return ""
	case v.layout.has(longRevision):
		return v.tag()
	}
	digits, _ := cutDigits(v.tag())
	return digits
}

// opaqueTag returns the rest of a vendor build: a hash, or text such as -fips.1.
func (v Version) opaqueTag() string {
	return v.tag()[len(v.revision()):]
}

// opaqueMetadata returns the metadata unless it is the vendor build.
func (v Version) opaqueMetadata() string {
	if v.layout.at(tagStart) > v.layout.at(headEnd) {
		return ""
	}
	return v.Metadata()
}

// semverPrerelease returns what the specification takes for the prerelease,
// which includes a vendor build or a base OS after "-".
func (v Version) semverPrerelease() string {
	s := v.text[v.layout.at(preStart):v.layout.at(headEnd)]
	if v.layout.has(hasPrerelease | hasPackagerBuild) {
		return s
	}
	if strings.HasPrefix(s, "~") {
		return "" // Debian's ~ds1
	}
	return strings.TrimPrefix(s, "-")
}

func (v Version) numbers() numbers {
	if v.key.exact() {
		return v.key.numbers()
	}
	return v.rereadNumbers()
}

func (v Version) rereadNumbers() (n numbers) {
	s := trimV(v.text)
	for i := range v.layout.count() {
		var digits string
		digits, s = cutDigits(strings.TrimPrefix(s, "."))
		n[i], _ = strconv.ParseUint(digits, 10, 64) // Parse has checked it.
	}
	return n
}
