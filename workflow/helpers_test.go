package workflow_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

type (
	phase = workflow.Phase[*db]
	flow  = workflow.Workflow[*db]
)

// db is a product whose pods follow their template at once, unless a test says otherwise.
type db struct {
	calls []string
	// fails has the result of a call, such as "do backup" or "runs servers 7.0.1".
	fails map[string]error
}

func (d *db) call(words ...string) error {
	name := strings.Join(words, " ")
	d.calls = append(d.calls, name)
	return d.fails[name]
}

func acts(name string) phase {
	return phase{
		Name: name,
		Do:   func(_ context.Context, d *db, _ workflow.Hop) error { return d.call("do", name) },
		Undo: func(_ context.Context, d *db, _ workflow.Hop) error { return d.call("undo", name) },
	}
}

func moves(name string) phase { return phase{Name: name, Moves: name} }

func commits(p phase) phase {
	p.Commits = true
	return p
}

func isMajor(hop workflow.Hop) bool { return hop.From[0] != hop.To[0] }

func major(p phase) phase {
	p.When = isMajor
	return p
}

var next = route.Policy{Rules: []route.Rule{route.MaxMajors(1)}}.Next(
	semverx.MustParse("6.0.1"), semverx.MustParse("6.0.2"), semverx.MustParse("7.0.1"), semverx.MustParse("7.0.2"), semverx.MustParse("8.0.1"))

func config() workflow.Config[*db] {
	return workflow.Config[*db]{Next: next, Runs: func(_ context.Context, d *db, workload, version string) error {
		return d.call("runs", workload, version)
	}}
}

func usual() []phase {
	return []phase{major(acts("backup")), acts("stop"), moves("servers"), moves("routers"), major(commits(acts("finalize")))}
}

func flowOf(tb testing.TB, phases ...phase) *flow {
	tb.Helper()
	w, err := workflow.New(config(), phases...)
	require.NoError(tb, err)
	return w
}

// run is one object's upgrade. It keeps the state as text, as a cluster does.
type run struct {
	*testing.T
	flow  *flow
	db    db
	state workflow.State
	last  workflow.Result
	err   error
}

func start(t *testing.T, phases ...phase) *run {
	t.Helper()
	return &run{T: t, flow: flowOf(t, phases...), state: workflow.Start("6.0.1")}
}

var notYet = workflow.Wait(time.Minute, "not yet")

// want steps until it must stop, which the named calls make it do, and returns the calls.
func (r *run) want(version string, waiting ...string) string {
	r.Helper()
	r.db = db{fails: map[string]error{}}
	for _, name := range waiting {
		r.db.fails[name] = notYet
	}
	for range 100 {
		r.last, r.err = r.flow.Step(r.Context(), &r.db, r.state, version)
		saved, err := workflow.ParseState(r.last.State.String())
		require.NoError(r, err)
		require.Equal(r, r.last.State, saved)
		if r.last.Status != workflow.StatusProgressing {
			require.Equal(r, r.state, saved)
			return strings.Join(r.db.calls, ", ")
		}
		r.state = saved
	}
	require.Fail(r, "it does not end")
	return ""
}

func (r *run) templates() string {
	return r.state.Version("servers") + " " + r.state.Version("routers")
}
