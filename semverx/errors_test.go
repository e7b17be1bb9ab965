package semverx_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/semverx"
)

func TestErrorsCompareInFixtures(t *testing.T) {
	errs := func() []error {
		_, err := semverx.Parse("x")
		return []error{err, semverx.MustParseRange(">2").Check(semverx.New(1, 0, 0))}
	}
	assert.Empty(t, cmp.Diff(errs(), errs()))
}

func TestRangeIsNotLostInJSON(t *testing.T) {
	data, err := json.Marshal(semverx.MustParseRange("^1.2"))
	require.NoError(t, err)
	assert.JSONEq(t, `"^1.2"`, string(data))
}
