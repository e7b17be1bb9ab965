package channel_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/seeded"
)

func TestDecide(t *testing.T) {
	type r = channel.Record
	tests := []struct {
		installed       *r
		candidate       r
		strict, lenient string // lenient "": the same
	}{
		{nil, r{Version: "1.2.x"}, "Malformed", ""},
		{nil, r{ID: "\xff"}, "Malformed", ""},
		{&r{Version: "1.0", SystemGeneration: 5}, r{Version: "l.1", SystemGeneration: 1}, "Malformed", ""},
		{nil, r{}, "Install", ""},
		{&r{Version: "1.0", SystemGeneration: 2}, r{Version: "2.0", SystemGeneration: 1}, "NewerGeneration", ""},
		{&r{Version: "1.0", SystemGeneration: 2}, r{Version: "2.0"}, "Upgrade", ""},
		{&r{Version: "main"}, r{Version: "2.0"}, "Unordered", "Reapply"},
		{&r{Version: "main"}, r{Version: "9.99.0"}, "Unordered", "Reapply"},
		{&r{Version: "1.0"}, r{}, "Unordered", "Reapply"},
		{&r{Version: "1.9"}, r{Version: "1.10"}, "Upgrade", ""},
		{&r{Version: "1.0.0-kops.9"}, r{Version: "1.0.0-kops.10"}, "Upgrade", ""},
		{&r{Version: "1.0.0-eksbuild.2", ID: "a"}, r{Version: "1.0.0-eksbuild.1", ID: "b"}, "refused Downgrade", "Downgrade"},
		{&r{Version: "1.0", ID: "a"}, r{Version: "1.0"}, "Reapply", ""},
		{&r{Version: "1.0.0+a"}, r{Version: "1.0.0+b"}, "Reapply", ""},
		{&r{ManifestHash: "a"}, r{ManifestHash: "b"}, "Reapply", ""},
		{&r{}, r{ManifestHash: "b"}, "Reapply", ""},
		{&r{ManifestHash: "a"}, r{}, "Keep", ""},
		{&r{}, r{SystemGeneration: 1}, "Reapply", ""},
		{&r{}, r{Version: "1.0"}, "Reapply", ""},
		{&r{Version: "v1.2", Channel: "a"}, r{Version: "1.2.0", Channel: "b"}, "Keep", ""},
		{&r{Version: "9.99.0"}, r{}, "Keep", ""},
		{&r{Version: "9.99.0"}, r{Version: "1.0"}, "Reapply", ""},
		{&r{Version: "9.99.0"}, r{Version: "9.99.0"}, "Keep", ""},
		{&r{}, r{Version: "9.99.0"}, "Keep", ""},
		{&r{Version: "1.0"}, r{Version: "9.99.0"}, "Reapply", ""},
		{&r{Version: "10.0"}, r{Version: "9.99.0"}, "Reapply", ""},
		{&r{Version: "10.1.0"}, r{Version: "9.99"}, "refused Downgrade", "Downgrade"},
		{&r{Version: "10.1.0"}, r{Version: "v9.99.0"}, "refused Downgrade", "Downgrade"},
		{&r{Version: "10.1.0"}, r{Version: "9.99.0+a"}, "refused Downgrade", "Downgrade"},
		{&r{Version: "9.99"}, r{Version: "1.0"}, "refused Downgrade", "Downgrade"},
		{&r{Version: "9.99"}, r{}, "Unordered", "Reapply"},
		{&r{Version: "1.0"}, r{Version: "9.99"}, "Upgrade", ""},
	}
	for _, tt := range tests {
		outcome := func(p channel.Policy) string {
			d, err := p.Decide(tt.installed, tt.candidate)
			assert.Equal(t, err == nil && d.Action != channel.ActionKeep, d.ShouldApply())
			assert.Equal(t, err == nil, d.Why != "")
			return string(d.Action) + strings.Replace(upgradekit.Reason(err), "Downgrade", "refused Downgrade", 1)
		}
		if tt.lenient == "" {
			tt.lenient = tt.strict
		}
		assert.Equal(t, tt.strict, outcome(channel.Policy{}), "%v to %v", tt.installed, tt.candidate)
		assert.Equal(t, tt.lenient, outcome(channel.Policy{AllowDowngrade: true, AllowUnordered: true}), "%v to %v", tt.installed, tt.candidate)
	}
}

func TestDecisionRecord(t *testing.T) {
	installed := parse(t, `{"version":"1.0","channel":"c","id":"i","manifestHash":"h","systemGeneration":3,"owner":"x"}`)
	d, err := channel.Policy{}.Decide(&installed, channel.Record{Version: "2.0"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"version":"2.0","systemGeneration":3,"owner":"x"}`, encode(t, d.Record))

	installed = parse(t, `{"a":"`+strings.Repeat("x", 256<<10-10)+`"}`)
	_, err = channel.Policy{}.Decide(&installed, channel.Record{Version: "2.0"})
	assert.ErrorIs(t, err, channel.ErrTooLarge)
}

func records(tb testing.TB) *rapid.Generator[channel.Record] {
	tb.Helper()
	return rapid.Custom(func(t *rapid.T) channel.Record {
		pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "") }
		r := parse(tb, pick(`{}`, `{"x":1.30}`, `{"z":{"a":[null]},"<":"é"}`))
		r.Version = pick("", "9.99.0", "1.0", "v1.0.0", "1.0.0+a", "1.0.0+k3s2", "1.0.0-rc.1", "1.0.0-kops.1", "10.1")
		r.Channel, r.ID, r.ManifestHash = rapid.String().Draw(t, "channel"), pick("", "a", "b"), pick("", "1", "2")
		r.SystemGeneration = rapid.IntRange(0, 2).Draw(t, "generation")
		return r
	})
}

// unknownOf returns just the fields that the package does not know.
func unknownOf(r channel.Record) string {
	r.Version, r.Channel, r.ID, r.ManifestHash, r.SystemGeneration = "", "", "", "", 0
	return r.String()
}

func TestDecisionsSettle(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		p := channel.Policy{AllowDowngrade: rapid.Bool().Draw(rt, "down"), AllowUnordered: rapid.Bool().Draw(rt, "unordered")}
		var installed *channel.Record
		for _, candidate := range rapid.SliceOfN(records(t), 5, 20).Draw(rt, "candidates") {
			self, err := p.Decide(&candidate, candidate)
			require.NoError(rt, err)
			require.Equal(rt, channel.ActionKeep, self.Action)

			d, _ := p.Decide(installed, candidate)
			if !d.ShouldApply() {
				continue
			}
			stored := parse(t, encode(t, d.Record))
			if installed != nil {
				require.Equal(rt, unknownOf(*installed), unknownOf(stored))
			}
			installed = &stored
			next, err := p.Decide(installed, candidate)
			require.NoError(rt, err)
			require.Equal(rt, channel.ActionKeep, next.Action)
		}
	})
}
