package etcd_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
)

// outcome is what a client saw.
type outcome struct {
	written, failed int
	longestStall    time.Duration
}

// startLoad writes 50 keys a second, for five minutes at most. Like etcd's own client, it
// goes on to the next member if one fails. A write fails if none takes it within a second.
//
// stop ends the load, and checks that each write that was acknowledged is there.
func (e *ensemble) startLoad() (stop func() outcome) {
	ctx, cancel := context.WithTimeout(e.Context(), 5*time.Minute)
	var o outcome
	acknowledged := map[string]bool{}
	var running sync.WaitGroup
	running.Go(func() {
		member := 0
		last := time.Now()
		wait.UntilWithContext(ctx, func(context.Context) {
			key := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "key-%06d", o.written+o.failed))
			err := wait.PollUntilContextTimeout(e.Context(), 5*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
				err := e.Call(ctx, members[member], "kv/put", fmt.Sprintf(`{"key":%q}`, key), &struct{}{})
				if err != nil {
					member = (member + 1) % len(members)
				}
				return err == nil, nil
			})
			o.longestStall = max(o.longestStall, time.Since(last))
			if err != nil {
				o.failed++
				return
			}
			o.written++
			acknowledged[key] = true
			last = time.Now()
		}, 20*time.Millisecond)
	})
	e.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return func() outcome {
		cancel()
		running.Wait()
		require.NotEmpty(e, acknowledged)
		for _, name := range members {
			var stored struct{ KVs []struct{ Key string } }
			const all = `{"key":"AA==","range_end":"AA==","keys_only":true}`
			e.await("a read", func() bool { return e.Call(e.Context(), name, "kv/range", all, &stored) == nil })
			lost := maps.Clone(acknowledged)
			for _, kv := range stored.KVs {
				delete(lost, kv.Key)
			}
			assert.Empty(e, lost, "writes that %s has lost", name)
		}
		return o
	}
}
