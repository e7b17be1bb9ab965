package workflow_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/workflow"
)

func TestEachHopIsFinalizedBeforeTheNext(t *testing.T) {
	r := start(t, usual()...)
	assert.Equal(t, "do backup", r.want("7.0.2", "do backup"))
	assert.Equal(t, "6.0.1 6.0.1", r.templates(), "an evicted pod comes back on the old version")
	assert.Equal(t, workflow.Result{State: r.state, Status: workflow.StatusWaiting, Phase: "backup", Why: "6.0.1 to 7.0.2: phase backup: not yet", RetryAfter: time.Minute}, r.last)
	r.want("7.0.2", "runs servers 7.0.2")
	assert.Equal(t, "7.0.2 6.0.1", r.templates())
	r.want("7.0.2", "do finalize")

	assert.NoError(t, r.flow.Check(r.state, "8.0"))
	assert.Equal(t, "do finalize, do backup, do stop, runs servers 8.0.1, runs routers 8.0.1, do finalize", r.want("8.0"))
	assert.Equal(t, workflow.StatusCurrent, r.last.Status)
	assert.JSONEq(t, `{"version":"8.0.1","hops":2}`, r.state.String())
}

func TestGoingBack(t *testing.T) {
	r := start(t, usual()...)
	r.want("7.0.1", "runs routers 7.0.1")
	assert.NoError(t, r.flow.Check(r.state, "6.0.1"))
	r.want("6.0.1", "runs routers 6.0.1")
	assert.Equal(t, "7.0.1 6.0.1", r.templates())
	assert.Equal(t, "runs routers 6.0.1, runs servers 6.0.1, undo stop, undo backup", r.want("6.0.1", "undo backup"))
	assert.Equal(t, "do backup, do stop, runs servers 7.0.1", r.want("7.0.1", "runs servers 7.0.1"), "turning round")
	r.want("6.0.1")
	assert.JSONEq(t, `{"version":"6.0.1","hops":1}`, r.state.String())
}

func TestNoWayBackAfterACommit(t *testing.T) {
	r := start(t, usual()...)
	r.want("7.0.1", "do finalize")
	err := r.flow.Check(r.state, "6.0.1")
	assert.ErrorIs(t, err, route.ErrDowngrade)
	assert.ErrorContains(t, err, `phase "finalize" has started`)
	assert.Equal(t, "do finalize", r.want("6.0.1"))
	assert.Equal(t, workflow.StatusBlocked, r.last.Status)
	assert.Equal(t, "7.0.1 7.0.1", r.templates())
}

func TestChangeOfMind(t *testing.T) {
	committing := []phase{acts("healthy"), commits(moves("servers")), acts("between"), moves("routers")}
	for name, tt := range map[string]struct {
		phases                   []phase
		first, stuck, then, want string
	}{
		"a patch, in a move":       {usual(), "7.0.1", "runs routers 7.0.1", "7.0.2", "runs servers 7.0.2, runs routers 7.0.2, do finalize"},
		"a patch, before the move": {usual(), "7.0.1", "do stop", "7.0.2", "do backup, do stop, runs servers 7.0.2, runs routers 7.0.2, do finalize"},
		"a patch, after a commit":  {usual(), "7.0.1", "do finalize", "7.0.2", "do finalize, do stop, runs servers 7.0.2, runs routers 7.0.2"},
		"a move that commits":      {committing, "7.0.1", "runs routers 7.0.1", "7.0.2", "runs servers 7.0.2, runs routers 7.0.2"},
		"a lower one": {
			usual(), "7.0.2", "runs servers 7.0.2", "7.0.1",
			"runs servers 6.0.1, undo stop, undo backup, do backup, do stop, runs servers 7.0.1, runs routers 7.0.1, do finalize",
		},
		"one with more phases": {
			usual(), "6.0.2", "runs servers 6.0.2", "7.0.2",
			"runs servers 6.0.2, runs routers 6.0.2, do backup, do stop, runs servers 7.0.2, runs routers 7.0.2, do finalize",
		},
		"one that is refused": {usual(), "7.0.1", "do stop", "9.9", ""},
	} {
		r := start(t, tt.phases...)
		r.want(tt.first, tt.stuck)
		refusal := r.flow.Check(r.state, tt.then)
		assert.Equal(t, tt.want, r.want(tt.then), name)
		assert.Equal(t, tt.want == "", refusal != nil, name)
		assert.Equal(t, refusal, r.err, name)
	}
}

