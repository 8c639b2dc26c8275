//go:build slow && linux

// Package faults puts the built program through crashes, a failing GitHub and model, disordered webhooks, a full disk
// and a burst of work, and holds every run to the same invariants.
//
// ERRAND_SOAK=1 picks the long form. ERRAND_FAULT_SEED repeats a run's random choices, though not the timing of the
// processes that they meet, and ERRAND_FAULT_LABELS sets the size of the burst.
package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

// ownMounts is set in a process that has a mount namespace of its own.
const ownMounts = "ERRAND_FAULT_OWN_MOUNTS"

var soak = os.Getenv("ERRAND_SOAK") == "1"

// TestMain runs the suite again in a mount namespace, if it may, so that no mount of the tests can outlive them.
func TestMain(m *testing.M) {
	if os.Getenv(ownMounts) != "" {
		e2e.Main(m)
	}
	runtime.LockOSThread() // the signal on a parent's death follows the thread that forked
	// The tests spend much of their time waiting out pauses, so more run at once than there are cores.
	again := exec.Command("/proc/self/exe", append([]string{"-test.parallel=8"}, os.Args[1:]...)...)
	again.Env = append(os.Environ(), ownMounts+"=1")
	again.Stdout = os.Stdout
	again.Stderr = os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	err := again.Run()
	runtime.UnlockOSThread()
	switch {
	case errors.Is(err, syscall.EPERM):
		e2e.Main(m)
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// size picks the figure for the form that is running.
func size(short, long int) int {
	if soak {
		return long
	}
	return short
}

func newSeed(t *testing.T) uint64 {
	seed := uint64(rand.Uint32())
	if text := os.Getenv("ERRAND_FAULT_SEED"); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		require.NoError(t, err, "ERRAND_FAULT_SEED")
	}
	t.Logf("ERRAND_FAULT_SEED=%d", seed)
	return seed
}
