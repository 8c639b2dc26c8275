//go:build slow && linux

package limits

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

// A refusal is held to two clocks. Other work on the machine hardly moves the server's CPU time, so that one can be
// tight enough to catch work that grows too fast. The wall clock is for a refusal that waits.
const (
	longest = 2 * time.Minute
	// forARequest is the CPU time of refusing a request outright, and forAJob that of one for which a job must run.
	forARequest = 2 * time.Second
	forAJob     = 10 * time.Second
)

// quickly times a refusal, from its cause to its message. The server must not restart meanwhile.
func quickly(w *e2e.World, budget time.Duration, refusal func()) {
	w.T.Helper()
	began, before := time.Now(), cpuTime(w)
	refusal()
	took, used := time.Since(began), cpuTime(w)-before
	w.T.Logf("refused in %s, with %s of CPU time", took.Round(time.Millisecond), used)
	require.Less(w.T, took, longest, "the refusal's time")
	require.Less(w.T, used, budget, "the refusal's CPU time")
}

// cpuTime is that of the server and of its children that have ended, such as git.
func cpuTime(w *e2e.World) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.PID()))
	require.NoError(w.T, err)
	_, rest, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(rest)[11:15] { // utime, stime, cutime and cstime
		ticks, err := strconv.Atoi(field)
		require.NoError(w.T, err)
		total += time.Duration(ticks) * tick
	}
	return total
}

// age stands in for hours or days: it restarts the server with one of a job's stored times changed.
func age(w *e2e.World, id, field string, value any) {
	w.T.Helper()
	w.Stop()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(w.DataDir, "errand.db")+"?_pragma=busy_timeout(60000)")
	require.NoError(w.T, err)
	defer db.Close()
	_, err = db.ExecContext(w.T.Context(), `UPDATE jobs SET body = json_set(body, ?, ?) WHERE id = ?`, "$."+field, value, id)
	require.NoError(w.T, err)
	w.Start()
}
