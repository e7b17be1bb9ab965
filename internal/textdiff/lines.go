package textdiff

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// contextLines is how many equal lines are shown on each side of a change.
	contextLines = 3
	// maxEdits ends the search for a shortest diff, whose time grows with the
	// lines times the edits.
	maxEdits = 1000
)

// edit is a line that is kept (' '), removed ('-') or added ('+').
type edit struct {
	op   byte
	line string
}

// Lines returns the hunks of a unified diff, or "" if the texts are equal. The
// diff is a shortest one if that removes and adds at most 1,000 lines. Otherwise
// it replaces everything from the first difference to the last.
func Lines(before, after string) string {
	edits := compare(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
	shown := make([]bool, len(edits))
	for i, e := range edits {
		for j := max(i-contextLines, 0); e.op != ' ' && j <= min(i+contextLines, len(edits)-1); j++ {
			shown[j] = true
		}
	}
	var out strings.Builder
	for start, a, b := 0, 0, 0; start < len(edits); {
		end, fromA, fromB := start, a, b
		for ; end < len(edits) && shown[end] == shown[start]; end++ {
			if edits[end].op != '+' {
				a++
			}
			if edits[end].op != '-' {
				b++
			}
		}
		if shown[start] {
			fmt.Fprintf(&out, "@@ -%s +%s @@\n", span(fromA, a), span(fromB, b))
			for _, e := range edits[start:end] {
				fmt.Fprintf(&out, "%c%s", e.op, e.line)
				if !strings.HasSuffix(e.line, "\n") {
					out.WriteString("\n\\ No newline at end of file\n")
				}
			}
		}
		start = end
	}
	return out.String()
}

// span spells a range of lines. An empty one is named by the line before it.
func span(from, to int) string { return fmt.Sprintf("%d,%d", min(from+1, to), to-from) }

func compare(a, b []string) []edit {
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return slices.Concat(all(' ', a[:head]), shortest(a[head:len(a)-tail], b[head:len(b)-tail]), all(' ', a[len(a)-tail:]))
}

func all(op byte, lines []string) []edit {
	edits := make([]edit, len(lines))
	for i, line := range lines {
		edits[i] = edit{op, line}
	}
	return edits
}

// shortest is Myers' greedy search. reach[d][r] is how many lines of a can be
// passed with d edits, r of which are removals.
func shortest(a, b []string) []edit {
	var reach [][]int
	for d := 0; d <= maxEdits; d++ {
		reach = append(reach, make([]int, d+1))
		for r := range d + 1 {
			x, _ := lastEdit(reach, d, r)
			y := x + d - 2*r
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			if reach[d][r] = x; x == len(a) && y == len(b) {
				return retrace(a, b, reach, r)
			}
		}
	}
	return append(all('-', a), all('+', b)...)
}

// lastEdit returns the best d-th edit, and how many lines of a lie behind it.
func lastEdit(reach [][]int, d, r int) (x int, op byte) {
	switch {
	case d == 0:
		return 0, ' '
	case r == 0 || r < d && reach[d-1][r-1] < reach[d-1][r]:
		return reach[d-1][r], '+'
	}
	return reach[d-1][r-1] + 1, '-'
}

func retrace(a, b []string, reach [][]int, r int) []edit {
	var edits []edit
	for d := len(reach) - 1; d >= 0; d-- {
		x, op := lastEdit(reach, d, r)
		for i := reach[d][r] - 1; i >= x; i-- {
			edits = append(edits, edit{' ', a[i]})
		}
		switch op {
		case '+':
			edits = append(edits, edit{op, b[x+d-2*r-1]})
		case '-':
			edits = append(edits, edit{op, a[x-1]})
			r--
		}
	}
	slices.Reverse(edits)
	return edits
}
