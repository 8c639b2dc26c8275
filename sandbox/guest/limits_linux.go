package guest

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const (
	// guestHeadroom is what the guest's own heap may still grow by under a limit on memory.
	guestHeadroom = 128 << 20
	cpuInterval   = 100 * time.Millisecond
	clockTick     = 10 * time.Millisecond // the unit of times in /proc
)

// enforce applies the limits that the backend does not, and returns those in force. Commands inherit the rlimits.
func (g *guest) enforce(limits wire.Limits) (wire.Limits, error) {
	if limits.MemoryBytes > 0 {
		// RLIMIT_AS would stop Go and Node at start, since they reserve far more than they use.
		own, err := ownDataSize()
		if err != nil {
			return limits, fmt.Errorf("measure the guest's own memory: %w", err)
		}
		if limits.MemoryBytes, err = lower(unix.RLIMIT_DATA, max(limits.MemoryBytes, own+guestHeadroom)); err != nil {
			return limits, fmt.Errorf("limit memory: %w", err)
		}
	}
	if limits.Processes > 0 {
		// Set inside a user namespace, it counts that namespace's processes alone.
		own := wire.GuestThreads + connectorThreads()
		held, err := lower(unix.RLIMIT_NPROC, int64(limits.Processes+own))
		if err != nil {
			return limits, fmt.Errorf("limit processes: %w", err)
		}
		limits.Processes = int(held) - own
	}
	if limits.CPUs > 0 {
		go g.throttle(limits.CPUs)
	}
	if limits.DiskBytes > 0 {
		watchDisk(limits.DiskBytes, g.children)
	}
	return limits, nil
}

// lower sets both halves of an rlimit, unless it is lower already, and returns its value.
func lower(resource int, value int64) (int64, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return 0, err
	}
	limit.Max = min(limit.Max, uint64(value))
	limit.Cur = limit.Max
	return int64(limit.Max), unix.Setrlimit(resource, &limit)
}

func ownDataSize() (int64, error) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var other, pages int64
	_, err = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &pages)
	return pages * int64(os.Getpagesize()), err
}

// throttle holds the commands to a number of cores by pausing them when they are ahead. RLIMIT_CPU cannot: it caps
// one process's total, and would kill a long and honest build.
func (g *guest) throttle(cores float64) {
	var debt time.Duration
	used, checked := cpuTime(), time.Now()
	for {
		time.Sleep(cpuInterval)
		nowUsed, now := cpuTime(), time.Now()
		debt = max(0, debt+max(0, nowUsed-used)-time.Duration(cores*float64(now.Sub(checked))))
		used, checked = nowUsed, now
		if debt > cpuInterval {
			g.children.pauseAll()
			time.Sleep(min(time.Duration(float64(debt)/cores), time.Second))
			signalAll(unix.SIGCONT)
		}
	}
}

// cpuTime sums what the sandbox's processes have used, with the children that they have reaped.
func cpuTime() time.Duration {
	var ticks int64
	for _, pid := range processes() {
		if fields := status(pid); len(fields) >= 15 { // utime, stime, cutime and cstime are the 12th to 15th
			for _, field := range fields[11:15] {
				n, _ := strconv.ParseInt(field, 10, 64)
				ticks += n
			}
		}
	}
	return time.Duration(ticks) * clockTick
}

// processes returns the ID of each process in the sandbox.
func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// status returns the fields of a process's stat file after its name, which may hold anything. One that has ended has none.
func status(pid int) []string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}
