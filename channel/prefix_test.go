package channel_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/seeded"
)

type namespace struct {
	version     string
	annotations map[string]string
}

func (n namespace) GetAnnotations() map[string]string { return n.annotations }
func (n namespace) GetResourceVersion() string        { return n.version }

func TestKey(t *testing.T) {
	longest := channel.Prefix(strings.Repeat("a", 253) + "/")
	for p, name := range map[channel.Prefix]string{channel.Kops: "a", "x/": "A_b-c.9", longest: strings.Repeat("n", 63)} {
		key, err := p.Key(name)
		require.NoError(t, err)
		assert.Equal(t, string(p)+name, key)
	}
	refused := func(p channel.Prefix, name, cause string) {
		_, keyErr := p.Key(name)
		_, getErr := p.Get(nil, name)
		set, setErr := p.Patch(namespace{version: "1"}, name, channel.Record{})
		del, delErr := p.DeletePatch(namespace{version: "1"}, name)
		for _, err := range []error{keyErr, getErr, setErr, delErr} {
			assert.ErrorIs(t, err, channel.ErrMalformed, "%q %q", p, name)
			assert.ErrorContains(t, err, cause)
		}
		assert.Empty(t, append(set, del...))
	}
	for _, name := range []string{"", "-a", "a.", "a/b", "a b", "é", "a\n", strings.Repeat("n", 64)} {
		refused(channel.Kops, name, "addon name")
	}
	for _, p := range []channel.Prefix{"", "/", "example.com", "Example.com/", "a..b/", "-a/", "a/b/", "a_b/", "a" + longest} {
		refused(p, "a", "prefix")
		assert.ErrorIs(t, p.List(nil)[0].Err, channel.ErrMalformed)
	}
}

func TestGetAndList(t *testing.T) {
	annotations := map[string]string{
		"addons.k8s.io/dns": `{"version":"1.0"}`, "addons.k8s.io/cni": "", "addons.k8s.io/": "{}", "other.io/dns": "x", "addons.k8s.iox/a": "{}",
	}
	r, err := channel.Kops.Get(annotations, "dns")
	require.NoError(t, err)
	assert.Equal(t, &channel.Record{Version: "1.0"}, r)
	r, err = channel.Kops.Get(annotations, "absent")
	require.NoError(t, err)
	assert.Nil(t, r)
	_, err = channel.Kops.Get(annotations, "cni")
	assert.ErrorContains(t, err, "annotation addons.k8s.io/cni: malformed")

	list := channel.Kops.List(annotations)
	require.Len(t, list, 3)
	assert.ErrorIs(t, list[0].Err, channel.ErrMalformed)
	assert.Equal(t, []channel.Stored{{Name: "cni", Err: err}, {Name: "dns", Record: channel.Record{Version: "1.0"}}}, list[1:])
}

func TestPatchIsLocked(t *testing.T) {
	for _, version := range []string{"", "0", "00"} {
		_, err := channel.Kops.Patch(namespace{version: version}, "a", channel.Record{})
		assert.ErrorContains(t, err, "unconditional")
		_, err = channel.Kops.DeletePatch(namespace{version: version}, "a")
		assert.ErrorIs(t, err, channel.ErrMalformed)
	}
}

func TestPatchSize(t *testing.T) {
	const key = "addons.k8s.io/a"
	ns := namespace{"10", map[string]string{key: "an old value that does not count", "k": strings.Repeat("x", 256<<10-len(key+"{}"+"k"))}}
	_, err := channel.Kops.Patch(ns, "a", channel.Record{})
	require.NoError(t, err)
	ns.annotations["k"] += "x"
	_, err = channel.Kops.Patch(ns, "a", channel.Record{})
	assert.ErrorIs(t, err, channel.ErrTooLarge)
	_, err = channel.Kops.DeletePatch(ns, "a")
	assert.NoError(t, err)
}

func TestPatchTouchesOneKey(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		r := records(t).Draw(rt, "record")
		name := rapid.StringMatching(`[a-z]([a-z._-]{0,5}[0-9])?`).Draw(rt, "name")
		ns := namespace{rapid.StringMatching(`[1-9][0-9"]*`).Draw(rt, "version"), rapid.MapOf(rapid.String(), rapid.String()).Draw(rt, "annotations")}
		want := func(value any) string {
			data, err := json.Marshal(map[string]map[string]any{"metadata": {"resourceVersion": ns.version, "annotations": map[string]any{"x.io/" + name: value}}})
			require.NoError(rt, err)
			return string(data)
		}
		patch, err := channel.Prefix("x.io/").Patch(ns, name, r)
		require.NoError(rt, err)
		assert.JSONEq(rt, want(encode(t, r)), string(patch))
		assert.Equal(rt, r, parse(t, encode(t, r)))

		patch, err = channel.Prefix("x.io/").DeletePatch(ns, name)
		require.NoError(rt, err)
		assert.JSONEq(rt, want(nil), string(patch))
	})
}
