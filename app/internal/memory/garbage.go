package memory

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// garbageBytes is about how much may be allocated between two collections.
	garbageBytes = 20 << 20
	// burstRequests between two collections make a burst, in which even a small heap gets all of that room.
	burstRequests = 50
)

// BoundGarbage paces the collector until ctx ends, unless the operator has set GOGC. Go would let the heap grow to twice
// what is live: each large log in a job's hands would cost double, and a burst of webhooks a sixth of its time.
// served counts the requests so far.
func BoundGarbage(ctx context.Context, served func() int64) {
	var pace func(before int64)
	pace = func(before int64) {
		if ctx.Err() == nil {
			now := served()
			debug.SetGCPercent(percentFor(read("/gc/heap/live:bytes"), now-before))
			runtime.AddCleanup(new([32]byte), pace, now) // after the next collection
		}
	}
	if os.Getenv("GOGC") == "" {
		pace(served())
	}
}

// percentFor has a floor, lest a large heap be marked all the time.
func percentFor(live uint64, requests int64) int {
	most := uint64(100)
	if requests >= burstRequests {
		most = 400
	}
	return int(min(max(100*garbageBytes/max(live, 1), 25), most))
}
