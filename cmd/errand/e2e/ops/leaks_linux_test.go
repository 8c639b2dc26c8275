//go:build slow

package ops

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// holdings is what a server has open. Its connections to the database and over HTTP are pooled, so they are counted apart.
type holdings struct{ goroutines, descriptors, pooled int }

var goroutineCount = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func holdingsOf(w *e2e.World) (held holdings, files []string) {
	request, err := http.NewRequestWithContext(w.T.Context(), http.MethodGet, w.URL+"/metrics", nil)
	require.NoError(w.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.T, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(w.T, err)
	held.goroutines, err = strconv.Atoi(string(goroutineCount.FindSubmatch(metrics)[1]))
	require.NoError(w.T, err)

	connections := goroutinesByConnection(w)
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", w.PID()))
	require.NoError(w.T, err)
	for _, link := range links {
		file, _ := os.Readlink(link)
		if goroutines, ok := connections[file]; ok {
			held.goroutines = held.goroutines - goroutines
			held.pooled = held.pooled + 1
		} else if !strings.HasPrefix(filepath.Base(file), "errand.db") {
			held.descriptors = held.descriptors + 1
			files = append(files, file)
		}
	}
	return held, files
}

// goroutinesByConnection gives for each established socket the goroutines that net/http keeps for it while it is idle.
func goroutinesByConnection(w *e2e.World) map[string]int {
	const established = "01"
	address, err := url.Parse(w.URL)
	require.NoError(w.T, err)
	port, err := strconv.Atoi(address.Port())
	require.NoError(w.T, err)
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", w.PID()))
	require.NoError(w.T, err)
	connections := map[string]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 9 && fields[3] == established {
			socket := "socket:[" + fields[9] + "]"
			connections[socket] = 2
			if strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port)) {
				connections[socket] = 1
			}
		}
	}
	return connections
}

// atRest returns the lower quartile of some readings. Timers wake goroutines all the time, and a connection that closes
// during a reading makes it too low.
func atRest(w *e2e.World) holdings {
	const count = 16
	var readings []holdings
	w.Await("some readings", func() bool {
		now, _ := holdingsOf(w)
		readings = append(readings, now)
		return len(readings) == count
	})
	slices.SortFunc(readings, func(a, b holdings) int { return a.goroutines + a.descriptors - b.goroutines - b.descriptors })
	return readings[count/4]
}

func TestJobsLeaveNoGoroutineAndNoDescriptor(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		turns := e2e.Fix(modeltest.Bash("true"))
		switch {
		case c.Contains("Waits"):
			turns[1] = e2e.Ask()
		case c.Contains("Fails"):
			turns[1] = modeltest.Fail(modeltest.OutOfCredit())
		case c.Contains("Hangs"):
			turns[1] = modeltest.Bash(sleeper.String())
		}
		return modeltest.Steps(turns...)(c)
	}})
	started := 0
	round := func() {
		for title, state := range map[string]job.State{"Succeeds": job.Succeeded, "Waits": job.Waiting, "Fails": job.Failed, "Hangs": job.Cancelled} {
			issue := w.Repo.OpenIssue(w.Maintainer, title, "", "errand")
			if state == job.Cancelled {
				w.Await("the command", sleeper.Running)
				issue.Comment(w.Maintainer, "/errand cancel")
			}
			started++
			w.AwaitJob(started, state)
		}
	}
	fresh := atRest(w)
	round() // which also starts what a server starts only on first use
	before := atRest(w)
	round()
	round()

	var after holdings
	var files []string
	defer func() {
		t.Logf("at the start %+v, after 4 jobs %+v, after 12 %+v with %q", fresh, before, after, files)
	}()
	w.Await("the server to let go", func() bool {
		after, files = holdingsOf(w)
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors
	})
	require.Less(t, after.pooled, before.pooled+8, "each job leaves a connection")
}
