//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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

// atRest returns the anonymous memory that is resident once a server has had nothing to do for five seconds.
func atRest(t *testing.T, server process) megabytes {
	server.awaitQuiet(t)
	time.Sleep(5 * time.Second)
	return server.anonymous()
}

func TestIdleMemory(t *testing.T) {
	const jobs = 12
	w := e2e.New(t, e2e.Options{})
	server := process(w.PID())
	limitMemory("An idle server", atRest(t, server), "", 60)
	for range jobs {
		w.Label()
	}
	for n := range jobs {
		w.AwaitJob(n+1, job.Succeeded)
	}
	signIn(t, w).get("/")
	limitMemory(fmt.Sprintf("An idle server, after %d jobs", jobs), atRest(t, server), "all that was resident at their peak: "+server.peak().String(), 60)
}

func TestWaitingJobs(t *testing.T) {
	const jobs = 10_000
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask())})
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
	folders, err := os.ReadDir(filepath.Join(w.DataDir, "workspaces"))
	require.NoError(t, err)
	require.Greater(t, len(folders), jobs)
	limitMemory("Added by 10,000 waiting jobs", many-one, "with one: "+one.String(), 20)
	limitMemory("Added by them at the peak of a start", peak-peakWithOne, "with one: "+peakWithOne.String(), 20)
	table = append(table, row{what: "Processes added by them", ours: fmt.Sprint(processes - processesWithOne), target: "none", missed: processes > processesWithOne})
}

// TestLoudCommands compares the peak memory of the server and the guest during a job in which a command prints 1 GB
// with that during a job in which it prints nothing.
func TestLoudCommands(t *testing.T) {
	const (
		end        = "; echo; echo printed $((40 + 2))"
		passes     = "echo 1..1; echo ok 1\n"
		manyLines  = "yes 'a line of a test that is being far too talkative about its work' | head -c 1000000000" + end
		singleLine = "head -c 1000000000 /dev/zero | tr '\\0' x" + end
	)
	// Loud is what the agent runs, and the scripts of two checks. The second one's output is read as a report.
	type loud struct{ what, agent, check, report string }
	var (
		mu  sync.Mutex
		now loud
	)
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{
			".github/errand.yml": e2e.Policy + "  plain: {run: [sh, plain.sh]}\n  tap: {run: [sh, tap.sh], report: tap, required: false}\n",
			"plain.sh":           "true\n", "tap.sh": passes,
		}},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			mu.Lock()
			defer mu.Unlock()
			first := modeltest.WriteFile("plain.sh", cmp.Or(now.check, "true")).And(modeltest.WriteFile("tap.sh", cmp.Or(now.report, passes)))
			return modeltest.Steps(e2e.Fix(first.And(modeltest.Bash(cmp.Or(now.agent, "true"))))...)(c)
		},
	})
	server, jobs := process(w.PID()), 0
	measure := func(l loud) megabytes {
		mu.Lock()
		now = l
		mu.Unlock()
		peaks, turns := watchMemory(server), len(w.Model.Requests())
		w.Label()
		jobs++
		id := w.AwaitJob(jobs, job.Succeeded).ID
		own, guest := peaks()
		require.Positive(t, guest)
		if l.agent != "" {
			require.Contains(t, w.Model.Requests()[turns+1].Last(), "printed 42", "the command ran to its end")
		}
		if l.check+l.report != "" {
			require.True(t, loggedInProof(t, w, "printed 42"), "the check of job %s ran to its end", id)
		}
		return own + guest
	}
	measure(loud{}) // the first job compiles the rules that find secrets
	quiet := measure(loud{})
	for _, l := range []loud{
		{what: "the agent's command", agent: manyLines}, {what: "the agent's command, as one line", agent: singleLine},
		{what: "a check", check: manyLines}, {what: "a check, as one line", check: singleLine}, {what: "a check, as its report", report: manyLines},
	} {
		limitMemory("Added by 1 GB from "+l.what, measure(l)-quiet, "a quiet job: "+quiet.String(), 50)
	}
}

// loggedInProof reports whether a log in the proof of the newest pull request holds some text.
func loggedInProof(t *testing.T, w *e2e.World, text string) bool {
	pulls := w.Repo.Pulls()
	_, dir := w.Proof(w.Repo, pulls[len(pulls)-1].View().HeadSHA)
	return run(t, "grep", "-rl", text, dir+"/logs") != ""
}

// watchMemory follows a server until the function that it returns is called, which gives the most anonymous memory
// that it and any one guest have held.
func watchMemory(server process) func() (own, guest megabytes) {
	var (
		own, guest megabytes
		watcher    sync.WaitGroup
	)
	stop := make(chan struct{})
	watcher.Go(func() {
		for {
			own = max(own, server.anonymous())
			for _, p := range server.descendants() {
				if args := strings.Split(p.file("cmdline"), "\x00"); len(args) > 1 && args[1] == "guest" {
					guest = max(guest, p.anonymous())
				}
			}
			select {
			case <-stop:
				return
			case <-time.After(25 * time.Millisecond):
			}
		}
	})
	return func() (megabytes, megabytes) { close(stop); watcher.Wait(); return own, guest }
}
