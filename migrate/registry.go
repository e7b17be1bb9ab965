package migrate

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/upgradekit/upgradekit/internal/refuse"
	"github.com/upgradekit/upgradekit/semverx"
)

// Config tells a [Registry] where to go and how to handle a T. Its functions
// must be safe for concurrent use, and only SetMarker may change its argument.
type Config[T any] struct {
	// Target is the running version.
	Target string
	// Oldest is optional. Older objects are refused with [ErrStepsRemoved], so
	// the steps at or below this version can be deleted. List those in Retired.
	// It does not retire an InMemory step: first ship a saved one that makes the same move.
	Oldest string
	// Clone returns a deep copy.
	Clone func(T) T
	// Equal reports whether a write would change nothing. If nil, it is
	// [reflect.DeepEqual].
	Equal func(a, b T) bool
	// GetMarker returns the text that SetMarker stored, or "" if there is none.
	GetMarker func(T) string
	// SetMarker stores the marker's String where it is saved in the same write
	// as the rest of the object, such as in an annotation. A Kubernetes object's
	// annotations may be nil, so use metav1.SetMetaDataAnnotation.
	//
	// Storing only the marker's Version works too, at a price:
	//   - Pure steps before an effect run again after a wait, a crash or a
	//     conflict, since a checkpoint cannot record them.
	//   - A backport runs twice, and a step added between a release candidate and
	//     its release never runs.
	//   - A renamed or late step goes unnoticed, and an older release cannot see
	//     that an object is half migrated.
	SetMarker func(T, Marker)
	// Unmarked returns the version that last handled an object without a marker,
	// or "" if the object is new. It is required, because on the day a project
	// adopts this package its whole fleet is unmarked. Most return the object's
	// status.version; see also [AssumeNew].
	Unmarked func(T) (version string, err error)
	// Skip is optional. It says why an object must be left alone, for instance
	// that it is unmanaged or being deleted, or returns "". No step runs on a
	// skipped object, and nothing is written unless MarkSkipped is set.
	Skip func(T) (why string)
	// AllowOutOfOrder runs a step that an object missed, where the default is
	// [ErrOutOfOrder]. A renamed step then runs a second time.
	AllowOutOfOrder bool
	// AllowRollback lets an object that a later release has handled count as
	// current, if its marker lists the same steps as this release has. Those in
	// Retired may be listed too, and repeatable ones may be missing. The marker
	// stays as it is. A half-migrated object, or one with only a bare version, is
	// still [OutcomeAhead].
	AllowRollback bool
	// Retired has the IDs of steps that were deleted. Markers still list them, and
	// AllowRollback accepts that.
	Retired []string
	// MarkSkipped writes the first marker of a new object even while it is skipped.
	// Without one it would still look new when it is unskipped releases later, and
	// would miss their steps. Set it if objects can be paused. An object that
	// already has a marker or a version is not written.
	MarkSkipped bool
}

// AssumeNew is a [Config.Unmarked] for a project that has used this package
// from its first release: an object without a marker is new.
func AssumeNew[T any](T) (string, error) { return "", nil }

// Registry is a validated list of steps. It is immutable and safe for
// concurrent use.
type Registry[T any] struct {
	cfg            Config[T]
	target, oldest semverx.Version
	all            []entry[T]  // in version order
	steps          []entry[T]  // those that are saved
	unsaved        []*entry[T] // the others, as far as the target includes them
	repeatable     []*entry[T] // those that the target includes
	current        currentMarker
	known          Marker // lists the steps that the target includes, in memory or not, and the retired ones
}

type entry[T any] struct {
	Step[T]
	version semverx.Version
}

