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
		"a list in a template": {
			`{apiVersion: v1, kind: Template, objects: [{apiVersion: v1, kind: List, items: [{apiVersion: batch/v1beta1, kind: CronJob}]}]}`,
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

func TestAReleaseThatOnlyFailedIsNoted(t *testing.T) {
	failed := helmSecret(t, "failed", helmRelease("failed", "", ""))
	_, notes, err := input.ManifestsAndNotes(strings.NewReader(failed))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(notes, ""), `"/shop" has no deployed revision`)

	deployed := strings.Replace(helmSecret(t, "deployed", helmRelease("deployed", "", "")), "shop.v2", "shop.v1", 1)
	_, notes, err = input.ManifestsAndNotes(strings.NewReader(failed + deployed))
	require.NoError(t, err)
	assert.Empty(t, notes)
}

func TestWhatNodesSayOfTheirPlatform(t *testing.T) {
	observe := func(server, name, os string) input.Observed {
		o, err := input.Observe(strings.NewReader("serverVersion: {gitVersion: "+server+"}"), strings.NewReader(
			fmt.Sprintf("{kind: Node, metadata: {name: %s}, status: {nodeInfo: {kubeletVersion: %s, osImage: %s}}}", name, server, os)))
		require.NoError(t, err)
		return o
	}
	assert.Equal(t, skew.OpenShift(), observe("v1.29.5", "a", "Red Hat Enterprise Linux CoreOS 416.94").Policy)

	for _, tt := range []struct {
		server, name string
		blocks       int
	}{{"v1.32.3-eks-473151a", "ip-10", 1}, {"v1.32.3-eks-473151a", "fargate-ip-10", 0}, {"v1.32.3", "ip-10", 0}} {
		check := preflight.Nodes(observe(tt.server, tt.name, "Amazon Linux 2").Nodes...)
		findings, err := check([]semverx.Version{semverx.MustParse(tt.server), semverx.MustParse("1.33")})
		require.NoError(t, err)
		assert.Len(t, findings, tt.blocks, tt)
	}
}

func TestABudgetThatCannotCountItsPodsWarns(t *testing.T) {
	budgets, err := input.Budgets(strings.NewReader("{kind: PodDisruptionBudget, status: {disruptionsAllowed: 0, conditions: [{reason: SyncFailed}]}}"))
	require.NoError(t, err)
	findings, err := preflight.Drains(budgets...)([]semverx.Version{semverx.MustParse("1.33")})
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, "NoEvictionNow", upgradekit.Reason(findings[0].Err))
}

func TestOneFilteredAnswerAmongOthersIsRefused(t *testing.T) {
	const answer = `{addons: [{addonName: %s, addonVersions: [
{addonVersion: 1.0.0, compatibilities: [{clusterVersion: "1.30"}]}, {addonVersion: 1.1.0, compatibilities: [{clusterVersion: %q}]}]}]}
---
`
	_, err := input.EKSAddons(strings.NewReader(fmt.Sprintf(answer, "a", "1.31") + fmt.Sprintf(answer, "b", "1.30")))
	assert.ErrorContains(t, err, "filtered with --kubernetes-version")
}
