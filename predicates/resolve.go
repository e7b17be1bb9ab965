package predicates

import (
	"slices"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// Query asks for the next bundle of a package. As in OLM v1, a channel that does not
// exist is ignored, unless none of the channels exists.
type Query struct {
	Package   string
	Channels  []string      // none: all; at least one must exist
	Range     semverx.Range // unset: any; OLM's dialect is [semverx.ParseMastermindsRange]
	Installed *Installed    // nil: a first install
	Policy    UpgradePolicy
	Require   Predicate[*Bundle] // optional
}

// Resolution is the answer of [Resolve].
type Resolution struct {
	// Bundle is nil only with an error.
	Bundle *Bundle
	// Stay reports that Bundle is the installed one.
	Stay bool
	// Rejected has each other bundle of the package, in the order given. One that
	// was allowed but lost has the reason "Outranked". It is filled on error too,
	// unless the query or the catalog is at fault.
	Rejected []Rejection[*Bundle]
}

// Resolve returns the bundle to install next. A bundle must be in the channels
// and the range, be allowed by the policy and meet Require; the installed one too,
// if it is to stay, and so it must be in the catalog. Nil bundles are ignored.
//
// Under [PolicyReplacesChain] the bundle nearest the channel's head wins. Under
// the others one that is not deprecated wins, then the highest by [Compare]. Each
// catalog has a winner, and of those one that is not deprecated wins, then the
// higher priority. A tie is [ErrAmbiguous], even if both are the installed bundle.
//
// The error tells the cases apart: [ErrUnknownPackage], [ErrUnknownChannel],
// [ErrNoMatch] for no such version, [ErrDowngrade] and [ErrNotSuccessor] for one
// that exists, [ErrBrokenChannel], [ErrMalformed] and those of [Installed.Lookup].
func Resolve(bundles []*Bundle, q Query) (Resolution, error) {
	r, err := newResolver(withoutNil(bundles), q)
	if err != nil {
		return Resolution{}, err
	}
	verdicts := make([]verdict, len(r.bundles))
	for i, b := range r.bundles {
		if verdicts[i] = r.judge(b); verdicts[i].err != nil {
			continue
		}
		if c := r.catalogs.of(b); c.winner == nil {
			c.winner = b
		} else if order, _ := c.prefer(b, c.winner, r.Installed); order > 0 {
			c.winner = b
		}
	}

	var res Resolution
	switch best := r.catalogs.best(); len(best) {
	case 0:
		err = r.explain(verdicts)
	case 1:
		res.Bundle = best[0].winner
		res.Stay = r.Installed != nil && r.Installed.Is(res.Bundle)
	default:
		var offers []string
		for _, c := range best {
			offers = append(offers, c.String()+" offers "+text.Escape(c.winner.Name))
		}
		err = refuse.With(ErrAmbiguous, "at priority %d, catalog %s; raise the priority of one", best[0].priority, strings.Join(offers, " and "))
	}
	res.Rejected = slices.Grow(res.Rejected, len(r.bundles)-1)
	for i, b := range r.bundles {
		if why := verdicts[i].err; b != res.Bundle {
			if why == nil {
				why = r.outranked(b, res.Bundle, err)
			}
			res.Rejected = append(res.Rejected, Rejection[*Bundle]{Item: b, Err: why})
		}
	}
	return res, err
}

// resolver is a checked Query, with the bundles of its package.
type resolver struct {
	Query
	bundles   []*Bundle
	catalogs  catalogs
	inChannel Predicate[*Bundle]
	follows   Predicate[*Bundle] // set if there are edges to follow
}

func newResolver(bundles []*Bundle, q Query) (r *resolver, err error) {
	if q.Policy, err = ParseUpgradePolicy(string(q.Policy)); err != nil {
		return nil, err
	}
	if q.Policy == PolicyReplacesChain && len(q.Channels) != 1 {
		return nil, refuse.With(ErrMalformed, "policy %s needs exactly one channel, and the query has %s", q.Policy, text.List(q.Channels))
	}
	r = &resolver{Query: q, inChannel: InChannel(q.Channels...)}
	r.bundles = slices.DeleteFunc(slices.Clone(bundles), func(b *Bundle) bool { return b.Package != q.Package })
	if err := r.checkNames(bundles); err != nil {
		return nil, err
	}
	// The other policies can do without a name.
	if i := q.Installed; i != nil && (q.Policy.followsEdges() || i.Version.IsZero()) {
		found, err := i.Lookup(bundles, q.Package)
		if err != nil {
			return nil, err
		}
		if r.Installed = &found; q.Policy.followsEdges() {
			r.follows = SuccessorOf(found, q.Channels...)
		}
	}
	r.catalogs, err = newCatalogs(r.bundles, q)
	return r, err
}

// checkNames refuses a package that does not exist, or has none of the channels.
// Like OLM v1, it ignores a channel that is missing beside one that is there.
func (r *resolver) checkNames(all []*Bundle) error {
	if len(r.bundles) == 0 {
		var names []string
		for _, b := range all {
			names = append(names, b.Package)
		}
		slices.Sort(names)
		return refuse.With(ErrUnknownPackage, "%q; the packages are %s", r.Package, text.List(slices.Compact(names)))
	}
	asked := func(e Entry) bool { return e.in(r.Channels) }
	if len(r.Channels) == 0 || slices.ContainsFunc(r.bundles, func(b *Bundle) bool { return slices.ContainsFunc(b.Entries, asked) }) {
		return nil
	}
	var quoted []string
	for _, name := range r.Channels {
		quoted = append(quoted, strconv.Quote(name))
	}
	return refuse.With(ErrUnknownChannel, "%s; package %q has %s", text.List(quoted), r.Package, text.List(channelsOf(r.bundles...)))
}

// hurdle is a check that a bundle can fail. The later it fails, the better it
// explains why nothing was found.
type hurdle int

const (
	hurdleRange hurdle = iota
	hurdleChannel
	hurdleDowngrade
	hurdleEdge
	hurdleRequire
)

type verdict struct {
	err    error
	hurdle hurdle
}

func (r *resolver) judge(b *Bundle) verdict {
	inRange := r.Range.IsZero() || r.Range.Contains(b.Version)
	switch err := r.inChannel(b); {
	case err != nil && inRange:
		return verdict{err, hurdleChannel}
	case err != nil:
		return verdict{err, hurdleRange}
	case !inRange:
		return verdict{InRange(r.Range)(b), hurdleRange}
	}
	if v := r.judgePolicy(b); v.err != nil || r.Require == nil {
		return v
	}
	return verdict{r.Require(b), hurdleRequire}
}

func (r *resolver) judgePolicy(b *Bundle) verdict {
	var err error
	offChain := ErrNoMatch
	switch {
	case r.Installed == nil || r.Policy == PolicySelfCertified:
	case r.Installed.Is(b):
		return verdict{}
	case r.Policy == PolicyNoDowngrade:
		return verdict{notBelow(*r.Installed, b), hurdleDowngrade}
	default:
		offChain = ErrNotSuccessor
		if err = r.follows(b); err != nil {
			if lower := notBelow(*r.Installed, b); lower != nil {
				return verdict{lower, hurdleDowngrade}
			}
		}
	}
	if err == nil && r.Policy == PolicyReplacesChain {
		err = r.catalogs.of(b).offChain(b, offChain)
	}
	return verdict{err, hurdleEdge}
}

// explain says why no bundle passed, by the highest of those that got furthest.
func (r *resolver) explain(verdicts []verdict) error {
	nearest := 0
	for i, v := range verdicts {
		a, b := r.bundles[i], r.bundles[nearest]
		if h := verdicts[nearest].hurdle; v.hurdle > h || v.hurdle == h && (Compare(a, b) > 0 || Compare(a, b) == 0 && a.Name > b.Name) {
			nearest = i
		}
	}
	b, v := r.bundles[nearest], verdicts[nearest]
	switch v.hurdle {
	case hurdleRange:
		kept, _ := Filter(r.bundles, r.inChannel)
		slices.SortFunc(kept, func(a, b *Bundle) int { return Compare(b, a) })
		var versions []string
		for _, b := range kept {
			versions = append(versions, b.Version.String())
		}
		return refuse.With(ErrNoMatch, "no version of %q is in range %q; the versions are %s", r.Package, r.Range, text.List(slices.Compact(versions)))
	case hurdleChannel, hurdleRequire:
		return refuse.With(ErrNoMatch, "%s exists, but %w", b.Name, v.err)
	}
	return refuse.In(v.err, "%s exists, but it is refused", b.Name)
}

// outranked says why b lost although it passed. tie is set if there is no winner.
func (r *resolver) outranked(b, winner *Bundle, tie error) error {
	c := r.catalogs.of(b)
	switch {
	case b != c.winner:
		_, why := c.prefer(c.winner, b, r.Installed)
		return refuse.As("Outranked", ErrNoMatch, "%s %s", c.winner.Name, why)
	case winner == nil:
		return tie
	case b.Deprecated != "" && winner.Deprecated == "":
		return refuse.As("Outranked", ErrNoMatch, "%s of catalog %q is not deprecated", winner.Name, winner.Catalog)
	}
	return refuse.As("Outranked", ErrNoMatch, "catalog %q has a higher priority", winner.Catalog)
}
