package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/channel/addons"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/preflight/input"
	"github.com/upgradekit/upgradekit/semverx"
)

func TestANamespaceWithoutAnnotationsHasNothingInstalled(t *testing.T) {
	namespace, err := input.Namespace(strings.NewReader("kind: Namespace\nmetadata: {name: kube-system}"))
	require.NoError(t, err)
	file := addons.File{Entries: []addons.Addon{{Name: "dns", Version: "1.0.0", Manifest: "dns.yaml"}}}

	check := preflight.Addons(file, addons.Planner{Prefix: channel.Kops}, namespace.Annotations)
	findings, err := check([]semverx.Version{semverx.MustParse("1.30.4")})
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, string(channel.ActionInstall), findings[0].Action)
}
