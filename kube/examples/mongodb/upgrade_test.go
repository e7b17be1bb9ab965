package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
	"github.com/upgradekit/upgradekit/workflow/workflowtest"
)

// model is a replica set whose members start only on the feature version's series, or the next.
type model struct {
	pods     *workflowtest.Pods
	features string
}

func (m *model) survey(context.Context, *MongoDB) replicaSet {
	rs := replicaSet{{name: "a", features: m.features, hello: hello{IsWritablePrimary: true}}}
	for _, version := range m.pods.Versions(members) {
		rs = append(rs, member{name: "b", features: m.features, hello: hello{Secondary: version != "7.0.0"}})
	}
	return rs
}

func (m *model) podsRun(_ context.Context, _ *MongoDB, version string) error {
	return m.pods.Runs(members, version)
}

func (m *model) setFeatureVersion(_ context.Context, _ *MongoDB, _ member, series string) error {
	m.features = series
	return nil
}

func (m *model) always() error {
	for _, version := range m.pods.Versions(members) {
		if ahead := version[0] - m.features[0]; ahead > 1 {
			return fmt.Errorf("%s does not start on the feature version %s", version, m.features)
		}
	}
	return nil
}

func (m *model) atRest(version string) error {
	if m.features != series(version) {
		return errors.New("it is not finalized")
	}
	return nil
}

func TestPhases(t *testing.T) {
	var releases []semverx.Version
	versions := []string{"8.0.23", "7.0.34", "7.0.0", "6.0.17"}
	for _, version := range versions {
		releases = append(releases, semverx.MustParse(version))
	}
	for upTo, highest := range map[string]string{"": "8.0.23", "7.0": "7.0.34", "6.0": "6.0.17"} {
		stats, err := workflowtest.Check(workflowtest.Scenario[*MongoDB]{
			From: "6.0.16", Wanted: versions, Broken: []string{"7.0.0"}, Edits: 3, Crashes: 2,
			Setup: func(pods *workflowtest.Pods) (*workflow.Workflow[*MongoDB], *MongoDB, workflowtest.World, error) {
				m := &model{pods: pods, features: "6.0"}
				flow, err := newFlow(m, releases)
				world := workflowtest.World{String: func() string { return m.features }, Always: m.always, AtRest: m.atRest}
				return flow, &MongoDB{Spec: Spec{FinalizeUpTo: upTo}}, world, err
			},
		})
		require.NoError(t, err, upTo)
		assert.Equal(t, highest, slices.Max(stats.Reached))
	}
}

func TestRestartPolicy(t *testing.T) {
	_, err := rollouttest.Check(rollouttest.Scenario{
		Members: rollouttest.Members("db", size, nil),
		Lags:    rollout.All, Leads: rollout.All, BadRevision: rollout.All, Unready: rollout.All, Crashes: 2,
		Plan: func(c rollouttest.Cluster) (rollout.Plan, error) {
			return restartPolicy(c.IsLeader, c.IsLagging, slices.ContainsFunc(c.Members, c.IsLeader)).Plan(c.Members)
		},
	}, rollouttest.Availability(1, rollout.All), rollouttest.Quorum(rollout.All), rollouttest.Finishes())
	require.NoError(t, err)
}

func TestReleaseOf(t *testing.T) {
	releases := []semverx.Version{semverx.MustParse("7.0.2"), semverx.MustParse("7.0.34"), semverx.MustParse("8.0.23")}
	for wanted, want := range map[string]string{"7.0": "7.0.34", "7.0.2": "7.0.2", "7.0.3": "", "0.0": "", "0.0.0": ""} {
		got, err := releaseOf(wanted, releases)
		assert.Equal(t, want, got, wanted)
		assert.Equal(t, want == "", err != nil, wanted)
	}
}

func TestCheckRecord(t *testing.T) {
	for _, tc := range []struct {
		name, copied, features, version string
		refused                         bool
	}{
		{name: "a new install", version: "6.0.16"},
		{name: "back before the commit", copied: "6.0.16", features: "6.0", version: "6.0.16"},
		{name: "back by a patch", copied: "7.0.34", features: "7.0", version: "7.0.1"},
		{name: "below the feature version", copied: "6.0.16", features: "7.0", version: "6.0.16", refused: true},
		{name: "below the copy, and no member answers", copied: "8.0.23", version: "6.0.16", refused: true},
	} {
		db := &MongoDB{Status: Status{Upgrade: workflow.Start(tc.copied).String()}}
		err := checkRecord(db, tc.version, replicaSet{{features: tc.features}})
		assert.Equal(t, tc.refused, err != nil, tc.name)
	}
}

func TestApplyLeavesWhatOthersMade(t *testing.T) {
	db := &MongoDB{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "mine"}}
	for _, theirs := range []client.Object{
		&corev1.Service{ObjectMeta: nameOf(db)},
		&appsv1.StatefulSet{ObjectMeta: nameOf(db), Spec: NewSetSpec(db, "6.0.16")},
	} {
		c := fake.NewClientBuilder().WithScheme(NewScheme()).WithObjects(theirs).Build()
		r := reconciler{api: kube.API{Client: c, Reader: c}}
		_, err := r.apply(t.Context(), db, "8.0.23")
		assert.Equal(t, "NameTaken", upgradekit.Reason(err))
		before := theirs.GetResourceVersion()
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(theirs), theirs))
		assert.Equal(t, before, theirs.GetResourceVersion())
	}
}
