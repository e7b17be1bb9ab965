package skew_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

type sharedCase struct {
	ID, Kind, Policy string
	Input            struct {
		APIServers                                       []semverx.Version
		Component                                        skew.Component
		Version, Kubelet, From, To, ControlPlane, Target semverx.Version
		Subject, Request                                 string
		MaxStep                                          int
		Pools                                            map[string]semverx.Version
		Available                                        []string
	}
	Want struct {
		Reason, Error, Version string
		Steps                  []struct{ Subject, To string }
	}
}

func TestSharedCases(t *testing.T) {
	var file struct{ Cases []sharedCase }
	require.NoError(t, json.Unmarshal(sharedtest.Read(t, "cases/skew.json"), &file))
	require.NotEmpty(t, file.Cases)
	sentinels := map[string]error{
		"": nil, "too-new": skew.ErrTooNew, "too-old": skew.ErrTooOld, "skips-minor": skew.ErrSkipsMinor, "downgrade": skew.ErrDowngrade,
		"missing-minor": skew.ErrNoPath, "target-unavailable": skew.ErrNotOffered, "no-match": skew.ErrNotOffered,
	}
	for _, tc := range file.Cases {
		t.Run(tc.ID, func(t *testing.T) {
			name, detail, _ := strings.Cut(tc.Want.Reason+tc.Want.Error, ":")
			require.Contains(t, sentinels, name)
			err := runCase(t, tc)
			require.ErrorIs(t, err, sentinels[name])
			if detail != "" {
				assert.ErrorContains(t, err, detail)
			}
		})
	}
}

func runCase(t *testing.T, tc sharedCase) error {
	t.Helper()
	policy, err := skew.ParsePolicy(tc.Policy)
	require.NoError(t, err)
	in := tc.Input
	c := skew.Cluster{{Name: "cp", Component: skew.APIServer, Version: in.ControlPlane}}
	o := offer(strings.Join(in.Available, " "))
	switch tc.Kind {
	case "skew":
		c = skew.Cluster{{Name: "subject", Component: in.Component, Version: in.Version}}
		for _, server := range in.APIServers {
			c = append(c, skew.Member{Name: "cp", Component: skew.APIServer, Version: server})
		}
		if !in.Kubelet.IsZero() {
			c = append(c, skew.Member{Name: "subject", Component: skew.Kubelet, Version: in.Kubelet})
		}
		violations, err := policy.Check(c)
		require.NoError(t, err)
		if len(violations) == 0 {
			return nil
		}
		assert.Equal(t, c[0], violations[0].Member)
		return violations[0].Err
	case "step":
		if in.Subject == "control-plane" {
			return policy.CheckUpgrade(skew.APIServer, in.From, in.To)
		}
		c = append(c, skew.Member{Name: "a", Component: skew.Kubelet, Version: in.From, MaxStep: in.MaxStep})
		return policy.Replay(c, []skew.Step{{Name: "a", Component: skew.Kubelet, From: in.From, To: in.To}})
	case "plan":
		for name, version := range in.Pools {
			c = append(c, skew.Member{Name: name, Component: skew.Kubelet, Version: version})
		}
		var want []string
		for _, s := range tc.Want.Steps {
			want = append(want, s.Subject+">"+s.To)
		}
		got, err := policy.Plan(c, in.Target, o)
		assert.Equal(t, strings.Join(want, " "), brief(got))
		return err
	}
	require.Equal(t, "resolve", tc.Kind)
	got, err := o.ResolveControlPlane(in.Request)
	assert.Equal(t, tc.Want.Version, got.String())
	return err
}

func TestRealServerConfigs(t *testing.T) {
	for _, date := range []string{"2021-07", "2023-05", "2024-04"} {
		var config skew.ServerConfig
		require.NoError(t, json.Unmarshal(sharedtest.Read(t, "corpus/skew/gke-serverconfig-"+date+".json"), &config))
		for _, ch := range append(config.Channels, skew.ChannelConfig{ValidVersions: config.ValidMasterVersions}) {
			o, err := config.Offer(ch.Channel)
			require.NoError(t, err)
			latest, err := o.ResolveControlPlane("latest")
			require.NoError(t, err)
			assert.Equal(t, ch.ValidVersions[0], latest.String(), "GKE lists the newest first")
			for _, s := range ch.ValidVersions {
				assert.NoError(t, skew.ValidateGKE(s))
			}
		}
	}
}

func TestAcrossRealReleases(t *testing.T) {
	for file, policy := range map[string]skew.Policy{"kubernetes": skew.Upstream(), "gke": skew.GKE()} {
		var releases struct{ Versions map[string]struct{} }
		require.NoError(t, json.Unmarshal(sharedtest.Read(t, "corpus/skew/releases-"+file+".json"), &releases))
		o, err := skew.ParseOffer(slices.Collect(maps.Keys(releases.Versions))...)
		require.NoError(t, err)
		start, err := o.ResolveControlPlane("1.22")
		require.NoError(t, err)
		c := cluster("cp=" + start.String() + " a=" + start.String())
		plan, err := policy.Plan(c, v("1.36"), o)
		require.NoError(t, err)
		assert.NoError(t, policy.Replay(c, plan))
		assert.Equal(t, 14, strings.Count(brief(plan), "cp>"))
	}
}
