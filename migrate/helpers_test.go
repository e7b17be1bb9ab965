package migrate_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
)

// object logs the steps that changed it.
type object struct {
	Revision             int
	Marker, Status, Skip string
	Log                  []string
}

func (o *object) clone() *object {
	c := *o
	c.Log = slices.Clone(o.Log)
	return &c
}

func config(target string) migrate.Config[*object] {
	return migrate.Config[*object]{
		Target:    target,
		Clone:     (*object).clone,
		GetMarker: func(o *object) string { return o.Marker },
		SetMarker: func(o *object, m migrate.Marker) { o.Marker = m.String() },
		Unmarked:  func(o *object) (string, error) { return o.Status, nil },
		Skip:      func(o *object) string { return o.Skip },
	}
}

// step reads "id@version". The ID's first letter makes an effect (e) or a
// repeatable step (r), which logs itself only once.
func step(spec string) migrate.Step[*object] {
	id, version, _ := strings.Cut(spec, "@")
	s := migrate.Step[*object]{ID: id, Version: version, Effect: id[0] == 'e', Repeatable: id[0] == 'r'}
	s.Up = func(_ context.Context, o *object, notes *migrate.Notes) error {
		if !s.Repeatable || !slices.Contains(o.Log, id) {
			o.Log = append(o.Log, id)
		}
		notes.Infof("ran")
		return nil
	}
	return s
}

func steps(specs string) []migrate.Step[*object] {
	var list []migrate.Step[*object]
	for _, spec := range strings.Fields(specs) {
		list = append(list, step(spec))
	}
	return list
}

func registry(tb testing.TB, cfg migrate.Config[*object], list ...migrate.Step[*object]) *migrate.Registry[*object] {
	tb.Helper()
	r, err := migrate.New(cfg, list...)
	require.NoError(tb, err)
	return r
}

func ids(list []migrate.StepInfo) string {
	var words []string
	for _, s := range list {
		words = append(words, s.ID)
	}
	return strings.Join(words, " ")
}

var errNetwork = errors.New("connection reset")

// store keeps one object. Its hooks run around each write, and can fail it.
type store struct {
	stored                  *object
	written                 []*object
	calls                   int
	beforeWrite, afterWrite func() error
	reloadErr               error
}

func (s *store) Reload(_ context.Context, into *object) (*object, error) {
	if s.stored == nil {
		return nil, migrate.ErrGone
	}
	*into = *s.stored.clone() // as a Kubernetes client does
	return into, s.reloadErr
}

func (s *store) Commit(_ context.Context, before, after *object) (*object, error) {
	s.calls++
	if s.beforeWrite != nil {
		if err := s.beforeWrite(); err != nil {
			return nil, err
		}
	}
	if s.stored == nil {
		return nil, migrate.ErrGone
	}
	if s.stored.Revision != before.Revision {
		return nil, migrate.ErrConflict
	}
	after.Revision++
	s.stored = after.clone()
	s.written = append(s.written, after.clone())
	if s.afterWrite != nil {
		if err := s.afterWrite(); err != nil {
			return nil, err
		}
	}
	return after, nil
}
