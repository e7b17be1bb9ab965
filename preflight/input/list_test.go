package input_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/preflight/input"
)

// nodeList yields a list of nodes of about 25 kB, each on four lines, and never holds it whole.
func nodeList(head, kind, tail string, n int, last string) io.Reader {
	images := strings.Repeat(`{"names": ["registry.example.com/team/image@sha256:0123456789abcdef0123456789abcdef"], "sizeBytes": 1}, `, 240)
	parts := []io.Reader{strings.NewReader(head)}
	for i := range n {
		kubelet, comma := "v1.30.1", ","
		if i == n-1 {
			kubelet, comma = last, ""
		}
		parts = append(parts,
			strings.NewReader(fmt.Sprintf("\r\n{%s\"metadata\": {\"name\": \"n%d\"},\n\"status\": {\"images\": [\n", kind, i)),
			strings.NewReader(images),
			strings.NewReader(fmt.Sprintf("{}],\n\"nodeInfo\": {\"kubeletVersion\": %q}}}%s", kubelet, comma)))
	}
	return io.MultiReader(append(parts, strings.NewReader(tail))...)
}

func TestLargeListsReadLikeSmallOnes(t *testing.T) {
	const n, own = 300, `"apiVersion": "v1", "kind": "Node", `
	for name, form := range map[string][3]string{
		"kubectl":          {`{"apiVersion": "v1", "items": [`, own, `], "kind": "List", "metadata": {}}`},
		"the server":       {`{"kind": "NodeList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": [`, "", `]}`},
		"with sorted keys": {`{"apiVersion": "v1", "items": [`, "", `], "kind": "NodeList"}`},
		"a trailing comma": {`{"apiVersion": "v1", "items": [`, own, `,], "kind": "List"}`},
	} {
		nodes, err := input.Nodes(nodeList(form[0], form[1], form[2], n, "v1.30.1"))
		require.NoError(t, err, name)
		used, err := input.Manifests(nodeList(form[0], form[1], form[2], n, "v1.30.1"))
		require.NoError(t, err, name)
		require.Len(t, nodes, n, name)
		require.Len(t, used, n, name)
		for i := range n {
			require.Equal(t, fmt.Sprint("Node ", nodes[i].Name), used[i].UsedBy, name)
			require.Equal(t, fmt.Sprint("n", i), nodes[i].Name, name)
		}
		_, err = input.Nodes(nodeList(form[0], form[1], form[2], n, "pear"))
		assert.ErrorContains(t, err, "line 1201: ", name)
		if name != "a trailing comma" {
			assert.ErrorContains(t, err, "items[299]", name)
		}
		_, err = input.Nodes(nodeList(form[0], form[1], "", n, "v1.30.1"))
		assert.ErrorIs(t, err, input.ErrMalformed, "%s, cut short", name)
	}
}

// peakReader notes the live heap now and then, while it is read.
type peakReader struct {
	io.Reader
	unseen int
	peak   uint64
}

func (r *peakReader) Read(p []byte) (int, error) {
	if r.unseen > 1<<20 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		r.peak = max(r.peak, stats.HeapAlloc)
		r.unseen = 0
	}
	n, err := r.Reader.Read(p)
	r.unseen += n
	return n, err
}

func BenchmarkNodesMemory(b *testing.B) {
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := &peakReader{}
			for b.Loop() {
				r.Reader = nodeList(`{"apiVersion": "v1", "items": [`, `"kind": "Node", `, `], "kind": "List"}`, n, "v1.30.1")
				_, err := input.Nodes(r)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(r.peak>>20), "peak-MiB")
		})
	}
}
