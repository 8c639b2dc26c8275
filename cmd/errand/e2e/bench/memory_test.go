//go:build bench

package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func limitMemory(what string, ours megabytes, baseline string, limit megabytes) {
	table = append(table, row{what: what, ours: ours.String(), baseline: baseline, target: fmt.Sprintf("at most %g MB", float64(limit)), missed: ours > limit})
}

// atRest returns what is resident once a server has had nothing to do for five seconds.
func atRest(t *testing.T, server process) megabytes {
	server.awaitQuiet(t)
	time.Sleep(5 * time.Second)
	return server.resident()
}

func TestIdleMemory(t *testing.T) {
	const jobs = 12
	w := e2e.New(t, e2e.Options{})
	server := process(w.PID())
	limitMemory("An idle server", atRest(t, server), "", 100)
	for range jobs {
		w.Label()
	}
	for n := range jobs {
		w.AwaitJob(n+1, job.Succeeded)
	}
	signIn(t, w).get("/")
	limitMemory(fmt.Sprintf("An idle server, after %d jobs", jobs), atRest(t, server), "at their peak: "+server.peak().String(), 100)
}

func TestWaitingJobs(t *testing.T) {
	const jobs = 10_000
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Ask())})
	w.Label()
	id := w.AwaitJob(1, job.Waiting).ID
	w.Stop()
	// By then the server has swept the workspaces, measured the disk and shown the list of jobs.
	measure := func() (resident, peak megabytes, processes int) {
		w.Start()
		defer w.Stop()
		server := process(w.PID())
		require.Contains(t, signIn(t, w).get("/"), e2e.IssueTitle)
		return atRest(t, server), server.peak(), len(server.descendants())
	}
	one, peakWithOne, processesWithOne := measure()
	multiply(t, w, id, 1, jobs)
	many, peak, processes := measure()

	db := openDatabase(t, w)
	require.Equal(t, jobs+1, count(t, db, `SELECT COUNT(*) FROM jobs j JOIN lanes l ON l.name = j.id JOIN river_job r ON r.id = l.river_id
		WHERE j.state = 'waiting' AND r.state = 'scheduled' AND r.args ->> 'epoch' = l.epoch`), "each still waits, with its timer")
	require.NotContains(t, w.ServerLog(), "removing a workspace")
	limitMemory("Added by 10,000 waiting jobs", many-one, "with one: "+one.String(), 20)
	limitMemory("Added by them at the peak of a start", peak-peakWithOne, "with one: "+peakWithOne.String(), 20)
	table = append(table, row{what: "Processes added by them", ours: fmt.Sprint(processes - processesWithOne), target: "none", missed: processes > processesWithOne})
}

// TestLoudCommands compares the peak memory of the server and the guest during a job in which a command prints 1 GB
// with that during a job in which it prints nothing.
func TestLoudCommands(t *testing.T) {
	const (
		end        = "; echo; echo printed $((40 + 2))"
		manyLines  = "yes 'a line of a test that is being far too talkative about its work' | head -c 1000000000" + end
		singleLine = "head -c 1000000000 /dev/zero | tr '\\0' x" + end
	)
	var (
		mu             sync.Mutex
		agent, checked string
	)
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "  loud: {run: [sh, loud.sh]}\n", "loud.sh": "true\n"}},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			mu.Lock()
			defer mu.Unlock()
			return modeltest.Steps(e2e.Fix(modeltest.WriteFile("loud.sh", checked).And(modeltest.Bash(agent)))...)(c)
		},
	})
	server, jobs := process(w.PID()), 0
	measure := func(byAgent, byCheck string) megabytes {
		mu.Lock()
		agent, checked = byAgent, byCheck
		mu.Unlock()
		server.forgetPeak(t)
		guestPeak, turns := watchGuests(server), len(w.Model.Requests())
		w.Label()
		jobs++
		id := w.AwaitJob(jobs, job.Succeeded).ID
		guest := guestPeak()
		require.Positive(t, guest)
		if byAgent != "true" {
			require.Contains(t, w.Model.Requests()[turns+1].Last(), "printed 42", "the command ran to its end")
		}
		if byCheck != "true" {
			require.True(t, loggedInProof(t, w, "printed 42"), "the check of job %s ran to its end", id)
		}
		return server.peak() + guest
	}
	measure("true", "true") // the first job reads much of the program from disk
	quiet := measure("true", "true")
	for _, loud := range [][3]string{
		{"the agent's command", manyLines, "true"}, {"the agent's command, as one line", singleLine, "true"},
		{"a check", "true", manyLines}, {"a check, as one line", "true", singleLine},
	} {
		limitMemory("Added by 1 GB from "+loud[0], measure(loud[1], loud[2])-quiet, "a quiet job: "+quiet.String(), 50)
	}
}

// loggedInProof reports whether a log in the proof of the newest pull request holds some text.
func loggedInProof(t *testing.T, w *e2e.World, text string) bool {
	pulls := w.Repo.Pulls()
	_, dir := w.Proof(w.Repo, pulls[len(pulls)-1].Snapshot().HeadSHA)
	return run(t, "grep", "-rl", text, dir+"/logs") != ""
}

// watchGuests follows a server's guests until the function that it returns is called, which gives the highest peak.
func watchGuests(server process) func() megabytes {
	stop, result := make(chan struct{}), make(chan megabytes)
	go func() {
		var peak megabytes
		for {
			for _, p := range server.descendants() {
				if args := strings.Split(p.file("cmdline"), "\x00"); len(args) > 1 && args[1] == "guest" {
					peak = max(peak, p.peak())
				}
			}
			select {
			case <-stop:
				result <- peak
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() megabytes { close(stop); return <-result }
}
