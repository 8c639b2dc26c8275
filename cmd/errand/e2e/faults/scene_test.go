//go:build slow && linux

package faults

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

const answer = "Whole numbers only, please."

// scene is a world with a maintainer who answers each question once, and whose traces can be told from all others.
type scene struct {
	*e2e.World
	seed  uint64
	dice  *mathrand.Rand
	model *scriptedModel
	tasks []*task
	// mark is in the names of the server's folders, and so in the arguments, variables or mounts of all that it starts.
	mark string
	// volume holds DataDir, and temp is the server's TMPDIR.
	volume, temp string
	// cgroups hold the server, so that its sandboxes' are made below them.
	cgroups []string
	// maxSpares is what sandbox.spare_worktrees is set to.
	maxSpares int
}

// task is one issue, and what the maintainer expects of it.
type task struct {
	*githubtest.Issue
	repo           *githubtest.Repo
	title          string
	asks, answered bool
	// undone is set once a second job has been asked to take a file back.
	undone bool
}

// newScene leaves the server for the test to start.
func newScene(t *testing.T) *scene {
	s := &scene{seed: newSeed(t), mark: rand.Text(), maxSpares: defaultSpares}
	s.dice = mathrand.New(mathrand.NewPCG(s.seed, 1))
	s.model = newModel(s.seed)
	s.cgroups = makeCgroups(t, s.mark)
	s.World = e2e.New(t, e2e.Options{Stopped: true, Script: s.model.reply})
	s.volume = filepath.Join(s.Dir, "volume")
	s.temp = filepath.Join(s.Dir, "temp-"+s.mark)
	s.DataDir = filepath.Join(s.volume, "data-"+s.mark)
	require.NoError(t, os.Mkdir(s.volume, 0o700))
	require.NoError(t, os.Mkdir(s.temp, 0o700))
	s.Amend(fmt.Sprintf("data_dir: %q", s.DataDir))
	s.Adjust = func(cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env, "TMPDIR="+s.temp, "GROUPS_TO_JOIN="+strings.Join(s.cgroups, " "))
		const join = `for group in $GROUPS_TO_JOIN; do echo $$ >"$group/cgroup.procs" || exit; done; exec "$@"`
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", join, "sh"}, cmd.Args...)
	}
	return s
}

// open adds a task that has no label yet.
func (s *scene) open(repo *githubtest.Repo, asks bool) *task {
	t := &task{repo: repo, asks: asks, title: taskTitle(len(s.tasks), asks)}
	t.Issue = repo.OpenIssue(s.Maintainer, t.title, e2e.IssueBody)
	s.tasks = append(s.tasks, t)
	return t
}

// request adds a labelled task whose agent asks a question.
func (s *scene) request() *task {
	t := s.open(s.Repo, true)
	t.Label(s.Maintainer, "errand")
	return t
}

// records returns every job, oldest first.
func (s *scene) records() []*job.Record {
	page, err := s.Records().List(context.Background(), jobs.Filter{})
	require.NoError(s.T, err)
	slices.Reverse(page.Records)
	return page.Records
}

// attend answers the questions that have been posted, and returns how many jobs are yet to succeed.
func (s *scene) attend() (unfinished int) {
	for _, t := range s.tasks {
		if t.asks && !t.answered && len(s.Posted(t.Issue, e2e.Question)) > 0 {
			t.answered = true
			t.Comment(s.Maintainer, answer)
		}
		unfinished += t.jobs()
	}
	for _, record := range s.records() {
		if one := record.Job; one.State == job.Succeeded {
			unfinished--
		} else if !one.State.Live() {
			require.FailNow(s.T, "a job was lost", "%s is %s at %s: %+v", one.ID, one.State, one.Step, *one.Stop)
		}
	}
	return unfinished
}

func (t *task) jobs() int {
	if t.undone {
		return 2
	}
	return 1
}

// done reports whether every job has succeeded and said so.
func (s *scene) done() bool {
	if s.attend() > 0 {
		return false
	}
	backlog, err := s.Records().Backlog(s.T.Context())
	return err == nil && backlog == 0
}

// until waits for as long as jobs keep ending. It looks seldom where a look at many would take the server's time.
func (s *scene) until(what string, reached func() bool) {
	s.T.Helper()
	pause := 20*time.Millisecond + time.Duration(len(s.tasks))*4*time.Millisecond
	for left, since := -1, time.Now(); !reached(); time.Sleep(pause) {
		if time.Since(since) > e2e.WaitLimit/2 {
			now := s.attend()
			require.NotEqual(s.T, left, now, "gave up waiting for %s", what)
			left, since = now, time.Now()
		}
	}
}

// finish lets every job end, and holds the result to the invariants.
func (s *scene) finish() {
	s.T.Helper()
	s.until("every job to succeed", s.done)
	s.Settle()
	require.Empty(s.T, s.breaches())
	s.requireNoLeftovers()
}

func (s *scene) requireNoLeftovers() {
	s.T.Helper()
	// A job is seen to end a moment before its worker has tidied up.
	left := s.leftovers()
	for deadline := time.Now().Add(time.Minute); len(left) > 0 && time.Now().Before(deadline); left = s.leftovers() {
		time.Sleep(100 * time.Millisecond)
	}
	require.Empty(s.T, left)
}

// crash kills the server, and returns the jobs as it left them.
func (s *scene) crash() []*job.Record {
	s.CloseRecords() // with no connection left, the next one must recover the database
	s.Kill()
	// What failed to arrive is in GitHub's log by the time that the next server looks there.
	require.NoError(s.T, s.GitHub.FlushWebhooks(s.T.Context()))
	records := s.records()
	s.interrupted(records)
	return records
}

// interrupted tells the model which of its turns are on record at a fault.
func (s *scene) interrupted(records []*job.Record) {
	for _, record := range records {
		if record.Live() {
			s.model.interrupted(record.Thread.Request.Title, storedTurns(s.T, s.DataDir, record.Thread))
		}
	}
}

func position(one *job.Job) string { return string(one.State) + "/" + string(one.Step) }
