package channel_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/channel"
	"github.com/upgradekit/upgradekit/internal/sharedtest"
)

func parse(tb testing.TB, value string) channel.Record {
	tb.Helper()
	r, err := channel.ParseRecord(value)
	require.NoError(tb, err)
	return r
}

func encode(tb testing.TB, r channel.Record) string {
	tb.Helper()
	value, err := r.Encode()
	require.NoError(tb, err)
	return value
}

// plainRecord is what a reader without checks decodes into.
type plainRecord struct {
	Version          string `json:"version,omitempty"`
	Channel          string `json:"channel,omitempty"`
	ID               string `json:"id,omitempty"`
	ManifestHash     string `json:"manifestHash,omitempty"`
	SystemGeneration int    `json:"systemGeneration,omitempty"`
}

func TestStoredRecordsOpen(t *testing.T) {
	data, err := os.ReadFile("testdata/records.tsv")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		if want := strings.Split(strings.TrimSpace(line), "\t"); line[0] != '#' {
			r := parse(t, want[0])
			assert.Equal(t, want, []string{encode(t, r), r.Version, r.Channel, r.ID, r.ManifestHash, fmt.Sprint(r.SystemGeneration)})
		}
	}
}

func TestRealAnnotations(t *testing.T) {
	lines := strings.Fields(string(sharedtest.Read(t, "corpus/kops/annotations.txt")))
	require.NotEmpty(t, lines)
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		list := channel.Kops.List(map[string]string{key: value})
		require.Len(t, list, 1)
		require.NoError(t, list[0].Err)
		assert.Equal(t, value, encode(t, list[0].Record))
	}
}

func TestHash(t *testing.T) {
	const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // FIPS 180-2's example
	assert.Equal(t, abc, channel.Hash([]byte("\n abc\r\n")))
}

func TestRecordSpellings(t *testing.T) {
	got := parse(t, "{\r\n \"ID\": \"a\", \"Version\": \"1.0\", \"channel\": null }\n")
	assert.Equal(t, channel.Record{Version: "1.0", ID: "a"}, got)
	assert.Empty(t, cmp.Diff(channel.Record{Version: "1.0", ID: "a"}, got))
	assert.False(t, got.Equal(parse(t, `{"version":"1.0","id":"a","x":1}`)))
}

var badRecords = map[string]string{
	``:                            "not a JSON object",
	`null`:                        "not a JSON object",
	`1.4.0`:                       "not a JSON object",
	`{"version":"1.0"`:            "cut short",
	`{"version":1.30}`:            "version is 1.30, want a string",
	`{"id":"a","ID":"b"}`:         "repeated",
	`{"x":1,"x":1}`:               "repeated",
	"{\"id\":\"\xff\"}":           "UTF-8",
	`{"id":"\ud800"}`:             "UTF-8",
	`{"systemGeneration":-1}`:     "whole number",
	`{"systemGeneration":"1"}`:    "whole number",
	`{"systemGeneration":1e99}`:   "whole number",
	`{"version":"1"}{"id":"two"}`: "text follows",
}

func TestBadRecords(t *testing.T) {
	for value, cause := range badRecords {
		r, err := channel.ParseRecord(value)
		assert.Zero(t, r)
		assert.ErrorIs(t, err, channel.ErrMalformed, value)
		assert.ErrorContains(t, err, cause, value)
	}
	huge := channel.Record{ID: strings.Repeat("x", 256<<10)}
	_, err := channel.ParseRecord(huge.String())
	assert.ErrorIs(t, err, channel.ErrTooLarge)
	for r, want := range map[channel.Record]error{huge: channel.ErrTooLarge, {ID: "\xff"}: channel.ErrMalformed, {SystemGeneration: -1}: channel.ErrMalformed} {
		_, err := r.Encode()
		assert.ErrorIs(t, err, want)
	}
}

func FuzzParseRecord(f *testing.F) {
	for value := range badRecords {
		f.Add(value)
	}
	f.Add(`{"version":"1.0","Channel":"<\u00e9>","systemGeneration":2,"x":[{}]}`)
	f.Fuzz(func(t *testing.T, value string) {
		r, err := channel.ParseRecord(value)
		if err != nil || len(value) > 40<<10 { // Escapes can make a value six times as long.
			return
		}
		var plain plainRecord
		require.NoError(t, json.Unmarshal([]byte(value), &plain))
		got := plainRecord{r.Version, r.Channel, r.ID, r.ManifestHash, r.SystemGeneration}
		require.Equal(t, plain, got)
		require.Equal(t, r, parse(t, encode(t, r)))

		fromKops, err := json.Marshal(plain)
		require.NoError(t, err)
		require.Equal(t, string(fromKops), encode(t, parse(t, string(fromKops))))
	})
}

func BenchmarkParseRecord(b *testing.B) {
	value := channel.Record{
		Version: "1.9.4-kops.1", Channel: "s3://state/prod.example.com/addons/bootstrap-channel.yaml",
		ID: "k8s-1.16", ManifestHash: channel.Hash(nil), SystemGeneration: 1,
	}.String()
	b.Run("channel", func(b *testing.B) {
		for b.Loop() {
			if _, err := channel.ParseRecord(value); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("json.Unmarshal", func(b *testing.B) {
		data := []byte(value)
		for b.Loop() {
			if err := json.Unmarshal(data, new(plainRecord)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
