package workflow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/jsonobject"
	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/internal/text"
)

// maxState is Kubernetes' limit on all the annotations of one object.
const maxState = 256 << 10

// Hop is one upgrade.
type Hop struct {
	From, To string
	// Number counts an object's hops from 1. Name a Job or a backup with it.
	Number int
}

// State says how far an upgrade has come. It is immutable. Its text is a stored format, and
// keeps the fields that it does not know. The zero State is unset, and its text is empty.
type State struct {
	version string // the finished one
	hops    int    // the number of the latest hop

	// These are empty at rest.
	targets       []string          // all that the hop has had, the present one last
	started, done []string          // sorted names of phases; each done one is started
	workloads     map[string]string // those that were given a target

	unknown string // `,"key":value` for each field of a later release
}

// stored is the JSON of a State.
type stored struct {
	Version   string            `json:"version"`
	Hops      int               `json:"hops,omitempty"`
	Targets   []string          `json:"targets,omitempty"`
	Started   []string          `json:"started,omitempty"`
	Done      []string          `json:"done,omitempty"`
	Workloads map[string]string `json:"workloads,omitempty"`
}

// Start returns the state that is at rest on a version.
func Start(version string) State { return State{version: version} }

// ParseState reads what [State.String] returns, of up to 256 KiB. The error wraps [ErrMalformed].
func ParseState(s string) (State, error) {
	state, err := parseState(s)
	if err != nil {
		return State{}, refuse.With(ErrMalformed, `upgrade state %.100q: %w; restore it, or write {"version":…} with the version that all workloads run`, s, err)
	}
	return state, nil
}

func parseState(data string) (s State, err error) {
	if len(data) > maxState {
		return s, fmt.Errorf("it has over %d bytes", maxState)
	}
	fields, err := jsonobject.Fields(data)
	if err != nil {
		return s, err
	}
	var unknown strings.Builder
	for _, f := range fields {
		switch jsonobject.Fold(f.Key) {
		case "version":
			err = json.Unmarshal(f.Value, &s.version)
		case "hops":
			err = json.Unmarshal(f.Value, &s.hops)
		case "targets":
			err = json.Unmarshal(f.Value, &s.targets)
		case "started":
			err = json.Unmarshal(f.Value, &s.started)
		case "done":
			err = json.Unmarshal(f.Value, &s.done)
		case "workloads":
			err = json.Unmarshal(f.Value, &s.workloads)
		default:
			unknown.WriteString("," + f.String())
		}
		if err != nil {
			return s, fmt.Errorf("%s: %w", text.Escape(f.Key), err)
		}
	}
	s.unknown = unknown.String()
	s.started = slices.Compact(slices.Sorted(slices.Values(s.started)))
	s.done = slices.Compact(slices.Sorted(slices.Values(s.done)))
	if len(s.targets) == 0 {
		s.targets = nil
	}
	if len(s.workloads) == 0 {
		s.workloads = nil
	}
	return s, s.validate()
}

func (s State) validate() error {
	targets := slices.Sorted(slices.Values(s.targets))
	switch {
	case s.version == "" || has(targets, ""):
		return errors.New("a version is missing")
	case s.hops < 0 || s.hops >= math.MaxInt32 || s.hops == 0 && s.underWay():
		return fmt.Errorf("no hop has the number %d", s.hops)
	case len(s.started) > 0 && !s.underWay():
		return errors.New("a phase has started, and there is no target")
	case slices.ContainsFunc(s.done, func(name string) bool { return !has(s.started, name) }):
		return errors.New("a phase is done that has not started")
	case slices.ContainsFunc(slices.Collect(maps.Values(s.workloads)), func(v string) bool { return !has(targets, v) }):
		return errors.New("a workload has a version that is no target")
	}
	return nil
}

// String returns the text to store.
func (s State) String() string {
	if s.version == "" {
		return ""
	}
	data, _ := json.Marshal(stored{s.version, s.hops, s.targets, s.started, s.done, s.workloads}) // Strings cannot fail.
	return string(data[:len(data)-1]) + s.unknown + "}"
}

// MarshalText returns the text of [State.String].
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads data as [ParseState] does, and empty text as the zero State.
func (s *State) UnmarshalText(data []byte) error {
	if len(data) == 0 {
		*s = State{}
		return nil
	}
	parsed, err := ParseState(string(data))
	if err == nil {
		*s = parsed
	}
	return err
}

// Equal reports whether s and o have the same text.
func (s State) Equal(o State) bool { return s.String() == o.String() }

// Version returns the version that a workload's template must name now.
func (s State) Version(workload string) string { return cmp.Or(s.workloads[workload], s.version) }

// Hop returns the hop that is under way. At rest it is zero.
func (s State) Hop() (hop Hop, underWay bool) {
	if !s.underWay() {
		return Hop{}, false
	}
	return Hop{From: s.version, To: s.targets[len(s.targets)-1], Number: s.hops}, true
}

func (s State) underWay() bool { return len(s.targets) > 0 }

// restingOn ends the hop.
func (s State) restingOn(version string) State {
	return State{version: version, hops: s.hops, unknown: s.unknown}
}

// headingFor gives the hop a target.
func (s State) headingFor(target string) State {
	s.targets = append(without(s.targets, target), target)
	return s
}

// giving gives a workload a version.
func (s State) giving(workload, version string) State {
	workloads := map[string]string{workload: version}
	for name, v := range s.workloads {
		if name != workload {
			workloads[name] = v
		}
	}
	if version == s.version {
		delete(workloads, workload)
	}
	if len(workloads) == 0 {
		workloads = nil
	}
	s.workloads = workloads
	return s
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// with returns a copy of a sorted list that has the name.
func with(sorted []string, name string) []string {
	sorted = append(without(sorted, name), name)
	slices.Sort(sorted)
	return sorted
}

// without returns a copy of a list that lacks the name, and nil if that is empty.
func without(list []string, name string) (rest []string) {
	for _, other := range list {
		if other != name {
			rest = append(rest, other)
		}
	}
	return rest
}
