package workflowtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
	"github.com/upgradekit/upgradekit/workflow/workflowtest"
)

// product is a model of what the phases act on.
type product struct {
	paused bool   // Ceph's noout flag, or Postgres being closed to clients
	format string // the series that the data needs
}

type (
	phase  = workflow.Phase[*product]
	action = func(context.Context, *product, workflow.Hop) error
)

func setPaused(paused bool) action {
	return func(_ context.Context, p *product, _ workflow.Hop) error {
		p.paused = paused
		return nil
	}
}

func convert(_ context.Context, p *product, hop workflow.Hop) error {
	p.format = series(hop.To)
	return nil
}

func series(version string) string { return version[:2] }

func isMajor(hop workflow.Hop) bool { return series(hop.From) != series(hop.To) }

var next = route.Policy{Rules: []route.Rule{route.MaxMajors(1)}}.Next(
	semverx.MustParse("17.2.0"), semverx.MustParse("18.2.0"), semverx.MustParse("18.2.1"), semverx.MustParse("19.2.0"))

// scenario has a product that must not be left paused, nor on data of another series.
func scenario(always func(*product, *workflowtest.Pods) error, phases ...phase) workflowtest.Scenario[*product] {
	return workflowtest.Scenario[*product]{
		From: "17.2.0", Wanted: []string{"18.2.0", "18.2.1", "19.2.0"}, Broken: []string{"18.2.0"}, Edits: 3, Crashes: 2,
		Setup: func(pods *workflowtest.Pods) (*workflow.Workflow[*product], *product, workflowtest.World, error) {
			p := &product{format: "17"}
			runs := func(_ context.Context, _ *product, workload, version string) error {
				return pods.Runs(workload, version)
			}
			flow, err := workflow.New(workflow.Config[*product]{Next: next, Runs: runs}, phases...)
			return flow, p, workflowtest.World{
				String: func() string { return fmt.Sprintf("%+v", *p) },
				Always: func() error { return always(p, pods) },
				AtRest: func(version string) error {
					if p.paused || p.format != series(version) {
						return errors.New("it is left paused, or on data of another series")
					}
					return nil
				},
			}, err
		},
	}
}

// cephRules keeps the OSDs behind the monitors, and on a series that require-osd-release allows.
func cephRules(p *product, pods *workflowtest.Pods) error {
	osds := pods.Versions("osd")
	switch {
	case series(slices.Max(osds)) > series(slices.Min(pods.Versions("mon"))):
		return errors.New("an OSD is ahead of a monitor")
	case series(slices.Min(osds)) < p.format:
		return errors.New("an OSD is below the required release")
	}
	return nil
}

func cephPhases() []phase {
	return []phase{
		{Name: "set-noout", Do: setPaused(true), Undo: setPaused(false)},
		{Name: "monitors", Moves: "mon"},
		{Name: "osds", Moves: "osd"},
		{Name: "unset-noout", Do: setPaused(false), Undo: setPaused(true)},
		{Name: "require-release", When: isMajor, Do: convert, Commits: true},
	}
}

func firstLine(err error) string { return strings.Split(fmt.Sprint(err), "\n")[0] }

func ExampleCheck_ceph() {
	phases := cephPhases()
	stats, err := workflowtest.Check(scenario(cephRules, phases...))
	fmt.Println(stats.Reached, err)

	phases[0].Undo = nil
	_, err = workflowtest.Check(scenario(cephRules, phases...))
	fmt.Println(err)
	// Output:
	// [17.2.0 18.2.1 19.2.0] <nil>
	// violation: it is left paused, or on data of another series
	//   1. the user asks for 18.2.0
	//   2. 17.2.0 to 18.2.0: begins
	//   3. 17.2.0 to 18.2.0: phase set-noout: started
	//   4. 17.2.0 to 18.2.0: phase set-noout: done, but the operator crashes before it saves that
	//   5. the user asks for 17.2.0
	//   6. 17.2.0 to 18.2.0: undoing phase set-noout: done
	//   7. 17.2.0 to 18.2.0: taken back
	//   now:
	//     mon: 17.2.0, 17.2.0
	//     osd: 17.2.0, 17.2.0
	//     world: {paused:true format:17}
}

// With pg_upgrade --link the data is converted first, and the old server cannot open it again.
func ExampleCheck_pgUpgrade() {
	rules := func(p *product, pods *workflowtest.Pods) error {
		for _, version := range pods.Versions("server") {
			if series(version) != p.format && !p.paused {
				return errors.New("a server is open on data of another series")
			}
		}
		return nil
	}
	phases := []phase{
		{Name: "close", When: isMajor, Do: setPaused(true), Undo: setPaused(false)},
		{Name: "pg-upgrade", When: isMajor, Do: convert, Commits: true},
		{Name: "server", Moves: "server"},
		{Name: "open", When: isMajor, Do: setPaused(false)},
	}
	_, err := workflowtest.Check(scenario(rules, phases...))
	fmt.Println(err)

	phases[1].Commits = false
	_, err = workflowtest.Check(scenario(rules, phases...))
	fmt.Println(firstLine(err))
	// Output:
	// <nil>
	// violation: a server is open on data of another series
}
