//go:build slow && linux

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// inspect NAME prints what a sandbox has that is neither of its commit nor its own, and then leaves traces under that
// name. Git ignores those, so only a spare could carry them on. With a new index, git reads every file.
const inspect = `export GIT_INDEX_FILE=/tmp/index
git read-tree HEAD
{ git status --porcelain --ignored; find . -name .git -prune -o -type d -empty -print; ls ~ | grep trace; } | grep -vF "$1.trace"
for folder in . many ~; do echo "$1" >"$folder/$1.trace"; done
`

// A job whose agent meets a stray commits a file too many, and one whose checks meet any is not proven.
func TestKillsWhileSparesAreMadeLentAndTakenBack(t *testing.T) {
	t.Parallel()
	sandboxtest.NeedSparesBack(t)
	s := newScene(t)
	s.enlarge()
	s.push(githubtest.Commit{Files: map[string]string{
		".gitignore": "*.trace\n", "inspect.sh": inspect, "test/alone.sh": "! sh inspect.sh check | grep .\n",
		"old/folder/file": "old\n", "once-tracked.trace": "old\n",
	}})
	s.model.prelude = `strays=$(sh inspect.sh "$(git branch --show-current | tr / -)"); [ -z "$strays" ] || echo "$strays" | tee strays.txt; `
	// With one, no spare is made once the agent has asked, so the next to move is the one that a kill is aimed at.
	s.maxSpares = 1
	s.Amend("{sandbox: {spare_worktrees: 1}, limits: {revert_time: 0}}")
	require.NoError(t, os.MkdirAll(s.shelf(), 0o700))
	s.Start()
	requireHalfASpare := func() string {
		t.Helper()
		_, unready := s.shelved()
		require.Len(t, unready, 1)
		return filepath.Join(s.shelf(), unready[0])
	}
	goOn := func() {
		t.Helper()
		s.Start()
		s.until("the job to succeed", s.done)
		s.awaitSpare()
		s.requireNoLeftovers()
	}
	request, reply := func() { s.request() }, func() { s.attend() }

	t.Log("as a new one is set aside to be sealed, and while the next is checked out")
	s.killAt(s.shelf(), unix.IN_MOVED_TO, request)
	require.NoFileExists(t, requireHalfASpare()+"/seal")
	s.Start()
	s.until("a spare to be begun", func() bool {
		s.attend()
		ready, _ := s.shelved()
		return len(s.workspaces("spare-*/workspace/many"))+len(ready) > 0
	})
	s.crash()
	goOn()

	t.Log("when the agent's is half stripped")
	s.request()
	workspace := s.awaitQuestion()
	require.FileExists(t, workspace+"/seal")
	s.killAt(workspace+"/workspace/many", unix.IN_DELETE, reply)
	require.NoDirExists(t, requireHalfASpare()+"/home")
	// A kill between shelving one and discarding the oldest leaves one too many.
	ready, _ := s.shelved()
	require.Len(t, ready, 1)
	oldest := filepath.Join(s.shelf(), ready[0]+"OLD")
	require.NoError(t, errors.Join(os.Mkdir(oldest, 0o700), os.Chtimes(oldest, time.Time{}, time.Now().Add(-time.Hour))))
	goOn()

	t.Log("as one of an older commit is lent to the agent, and as the next is lent to a check")
	s.push(githubtest.Commit{Delete: []string{"old/folder/file", "once-tracked.trace"}})
	s.killAt(s.shelf(), unix.IN_MOVED_FROM, request)
	require.Len(t, s.workspaces("*/workspace/once-tracked.trace"), 1)
	s.Start()
	workspace = s.awaitQuestion()
	s.killAt(s.shelf(), unix.IN_MOVED_FROM, reply)
	require.Len(t, s.workspaces(filepath.Base(workspace)+"?*/seal"), 1)
	s.Start()
	s.finish()
	s.requireThatTheShelfsChecksCanFail()
}

// killAt has the kernel kill the server in the very call that does something to a folder, which cause must lead to.
func (s *scene) killAt(folder string, events uint32, cause func()) {
	s.T.Helper()
	watch, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	require.NoError(s.T, err)
	defer unix.Close(watch)
	for _, setting := range [][2]int{{unix.F_SETFL, unix.O_ASYNC}, {unix.F_SETOWN, s.PID()}, {unix.F_SETSIG, int(unix.SIGKILL)}} {
		_, err := unix.FcntlInt(uintptr(watch), setting[0], setting[1])
		require.NoError(s.T, err)
	}
	_, err = unix.InotifyAddWatch(watch, folder, events)
	require.NoError(s.T, err)
	cause()
	s.until("the kill", func() bool { return unix.Kill(s.PID(), 0) != nil })
	s.crash()
}

func (s *scene) workspaces(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(s.DataDir, "workspaces", pattern))
	return found
}

// awaitQuestion returns the workspace of the newest job, once that has asked and its spare has been replaced.
func (s *scene) awaitQuestion() string {
	s.T.Helper()
	s.AwaitJob(len(s.tasks), job.Waiting)
	s.awaitSpare()
	return filepath.Join(s.DataDir, "workspaces", s.records()[len(s.tasks)-1].Job.Workspace)
}

func (s *scene) awaitSpare() {
	s.T.Helper()
	s.until("a spare to be ready, and none to be under way", func() bool {
		ready, unready := s.shelved()
		return len(ready) > 0 && len(unready) == 0 && len(s.workspaces("spare-*")) == 0
	})
}

func (s *scene) requireThatTheShelfsChecksCanFail() {
	ready, _ := s.shelved()
	require.Len(s.T, ready, 1)
	spare := filepath.Join(s.shelf(), ready[0])
	for _, name := range []string{"home", "workspace/.git", "workspace/many/left.trace", "workspace/many/1", "../HALF"} {
		require.NoError(s.T, os.WriteFile(filepath.Join(spare, name), []byte(e2e.FixedSum), 0o600))
	}
	require.NoError(s.T, os.Remove(spare+"/workspace/many/2"))
	s.maxSpares = 0
	report := strings.Join(s.leftovers(), "\n")
	for _, complaint := range []string{"stray home", "stray .git", "stray many/left.trace", "altered many/1", "lacks many/2", "half a spare HALF", "too many"} {
		assert.Contains(s.T, report, complaint)
	}
}
