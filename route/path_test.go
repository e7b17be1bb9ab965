package route_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

func TestPath(t *testing.T) {
	oneMinor := rollback(semverx.LevelMinor, route.MaxMinors(1))
	avoid := func(to string) route.Policy {
		return rollback(semverx.LevelMinor, route.Block(span("*"), span(to), "bad"))
	}
	for name, tt := range map[string]struct {
		policy                       route.Policy
		from, target, releases, want string
	}{
		"straight there":             {rules(), "1.0", "3", "2.0 3.1 3.2 4.0", "3.2"},
		"already there":              {rules(), "1.2.3", "1.2", "1.2.2 v1.2.3 1.3.0", ""},
		"there, and not listed":      {rules(), "1.2.3", "1.2.3", "", ""},
		"not down within":            {oneMinor, "1.2.5", "1.2", "1.2.3", ""},
		"not to a rebuild within":    {rules(), "1.2.3+a", "1.2.3", "1.2.3+b", ""},
		"to a named rebuild":         {rules(), "1.2.3+a", "1.2.3+b", "1.2.3+b", "1.2.3+b"},
		"up within":                  {rules(), "1.2.3", "1.2", "1.2.4 1.2.10", "1.2.10"},
		"highest that is reachable":  {avoid("1.3.2"), "1.2.0", "1.3", "1.3.0 1.3.1 1.3.2", "1.3.1"},
		"nothing higher reachable":   {avoid("1.3.2"), "1.3.1", "1.3", "1.3.2", ""},
		"highest before fewest":      {oneMinor, "1.0.0", "1", "1.1.0 1.2.0", "1.1.0 1.2.0"},
		"stops":                      {rules(route.Stops(list("1.2 2.0")...)), "1.0", "2.4", "1.2.1 1.2.7 1.9 2.0.3 2.4.1", "1.2.7 2.0.3 2.4.1"},
		"furthest first":             {rules(route.MaxMinors(2)), "1.0", "1.3", "1.1.9 1.2.0 1.2.1 1.3.0", "1.2.1 1.3.0"},
		"round a dead end":           {rules(route.Requires(span("2.x"), span("1.8.x"))), "1.5", "2", "1.8.1 1.9.0 2.0.0", "1.8.1 2.0.0"},
		"no turning round":           {oneMinor, "1.9.0", "1.7", "1.10.0 1.7.0", "NoPath"},
		"no passing the target":      {rollback(semverx.LevelMinor, route.Block(span("1.0"), span("1.1"), "bad")), "1.0", "1.1", "1.1 1.2", "NoPath"},
		"down to highest patches":    {oneMinor, "1.9.0", "1.7", "1.7.0 1.7.4 1.8.0 1.8.6", "1.8.6 1.7.4"},
		"down as far as it can":      {rollback(semverx.LevelMinor, route.MaxMinors(2)), "1.9", "1.6", "1.6 1.7.0 1.7.1 1.8", "1.7.1 1.6"},
		"down to a lower patch":      {avoid("1.7.4"), "1.9.0", "1.7", "1.7.0 1.7.4", "1.7.0"},
		"too far down":               {rollback(semverx.LevelPatch), "1.9.1", "1.8", "1.9.0 1.8.5", "Downgrade"},
		"low and not offered":        {rules(), "1.9.1", "1.8", "1.9.0", "NotOffered"},
		"no prerelease at the end":   {rules(), "1.0", "1.1", "1.1.0 1.1.1-rc1", "1.1.0"},
		"no prerelease on the way":   {oneMinor, "1.0", "1.2.0-rc1", "1.1.0-rc1 1.2.0-rc1", "NoPath"},
		"a named prerelease":         {oneMinor, "1.0", "1.2.0-rc1", "1.1.0 1.2.0-rc1 1.2.0-rc2 1.2.0", "1.1.0 1.2.0-rc1"},
		"from a prerelease":          {rules(), "1.2.0-rc1", "1.2.0", "1.2.0", "1.2.0"},
		"a prerelease is not there":  {avoid("1.2.0"), "1.2.0-rc1", "1.2.0", "1.2.0", "NoPath"},
		"packagers' builds":          {oneMinor, "8.0.35-9", "8.2", "8.1.1-9 8.1.1-27 8.1.1 8.2.0-1", "8.1.1-27 8.2.0-1"},
		"keeps the OS":               {oneMinor, "1.0-alpine", "1.2", "1.1 1.1-alpine 1.1-alpine3.19 1.2-bookworm 1.2-alpine 1.2", "1.1-alpine 1.2-alpine"},
		"keeps no OS":                {oneMinor, "1.0", "1.2", "1.1-alpine v1.1 1.2 1.2-bookworm", "v1.1 1.2"},
		"keeps a newer OS":           {rules(), "1.0-alpine3.18", "1.1", "1.1 1.1-alpine3.19 1.1-bookworm", "1.1-alpine3.19"},
		"keeps the OS's release":     {rules(), "1.0.0-debian-12-r7", "1.1", "1.1.0-debian-11-r7 1.1.0-debian-12-r0", "1.1.0-debian-12-r0"},
		"the newest rebuild":         {rules(), "1.0.0-debian-12-r7", "1.1", "1.1.0-debian-12-r7 1.1.0-debian-12-r12", "1.1.0-debian-12-r12"},
		"the newest of its OS":       {rules(), "1.0-alpine3.8", "1.1", "1.1-alpine3.9 1.1-alpine3.20 1.1-alpine", "1.1-alpine3.20"},
		"keeps the OS over a build":  {rules(), "1.0-bookworm+a", "1.1", "1.1-bookworm+b 1.1-bullseye+a", "1.1-bookworm+b"},
		"keeps the edition":          {rules(), "1.0.0+ent", "1.1", "1.1.0 1.1.0+ent 1.1.0+ent.hsm", "1.1.0+ent"},
		"keeps the vendor":           {rules(), "1.0.0+k3s2", "1.1", "1.1.0+rke2r1 1.1.0+k3s1", "1.1.0+k3s1"},
		"no OpenShift candidate":     {rules(), "4.6.1", "4.7", "4.7.0-fc.0 4.7.0-ec.2 4.7.0-rc.1", "NotOffered"},
		"keeps a prerelease's OS":    {rules(), "1.1-rc1-bookworm", "1.1", "1.1 1.1-alpine 1.1-bookworm", "1.1-bookworm"},
		"no other OS on the way":     {oneMinor, "1.0-bookworm", "1.2", "1.1-alpine 1.2-alpine 1.2-bookworm", "NoPath"},
		"the OS before the patch":    {rules(), "15.4-alpine", "15", "15.5-alpine 15.6-bookworm", "15.5-alpine"},
		"keeps ce":                   {rules(), "16.3.7-ce.0", "16.7", "16.7.10-ce.0 16.7.10-ee.0", "16.7.10-ce.0"},
		"stays on ce":                {rules(), "16.7.10-ce.0", "16.7", "16.7.10-ce.0 16.7.10-ee.0", ""},
		"keeps the architecture":     {rules(), "1.15.3", "1.16.2", "1.16.2 1.16.2-arm64", "1.16.2"},
		"keeps distroless":           {rules(), "1.21.0-distroless", "1.22", "1.22.1 1.22.1-distroless 1.22.1-debug", "1.22.1-distroless"},
		"no release of the flavour":  {rules(), "16.3.7-ce.0", "16.7", "16.7.10-ee.0", "NotOffered"},
		"enters the only flavour":    {rules(), "16.3.7", "16.7", "16.7.9-ee.0 16.7.10-ee.0", "16.7.10-ee.0"},
		"enters none of several":     {rules(), "16.3.7", "16.7", "16.7.10-ce.0 16.7.10-ee.0", "NotOffered"},
		"a revision is no flavour":   {rules(), "1.29.4-gke.1", "1.30", "1.30.2 1.30.2-arm64", "1.30.2"},
		"the vendor before a patch":  {rules(), "1.0.0+k3s2", "1.1", "1.1.1+rke2r1 1.1.0+k3s1", "1.1.0+k3s1"},
		"keeps a numbered product":   {rules(), "2.3.1-ppg15-postgres", "2.4", "2.4.0-ppg15-postgres 2.4.0-ppg16-postgres", "2.4.0-ppg15-postgres"},
		"keeps its C library":        {rules(), "15.4.0-debian-11-r10", "15", "15.5.0-debian-11-r12 15.6.0-debian-12-r7", "15.5.0-debian-11-r12"},
		"keeps its vendor":           {rules(), "1.29.3+k3s1", "1.30", "1.30.2+k3s2 1.30.4", "1.30.2+k3s2"},
		"takes on no vendor":         {rules(), "1.29.3", "1.30", "1.30.2 1.30.3+rke2r1", "1.30.2"},
		"the target names a flavour": {rules(), "16.3.7", "16.7-ee", "16.7.9-ee.0 16.7.10-ee.1 16.7.11-ce.0", "16.7.10-ee.1"},
		"another flavour's patch": {
			rules(route.NewestPatchFirst(semverx.MustParse("16.3.9-ee.0"), semverx.MustParse("16.7.10-ce.0"))),
			"16.3.7-ce.0", "16.7", "16.3.9-ee.0 16.7.10-ce.0", "16.7.10-ce.0",
		},
		"changes its flavour once": {oneMinor, "1.0-alpine", "1.3-bookworm", "1.1-bookworm 1.2-alpine 1.3-bookworm", "NoPath"},
		"a flavour is not lower":   {rules(), "17.6-standard-trixie", "17.6-minimal-trixie", "17.6-minimal-trixie", "17.6-minimal-trixie"},
		"the target's OS":          {rules(), "1.0-alpine", "1.1-bookworm", "1.1.0-bookworm 1.1.1-alpine", "1.1.0-bookworm"},
	} {
		t.Run(name, func(t *testing.T) {
			releases := list(tt.releases)
			assert.Equal(t, tt.want, outcome(tt.policy.Path(v(tt.from), v(tt.target), releases)))
			assert.Equal(t, list(tt.releases), releases, "the argument changed")
			slices.Reverse(releases)
			assert.Equal(t, tt.want, outcome(tt.policy.Path(v(tt.from), v(tt.target), releases)))
		})
	}
}

