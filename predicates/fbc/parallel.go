package fbc

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxReaders bounds the documents that are in memory at once.
const maxReaders = 8

// inParallel calls do for 0 to n-1, and starts no more calls once one returns false.
// The numbers are taken in order, so all before that one are still done.
func inParallel(n int, do func(i int) bool) {
	var failed atomic.Bool
	var readers sync.WaitGroup
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxReaders))
	for i := 0; i < n && !failed.Load(); i++ {
		slots <- struct{}{}
		readers.Add(1)
		go func() {
			defer readers.Done()
			failed.CompareAndSwap(false, !do(i))
			<-slots
		}()
	}
	readers.Wait()
}
