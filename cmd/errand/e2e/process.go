package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Sleeper is a command that never ends by itself, and whose processes a test can tell from all others.
type Sleeper struct{ seconds string }

// NewSleeper returns a sleeper unlike any other.
func NewSleeper() Sleeper { return Sleeper{fmt.Sprintf("3600.%d", rand.Uint64())} }

// String is the command for a shell.
func (s Sleeper) String() string { return "sleep " + s.seconds }

// PIDs returns the processes that run it now, in any sandbox.
func (s Sleeper) PIDs() []int {
	var pids []int
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); string(line) == "sleep\x00"+s.seconds+"\x00" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// Running reports whether any process runs it.
func (s Sleeper) Running() bool { return len(s.PIDs()) > 0 }

// Gone is the opposite of Running.
func (s Sleeper) Gone() bool { return !s.Running() }

// Wake ends its processes, so that the commands which wait for them go on.
func (s Sleeper) Wake() {
	for _, pid := range s.PIDs() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
