//go:build slow

package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	servers, workersEach = 3, 2
	lostWork             = "dropped work that was handed on while this server was silent"
)

// testSoak runs ERRAND_SOAK_JOBS jobs, or ten. After a third of them, with every worker in the middle of a job, one
// server is killed and another is frozen until its jobs have been finished elsewhere.
func testSoak(t *testing.T, s services) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv("ERRAND_SOAK_JOBS"), "10"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, total, 10)

	var reached atomic.Int64
	// With its branch's name in it, no job's commit is the same as another's.
	edit := modeltest.Bash("echo once >> README.md; git branch --show-current > branch.txt")
	gate, steps := modeltest.NewGate(), modeltest.Steps(e2e.Mend(), edit, e2e.Finish())
	defer gate.Open()
	all := s.machines(t, servers, e2e.Options{
		Settings: fmt.Sprintf("workers: %d\ntakeover_after: 10s\n", workersEach),
		Script: func(c modeltest.Conversation) modeltest.Reply {
			if c.Turns() == 1 && reached.Add(1) > int64(total/3) {
				return steps(c).After(gate)
			}
			return steps(c)
		},
	})
	w, killed, frozen := all[0], all[1], all[2]
	repos := []*githubtest.Repo{w.Repo}
	for _, name := range []string{"acme/gadgets", "acme/gizmos"} {
		repos = append(repos, w.CreateRepo(name, githubtest.RepoOptions{Private: true}))
	}
	for _, server := range all {
		server.Start()
	}

	began := time.Now()
	var issues []*githubtest.Issue
	for i := range total {
		receive(all[i%servers])
		issues = append(issues, repos[i%len(repos)].OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, "errand"))
		require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	}
	receive(w)
	awaitProgress(w, "every worker to be in a job", func() int { return int(reached.Load()) }, total/3+servers*workersEach)
	interrupted := inState(w, job.Running)
	killed.Kill()
	frozen.Freeze()
	gate.Open()
	awaitProgress(w, "the interrupted jobs to be finished", func() int {
		return len(slices.DeleteFunc(inState(w, job.Succeeded), func(id string) bool { return !slices.Contains(interrupted, id) }))
	}, len(interrupted))
	frozen.Thaw()
	w.Await("the thawed server to drop its jobs", func() bool { return strings.Count(frozen.ServerLog(), lostWork+`" lane=job`) >= workersEach })
	awaitProgress(w, "every job to succeed", func() int { return len(inState(w, job.Succeeded)) }, total)
	w.Settle()
	took := time.Since(began)

	require.Len(t, w.Jobs(), total)
	for _, issue := range issues {
		assert.Len(t, issue.CommentsBy(w.GitHub.Bot()), 1)
	}
	pulls := 0
	for _, repo := range repos {
		assert.Equal(t, len(repo.Pulls()), len(repo.CheckRuns()), "check runs")
		for _, pull := range repo.Pulls() {
			pulls++
			head := pull.View().HeadSHA
			readme, err := repo.ReadFile(head, "README.md")
			require.NoError(t, err)
			assert.Equal(t, "# Widgets\nonce\n", readme)
			statement, _ := w.Proof(repo, head)
			assert.Equal(t, proof.Proven, statement.Verdict)
		}
	}
	assert.Equal(t, total, pulls)
	opened := map[string]bool{}
	for _, done := range w.Jobs() {
		opened[done.Results[0].PullRequest] = true
	}
	assert.Len(t, opened, total, "each job has a pull request of its own")
	t.Log(w.Must("backup", "backup.tar.gz"))
	t.Logf("%d jobs, %d pull requests, %d jobs running at the faults, %s, %d deadlocks\n%s", total, pulls, len(interrupted),
		took.Round(time.Second), strings.Count(s.postgres.Log(t), "deadlock detected"), requestsPerJob(w, total))
}

// inState returns the ids of the jobs in a state. None may have failed.
func inState(w *e2e.World, state job.State) (ids []string) {
	for _, one := range w.Jobs() {
		require.NotEqual(w.T, job.Failed, one.State, "job %s: %s", one.ID, one.Reason)
		if one.State == state {
			ids = append(ids, one.ID)
		}
	}
	return ids
}

// awaitProgress waits for a count to reach a goal, for as long as it keeps growing. It looks seldom, since a look at
// many jobs takes from the servers' time.
func awaitProgress(w *e2e.World, what string, count func() int, goal int) {
	for last, since := -1, time.Now(); last < goal; time.Sleep(500 * time.Millisecond) {
		if now := count(); now > last {
			last, since = now, time.Now()
		}
		require.Less(w.T, time.Since(since), e2e.WaitLimit, "gave up waiting for %s, at %d of %d", what, last, goal)
	}
}

// requestsPerJob gives the figures in docs/scale.md.
func requestsPerJob(w *e2e.World, jobs int) string {
	counts := map[string]int{}
	for _, request := range w.GitHub.Requests() {
		switch route := request.Route; {
		case strings.HasSuffix(request.Path, "/git-receive-pack"):
			counts["total: git pushes"]++
		case strings.HasSuffix(request.Path, "/info/refs") || strings.HasSuffix(request.Path, "/git-upload-pack"):
		case strings.Contains(route, " /app") || strings.HasSuffix(route, "/installation"):
			counts[route]++
			counts["total: as the App"]++
		default:
			counts[cmp.Or(route, request.Path)]++
			counts["total: as the installation"]++
			if request.Method != http.MethodGet {
				counts["total: writes"]++
			}
			if request.Method == http.MethodPost {
				counts["total: writes that create"]++
			}
		}
	}
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&table, "%6.2f  %s\n", float64(counts[name])/float64(jobs), name)
	}
	return table.String()
}
