package semverx

import (
	"math"
	"strings"
)

const maxVersionLen = 256

const (
	faultEmpty     = "it is empty"
	faultEmptyPart = "it has an empty part"
	faultWildcard  = "a wildcard belongs in a range"
	faultExample   = "want numbers such as 1.30.4"
)

// Parse reads a version as clusters and registries spell it.
//
// It accepts outer white space, a leading v or V, one to four numbers with or
// without leading zeros, and a suffix (see the package comment) that follows
// "-", "+", ".", "_" or "~" or has no separator, as in 1.2.3rc1 and 18beta2. A trailing "+", as
// in 1.21+, and a trailing @sha256:… digest are kept in the text but have no
// meaning. A suffix that it does not know is a prerelease; see [ParseRelease].
//
// It refuses what only resembles a version: commit hashes, and so an undotted
// number of over four digits, API versions such as v1alpha1, dates such as
// 2024-01-05, "latest", bare digests and wildcards. It also refuses empty text,
// empty parts, inner white space and non-ASCII characters. The limits are 256
// bytes, and 64 bits for each number.
//
// Parse does not allocate unless it fails. The result shares memory with s.
func Parse(s string) (Version, error) {
	v, fault := parse(s)
	if fault != "" {
		return Version{}, malformed("version", s, fault)
	}
	return v, nil
}

// MustParse is like [Parse] but panics on error. It is for constants and tests.
func MustParse(s string) Version {
	v, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return v
}

// ParseStrict reads exactly the grammar of SemVer 2.0.0, within the limits of
// 256 bytes and 64 bits for each of the three numbers. The result is the one
// that [Parse] gives.
func ParseStrict(s string) (Version, error) {
	v, fault := parseStrict(s)
	if fault != "" {
		return Version{}, malformed("version", s, fault)
	}
	return v, nil
}

// ParseImageTag reads the tag of an image reference such as
// "host:5000/app:v1.2.3@sha256:…", as [Parse] does. The result's text is the
// tag alone. A reference without a tag is an error.
//
// A tag cannot hold a "+", so Helm pushes 1.2.3+build.5 as 1.2.3_build.5. The
// first "_" before a letter is read as "+", unless the text after it names a
// prerelease, as in 1.2.3_rc1. [Version.String] keeps the "_".
func ParseImageTag(ref string) (Version, error) {
	v, fault := parseImageTag(trimSpace(ref))
	if fault != "" {
		return Version{}, malformed("image reference", ref, fault)
	}
	return v, nil
}

// parse returns a version, or what is wrong with s.
func parse(s string) (_ Version, fault string) {
	s = trimSpace(s)
	if s == "" {
		return Version{}, faultEmpty
	}
	if len(s) > maxVersionLen {
		return Version{}, "it is longer than 256 bytes"
	}
	first := len(s) - len(trimV(s))

	var n numbers
	i, count := first, 0
	for {
		start, x := i, uint64(0)
		for ; i < len(s) && isDigit(s[i]); i++ {
			x = x*10 + uint64(s[i]-'0')
		}
		if i == start {
			return Version{}, startFault(s[i:])
		}
		if i-start >= 20 && overflows(s[start:i]) {
			return Version{}, "a number does not fit in 64 bits"
		}
		if count == len(n) {
			return Version{}, "it has more than four numbers"
		}
		n[count] = x
		count++
		if i+1 >= len(s) || s[i] != '.' || !isDigit(s[i+1]) {
			break
		}
		i++
	}

	l := layout(count)
	switch count {
	case 1:
		if fault := undottedFault(s[first:i], s[i:]); fault != "" && (first > 0 || !isUndottedPrerelease(s[:i], s[i:])) {
			return Version{}, fault
		}
	case 4:
		l |= notSemVer
	}
	if i < len(s) {
		suffix, fault := parseSuffix(s, i, 0)
		if fault != "" {
			return Version{}, fault
		}
		l |= suffix
	}
	return Version{s, n.key(), l}, ""
}

// startFault explains s, which stands where the first number should.
func startFault(s string) string {
	switch {
	case s == "":
		return "it has no number; " + faultExample
	case startsWithWildcard(s):
		return faultWildcard
	case strings.HasPrefix(strings.TrimPrefix(s, "@"), "sha256:"):
		return "a digest alone names no version"
	case len(s) >= 7 && isHex(s):
		return "it looks like a commit hash"
	case s[0] == '.':
		return faultEmptyPart
	case isLetter(s[0]):
		return "it does not begin with a number; " + faultExample
	}
	return unexpected(s) + "; " + faultExample
}

// undottedFault tells a version of one number, such as 11-rootless, from the
// other things that begin with digits.
func undottedFault(digits, rest string) string {
	switch {
	case rest != "" && rest[0] == '.':
		if startsWithWildcard(rest[1:]) {
			return faultWildcard
		}
		if len(rest) > 1 && isLetter(rest[1]) {
			return "its second part is not a number; " + faultExample
		}
	case len(digits) > 4:
		return "an undotted number of over four digits may be a commit hash or a date"
	case rest == "":
	case isLetter(rest[0]):
		return "letters after an undotted number suggest a commit hash or an API version"
	case rest[0] == '-' || rest[0] == '_':
		second, rest2 := cutDigits(rest[1:])
		third, _ := cutDigits(strings.TrimPrefix(rest2, rest[:1]))
		if second != "" && (third != "" || len(digits) == 4 && len(second) == 2) {
			return "it looks like a date"
		}
	}
	return ""
}

