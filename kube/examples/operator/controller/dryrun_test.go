package controller_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/kube/examples/internal/sandbox"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
)

func TestDryRun(t *testing.T) {
	for name, c := range map[string]struct {
		spec api.EnsembleSpec
		want string
		err  error
	}{
		"old fields": {
			spec: api.EnsembleSpec{Size: 1, Version: "3.4"},
			want: `NAMESPACE/db would change
  steps:  refuse-v2-storage
  fields: metadata.annotations["example.com/migrated"]
Release 1.3.0 would end with 1 Migrated.
`,
		},
		"needs a person": {
			spec: api.EnsembleSpec{Size: 1, Version: "3.4", Args: []string{"--storage=v2"}},
			want: `NAMESPACE/db would be refused
  Manual: step "refuse-v2-storage" of 1.3.0: a person must act: convert the data to v3, then remove --storage=v2 from args
Release 1.3.0 would end with 1 Blocked.
`,
			err: controller.ErrRefused,
		},
		"paused": {
			spec: api.EnsembleSpec{Size: 1, Image: sandbox.Repository + "3.4", Paused: true},
			want: "Release 1.3.0 would end with 1 Skipped.\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.e.Spec = c.spec
			require.NoError(t, cluster.CreateOld(t.Context(), f.e))
			before := f.e.ResourceVersion

			var out strings.Builder
			assert.ErrorIs(t, controller.DryRun(t.Context(), f.operatorConfig(), &out), c.err)
			assert.Equal(t, c.want, strings.ReplaceAll(out.String(), f.e.Namespace, "NAMESPACE"))
			require.NoError(t, cluster.Reload(t.Context(), f.e))
			assert.Equal(t, before, f.e.ResourceVersion)
		})
	}
}
