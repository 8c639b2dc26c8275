package memory

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
)

// garbageBytes is about how much may be allocated between two collections.
const garbageBytes = 20 << 20

// BoundGarbage paces the collector until ctx ends, unless the operator has set GOGC. Go would let the heap grow to twice
// what is live, so that each large log in a job's hands cost double.
func BoundGarbage(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		pace(ctx)
	}
}

// pace runs again after the next collection.
func pace(ctx context.Context) {
	if ctx.Err() == nil {
		debug.SetGCPercent(percentFor(read("/gc/heap/live:bytes")))
		runtime.AddCleanup(new([32]byte), pace, ctx)
	}
}

// percentFor has a floor, lest a large heap be marked all the time.
func percentFor(live uint64) int { return int(min(max(100*garbageBytes/max(live, 1), 25), 100)) }
