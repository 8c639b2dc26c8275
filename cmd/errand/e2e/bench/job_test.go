//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	jobRounds = 9
	// movingFile is what each commit of the mainline changes.
	movingFile = "src/cmd/gofmt/round.go"
)

// The turns of each job. A request for one brings the result of the one before.
var turns = []modeltest.Reply{
	modeltest.Bash("cat " + movingFile), e2e.Ask(), modeltest.Bash("cat " + movingFile), e2e.Mend(), e2e.Finish(),
}

const (
	afterFirstCommand   = 1
	afterResumedCommand = 3
	finishing           = 4
)

// request is the moment at which the model was asked, and what it had just been told.
type request struct {
	turn int
	at   time.Time
	told string
}

// stopwatch is a world whose model says when it is asked.
type stopwatch struct {
	*e2e.World
	requests chan request
}

func TestJobOnALargeRepository(t *testing.T) {
	s := stopwatch{requests: make(chan request, len(turns))}
	s.World = e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Folder: goTree(t), Files: e2e.Sample(nil)},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			s.requests <- request{c.Turns(), time.Now(), c.Last()}
			return turns[c.Turns()]
		},
	})
	run(t, "git", "-C", s.Repo.Dir(), "repack", "-adq") // as GitHub keeps it
	clone := filepath.Join(t.TempDir(), "clone.git")
	run(t, "git", "clone", "--quiet", "--bare", "--no-local", s.Repo.Dir(), clone)

	s.round(1) // makes the mirror
	var baseline, label, reply, finish times
	for n := 2; n < 2+jobRounds; n++ {
		s.awaitRest()
		baseline = append(baseline, addWorktree(t, clone))
		toCommand, toResume, toPull := s.round(n)
		label, reply, finish = append(label, toCommand), append(reply, toResume), append(finish, toPull)
	}
	compareTimes("Label to the first command's result", label, "git worktree add", baseline, 0.2)
	compareTimes("Reply to the next command's result", reply, "git worktree add", baseline, 0.2)
	compareTimes("Finish to an open pull request, with a trivial test", finish, "git worktree add", baseline, 1)
}

func addWorktree(t *testing.T, clone string) time.Duration {
	dir := filepath.Join(t.TempDir(), "worktree")
	syscall.Sync() // so that neither side pays for the other's writes
	took := timed(func() { run(t, "git", "-C", clone, "worktree", "add", "--quiet", "--detach", dir) })
	run(t, "git", "-C", clone, "worktree", "remove", "--force", dir)
	syscall.Sync()
	return took
}

// round moves the mainline on, unknown to Errand, and takes the nth job from its label to its pull request.
func (s stopwatch) round(n int) (toCommand, toResume, toPull time.Duration) {
	content := fmt.Sprintf("package main\n\nfunc round() int { return %d }\n", n)
	s.GitHub.DropWebhooks(true)
	_, err := s.Repo.Push(s.Maintainer, githubtest.Commit{Files: map[string]string{movingFile: content}})
	require.NoError(s.T, err)
	require.NoError(s.T, s.GitHub.FlushWebhooks(s.T.Context()))
	s.GitHub.DropWebhooks(false)

	began := time.Now()
	issue := s.Label()
	first := s.awaitRequest(afterFirstCommand)
	require.Contains(s.T, first.told, content[:len(content)-1])
	toCommand = first.at.Sub(began)
	s.AwaitJob(n, job.Waiting)
	s.awaitRest()

	began = time.Now()
	issue.Comment(s.Maintainer, "Whole numbers only.")
	resumed := s.awaitRequest(afterResumedCommand)
	require.Contains(s.T, resumed.told, content[:len(content)-1])
	toResume = resumed.at.Sub(began)

	began = s.awaitRequest(finishing).at
	require.NoError(s.T, s.GitHub.Wait(s.T.Context(), func() bool { return len(s.Repo.Pulls()) == n }))
	toPull = time.Since(began)
	s.AwaitJob(n, job.Succeeded)
	statement, _ := s.Proof(s.Repo, s.Repo.Pulls()[n-1].View().HeadSHA)
	require.Equal(s.T, proof.Proven, statement.Verdict)
	return toCommand, toResume, toPull
}

func (s stopwatch) awaitRequest(turn int) request {
	for {
		select {
		case r := <-s.requests:
			if r.turn == turn {
				return r
			}
		case <-time.After(e2e.WaitLimit):
			require.FailNow(s.T, "the model was not asked", "turn %d", turn)
		}
	}
}

// awaitRest returns once the server has started no process for long enough to give its memory back, as on a real day.
func (s stopwatch) awaitRest() {
	busy := time.Now()
	s.Await("the server to rest", func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
		if slices.ContainsFunc(lists, func(list string) bool { pids, _ := os.ReadFile(list); return len(pids) > 0 }) {
			busy = time.Now()
		}
		return time.Since(busy) > 5*time.Second
	})
}
