package semverx

import (
	"regexp"
	"slices"
	"strings"
)

// Flavour returns the words of the suffix that tell one product from another of the same
// numbers, in lower case, sorted and joined by "-": an edition, an architecture or a base OS.
// It is "ce" for 16.3.7-ce.0, and "alpine-arm64" for 1.2-rc1-arm64-alpine3.20.
//
// A prerelease, a build number, a commit hash and a vendor's build are no flavour. A number
// counts if it is the version of what a word names, as in pg15, jdk-11 and debian-12, but
// not Alpine's. After a word that is not known, a single digit is taken for a build number.
func (v Version) Flavour() string {
	head := v.text[v.layout.at(preStart):v.variantEnd()]
	suffix := strings.ToLower(head + " " + v.revision() + " " + v.opaqueMetadata() + " " + v.opaqueTag())
	var words []string
	for rest := suffix; rest != ""; {
		start := len(suffix) - len(rest)
		var token string
		token, rest = cutToken(rest)
		after := suffix[start+strings.Index(suffix[start:], token)+len(token):]
		if word := flavourWord(token, after); word != "" && word != v.Vendor() {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), "-")
}

var (
	// numbered matches a word with its number, of which at most two parts count. A longer number is a date.
	numbered = regexp.MustCompile(`^[a-z]+(-?)(\d{1,4}(?:[a-z]+\d*)?(?:\.\d{1,2})?)(?:$|[^a-z\d])`)

	hasVersions = strings.Fields("al arm armv centos cuda debian el fc java jdk jre kafka node ol openjdk oraclelinux " +
		"pg php postgres py python rhel rockylinux temurin ubi ubuntu")
	namesBuilds = strings.Fields("build cce dirty final ga git hotfix kops patch post rancher redhat release rev revision sha tkg up vkr")
)

// flavourWord returns what counts of a run of letters and digits, or "". After is the text that follows it.
func flavourWord(token, after string) string {
	_, rest := cutDigits(token)
	word, _ := cutLetters(rest)
	switch {
	case rest == "x86" || rest == "s390x" || rest == "i386":
		return rest
	case slices.Contains(hasVersions, word):
	case len(word) < 2, slices.Contains(namesBuilds, word), isCommitHash(token), isPrereleaseWord(word), startsWithStage(word + "0"):
		return ""
	}
	match := numbered.FindStringSubmatch(token + after)
	if match == nil || word == "alpine" || word == "deb" {
		return word
	}
	if dash, number := match[1], match[2]; slices.Contains(hasVersions, word) || dash == "" && len(number) > 1 {
		return word + dash + number
	}
	return word
}
