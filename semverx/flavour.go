package semverx

import (
	"slices"
	"strings"
)

// Flavour returns the words of the suffix that tell one product from another of the same
// numbers, in lower case, sorted and joined by "-": an edition, an architecture or a base OS.
// It is "ce" for 16.3.7-ce.0, and "alpine-arm64" for 1.2-rc1-arm64-alpine3.20.
//
// A prerelease, a build number, a commit hash and a vendor's build are no flavour. A number
// counts only after one of arm, cuda, java, jdk, jre, node, openjdk, pg, php, py and python.
func (v Version) Flavour() string {
	head := v.text[v.layout.at(preStart):v.variantEnd()]
	var words []string
	for _, rest := range [...]string{head, v.opaqueMetadata(), v.opaqueTag()} {
		for rest = strings.ToLower(rest); rest != ""; {
			var token string
			token, rest = cutToken(rest)
			if word := flavourWord(token); word != "" && word != v.Vendor() {
				words = append(words, word)
			}
		}
	}
	slices.Sort(words)
	return strings.Join(words, "-")
}

// flavourWord returns what counts of a run of letters and digits, or "".
func flavourWord(token string) string {
	_, rest := cutDigits(token)
	word, _ := cutLetters(rest)
	switch word {
	case "arm", "cuda", "java", "jdk", "jre", "node", "openjdk", "pg", "php", "py", "python":
		return rest
	case "build", "rev", "revision", "patch", "hotfix", "post", "final", "ga", "release", "git", "sha", "dirty", "up",
		"kops", "rancher", "redhat":
		return ""
	}
	if rest == "x86" || rest == "s390x" || rest == "i386" {
		return rest
	}
	if len(word) < 2 || isCommitHash(token) || isPrereleaseWord(word) || startsWithStage(word+"0") {
		return ""
	}
	return word
}
