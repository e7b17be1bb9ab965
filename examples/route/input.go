package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

//go:embed sample.txt
var sample string

const (
	maxBytes = 64 << 20
	// The time of a search grows with the square of this.
	maxReleases = 10_000
)

// readText returns a file as UTF-8, whether or not it was saved with a byte order
// mark or as UTF-16. The name "-" is standard input.
func readText(name string, stdin io.Reader) (string, error) {
	r := stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer f.Close() //nolint:errcheck // It is only read.
		r = f
	}
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("over the limit of %d MiB", maxBytes>>20)
	}
	return string(data), nil
}

func loadGraph(name string, stdin io.Reader, accepted []string) (route.Policy, []semverx.Version, error) {
	text, err := readText(name, stdin)
	if err != nil {
		return route.Policy{}, nil, err
	}
	var graph route.Graph
	if err := json.Unmarshal([]byte(text), &graph); err != nil {
		return route.Policy{}, nil, fmt.Errorf("want an update service's answer, as JSON: %w", err)
	}
	if err := checkCount(len(graph.Nodes)); err != nil {
		return route.Policy{}, nil, err
	}
	rule, err := graph.Rule(accepted...)
	if err != nil {
		return route.Policy{}, nil, err
	}
	releases, err := graph.Releases()
	return route.Policy{Rules: []route.Rule{rule}}, releases, err
}

// releaseList is what a list of tags holds.
type releaseList struct {
	releases []semverx.Version
	skipped  []string // the tags that are no version
}

// loadReleases reads a release list, or the sample if there is no name.
func loadReleases(name string, stdin io.Reader) (list releaseList, err error) {
	text := sample
	if name != "" {
		if text, err = readText(name, stdin); err != nil {
			return list, err
		}
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") || strings.HasPrefix(start, "{") {
		err = list.addJSON(start)
	} else {
		err = list.addLines(text)
	}
	return list, cmp.Or(err, checkCount(len(list.releases)))
}

var (
	tag = regexp.MustCompile(`^\w[\w./-]{0,127}$`)
	// MongoDB's git tags are like r4.4.29.
	tagPrefix = regexp.MustCompile(`^r(\d+\.)`)
)

// add skips a tag such as "latest", but refuses what is not even a tag.
func (l *releaseList) add(name string) error {
	release, err := semverx.ParseRelease(tagPrefix.ReplaceAllString(name, "$1"))
	switch {
	case err == nil:
		l.releases = append(l.releases, release)
	case tag.MatchString(name):
		l.skipped = append(l.skipped, name)
	default:
		return err
	}
	return checkCount(len(l.releases) + len(l.skipped))
}

// addLines reads one tag a line. A # starts a comment.
func (l *releaseList) addLines(text string) error {
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if err := l.add(line); err != nil {
			return fmt.Errorf("line %d: want one version a line: %w", number, err)
		}
	}
	return nil
}

func (l *releaseList) addJSON(text string) error {
	names, err := namesIn([]byte(text))
	if err != nil {
		return fmt.Errorf(`want a JSON list of strings, or releases as the keys of "versions": %w`, err)
	}
	for _, name := range names {
		if err := l.add(name); err != nil {
			return err
		}
	}
	return nil
}

// namesIn reads a list of strings, or a file of endoflife.date's release-data.
func namesIn(data []byte) ([]string, error) {
	if data[0] == '[' {
		var names []string
		err := json.Unmarshal(data, &names)
		return names, err
	}
	var file struct{ Versions map[string]struct{} }
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if file.Versions == nil {
		return nil, errors.New("found neither; give an update graph with -graph")
	}
	return slices.Sorted(maps.Keys(file.Versions)), nil
}

func checkCount(releases int) error {
	switch {
	case releases == 0:
		return errors.New("found no releases")
	case releases > maxReleases:
		return fmt.Errorf("over the limit of %d releases", maxReleases)
	}
	return nil
}
