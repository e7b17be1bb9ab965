package preflight

import (
	"fmt"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// API is one use of a Kubernetes API.
type API struct {
	APIVersion string          // such as "batch/v1beta1"
	Kind       string          // a kind or a resource, in any letter case
	UsedBy     string          // for people: a file and an object
	RemovedIn  semverx.Version // if the server said so; it goes before the table
	// MayBeStale is for a trace of an earlier use, such as a last-applied-configuration. It only warns.
	MayBeStale bool
}

// Is reports whether a is a use of an API. A kind and its resource count as the same,
// so a use of "cronjobs" is one of "CronJob".
func (a API) Is(apiVersion, kind string) bool {
	own, other := keyOf(a.APIVersion, a.Kind), keyOf(apiVersion, kind)
	sameKind := own.kind == other.kind || resourceOf(own.kind) == other.kind || own.kind == resourceOf(other.kind)
	return own.apiVersion == other.apiVersion && sameKind
}

// RemovedAPIs blocks the hop that removes an API in use. The finding says what uses it,
// and names a replacement that is served after that hop, and since when. Its Name is
// "APIVERSION/KIND". An API that the version which runs now has removed is [Refused].
// One that the minor after the last version removes [Warns].
//
// The table of removals is for Kubernetes's own APIs, up to 1.37. A hop past that gets
// a finding that is [Absent], wraps [ErrUnchecked] and does not block.
func RemovedAPIs(used ...API) Check {
	uses, invalid := doomed(used)
	return func(versions []semverx.Version) ([]Finding, error) {
		if invalid != nil {
			return nil, invalid
		}
		if err := validate(versions); err != nil {
			return nil, err
		}
		var findings []Finding
		for i, kubernetes := range versions {
			before := versions[max(i-1, 0)]
			for _, u := range uses {
				switch {
				case !u.isGoneIn(kubernetes):
				case i == 0:
					findings = append(findings, u.finding(Refused, before, kubernetes))
				case !u.isGoneIn(before):
					findings = append(findings, u.finding(Blocks, before, kubernetes))
				}
			}
			if i > 0 && compareMinors(kubernetes, release1(newestCovered)) > 0 {
				err := refuse.With(ErrUnchecked, "the table of removals ends at 1.%d, so read the release notes of %s", newestCovered, minorOf(kubernetes))
				findings = append(findings, Finding{At: kubernetes, Kind: KindAPI, Name: "removals"}.withProblem(Absent, err))
			}
		}
		last := versions[len(versions)-1]
		next := semverx.New(last.Major(), last.Minor()+1, 0)
		for _, u := range uses {
			if u.isGoneIn(next) && !u.isGoneIn(last) {
				f := u.finding(Warns, last, next)
				f.At = last
				findings = append(findings, f)
			}
		}
		return findings, nil
	}
}

// use is an API whose RemovedIn is set.
type use struct {
	API
	history []served // of its kind; nil if the table lacks it
}

// doomed returns the uses of APIs that have a removal, each once.
func doomed(used []API) ([]use, error) {
	table := indexRemovals()
	var uses []use
	seen := map[API]bool{}
	for i, a := range used {
		key := keyOf(a.APIVersion, a.Kind)
		if key.apiVersion == "" || key.kind == "" {
			return nil, refuse.With(ErrMalformed, "the API at index %d, used by %s, needs both an apiVersion and a kind", i, text.Quote(a.UsedBy, maxUsedBy))
		}
		row, listed := table[key]
		if a.RemovedIn.IsZero() && listed {
			a.RemovedIn = row.removedIn
		}
		if !a.RemovedIn.IsZero() && !seen[a] {
			seen[a] = true
			uses = append(uses, use{API: a, history: row.history})
		}
	}
	return uses, nil
}

func (u use) isGoneIn(kubernetes semverx.Version) bool {
	return compareMinors(kubernetes, u.RemovedIn) >= 0
}

// maxUsedBy is how many bytes of UsedBy a message shows: enough for a path and a name.
const maxUsedBy = 1024

func (u use) finding(action string, before, after semverx.Version) Finding {
	if u.MayBeStale {
		action = Warns
	}
	subject := shorten(u.APIVersion+" "+u.Kind, maxName)
	if u.UsedBy != "" {
		subject += ", used by " + shorten(u.UsedBy, maxUsedBy) + ","
	}
	err := refuse.As("Removed", ErrRemoved, "%s is removed in %d.%d; %s", subject, u.RemovedIn.Major(), u.RemovedIn.Minor(), u.advice(before, after))
	return Finding{At: after, Kind: KindAPI, Name: u.APIVersion + "/" + u.Kind}.withProblem(action, err)
}

func shorten(s string, limit int) string {
	head, ellipsis := text.Clip(s, limit)
	return text.Escape(head) + ellipsis
}

// advice names what to use across a hop.
//
// An object is best moved before the hop, so a version that both sides serve comes
// first. From 1.28 to 1.29, FlowSchema's v1beta2 goes to v1beta3, and only then to v1.
func (u use) advice(before, after semverx.Version) string {
	if u.history == nil {
		return "the release notes name its replacement"
	}
	var bridge, newest served
	for _, s := range u.history {
		if s.isIn(after) && !strings.EqualFold(s.apiVersion, u.APIVersion) {
			newest = s
			if s.isIn(before) {
				bridge = s
			}
		}
	}
	switch {
	case newest == served{}:
		return "it has no replacement"
	case bridge == served{}:
		return fmt.Sprintf("after the hop use %s", newest)
	case bridge == newest:
		return fmt.Sprintf("use %s", newest)
	default:
		return fmt.Sprintf("use %s, or after the hop %s", bridge, newest)
	}
}

// apiKey is an API in lower case, without a subresource.
type apiKey struct{ apiVersion, kind string }

func keyOf(apiVersion, kind string) apiKey {
	kind, _, _ = strings.Cut(kind, "/")
	fold := func(s string) string { return strings.ToLower(strings.TrimSpace(s)) }
	return apiKey{apiVersion: fold(apiVersion), kind: fold(kind)}
}

// resourceOf returns the plural of a kind in lower case.
func resourceOf(kind string) string {
	switch {
	case strings.HasSuffix(kind, "s"):
		return kind + "es"
	case strings.HasSuffix(kind, "y"):
		return strings.TrimSuffix(kind, "y") + "ies"
	default:
		return kind + "s"
	}
}

// removal is what the table knows about one API.
type removal struct {
	removedIn semverx.Version // unset if it is still served
	history   []served
}

// indexRemovals lists each API of the table under its kind, its list and its resource.
func indexRemovals() map[apiKey]removal {
	index := map[apiKey]removal{}
	for _, row := range removals {
		for _, s := range row.history {
			r := removal{history: row.history}
			if s.removed != stillServed {
				r.removedIn = release1(s.removed)
			}
			for kind := range strings.FieldsSeq(strings.ToLower(row.kinds)) {
				for _, name := range []string{kind, kind + "list", resourceOf(kind)} {
					index[apiKey{apiVersion: s.apiVersion, kind: name}] = r
				}
			}
		}
	}
	return index
}
