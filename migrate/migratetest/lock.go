package migratetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/semverx"
)

const lockFormat = 1

// lock records the steps that have shipped.
type lock struct {
	through semverx.Version // the highest release
	steps   []lockedStep    // in running order
	// plain says that all steps run once. Without it, such a file is from before there were kinds.
	plain bool
}

type lockedStep struct {
	ID      string
	Version semverx.Version
	Kind    string // "" for a step that runs once, or in a file that records no kinds
}

const (
	kindRepeatable = "Repeatable"
	kindInMemory   = "InMemory"
)

func kindOf[T any](s migrate.Step[T]) string {
	switch {
	case s.Repeatable:
		return kindRepeatable
	case s.InMemory:
		return kindInMemory
	}
	return ""
}

func (l lock) hasKind() bool {
	return slices.ContainsFunc(l.steps, func(s lockedStep) bool { return s.Kind != "" })
}

func (l lock) recordsKinds() bool { return l.plain || l.hasKind() }

func (l lock) inMemory() []lockedStep {
	return slices.DeleteFunc(slices.Clone(l.steps), func(s lockedStep) bool { return s.Kind != kindInMemory })
}

// String returns the file: YAML with one line a step, so that a review shows
// what a release adds.
func (l lock) String() string {
	var out strings.Builder
	out.WriteString("# The migration steps that have shipped, in running order. Written by migratetest.\n")
	fmt.Fprintf(&out, "format: %d\nthrough: %q\n", lockFormat, l.through.String())
	if l.plain {
		out.WriteString("allRunOnce: true\n")
	}
	out.WriteString("steps:")
	if len(l.steps) == 0 {
		out.WriteString(" []")
	}
	for _, s := range l.steps {
		fmt.Fprintf(&out, "\n  - {version: %q, id: %q", s.Version.String(), s.ID)
		if s.Kind != "" {
			out.WriteString(", kind: " + s.Kind)
		}
		out.WriteString("}")
	}
	return out.String() + "\n"
}

func readLock(path string) (lock, error) {
	n, err := readDocument(path)
	if err != nil {
		return lock{}, err
	}
	return decodeLock(n)
}

func decodeLock(n document.Node) (lock, error) {
	// The format is read first, as a later one may give the other keys new shapes.
	var head struct{ Format int }
	if err := n.Decode(&head); err != nil {
		return lock{}, err
	}
	if head.Format != lockFormat {
		return lock{}, n.Errorf("want a lock file with \"format: %d\", found format %d", lockFormat, head.Format)
	}
	var file struct {
		Through    semverx.Version
		AllRunOnce bool
		Steps      []document.Node
	}
	if err := n.Decode(&file); err != nil {
		return lock{}, err
	}
	if file.Through.IsZero() || file.Steps == nil {
		return lock{}, n.Errorf(`want a version in "through" and a list in "steps"`)
	}
	l, seen := lock{through: file.Through, plain: file.AllRunOnce}, map[string]bool{}
	for i, item := range file.Steps {
		var s lockedStep
		switch err := item.Decode(&s); {
		case err != nil:
			return lock{}, err
		case s.ID == "" || s.Version.IsZero():
			return lock{}, item.Errorf("want an id and a version")
		case s.Kind != "" && s.Kind != kindRepeatable && s.Kind != kindInMemory:
			return lock{}, item.Errorf("step %q has the kind %q, want %s, %s or none", s.ID, s.Kind, kindRepeatable, kindInMemory)
		case seen[s.ID]:
			return lock{}, item.Errorf("step %q is listed twice", s.ID)
		case !mayList(l.through, s.Version):
			return lock{}, item.Errorf("step %q of %s is above \"through: %s\"", s.ID, s.Version, l.through)
		case i > 0 && s.Version.Compare(l.steps[i-1].Version) < 0:
			return lock{}, item.Errorf("step %q of %s is listed after one of %s", s.ID, s.Version, l.steps[i-1].Version)
		}
		l.steps, seen[s.ID] = append(l.steps, s), true
	}
	return l, nil
}

// shipsIn reports whether a release has the steps of a version, by the rule of
// package migrate: 2.0.0-rc.1 has those of 2.0.0, but not those of 2.0.0-rc.2.
func shipsIn(release, version semverx.Version) bool {
	d := semverx.Diff(release, version)
	return d.Direction <= 0 || d.Level == semverx.LevelPrerelease && version.Prerelease() == ""
}

// mayList reports whether a lock file through a release may list a step of a
// version. It is wider than shipsIn: built with an earlier upgradekit, 2.0.0-rc.1
// did ship the steps of 2.0.0-rc.2, and its lock file says so.
func mayList(release, version semverx.Version) bool {
	d := semverx.Diff(release, version)
	return d.Direction <= 0 || d.Level == semverx.LevelPrerelease
}
