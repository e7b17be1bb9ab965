package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/upgradekit/upgradekit/semverx"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// output returns what the program prints, and then its error.
func output(args, stdin string) string {
	var out strings.Builder
	if err := run(strings.Fields(args), strings.NewReader(stdin), &out); err != nil {
		out.WriteString(printable(err.Error()))
	}
	return out.String()
}

var hopOrReason = regexp.MustCompile(`(?m)(?:^\d+\. \S+ -> |^Refused \()([^\s)]+)`)

// answer returns the ends of the printed hops, or the refusal's reason.
func answer(product, from, to string, releases []string) string {
	var words []string
	out := output(fmt.Sprintf("-releases - -product %s -from %s -to %s", product, from, to), strings.Join(releases, "\n"))
	for _, match := range hopOrReason.FindAllStringSubmatch(out, -1) {
		words = append(words, match[1])
	}
	return strings.Join(words, " ")
}

func TestSample(t *testing.T) {
	const file = "testdata/sample.golden"
	got := output("", "")
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got), 0o600))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestProducts(t *testing.T) {
	for _, tt := range []struct{ product, from, to, releases, want string }{
		{"GitLab", "17.11.1", "19.3", "18.2.8 18.3.1 18.5.2 18.8.4 18.11.3 19.2.1 19.3.0", "18.2.8 18.5.2 18.8.4 18.11.3 19.2.1 19.3.0"},
		{"gitlab", "16.3.1", "16.5", "16.3.9 16.5.2", "16.3.9 16.5.2"},
		{"gitlab", "16.4.1", "16.5", "16.4.9 16.5.2", "16.5.2"},
		{"gitlab", "13.12.1", "15.0", "14.10.5 15.0.5", "NoPath"},
		{"gitlab", "16.3.2", "16.3.1", "16.3.1", "Downgrade"},
		{"elasticsearch", "7.9.3", "9.0", "7.17.1 8.18.1 8.19.1 9.0.1", "7.17.1 8.18.1 9.0.1"},
		{"elasticsearch", "8.2.0", "9", "8.18.1 8.19.1 9.0.1 9.1.1", "8.19.1 9.1.1"},
		{"elasticsearch", "8.19.1", "9.0", "9.0.1", "NoPath"},
		{"mongodb", "4.2.1", "6.0", "4.4.9 5.0.9 5.3.1 6.0.4-3", "4.4.9 5.0.9 6.0.4-3"},
		{"mongodb", "7.0.1", "5.0", "5.0.9 6.0.4", "NoPath"},
		{"mongodb", "7.0.1", "6.0", "latest r5.0.9 r6.0.4 nightly", "6.0.4"},
		{"mongodb", "8.3.1", "7.0", "7.0.1 8.0.1", "NoPath"},
		{"mongodb", "8.2.1", "9.0", "8.3.1 9.0.1", "8.3.1 9.0.1"},
		{"mongodb", "8.0.1", "9.0", "8.3.1 9.0.1", "9.0.1"},
		{"mongodb", "9.0.0", "9.0", "9.0.1", "9.0.1"},
		{"cilium", "v1.15.1", "1.17", "v1.15.7 v1.16.2 v1.17.0 v1.17.1-rc.1", "v1.15.7 v1.16.2 v1.17.0"},
		{"cilium", "1.16.2", "1.15", "1.15.7", "1.15.7"},
	} {
		assert.Equal(t, tt.want, answer(tt.product, tt.from, tt.to, strings.Fields(tt.releases)), tt)
	}
}

