package kube_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

// The code of that release wrote the file. Never edit it: for a new version of a format, add a folder.
func TestFakeStoredRolloutRecordsOpen(t *testing.T) {
	data, err := os.ReadFile("testdata/6d1b7a4/owners.json")
	require.NoError(t, err)
	var owners map[string]map[string]string
	require.NoError(t, json.Unmarshal(data, &owners))
	open := func(name string) *fakeSet {
		s := newFakeSet(t, 3)
		require.NotEmpty(t, owners[name])
		for key, value := range owners[name] {
			s.annotate(key, value)
		}
		for ordinal := range 3 {
			s.lose(ordinal)
			pod := kubetest.UpdatedPod(s.set, ordinal)
			pod.UID = types.UID("uid-of-" + pod.Name)
			pod.Labels[appsv1.StatefulSetRevisionLabel] = "old"
			require.NoError(t, s.c.Create(t.Context(), pod))
		}
		return s
	}

	s := open("full restart")
	s.lose(2)
	assert.Equal(t, "Progressing db-1 db-0", s.roll(budget(1)))

	s = open("prepared")
	s.drains()
	assert.Equal(t, "Progressing db-0 db-1=BudgetExhausted db-2=BudgetExhausted", s.roll(budget(1)))

	s = open("missing")
	s.lose(2)
	s.StalledAfter = time.Hour
	since, err := time.Parse(time.RFC3339, strings.TrimPrefix(owners["missing"][kube.MissingSinceAnnotation], "db-2="))
	require.NoError(t, err)
	s.API.Clock = clocktesting.NewFakePassiveClock(since.Add(time.Hour))
	assert.Equal(t, "Blocked db-0=BudgetExhausted db-1=BudgetExhausted", s.roll(budget(1)))
}
