package graph

import (
	"maps"
	"slices"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/predicates"
)

// Diff says what replacing one catalog with another does to those who installed
// from the first. It reports only what gets worse, by package and channel:
//
//   - PackageRemoved wraps [predicates.ErrUnknownPackage], and ChannelRemoved
//     [predicates.ErrUnknownChannel]. There is one finding, and none for the bundles.
//   - Stranded wraps [ErrNoPath]: from this bundle, [Follow] ended at the channel's
//     head under OLM v0 or v1, and under that same OLM it does not after the change.
//     Nothing gets to the head of a broken channel.
//   - AboveHead wraps it too, and replaces Stranded for a bundle that has left the
//     channel and is higher than all that the channel has.
//   - ImageChanged wraps [ErrImageChanged]: a name has an image in both, and they
//     differ. It has no Channel.
//
// Like OLM, Diff lets a skipRange apply whatever the old bundle is called. So does
// Follow, if it is told the installed bundle's package; see [predicates.Installed.Lookup].
//
// Diff ignores Catalog and Priority. So the bundles of one side that share a package
// and a name are one bundle, in the channels of all of them.
func Diff(before, after []*predicates.Bundle) []Finding {
	old, current := packagesOf(before), packagesOf(after)
	var findings []Finding
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if current[name] == nil {
			err := refuse.As(ReasonPackageRemoved, predicates.ErrUnknownPackage, "package %q is gone, so its users get no more upgrades", name)
			findings = append(findings, Finding{Package: name, Err: err})
			continue
		}
		findings = append(findings, changedImages(old[name], current[name])...)
		findings = append(findings, changedChannels(old[name], current[name])...)
	}
	return findings
}

// packagesOf returns copies of the bundles as one catalog, by package.
func packagesOf(bundles []*predicates.Bundle) map[string]*pkg {
	packages := map[string]*pkg{}
	for _, b := range sorted(bundles) {
		p := packages[b.Package]
		if p == nil {
			p = &pkg{byName: map[string]*predicates.Bundle{}}
			packages[b.Package] = p
		}
		if first := p.byName[b.Name]; first != nil && b.Name != "" {
			addChannels(first, b)
			continue
		}
		plain := *b
		plain.Catalog, plain.Priority = "", 0
		p.add(&plain)
	}
	return packages
}

// addChannels gives b the entries of its twin in the channels that b is not in.
func addChannels(b, twin *predicates.Bundle) {
	listed := map[string]bool{}
	for _, e := range b.Entries {
		listed[e.Channel] = true
	}
	b.Entries = slices.Clip(b.Entries) // The array is the caller's.
	for _, e := range twin.Entries {
		if !listed[e.Channel] {
			b.Entries = append(b.Entries, e)
		}
	}
}

func changedImages(before, after *pkg) []Finding {
	var findings []Finding
	for _, old := range before.bundles {
		b := after.byName[old.Name]
		if old.Name == "" || b == nil || old.Image == "" || b.Image == "" || old.Image == b.Image {
			continue
		}
		err := refuse.As(ReasonImageChanged, ErrImageChanged, "its image changes from %q to %q, so one name means two builds", old.Image, b.Image)
		findings = append(findings, Finding{Package: old.Package, Bundle: old.Name, Err: err})
	}
	return findings
}

func changedChannels(before, after *pkg) []Finding {
	channels := map[string]*channel{}
	for _, c := range channelsOf(after.bundles) {
		channels[c.id.name] = c
	}
	names := slices.Sorted(maps.Keys(channels))
	var findings []Finding
	for _, old := range channelsOf(before.bundles) {
		if c := channels[old.id.name]; c != nil {
			findings = append(findings, newlyStranded(old, c)...)
			continue
		}
		err := refuse.As(ReasonChannelRemoved, predicates.ErrUnknownChannel, "channel %q is gone; the package has %s", old.id.name, text.List(names))
		findings = append(findings, Finding{Package: old.id.pkg, Channel: old.id.name, Err: err})
	}
	return findings
}

// newlyStranded reports the entries of before that got to its head, and do not get
// to the head of after.
func newlyStranded(before, after *channel) []Finding {
	if before.head == nil {
		return nil
	}
	v0, v1 := newFlow(before, olmV0), newFlow(before, olmV1)
	judge := newJudge(after)
	var findings []Finding
	for i, e := range before.entries {
		if i > 0 && before.entries[i-1].bundle == e.bundle {
			continue // The channel lists it twice.
		}
		if err := judge.stranded(e.bundle, v0.arrives(i), v1.arrives(i)); err != nil {
			findings = append(findings, Finding{Package: before.id.pkg, Channel: before.id.name, Bundle: e.bundle.Name, Err: err})
		}
	}
	return findings
}

// judge says what a channel does to bundles that are installed already.
type judge struct {
	*channel
	headless         string // why there is no head, if there is none
	stuckV0, stuckV1 func(predicates.Installed) string
}

func newJudge(c *channel) judge {
	if c.head != nil {
		return judge{channel: c, stuckV0: newFlow(c, olmV0).stuck(), stuckV1: newFlow(c, olmV1).stuck()}
	}
	if faults := c.faults(); len(faults) > 0 {
		return judge{channel: c, headless: "the channel is broken: " + faults[0].Err.Error()}
	}
	return judge{channel: c, headless: c.chain.Heads()[0] + " could not be loaded"}
}

// stranded returns an error if b does not get to the head under one of the OLMs asked about.
func (j judge) stranded(b *predicates.Bundle, askV0, askV1 bool) error {
	if !askV0 && !askV1 {
		return nil
	}
	from := b.Installed()
	var whyV0, whyV1 string
	if j.head != nil && askV0 {
		whyV0 = j.stuckV0(from)
	}
	if j.head != nil && askV1 {
		whyV1 = j.stuckV1(from)
	}
	highest := j.entries[len(j.entries)-1].bundle
	switch {
	case j.head != nil && whyV0 == "" && whyV1 == "":
		return nil
	case j.find(from) < 0 && predicates.Compare(b, highest) > 0:
		return refuse.As(ReasonAboveHead, ErrNoPath, "it has left the channel, and is higher than %s, the highest that remains", highest.Name)
	case j.head == nil:
		return refuse.As(ReasonStranded, ErrNoPath, "it no longer gets to a head, as %s", j.headless)
	}
	why := underOLM(whyV0, whyV1)
	if whyV0 == whyV1 {
		why = "under OLM v0 or v1, " + whyV0
	}
	return refuse.As(ReasonStranded, ErrNoPath, "it no longer gets to the head %s %s", j.head.Name, why)
}

// stuck returns a function that says why a bundle does not get to the head, or "" if it does.
func (f *flow) stuck() func(predicates.Installed) string {
	stays := f.explainer()
	return func(from predicates.Installed) string {
		switch end := f.endFrom(from); {
		case end < 0:
			return "as it has left the channel and no usable edge leads from it"
		case f.entries[end].bundle != f.head:
			return stays(end)
		}
		return ""
	}
}