func TestHopsHoldYourValuesAndSayWhy(t *testing.T) {
	policy := rules(route.Stops(v("8.1")), route.Block(span("*"), span("8.2.1"), "it loses data"))
	hops, err := policy.Path(v("v8.0.35-27"), v("8.2"), list("8.1.0-1 8.2.0-2 8.2.1-3"))
	require.NoError(t, err)
	assert.Equal(t, []route.Hop{
		{From: v("v8.0.35-27"), To: v("8.1.0-1"), Why: "cannot go straight to 8.2.0-2: skips a stop: 8.1 must come first"},
		{From: v("8.1.0-1"), To: v("8.2.0-2"), Why: "reaches the target, but cannot go straight to 8.2.1-3: blocked: it loses data"},
	}, hops)
}

func TestErrorsSayWhatIsMissing(t *testing.T) {
	for _, tt := range []struct {
		policy                       route.Policy
		from, target, releases, want string
		wraps                        []error
	}{
		{
			rules(route.Stops(list("5.0 6.0")...)), "4.4.1", "7.0", "5.0.1 5.3.2 7.0.1 7.0.2",
			"no upgrade path: from 4.4.1 to 7.0: 5.3.2 cannot go on to 7.0.1: skips a stop: 6.0 must come first, and is not offered",
			[]error{route.ErrNoPath, route.ErrSkipsStop, route.ErrNotOffered},
		},
		{
			rollback(semverx.LevelMinor, route.MaxMinors(1)), "1.9", "1.5", "1.5 1.6 1.8",
			"1.8 cannot go on to 1.6: too far: a hop may cross at most 1 minor, and no release lies between them",
			[]error{route.ErrNoPath, route.ErrTooFar},
		},
		{
			rules(route.Requires(span("9.0.x"), span("8.18.x"))), "8.15", "9.0", "8.19.2 9.0.8",
			`8.19.2 cannot go on to 9.0.8: skips a stop: "8.18.x" must come before "9.0.x"`,
			[]error{route.ErrNoPath, route.ErrSkipsStop},
		},
		{rules(), "1", "3", "1 2.1 2.2 4.0 4.1", "no release is within 3; the nearest are 2.2 and 4.0", []error{route.ErrNotOffered}},
		{rules(), "1", "3", "2.2 2.1", "the nearest is 2.2", []error{route.ErrNotOffered}},
		{rules(), "1", "3", "5 4", "the nearest is 4", []error{route.ErrNotOffered}},
		{rules(), "1", "3", "", "the list is empty", []error{route.ErrNotOffered}},
		{rules(), "1", "3", "3.0.0-rc1", "to take one such as 3.0.0-rc1, name it as the target", []error{route.ErrNotOffered}},
	} {
		hops, err := tt.policy.Path(v(tt.from), v(tt.target), list(tt.releases))
		assert.Empty(t, hops)
		assertRefusal(t, err, tt.wraps[0], tt.want)
		for _, sentinel := range tt.wraps {
			assert.ErrorIs(t, err, sentinel)
		}
	}
}

func TestHopsKeepTheirMeaningInJSON(t *testing.T) {
	hops, err := rules().Path(v("8.0.35-9").AsRelease(), v("8.0"), []semverx.Version{v("8.0.35-27").AsRelease()})
	require.NoError(t, err)
	data, err := json.Marshal(hops)
	require.NoError(t, err)
	var got []route.Hop
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, hops, got)
}
