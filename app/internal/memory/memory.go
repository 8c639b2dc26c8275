// Package memory keeps a server small, at work and at rest.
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

// ReleaseAtRest gives memory back each time that the process comes to rest, until ctx ends. Go's runtime would keep
// its spare heap for good, and the kernel every page of the program that has ever run.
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
		if w.cameToRest(read("/gc/heap/allocs:bytes")) {
			debug.FreeOSMemory()
			unmapProgram()
		}
	}
}

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// watch has the bytes that had been allocated in all, at the last look and at the last release.
type watch struct{ looked, released uint64 }

func (w *watch) cameToRest(allocated uint64) bool {
	resting := allocated-w.looked < restBytes && (w.released == 0 || allocated-w.released >= workBytes)
	if w.looked = allocated; resting {
		w.released = allocated
	}
	return resting
}
