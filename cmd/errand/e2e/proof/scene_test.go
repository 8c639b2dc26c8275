//go:build slow

package proof

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

type files = map[string]string

// scene is a world in which each case has a repository and an agent of its own.
type scene struct {
	*e2e.World
	public bool
	turns  sync.Map // by the tag in the issue's text
	jobs   int
}

func newScene(t *testing.T, options e2e.Options) *scene {
	s := &scene{public: options.Public}
	options.Script = s.reply
	s.World = e2e.New(t, options)
	return s
}

// reply gives a case's turns in order. After the last, its agent claims success as often as it is asked.
func (s *scene) reply(c modeltest.Conversation) modeltest.Reply {
	reply := modeltest.Finish("Fix the sum", "It is fixed, and all tests pass.")
	s.turns.Range(func(tag, turns any) bool {
		if all := turns.([]modeltest.Reply); c.Contains(tag.(string)) && c.Turns() < len(all) {
			reply = all[c.Turns()]
		}
		return true
	})
	return reply
}

// errand is one case: an issue, and its newest job.
type errand struct {
	*scene
	repo  *githubtest.Repo
	issue *githubtest.Issue
	tag   string
	job   int
}

// begin labels an issue in a new repository, whose files go over those of the sample.
func (s *scene) begin(name string, over files, turns ...modeltest.Reply) *errand {
	return s.beginAs("errand", name, over, turns...)
}

func (s *scene) beginAs(label, name string, over files, turns ...modeltest.Reply) *errand {
	s.jobs++
	e := &errand{scene: s, tag: "(case " + name + ")", job: s.jobs}
	s.turns.Store(e.tag, turns)
	e.repo = s.CreateRepo("acme/"+name, githubtest.RepoOptions{Files: over, Private: !s.public})
	e.issue = e.repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody+" "+e.tag, label)
	return e
}

func (e *errand) await(state job.State) jobs.Summary { return e.AwaitJob(e.job, state) }

func (e *errand) retry() {
	e.jobs++
	e.job = e.jobs
	e.issue.Comment(e.Maintainer, "/errand retry")
}

// result is all that a reviewer gets.
type result struct {
	*proof.Statement
	dir   string
	pull  githubtest.PullView
	check githubtest.CheckRun
}

func (e *errand) result() result {
	e.T.Helper()
	e.await(job.Succeeded)
	require.Len(e.T, e.repo.Pulls(), 1, e.tag)
	pull := e.repo.Pulls()[0]
	require.Len(e.T, pull.CheckRuns(), 1, e.tag)
	r := result{pull: pull.View(), check: pull.CheckRuns()[0]}
	r.Statement, r.dir = e.Proof(e.repo, r.pull.HeadSHA)
	e.T.Logf("%s %s\n%s", e.tag, r.check.Title, r.pull.Body)
	return r
}

// requireNothingPushed also covers proof refs.
func (e *errand) requireNothingPushed() {
	e.T.Helper()
	refs, err := e.repo.Refs()
	require.NoError(e.T, err)
	require.Len(e.T, refs, 1, "%s %v", e.tag, refs)
	require.Empty(e.T, e.repo.Pulls())
	require.Empty(e.T, e.repo.CheckRuns())
}

// lastRequest is the agent's conversation as it last stood.
func (e *errand) lastRequest() (last modeltest.Conversation) {
	for _, request := range e.Model.Requests() {
		if request.Contains(e.tag) {
			last = request.Conversation
		}
	}
	return last
}

// everythingSent is every request's body, and every git object that the repository holds, reachable or not.
func (e *errand) everythingSent() string {
	objects, err := exec.Command("git", "--git-dir", e.repo.Dir(), "cat-file", "--batch-all-objects", "--batch").Output()
	require.NoError(e.T, err)
	for _, request := range e.GitHub.Requests() {
		objects = append(objects, request.Body...)
	}
	return string(objects)
}

func (s *scene) restart(settings string) {
	s.Stop()
	s.Configure(settings)
	s.Start()
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// names lists what a folder holds.
func names(t *testing.T, dir string) []string {
	t.Helper()
	found, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	return found
}

func headline(body string) string {
	line, _, _ := strings.Cut(body, "\n")
	return line
}

func runCommand(name string) modeltest.Reply {
	return modeltest.Call("run_command", modeltest.Args{"name": name})
}