func TestANewReleaseOfTheOperator(t *testing.T) {
	r := start(t, acts("a"), moves("servers"))
	r.want("7.0.1", "runs servers 7.0.1")

	r.flow = flowOf(t, moves("servers"))
	assert.Empty(t, r.want("7.0.1"))
	assert.ErrorIs(t, r.err, workflow.ErrUnknownPhase)
	assert.Equal(t, workflow.StatusBlocked, r.last.Status)

	r.flow = flowOf(t, acts("a"), acts("too late"), moves("servers"), acts("in time"))
	assert.Equal(t, "runs servers 7.0.1, do in time", r.want("7.0.1"))
}

func TestSkipping(t *testing.T) {
	r := start(t, usual()...)
	var err error
	r.flow, err = r.flow.Skipping("backup", "servers", "finalize", "typo")
	assert.ErrorContains(t, err, `"servers", "finalize"`)
	assert.Equal(t, "do stop, runs servers 7.0.1, runs routers 7.0.1, do finalize", r.want("7.0.1"))
}

func TestNewRefuses(t *testing.T) {
	for want, phases := range map[string][]phase{
		"name of an earlier one": {acts("a"), acts("a")},
		"cannot have a Do":       {{Name: "a", Moves: "a", Do: acts("a").Do}},
		"needs a name":           {{}},
		"without a comma":        {acts("a,b")},
	} {
		_, err := workflow.New(config(), phases...)
		assert.ErrorIs(t, err, workflow.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	_, err := workflow.New(workflow.Config[*db]{})
	assert.ErrorContains(t, err, "Config.Next is missing")
	_, err = workflow.New(workflow.Config[*db]{Next: next}, moves("a"))
	assert.ErrorContains(t, err, "Config.Runs is missing")
}

func TestFaultsChangeNothing(t *testing.T) {
	type nextFunc = func(string, string) (string, error)
	doing := func(f func() error) phase {
		return phase{Name: "a", Do: func(context.Context, *db, workflow.Hop) error { return f() }}
	}
	for want, tt := range map[string]struct {
		next  nextFunc
		phase phase
	}{
		"Blocked Invalid goes in circles": {func(from, _ string) (string, error) { return map[bool]string{true: "b", false: "a"}[from == "a"], nil }, acts("a")},
		"Blocked Invalid Config.Next":     {func(from, _ string) (string, error) { return from + "0", nil }, acts("a")},
		`Blocked Invalid gives ""`:        {func(string, string) (string, error) { return "", nil }, acts("a")},
		"Failed Panicked in Next":         {func(string, string) (string, error) { panic("in Next") }, acts("a")},
		"Failed Panicked in Do":           {next, doing(func() error { panic("in Do") })},
		"Failed Panicked in When":         {next, phase{Name: "a", When: func(workflow.Hop) bool { panic("in When") }}},
		"Blocked Manual call us":          {next, doing(func() error { return workflow.Manual("call us") })},
		"Failed Failed disk":              {next, doing(func() error { return errors.Join(notYet, errors.New("disk")) })},
	} {
		r := start(t)
		var err error
		r.flow, err = workflow.New(workflow.Config[*db]{Next: tt.next}, tt.phase)
		require.NoError(t, err)
		r.want("7.0.1")
		words := strings.SplitN(want, " ", 3)
		got := []string{string(r.last.Status), upgradekit.Reason(r.err)}
		assert.Equal(t, words[:2], got, want)
		assert.Contains(t, r.last.Why, words[2])
	}
	_, err := flowOf(t).Step(t.Context(), nil, workflow.State{}, "7.0.1")
	assert.ErrorIs(t, err, workflow.ErrInvalid)
}

func TestStepAtRestAllocatesLittle(t *testing.T) {
	w, state := flowOf(t, usual()...), workflow.Start("7.0.1")
	assert.LessOrEqual(t, testing.AllocsPerRun(100, func() { _, _ = w.Step(context.Background(), nil, state, "7.0.1") }), 2.0)
}

func BenchmarkStepAtRest(b *testing.B) {
	w, state := flowOf(b, usual()...), workflow.Start("7.0.2")
	for _, wanted := range []string{"7.0.2", "7.0"} {
		b.Run(wanted, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = w.Step(b.Context(), nil, state, wanted)
			}
		})
	}
}
