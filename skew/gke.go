package skew

import (
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
	"github.com/upgradekit/upgradekit/semverx"
)

// ValidateGKE accepts what the GKE API takes as a version: "-", "latest", 1.X,
// 1.X.Y, 1.X.Y-gke.N and 1.X.Y-gke.N+preview, in plain decimal numbers. The error wraps
// [ErrMalformed]. For what a cluster reports about itself, use [semverx.ParseRelease].
func ValidateGKE(s string) error {
	if fault := gkeFault(s); fault != "" {
		return refuse.With(ErrMalformed, `GKE version %.64q: %s; want "-", "latest", 1.X, 1.X.Y or 1.X.Y-gke.N`, s, fault)
	}
	return nil
}

func gkeFault(s string) string {
	if s == "-" || s == "latest" {
		return ""
	}
	core, revision, hasRevision := strings.Cut(s, "-gke.")
	numbers := strings.SplitN(core, ".", 4)
	switch {
	case s == "":
		return "it is empty"
	case s[0] == 'v':
		return `it starts with "v"`
	case numbers[0] != "1":
		return "the major is not 1"
	case len(numbers) == 1:
		return "there is no minor"
	case len(numbers) > 3:
		return "there are more than three parts"
	case hasRevision && len(numbers) == 2:
		return "-gke.N needs a patch before it"
	case hasRevision:
		numbers = append(numbers, strings.TrimSuffix(revision, "+preview"))
	}
	for _, part := range numbers {
		if n, err := strconv.ParseUint(part, 10, 64); err != nil || strconv.FormatUint(n, 10) != part {
			return "a part is not a plain decimal number"
		}
	}
	return ""
}

// ServerConfig mirrors the GKE API's message of that name, as printed by
// gcloud container get-server-config.
type ServerConfig struct {
	DefaultClusterVersion string          `json:"defaultClusterVersion,omitempty"`
	ValidMasterVersions   []string        `json:"validMasterVersions,omitempty"`
	ValidNodeVersions     []string        `json:"validNodeVersions,omitempty"`
	Channels              []ChannelConfig `json:"channels,omitempty"`
}

// ChannelConfig is one release channel of a [ServerConfig].
type ChannelConfig struct {
	Channel              string   `json:"channel,omitempty"`
	DefaultVersion       string   `json:"defaultVersion,omitempty"`
	UpgradeTargetVersion string   `json:"upgradeTargetVersion,omitempty"`
	ValidVersions        []string `json:"validVersions,omitempty"`
}

// Offer returns the versions of a release channel, named in any letter case.
// They serve both the control plane and nodes. "" and "UNSPECIFIED" mean no
// channel, and give ValidMasterVersions and ValidNodeVersions.
//
// The error wraps [ErrUnknownChannel], or [ErrMalformed] for a bad version, a
// channel that is listed twice, or an offer with no control-plane version.
func (c ServerConfig) Offer(channel string) (Offer, error) {
	var names []string
	for _, ch := range c.Channels {
		names = append(names, ch.Channel)
	}
	known := "no channels"
	if len(names) > 0 {
		known = text.List(names)
	}
	if channel == "" || strings.EqualFold(channel, "UNSPECIFIED") {
		source := "the server config outside its channels (it has " + known + ")"
		return gkeOffer(source, c.DefaultClusterVersion, c.ValidMasterVersions, c.ValidNodeVersions)
	}
	var found *ChannelConfig
	for i, ch := range c.Channels {
		if strings.EqualFold(ch.Channel, channel) {
			if found != nil {
				return Offer{}, refuse.With(ErrMalformed, "the server config lists channel %s twice", ch.Channel)
			}
			found = &c.Channels[i]
		}
	}
	if found == nil {
		return Offer{}, refuse.With(ErrUnknownChannel, "%q; the server config has %s", channel, known)
	}
	return gkeOffer("channel "+text.Escape(found.Channel), found.DefaultVersion, found.ValidVersions, found.ValidVersions)
}

func gkeOffer(source, defaultVersion string, controlPlane, nodes []string) (Offer, error) {
	if len(controlPlane) == 0 {
		return Offer{}, refuse.With(ErrMalformed, "the offer is empty: %s lists no control-plane version", source)
	}
	var o Offer
	var err error
	if o.ControlPlane, err = parseVersions(source, controlPlane); err != nil {
		return Offer{}, err
	}
	if o.Nodes, err = parseVersions(source, nodes); err != nil {
		return Offer{}, err
	}
	if defaultVersion != "" {
		if o.Default, err = semverx.ParseRelease(defaultVersion); err != nil {
			return Offer{}, refuse.With(ErrMalformed, "default version of %s: %w", source, err)
		}
	}
	return o, nil
}