// isUndottedPrerelease recognizes Postgres's 18beta2. With a "v" it would be an API version.
func isUndottedPrerelease(digits, rest string) bool {
	word, number := cutLetters(rest)
	return len(digits) <= 4 && (word == "alpha" || word == "beta" || word == "rc") && number != "" && isDigit(number[0])
}

func parseStrict(s string) (_ Version, fault string) {
	v, fault := parse(s)
	switch {
	case fault != "":
		return Version{}, fault
	case v.text != s:
		return Version{}, "SemVer allows no white space"
	case !isDigit(s[0]):
		return Version{}, "SemVer allows no leading v"
	case v.layout.count() != 3:
		return Version{}, "SemVer needs exactly three numbers"
	case v.layout.has(notSemVer), strings.HasSuffix(s, "+"), strings.Contains(s, "@"):
		return Version{}, faultSemVerSuffix
	}
	for range 3 {
		var digits string
		digits, s = cutDigits(strings.TrimPrefix(s, "."))
		if len(digits) > 1 && digits[0] == '0' {
			return Version{}, "SemVer allows no leading zero"
		}
	}
	return v, ""
}

const faultSemVerSuffix = "a SemVer suffix is -prerelease, +metadata or both, " +
	"made of letters, digits, hyphens and dots, with no leading zero in a numeric prerelease part"

func parseImageTag(ref string) (_ Version, fault string) {
	if ref == "" {
		return Version{}, faultEmpty
	}
	if at := strings.IndexByte(ref, '@'); at >= 0 {
		if !isDigest(ref[at:]) {
			return Version{}, faultDigest
		}
		ref = ref[:at]
	}
	// A colon before the last slash belongs to the registry's port.
	colon := strings.LastIndexByte(ref, ':')
	if colon <= strings.LastIndexByte(ref, '/') {
		return Version{}, "it has no tag; want name:tag"
	}
	for i := range len(ref) {
		if ref[i] <= ' ' || ref[i] > '~' {
			return Version{}, unexpected(ref[i:])
		}
	}
	name, tag := ref[:colon], ref[colon+1:]
	if last := name[strings.LastIndexByte(name, '/')+1:]; last == "" || strings.Contains(last, ":") {
		return Version{}, "want name:tag"
	}
	v, fault := parse(tag)
	if fault != "" {
		return Version{}, "tag " + quote(tag) + ": " + fault
	}
	return v.withHelmPlus(), ""
}

// withHelmPlus rereads a tag in which Helm has put "_" for "+".
func (v Version) withHelmPlus() Version {
	s := v.text
	at := helmUnderscore(s)
	if at == 0 {
		return v
	}
	start := len(s) - len(trimV(s))
	for range v.layout.count() {
		_, rest := cutDigits(strings.TrimPrefix(s[start:], "."))
		start = len(s) - len(rest)
	}
	suffix, fault := parseSuffix(s, start, at)
	if fault != "" {
		return v // With a "+", as in 1.2.3-+a, it would be no version.
	}
	v.layout = v.layout&countMask | suffix | helmPlus
	if v.layout.count() == 4 {
		v.layout |= notSemVer
	}
	return v
}

// helmUnderscore returns the offset of the "_" that stands for "+", or 0.
func helmUnderscore(tag string) int {
	if strings.Contains(tag, "+") {
		return 0
	}
	for i := range len(tag) {
		rest := tag[i+1:]
		if tag[i] != '_' || !startsWithLetter(rest) {
			continue
		}
		if startsWithStage(rest) || namesPrerelease(rest) {
			return 0
		}
		return i
	}
	return 0
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }
func isSpace(c byte) bool  { return c <= ' ' && (c == ' ' || c-'\t' <= '\r'-'\t') }

func startsWithLetter(s string) bool { return s != "" && isLetter(s[0]) }

func isWildcard(c byte) bool { return c == 'x' || c == 'X' || c == '*' }

// startsWithWildcard tells x and x.y from xenial and x86.
func startsWithWildcard(s string) bool {
	return s != "" && isWildcard(s[0]) && (len(s) == 1 || !isLetter(s[1]) && !isDigit(s[1]))
}

func isHex(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) && s[i]|0x20-'a' > 'f'-'a' {
			return false
		}
	}
	return s != ""
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

// overflows reports whether digits exceed [math.MaxUint64].
func overflows(digits string) bool {
	var x uint64
	for i := range len(digits) {
		d := uint64(digits[i] - '0')
		if x > (math.MaxUint64-d)/10 {
			return true
		}
		x = x*10 + d
	}
	return false
}

// trimSpace removes ASCII white space only, so that any other is refused.
func trimSpace(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func trimV(s string) string {
	if s != "" && s[0]|0x20 == 'v' {
		return s[1:]
	}
	return s
}
