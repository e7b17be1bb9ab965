package workflowtest

import (
	"slices"
	"time"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/workflow"
)

// Every error of [Check] wraps one of these.
var (
	// ErrViolation is for a run that breaks [World.Always] or [World.AtRest], whose error is wrapped too.
	ErrViolation = upgradekit.Refuse("Violation", "violation")
	// ErrDeadlock is for a run that ends short of the wanted version, where no edit helps.
	ErrDeadlock = upgradekit.Refuse("Deadlock", "deadlock")
	// ErrInconclusive is for a search that reached [Scenario.MaxStates].
	ErrInconclusive = upgradekit.Refuse("Inconclusive", "inconclusive")
	// ErrInvalid is for a scenario that could prove nothing, or a workflow that is faulty or panics.
	ErrInvalid = upgradekit.Refuse("Invalid", "invalid")
)

// Scenario is what may happen to one object.
type Scenario[T any] struct {
	// Setup returns a new world each time, with the workflow and the object that act on it.
	Setup func(pods *Pods) (*workflow.Workflow[T], T, World, error)
	// From is the version that all pods start on.
	From string
	// The user asks for the first of Wanted, and may change to From or any of these, whatever
	// a webhook would say.
	Wanted []string
	// Edits and Crashes bound a run's changes of mind, and its steps whose state is not saved.
	Edits, Crashes int
	// Broken has the versions on which no pod comes up.
	Broken []string
	// MaxStates bounds the search. The default is 2,000,000.
	MaxStates int
}

// World is what the phases act on. Each function is optional, but String only if the phases change nothing.
type World struct {
	// String says what the phases have done outside. Equal text is an equal world, so it must
	// show all that a phase or a check depends on, but for the pods.
	String func() string
	// Always is called after every event.
	Always func() error
	// AtRest is called whenever no hop is under way.
	AtRest func(version string) error
}

// Stats says how much a search has covered.
type Stats struct {
	States int
	// Reached has the versions on which some run came to rest as wanted, sorted. To go back
	// always helps, so check that the ones you expect are here.
	Reached []string
}

// Pods is two pods for each workload. A pod may restart at any moment, and comes back on its template.
type Pods struct {
	from      string
	broken    []string
	workloads []string
	versions  []string // two for each workload that the search knows, in sorted order
}

// Versions returns what a workload's two pods run now, or fail to.
func (p *Pods) Versions(workload string) []string {
	i := slices.Index(p.workloads, workload)
	if i < 0 {
		i = len(p.workloads)
		p.workloads = append(p.workloads, workload) // It has no move. The search starts again with it.
	}
	if 2*i >= len(p.versions) {
		return []string{p.from, p.from}
	}
	return slices.Clone(p.versions[2*i : 2*i+2])
}

// Runs is for [workflow.Config.Runs].
func (p *Pods) Runs(workload, version string) error {
	versions := p.Versions(workload)
	if versions[0] != version || versions[1] != version || slices.Contains(p.broken, version) {
		return workflow.Wait(time.Second, workload+" is not ready on "+version)
	}
	return nil
}
