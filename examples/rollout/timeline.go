package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

const (
	screen = 100
	column = len("RESTART") + 1
)

// timeline gives each guard a letter, so that a cell can say all that hold a member.
type timeline struct {
	guards []string
	waves  []rollouttest.Wave
}

func draw(w io.Writer, title string, guards []string, waves []rollouttest.Wave) {
	t := timeline{guards, waves}
	fmt.Fprintf(w, "%s: done after wave %d\n", title, len(waves))
	t.grid(w)
	fmt.Fprintln(w, "\nab..... held by guards a and b    ======= updated and up    REPAIR restarted while down")
	t.holds(w)
	t.events(w)
}

// grid draws a row for each member, in as many blocks as the screen needs.
func (t timeline) grid(w io.Writer) {
	members, width := t.waves[0].Cluster.Members, len("wave")
	for _, m := range members {
		width = max(width, len(m.ID))
	}
	fit := (screen - width - 2) / column
	for from := 0; from < len(t.waves); from += fit {
		row := func(name string, cell func(wave int) string) {
			line := fmt.Sprintf("%-*s ", width, name)
			for n := from; n < min(from+fit, len(t.waves)); n++ {
				line += fmt.Sprintf(" %-*s", column-1, cell(n))
			}
			fmt.Fprintln(w, strings.TrimRight(line, " "))
		}
		fmt.Fprintln(w)
		row("wave", func(n int) string { return strconv.Itoa(n + 1) })
		for i, m := range members {
			row(m.ID, func(n int) string { return t.cell(t.waves[n], i) })
		}
	}
}

func (t timeline) cell(wave rollouttest.Wave, i int) string {
	m := wave.Cluster.Members[i]
	switch restart, down := slices.Contains(wave.Plan.Restart, m.ID), m.State == rollout.StateDown; {
	case restart && down:
		return "REPAIR"
	case restart:
		return "RESTART"
	case down:
		return "DOWN"
	case !m.Outdated:
		return strings.Repeat("=", column-1)
	}
	var letters string
	for n, guard := range t.guards {
		if slices.ContainsFunc(wave.Plan.Held[m.ID], func(h rollout.Hold) bool { return h.Guard == guard }) {
			letters += letter(n)
		}
	}
	return letters + strings.Repeat(".", max(0, column-1-len(letters)))
}

func letter(guard int) string { return string(rune('a' + guard)) }

// holds says what each letter stands for, with the first reason that it gave.
func (t timeline) holds(w io.Writer) {
	fmt.Fprintln(w)
	for n, guard := range t.guards {
		fmt.Fprintf(w, "%s  %s\n     %s\n", letter(n), guard, t.firstHold(guard))
	}
}

func (t timeline) firstHold(guard string) string {
	for n, wave := range t.waves {
		for _, m := range wave.Cluster.Members {
			for _, hold := range wave.Plan.Held[m.ID] {
				if hold.Guard == guard {
					return fmt.Sprintf("first holds %s in wave %d: %v", m.ID, n+1, hold.Err)
				}
			}
		}
	}
	return "holds no one"
}

func (t timeline) events(w io.Writer) {
	var lines []string
	leader := t.waves[0].Cluster.Leader
	if leader != "" {
		lines = append(lines, "wave 1: "+leader+" leads")
	}
	for n, wave := range t.waves {
		for _, event := range wave.Events {
			lines = append(lines, fmt.Sprintf("wave %d: %s", n+1, event))
		}
		if len(wave.Plan.Restart) == 0 {
			lines = append(lines, fmt.Sprintf("wave %d: nothing may restart; the status is %s", n+1, wave.Plan.Status))
		}
	}
	if lines != nil {
		fmt.Fprintf(w, "\n%s\n", strings.Join(lines, "\n"))
	}
}
