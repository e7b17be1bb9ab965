package migratetest_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/migrate"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

func TestFaults(t *testing.T) {
	for fault, want := range map[migratetest.Fault]struct {
		commit, reload error
		writes         int
	}{
		migratetest.FaultConflict:    {migrate.ErrConflict, nil, 1},
		migratetest.FaultCrashBefore: {migratetest.ErrCrashed, migratetest.ErrCrashed, 1},
		migratetest.FaultCrashAfter:  {migratetest.ErrCrashed, migratetest.ErrCrashed, 2},
		migratetest.FaultLostReply:   {migratetest.ErrLostReply, nil, 2},
	} {
		s := migratetest.NewStore(config(), &Cache{})
		commit := func() error {
			before := s.Object()
			_, err := s.Commit(t.Context(), before, &Cache{Size: before.Size + 1})
			return err
		}
		s.Inject(2, fault)
		require.NoError(t, commit())
		assert.ErrorIs(t, commit(), want.commit, fault)
		_, err := s.Reload(t.Context(), nil)
		assert.ErrorIs(t, err, want.reload, fault)
		assert.Equal(t, want.writes, s.Writes(), fault)
		assert.Equal(t, want.writes, s.Object().Size, fault)
		s.Restart()
		assert.NoError(t, commit(), fault)
		s.Inject(1, fault)
		assert.ErrorIs(t, commit(), want.commit, fault)
	}
	s := migratetest.NewStore(config(), &Cache{})
	assert.Panics(t, func() { s.Inject(0, migratetest.FaultConflict) })
	assert.Panics(t, func() { s.Inject(1, "") })
}

func TestStoreKeepsAnEditThatEqualIgnores(t *testing.T) {
	cfg := config()
	cfg.Equal = func(a, b *Cache) bool { return a.Marker == b.Marker }
	r, err := migrate.New(cfg, steps(new(cluster))...)
	require.NoError(t, err)
	s := migratetest.NewStore(cfg, &Cache{Version: "1.0.0", Size: 1})
	s.Edit(func(c *Cache) { c.Size = 5 })
	_, err = r.Run(t.Context(), s, &Cache{Version: "1.0.0", Size: 1})
	require.NoError(t, err)
	assert.Equal(t, 5, s.Object().Replicas)
}

func TestStoreHeedsTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := migratetest.NewStore(config(), &Cache{})
	_, err := s.Commit(ctx, &Cache{}, &Cache{Size: 1})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, s.Writes())
}

// server is a store with a revision, like an API server, and at most one bug.
type server struct {
	mu      sync.Mutex
	bug     string
	obj     *Cache // Size is the revision
	created Cache
}

func (s *server) Reload(_ context.Context, into *Cache) (*Cache, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.obj == nil && s.bug == "other not found":
		return nil, errors.New("404")
	case s.obj == nil:
		return nil, migrate.ErrGone
	case s.bug == "cache":
		*into = s.created
	case s.bug == "hands out its own":
		return s.obj, nil
	default:
		*into = *s.obj
	}
	return into, nil
}

func (s *server) Commit(_ context.Context, before, after *Cache) (*Cache, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.obj == nil && s.bug == "creates":
		return after, nil
	case s.obj == nil:
		return nil, migrate.ErrGone
	case before.Size == s.obj.Size, s.bug == "overwrites":
	case s.bug == "other conflict":
		return nil, errors.New("409")
	case s.bug == "writes on conflict":
		s.obj.Replicas = after.Replicas
		fallthrough
	default:
		return nil, fmt.Errorf("409: %w", migrate.ErrConflict)
	}
	after.Size = s.obj.Size + 1
	*s.obj = *after
	result := *after
	switch s.bug {
	case "changes before":
		before.Size++
	case "keeps after":
		s.obj = after
	case "drops the marker":
		s.obj.Marker = ""
	case "old revision":
		result.Size--
	case "returns before":
		return before, nil
	case "returns nil":
		return nil, nil
	}
	return &result, nil
}

func (s *server) harness() migratetest.Harness[*Cache] {
	return migratetest.Harness[*Cache]{
		Create: func(context.Context) (*Cache, error) { s.obj = &Cache{}; return &Cache{}, nil },
		Edit: func(context.Context, *Cache) error {
			if s.obj.Replicas += 100; s.bug != "misses edits" {
				s.obj.Size++
			}
			return nil
		},
		Delete: func(context.Context, *Cache) error { s.obj = nil; return nil },
		Clone:  config().Clone,
		Change: func(c *Cache) { c.Replicas++; c.Marker += "x" },
		View:   func(c *Cache) string { return fmt.Sprint(c.Replicas, " ", c.Marker) },
	}
}

func TestTestStore(t *testing.T) {
	for bug, want := range map[string][]string{
		"":                   nil,
		"cache":              {"Reload must return all that Commit was given"},
		"drops the marker":   {"Reload must return all that Commit was given", "-1 x\n+1 "},
		"overwrites":         {"ErrConflict if before is older than an earlier Commit, but it succeeded"},
		"misses edits":       {"ErrConflict if before is older than another client's edit"},
		"other conflict":     {"must return ErrConflict", "got: 409"},
		"writes on conflict": {"must store nothing"},
		"changes before":     {"must not change before"},
		"keeps after":        {"share memory with after"},
		"hands out its own":  {"share memory with the result of Reload"},
		"old revision":       {"must accept what Commit returned"},
		"returns before":     {"must return the object as stored"},
		"returns nil":        {"got nil"},
		"creates":            {"Commit must return ErrGone"},
		"other not found":    {"Reload must return ErrGone", "404"},
	} {
		t.Run(bug, func(t *testing.T) {
			s := &server{bug: bug}
			expect(t, migratetest.TestStore(t.Context(), s, s.harness()), migratetest.ErrViolation, want...)
			assert.Nil(t, s.obj)
		})
	}
}

func TestTestStoreWithABadHarness(t *testing.T) {
	type harness = migratetest.Harness[*Cache]
	fail := func(context.Context, *Cache) error { return errors.New("boom") }
	for want, change := range map[string]func(*harness){
		"every field":   func(h *harness) { h.View = nil },
		"no difference": func(h *harness) { h.Change = func(*Cache) {} },
		"Create: boom":  func(h *harness) { h.Create = func(ctx context.Context) (*Cache, error) { return nil, fail(ctx, nil) } },
		"Edit: boom":    func(h *harness) { h.Edit = fail },
		"Delete: boom":  func(h *harness) { h.Delete = fail },
	} {
		s := new(server)
		h := s.harness()
		change(&h)
		expect(t, migratetest.TestStore(t.Context(), s, h), migratetest.ErrInvalid, want)
	}
}
