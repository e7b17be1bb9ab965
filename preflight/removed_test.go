package preflight_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/sharedtest"
	"github.com/upgradekit/upgradekit/preflight"
)

func TestRemovedAPIs(t *testing.T) {
	const flow = "flowcontrol.apiserver.k8s.io/"
	tests := []struct{ apiVersion, kind, removedIn, versions, want, why string }{
		{"batch/v1beta1", "CronJob", "", "1.23.1 1.24.1 1.25.1 1.26.1", "1.25.1 Blocks", "batch/v1beta1 CronJob, used by x, is removed in 1.25; use batch/v1 (served since 1.21)"},
		{"batch/v1beta1", "cronjobs/status", "", "1.24 1.25", "1.25 Blocks", "use batch/v1 "},
		{"Batch/v1beta1", "CRONJOBLIST", "", "1.24 1.25.0-rc.1", "1.25.0-rc.1 Blocks", "use batch/v1 "},
		{"batch/v1beta1", "CronJob", "", "1.23 1.26", "1.26 Blocks", "removed in 1.25"},
		{"batch/v1beta1", "CronJob", "", "1.25 1.26", "1.25 Refused", "use batch/v1 "},
		{"batch/v1beta1", "CronJob", "", "1.22 1.23", "", ""},
		{"batch/v1beta1", "CronJob", "", "1.23 1.24", "1.24 Warns", "removed in 1.25"},
		{"batch/v1", "CronJob", "", "1.24 1.25", "", ""},
		{"example.com/v1beta1", "CronJob", "", "1.24 1.25", "", ""},
		{"batch/v1beta1", "CronJob", "1.26", "1.24 1.25 1.26", "1.26 Blocks", "removed in 1.26; use batch/v1 "},
		{"example.com/v1", "things", "1.25", "1.24 1.25", "1.25 Blocks", "release notes"},
		{"extensions/v1beta1", "PodSecurityPolicy", "", "1.15 1.16", "1.16 Blocks", "use policy/v1beta1 "},
		{"extensions/v1beta1", "podsecuritypolicies", "", "1.25", "1.25 Refused", "it has no replacement"},
		{flow + "v1beta2", "FlowSchema", "", "1.28 1.29", "1.29 Blocks", "use " + flow + "v1beta3 (served since 1.26), or after the hop " + flow + "v1 (served since 1.29)"},
		{flow + "v1beta1", "FlowSchema", "", "1.25 1.32", "1.32 Blocks", "; after the hop use " + flow + "v1 (served since 1.29)"},
	}
	for _, tt := range tests {
		api := preflight.API{APIVersion: tt.apiVersion, Kind: tt.kind, UsedBy: "x"}
		if tt.removedIn != "" {
			api.RemovedIn = v(tt.removedIn)
		}
		findings := ask(t, preflight.RemovedAPIs(api, api), tt.versions)
		if tt.want == "" {
			assert.Empty(t, findings, tt)
			continue
		}
		require.Len(t, findings, 1, tt)
		f := findings[0]
		assert.Equal(t, tt.want, fmt.Sprint(f.At, " ", f.Action), tt)
		assert.Equal(t, tt.apiVersion+"/"+tt.kind, f.Name)
		assert.Contains(t, f.Why, tt.why)
		assert.ErrorIs(t, f.Err, preflight.ErrRemoved)
	}
}

func TestAHopPastTheTable(t *testing.T) {
	planned := preflight.API{APIVersion: "resource.k8s.io/v1beta1", Kind: "DeviceClass"}
	assert.Equal(t, []string{"1.38 removals Absent Unchecked"}, brief(ask(t, preflight.RemovedAPIs(planned), "1.36 1.37 1.38")))

	planned.RemovedIn = v("1.38")
	assert.True(t, ask(t, preflight.RemovedAPIs(planned), "1.37 1.38")[0].Blocks)
}

func TestAnAPINeedsBothNames(t *testing.T) {
	for _, api := range []preflight.API{{Kind: "CronJob"}, {APIVersion: "batch/v1beta1"}} {
		_, err := preflight.RemovedAPIs(api)(versions("1.30"))
		assert.ErrorIs(t, err, preflight.ErrMalformed)
	}
}

func TestAnAPIsTextStaysText(t *testing.T) {
	name := "a\n\x1b[2J" + strings.Repeat("x", 10_000)
	check := preflight.RemovedAPIs(preflight.API{APIVersion: name, Kind: name, UsedBy: name, RemovedIn: v("1.31")})
	r, err := preflight.Run(preflight.Input{Cluster: cluster("1.30.1"), Offer: offer("1.31"), Checks: []preflight.Check{check}})
	require.NoError(t, err)
	assert.Contains(t, r.Refusal.Error(), `a\n\x1b[2J`)
	assert.NotContains(t, r.Refusal.Error(), "\x1b")
	assert.Less(t, len(r.Refusal.Error()), 2000)
}

func TestIs(t *testing.T) {
	for _, pair := range [][2]string{{"CronJob", "cronjobs"}, {"Ingress", "ingresses"}, {"NetworkPolicy", "networkpolicies/status"}, {"Role", "role"}} {
		for i, kind := range pair {
			api := preflight.API{APIVersion: "a/v1", Kind: kind}
			assert.True(t, api.Is("a/v1", pair[1-i]), pair)
			assert.False(t, api.Is("a/v2", pair[1-i]), pair)
			assert.False(t, api.Is("a/v1", "RoleBinding"), pair)
		}
	}
}

func TestCorpusDeprecationGuide(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(sharedtest.Read(t, "corpus/removed-apis/removals.tsv"))), "\n")[1:]
	require.Len(t, rows, 50)
	for _, row := range rows {
		columns := strings.Split(row, "\t")
		removed := v(columns[4])
		advice := columns[5] + " (served since " + columns[6]
		if columns[5] == "" {
			advice = "no replacement"
		}
		for _, kind := range columns[1:3] {
			check := preflight.RemovedAPIs(preflight.API{APIVersion: columns[0], Kind: kind})
			findings := ask(t, check, fmt.Sprintf("1.%d %s", removed.Minor()-1, removed))
			require.Len(t, findings, 1, row)
			assert.True(t, findings[0].Blocks, row)
			assert.Contains(t, findings[0].Why, advice)
		}
	}
}
