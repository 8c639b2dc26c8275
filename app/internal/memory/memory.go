// Package memory returns a server's spare heap to the system once a spell of work has ended.
//
// Go's runtime gives freed memory back slowly, and only down to about twice what is in use, so a server that ran jobs
// in the morning would hold much of their memory all day. This package watches how fast the process allocates. When a
// spell of work is followed by quiet, it asks once for a collection that returns all free pages. It does nothing while
// the server is busy, and leaves the collector's pace to GOGC and GOMEMLIMIT.
package memory

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A server is at rest if it allocates less than restBytes in restTime, and has worked if it allocated workBytes.
	restTime  = 2 * time.Second
	restBytes = 2 << 20
	workBytes = 16 << 20
)

// ReleaseAtRest gives memory back each time that the process comes to rest, until ctx ends.
func ReleaseAtRest(ctx context.Context) {
	ticker := time.NewTicker(restTime)
	defer ticker.Stop()
	var w watch
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if w.cameToRest(allocatedBytes()) {
			debug.FreeOSMemory()
		}
	}
}

// allocatedBytes counts all that the process has ever allocated.
func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// watch remembers what allocatedBytes was at the last look and at the last release.
type watch struct{ looked, released uint64 }

// cameToRest is true at the first quiet look after the start, and after each later spell of work.
func (w *watch) cameToRest(allocated uint64) bool {
	quiet := allocated-w.looked < restBytes
	worked := w.released == 0 || allocated-w.released >= workBytes
	w.looked = allocated
	if quiet && worked {
		w.released = allocated
	}
	return quiet && worked
}