func TestSharedRoutes(t *testing.T) {
	dir := os.Getenv("UPGRADEKIT_SHARED")
	if dir == "" {
		t.Skip("UPGRADEKIT_SHARED is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, "cases", "routes.json"))
	require.NoError(t, err)
	var cases []struct {
		Product, From, To, Refused string
		Releases, Hops             []string
	}
	require.NoError(t, json.Unmarshal(data, &cases))
	checked := 0
	for _, c := range cases {
		if _, err := policyOf(c.Product, semverx.Version{}, nil); err == nil {
			assert.Equal(t, c.Refused+strings.Join(c.Hops, " "), answer(c.Product, c.From, c.To, c.Releases), c)
			checked++
		}
	}
	assert.Positive(t, checked)
}

func TestFlags(t *testing.T) {
	const graph = "-graph testdata/graph.json -from 4.16.1 -to 4.17"
	for args, want := range map[string]string{
		"-to 17":                       "17.8.7 -> 17.11.7",
		"-from 17.3.7":                 "Stay at 17.3.7",
		"-to 18":                       "Refused (NotOffered)",
		"-product cilium":              "needs -releases",
		"-accept A":                    "needs -graph",
		"extra":                        `unexpected argument "extra"`,
		"-releases sample.txt -from 1": "both -from and -to",

		"-releases sample.txt -from 1 -to 2": "want cilium, elasticsearch, gitlab or mongodb",
		"-releases a\x1b[2J -from 1 -to 2":   `a\x1b[2J`,

		graph:                              `"SlowDrain": "Nodes drain slowly." ("https://example.com/1")`,
		graph + " -accept Other,SlowDrain": "2. 4.16.9 -> 4.17.2",
		graph + " -product gitlab":         "leave out",
	} {
		assert.Contains(t, output(args, ""), want, args)
	}
}

const (
	listArgs  = "-releases - -product gitlab -from 16.1.8 -to 16.7"
	graphArgs = "-graph - -from 4.16.1 -to 4.17 -accept SlowDrain"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	graph, err := os.ReadFile("testdata/graph.json")
	require.NoError(t, err)
	for clean, args := range map[string]string{
		sample:                        listArgs,
		"[\"16.3.9\",\n\"16.7.10\"]":  listArgs,
		"\n 16.7.10 # new\n\n16.3.9 ": listArgs,
		string(graph):                 graphArgs,

		`{"versions": {"16.3.9": {"date": "2024-09-20"}, "16.7.10": {}}}`: listArgs,
	} {
		want := output(args, clean)
		require.Contains(t, want, "reaches the target")
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		saved := []string{windows, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r")}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
			require.NoError(t, err)
			saved = append(saved, wide)
		}
		for _, text := range saved {
			assert.Equal(t, want, output(args, text), "%q", text)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, tt := range []struct{ args, text, want string }{
		{listArgs, "# nothing\n", "found no releases"},
		{listArgs, "[]", "found no releases"},
		{listArgs, "16.3.9\r\n\r\n<html>\r\n", "line 3: want one version a line"},
		{listArgs, "16.3.9\nlatest\nnightly\n", `Tags skipped as no version: 2, such as "latest".`},
		{listArgs, "16.3.9 16.7.10", "line 1: want one version a line"},
		{listArgs, "[16.30]", "want a JSON list of strings"},
		{listArgs, `["16.3.9", null]`, "malformed"},
		{listArgs, `{"versions": {`, "unexpected end"},
		{listArgs, `{"nodes": []}`, "with -graph"},
		{listArgs, strings.Repeat("1.0\n", maxReleases+1), "limit of 10000 releases"},
		{listArgs, strings.Repeat(" ", maxBytes+1), "limit of 64 MiB"},
		{graphArgs, "<html>", "want an update service's answer"},
		{graphArgs, `{"nodes": []}`, "found no releases"},
		{graphArgs, `{"nodes": [{"version": "4.16.1"}], "edges": [[0, 1]]}`, "index 1 is out of range"},
	} {
		assert.Contains(t, output(tt.args, tt.text), tt.want)
	}
}

// FuzzReleases wants a list that was read to give the same releases when written out again.
func FuzzReleases(f *testing.F) {
	f.Add(sample)
	f.Add(`["v1.2", "8.0.35-27"]`)
	f.Add(`{"versions": {"1.2.3": {}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := loadReleases("-", strings.NewReader(text))
		if err != nil {
			return
		}
		var lines strings.Builder
		for _, release := range list.releases {
			fmt.Fprintln(&lines, release)
		}
		again, err := loadReleases("-", strings.NewReader(lines.String()))
		require.NoError(t, err)
		require.Equal(t, list.releases, again.releases)
	})
}
