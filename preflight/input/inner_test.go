package input_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/preflight/input"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

const password = "hunter2"

func helmSecret(tb testing.TB, status, release string) string {
	tb.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, release)
	require.NoError(tb, errors.Join(err, w.Close()))
	twice := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString(packed.Bytes())))
	return `{"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": {"release": "` + twice + `"},
"metadata": {"name": "sh.helm.release.v1.shop.v2", "uid": "1", "labels": {"owner": "helm", "status": "` + status + `"}}}`
}

func helmRelease(status, manifest, hook string) string {
	return fmt.Sprintf(`{"info": {"status": %q}, "manifest": %q, "hooks": [{"manifest": %q}], "config": {"password": %q}}`, status, manifest, hook, password)
}

func TestObjectsInsideOthers(t *testing.T) {
	const (
		cronJob = "---\n# Source: a\napiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: " + password + "}\n"
		hook    = "apiVersion: v1\nkind: List\nitems: [{apiVersion: policy/v1beta1, kind: PodSecurityPolicy}]"
	)
	for name, tt := range map[string]struct{ text, want string }{
		"deployed":        {helmSecret(t, "deployed", helmRelease("deployed", cronJob, hook)), "Secret CronJob List PodSecurityPolicy"},
		"superseded":      {helmSecret(t, "superseded", helmRelease("superseded", cronJob, hook)), "Secret"},
		"without a label": {helmSecret(t, "", helmRelease("failed", cronJob, hook)), "Secret"},
		"empty":           {helmSecret(t, "deployed", helmRelease("deployed", "", "")), "Secret"},
		"damaged":         {helmSecret(t, "deployed", password), "Malformed"},
		"a bad manifest":  {helmSecret(t, "deployed", helmRelease("deployed", "a: b: "+password, "")), "Malformed"},
		"a bad kind":      {helmSecret(t, "deployed", helmRelease("deployed", "{apiVersion: v1, kind: a "+password+"}", "")), "Malformed"},
		"too large":       {helmSecret(t, "deployed", strings.Repeat(" ", 32<<20+1)), "TooLarge"},
		"a template": {
			`{apiVersion: template.openshift.io/v1, kind: Template, parameters: [{name: API, value: batch/v1beta1}], objects: [{apiVersion: "${API}", kind: CronJob}]}`,
			"Template CronJob",
		},
		"last applied": {
			`{apiVersion: batch/v1, kind: CronJob, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"batch/v1beta1","kind":"CronJob"}'}}}`,
			"CronJob CronJob?",
		},
	} {
		used, notes, err := input.ManifestsAndNotes(strings.NewReader(tt.text))
		got := upgradekit.Reason(err)
		for _, api := range used {
			got += " " + api.Kind + map[bool]string{true: "?"}[api.MayBeStale]
		}
		assert.Equal(t, tt.want, strings.TrimSpace(got), name)
		assert.Empty(t, notes, name)
		assert.NotContains(t, fmt.Sprint(used, err), password, name)
	}
}

func TestNodesAndBudgets(t *testing.T) {
	nodes, err := input.Nodes(strings.NewReader(`{kind: Node, metadata: {name: a}, status: {conditions: [{type: Ready, status: Unknown}],
nodeInfo: {kubeletVersion: v1.30.1, osImage: Flatcar, containerRuntimeVersion: "containerd://1.7"}}}`))
	require.NoError(t, err)
	assert.Equal(t, []preflight.Node{{Name: "a", Pool: "worker", OSImage: "Flatcar", Runtime: "containerd://1.7", Kubelet: semverx.MustParse("v1.30.1")}}, nodes)

	budgets, err := input.Budgets(strings.NewReader(`{kind: List, items: [{kind: PodDisruptionBudget, metadata: {namespace: a, name: b},
status: {expectedPods: 3, desiredHealthy: 2, currentHealthy: 2, disruptionsAllowed: 0}}]}`))
	require.NoError(t, err)
	assert.Equal(t, []preflight.Budget{{Namespace: "a", Name: "b", Expected: 3, Desired: 2, Healthy: 2}}, budgets)

	report, err := preflight.Run(preflight.Input{
		Cluster: skew.Cluster{{Component: skew.APIServer, Version: nodes[0].Kubelet}},
		Checks:  []preflight.Check{preflight.Nodes(nodes...), preflight.Drains(budgets...)},
	})
	require.NoError(t, errors.Join(err, report.Err()))
	require.Len(t, report.Findings, 2)
	assert.Equal(t, "NotReady NoEvictionNow", upgradekit.Reason(report.Findings[0].Err)+" "+upgradekit.Reason(report.Findings[1].Err))

	_, err = input.Budgets(strings.NewReader("{kind: PodDisruptionBudget, spec: {}}"))
	assert.ErrorContains(t, err, "no status.disruptionsAllowed")
}
