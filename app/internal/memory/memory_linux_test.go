package memory

import (
	"os"
	"reflect"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMemoryIsReleasedOnceAfterEachSpellOfWork(t *testing.T) {
	var (
		w        watch
		total    uint64
		released []int
	)
	for tick, allocated := range []uint64{workBytes, 1, 1, restBytes, 1, workBytes, restBytes, 1, 1} {
		if total += allocated; w.cameToRest(total) {
			released = append(released, tick)
		}
	}
	assert.Equal(t, []int{1, 7}, released)
}

func TestTheCollectorIsPacedByWhatIsLiveAndByRequests(t *testing.T) {
	t.Setenv("GOGC", "")
	var served, each atomic.Int64
	BoundGarbage(t.Context(), func() int64 { return served.Add(each.Load()) })
	paced := func(want uint64) func() bool {
		return func() bool { runtime.GC(); return read("/gc/gogc:percent") == want }
	}
	require.Eventually(t, paced(100), time.Minute, time.Millisecond)
	each.Store(burstRequests)
	require.Eventually(t, paced(400), time.Minute, time.Millisecond)
	held := make([]byte, 5*garbageBytes)
	require.Eventually(t, paced(25), time.Minute, time.Millisecond)
	runtime.KeepAlive(held)
}

func TestOnlyPagesThatTheFileCanGiveBackAreLetGo(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 42 /usr/bin/errand (deleted)
Anonymous: 0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 fe:00 42 /usr/bin/errand (deleted)
Anonymous: 0 kB
3000-4000 r--p 00002000 fe:00 42 /usr/bin/errand (deleted)
Anonymous: 4 kB
4000-5000 r--p 00003000 fe:00 42 /usr/bin/errand (deleted)
Anonymous: 0 kB
Swap: 4 kB
5000-6000 rw-p 00004000 fe:00 42 /usr/bin/errand (deleted)
Anonymous: 0 kB
6000-7000 r--s 00000000 fe:00 43 /var/lib/errand/errand.db-shm
7000-8000 r-xp 00000000 00:00 0
`
	var starts []uintptr
	for _, m := range unchanged(smaps, 0x1800) {
		starts = append(starts, m.start)
	}
	assert.Equal(t, []uintptr{0x1000, 0x2000}, starts)
	assert.Empty(t, unchanged(smaps, 0x7800), "code that no file holds")

	own, err := os.ReadFile("/proc/self/smaps")
	require.NoError(t, err)
	assert.NotEmpty(t, unchanged(string(own), reflect.ValueOf(unchanged).Pointer()))
	unmapProgram()
}