// New returns a registry of the steps, sorted by version. Steps that share a
// version keep their order, and those above the target's release never run.
// The error wraps [ErrInvalid].
func New[T any](cfg Config[T], steps ...Step[T]) (*Registry[T], error) {
	if cfg.Equal == nil {
		cfg.Equal = deepEqual[T]
	}
	cfg.Retired = slices.Clone(cfg.Retired)
	r := &Registry[T]{cfg: cfg}
	if err := r.readConfig(); err != nil {
		return nil, err
	}
	seen := make(map[string]bool, len(steps))
	for i, s := range steps {
		version, err := semverx.Parse(s.Version)
		switch {
		case strings.TrimSpace(s.ID) == "" || !utf8.ValidString(s.ID):
			return nil, refuse.With(ErrInvalid, "step %d has the ID %q, want UTF-8 text that is not blank", i+1, s.ID)
		case seen[s.ID]:
			return nil, refuse.With(ErrInvalid, "two steps have the ID %q", s.ID)
		case err != nil:
			return nil, refuse.With(ErrInvalid, "step %q: %w", s.ID, err)
		case s.Up == nil:
			return nil, refuse.With(ErrInvalid, "step %q lacks Up, or was given to Convert with a nil function or a type that is not a pointer or a map", s.ID)
		case s.Effect && s.Repeatable:
			return nil, refuse.With(ErrInvalid, "step %q is both Effect and Repeatable, so it would act on every reconcile", s.ID)
		case s.InMemory && (s.Effect || s.Repeatable):
			return nil, refuse.With(ErrInvalid, "step %q is InMemory, and cannot also be Effect or Repeatable", s.ID)
		}
		seen[s.ID] = true
		r.all = append(r.all, entry[T]{s, version})
	}
	for _, id := range cfg.Retired {
		if seen[id] {
			return nil, refuse.With(ErrInvalid, "step %q is also in Config.Retired; an ID is never used again", id)
		}
	}
	slices.SortStableFunc(r.all, func(a, b entry[T]) int { return a.version.Compare(b.version) })
	harmless := slices.Clone(cfg.Retired) // A marker may list these, and need not.
	for _, s := range r.all {
		if !s.InMemory {
			r.steps = append(r.steps, s)
		} else if includes(r.target, s.version) {
			r.unsaved = append(r.unsaved, &s)
			harmless = append(harmless, s.ID)
		}
	}
	for i := range r.steps {
		if s := &r.steps[i]; s.Repeatable && includes(r.target, s.version) {
			r.repeatable = append(r.repeatable, s)
		}
	}
	current := r.implied(r.target)
	r.current = newCurrentMarker(current)
	r.known = current.with(harmless)
	if len(r.current.text) > maxMarker/2 {
		return nil, refuse.With(ErrInvalid, "the IDs make a marker of %d bytes, want at most %d", len(r.current.text), maxMarker/2)
	}
	return r, nil
}

func (r *Registry[T]) readConfig() (err error) {
	if !changesInPlace[T]() {
		return refuse.With(ErrInvalid, "steps cannot change a %s in place, want a pointer or a map", reflect.TypeFor[T]())
	}
	switch {
	case r.cfg.Clone == nil:
		return refuse.With(ErrInvalid, "Config.Clone is nil")
	case r.cfg.GetMarker == nil:
		return refuse.With(ErrInvalid, "Config.GetMarker is nil")
	case r.cfg.SetMarker == nil:
		return refuse.With(ErrInvalid, "Config.SetMarker is nil")
	case r.cfg.Unmarked == nil:
		return refuse.With(ErrInvalid, "Config.Unmarked is nil; return the object's status.version, or use AssumeNew")
	}
	if r.target, err = semverx.Parse(r.cfg.Target); err != nil {
		return refuse.With(ErrInvalid, "Config.Target: %w", err)
	}
	if r.cfg.Oldest == "" {
		return nil
	}
	if r.oldest, err = semverx.Parse(r.cfg.Oldest); err != nil {
		return refuse.With(ErrInvalid, "Config.Oldest: %w", err)
	}
	if r.oldest.Compare(r.target) > 0 {
		return refuse.With(ErrInvalid, "Config.Oldest %s is above Config.Target %s", r.oldest, r.target)
	}
	return nil
}

// Steps returns a copy of the steps in version order, the InMemory ones among them.
func (r *Registry[T]) Steps() []Step[T] {
	var steps []Step[T]
	for _, s := range r.all {
		steps = append(steps, s.Step)
	}
	return steps
}

// Config returns the configuration, with Equal filled in.
func (r *Registry[T]) Config() Config[T] {
	cfg := r.cfg
	cfg.Retired = slices.Clone(cfg.Retired)
	return cfg
}

// includes reports whether a release has the steps of a version. 2.0.0-rc.1 has
// those of 2.0.0, but not those of 2.0.0-rc.2: a step that names a prerelease
// says exactly when it came.
func includes(release, version semverx.Version) bool {
	d := semverx.Diff(release, version)
	return d.Direction <= 0 || d.Level == semverx.LevelPrerelease && version.Prerelease() == ""
}

// implied returns the marker that a bare version stands for.
func (r *Registry[T]) implied(version semverx.Version) Marker {
	var ids []string
	for i := range r.steps {
		if includes(version, r.steps[i].version) {
			ids = append(ids, r.steps[i].ID)
		}
	}
	return Marker{version: version}.with(ids)
}
