package upgradekit_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/internal/seeded"
)

type ownError string

func (e ownError) Error() string  { return "own" }
func (e ownError) Reason() string { return string(e) }

func TestReason(t *testing.T) {
	inner := upgradekit.Refuse("Inner", "inner")
	tests := []struct {
		name string
		err  error
		want string
	}{
		{"nil", nil, ""},
		{"plain error", io.EOF, "Failed"},
		{"refusal", inner, "Inner"},
		{"wrapped", fmt.Errorf("context: %w", inner), "Inner"},
		{"outermost wins", upgradekit.Refuse("Outer", "%w", inner), "Outer"},
		{"joined, depth first", errors.Join(io.EOF, fmt.Errorf("%w", inner), ownError("Later")), "Inner"},
		{"foreign type", ownError("Own"), "Own"},
		{"empty reason", upgradekit.Refuse("", "x"), "Failed"},
		{"empty reason over a real one", upgradekit.Refuse("", "%w", inner), "Inner"},
		{"invalid in a condition", upgradekit.Refuse("not ready", "x"), "Failed"},
		{"longest", ownError(strings.Repeat("A", 1024)), strings.Repeat("A", 1024)},
		{"too long", ownError(strings.Repeat("A", 1025)), "Failed"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.want, upgradekit.Reason(tt.err))
		})
	}
}

func TestRefuseWraps(t *testing.T) {
	err := upgradekit.Refuse("Cut", "file %q: %w and %w", "a", io.EOF, io.ErrClosedPipe)
	require.EqualError(t, err, `file "a": EOF and io: read/write on closed pipe`)
	require.ErrorIs(t, err, io.EOF)
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestRefusalsCompareInFixtures(t *testing.T) {
	a, b := upgradekit.Refuse("Cut", "%w", io.EOF), upgradekit.Refuse("Cut", "%w", io.EOF)
	assert.Equal(t, a, b)
	assert.Empty(t, cmp.Diff(a, b))
	assert.NotEmpty(t, cmp.Diff(a, upgradekit.Refuse("Other", "%w", io.EOF)))
	assert.NotEmpty(t, cmp.Diff(a, upgradekit.Refuse("Cut", "other")))
}

func TestReasonFitsACondition(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)
	seeded.Check(t, func(t *rapid.T) {
		reason := rapid.StringOfN(rapid.RuneFrom([]rune("aZ0_,: -é")), 0, 4, -1).Draw(t, "reason")
		want := "Failed"
		if valid.MatchString(reason) {
			want = reason
		}
		assert.Equal(t, want, upgradekit.Reason(ownError(reason)))
	})
}
