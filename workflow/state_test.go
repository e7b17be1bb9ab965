package workflow_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/workflow"
)

// pinned is version 1 of the stored format. Never edit it.
const pinned = `{"version":"6.0.1","hops":3,"targets":["7.0.1","7.0.2"],"started":["backup","servers","stop"],"done":["backup","stop"],"workloads":{"servers":"7.0.1"}}`

func TestStoredStateOpens(t *testing.T) {
	r := start(t, usual()...)
	require.NoError(t, r.state.UnmarshalText([]byte(pinned)))
	assert.Equal(t, pinned, r.state.String()) //nolint:testifylint // The bytes are pinned.
	hop, underWay := r.state.Hop()
	assert.True(t, underWay)
	assert.Equal(t, workflow.Hop{From: "6.0.1", To: "7.0.2", Number: 3}, hop)
	assert.Equal(t, "7.0.1 6.0.1", r.templates())
	assert.Equal(t, "runs servers 7.0.2, runs routers 7.0.2, do finalize", r.want("7.0.2"))
}

func TestUnknownFieldsOutlastAHop(t *testing.T) {
	r := start(t, usual()...)
	require.NoError(t, r.state.UnmarshalText([]byte("{ \"later\": {\"a\": 1.10},\r\n \"Version\": \"6.0.1\" }\n")))
	r.want("7.0.1")
	assert.JSONEq(t, `{"version":"7.0.1","hops":1,"later":{"a":1.10}}`, r.state.String())
}

var malformed = []string{
	``, `7.0.1`, `null`, `[]`, `{}`, `{"version":7}`, `{"version":"1"`, `{"version":"1"} x`, `{"version":"1","version":"2"}`,
	`{"version":"1","hops":-1}`, `{"version":"1","hops":1e30}`, `{"version":"1","targets":["2"]}`, `{"version":"1","hops":1,"targets":[""]}`,
	`{"version":"1","started":["a"]}`, `{"version":"1","hops":1,"targets":["2"],"done":["a"]}`,
	`{"version":"1","hops":1,"targets":["2"],"workloads":{"a":"3"}}`,
}

func TestParseStateRefuses(t *testing.T) {
	for _, s := range append(malformed, `{"version":"1","x":"`+strings.Repeat("x", 256<<10)+`"}`) {
		_, err := workflow.ParseState(s)
		require.ErrorIs(t, err, workflow.ErrMalformed, "%.100s", s)
		assert.Less(t, len(err.Error()), 500)
	}
}

func FuzzParseState(f *testing.F) {
	for _, s := range append(malformed, pinned, `{"version":"1","x":[1]}`) {
		f.Add(s)
	}
	w := flowOf(f, usual()...)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := workflow.ParseState(text)
		if err != nil {
			require.ErrorIs(t, err, workflow.ErrMalformed)
			return
		}
		again, err := workflow.ParseState(s.String())
		require.NoError(t, err)
		assert.True(t, s.Equal(again))
		r, _ := w.Step(t.Context(), &db{}, s, "7.0.2")
		_, err = workflow.ParseState(r.State.String())
		assert.NoError(t, err)
	})
}
