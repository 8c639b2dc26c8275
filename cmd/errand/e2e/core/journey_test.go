package core

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	soundMove  = "\tif e == at {\n\t\treturn\n\t}\n\te.prev.next = e.next\n"
	brokenMove = "\te.prev.next = e.next\n"

	listIssue    = "Moving an element next to itself breaks the list"
	listQuestion = "What should moving an element to where it already is do?"
	listAnswer   = "Nothing at all, please."
)

func TestFromALabelThroughACrashToAVerifiedPullRequest(t *testing.T) {
	t.Parallel()
	// Most of this test's time is the cold build of Go's library, which these settings more than halve.
	mounts := journey(t, "", `commands:
  test: {run: [go, test, -vet=off, "-gcflags=all=-N -l -dwarf=false", -json, ./...], env: {GOGC: "400"}, report: go-test}
`)
	assert.Contains(t, mounts, "/data/workspaces/")
	assert.Contains(t, mounts, "/data/mirrors/")
}

// journey does the main job on real code, and returns the sandbox's table of mounts.
func journey(t *testing.T, settings, policy string) string {
	goroot := goRoot(t)
	folder, original := brokenList(t, goroot)
	repo := githubtest.RepoOptions{Folder: folder}
	if policy != "" {
		repo.Files = map[string]string{".github/errand.yml": policy}
	}
	var world atomic.Pointer[e2e.World]
	trap := newTrap(t)
	w := e2e.New(t, e2e.Options{
		Repo: repo, Settings: settings,
		// With no other toolchain, the sandbox is small enough to be searched whole.
		Env: []string{"PATH=" + filepath.Join(goroot, "bin") + ":" + systemPath(t)},
		Script: func(conversation modeltest.Conversation) modeltest.Reply {
			return modeltest.Steps(
				modeltest.Bash(trap.plant()).And(modeltest.WriteFile("NOTES.txt", "written before the crash\n")),
				modeltest.Bash(searchFor(secretsOf(world.Load()), goroot)),
				modeltest.Bash("cat /proc/self/mountinfo"),
				modeltest.Ask(listQuestion, "It does nothing.", "Nothing", "Panic"),
				modeltest.Bash("cat NOTES.txt && rm NOTES.txt"),
				modeltest.Bash(searchFor(secretsOf(world.Load()), goroot)),
				modeltest.Bash(trap.plant()).And(modeltest.EditFile("list.go", brokenMove+"\te.next.prev = e.prev\n\n", soundMove+"\te.next.prev = e.prev\n\n")),
				modeltest.Finish("Leave an element that is moved to its own place", "move unlinked it and lost it."),
			)(conversation)
		},
	})
	world.Store(w)
	w.CreateRepo("acme/bystander", githubtest.RepoOptions{Private: true})

	issue := w.Repo.OpenIssue(w.Maintainer, listIssue, "`TestMove` fails.", "errand")
	id := w.AwaitJob(1, job.Waiting).ID
	require.Len(t, issue.View().Reactions, 1)
	assert.Contains(t, w.AwaitComment(issue, listQuestion).Body, "It does nothing.")

	w.Kill()
	w.Start()
	issue.Comment(w.Maintainer, listAnswer)
	// On a busy machine the cold build alone can take most of one wait's patience.
	for _, stage := range []string{"$ go test", "# test: exit code"} {
		w.Await(stage, func() bool { return strings.Contains(jobLog(w, id), stage) || !w.Jobs()[0].State.Live() })
	}
	w.AwaitJob(1, job.Succeeded)
	w.Settle()

	requests := w.Model.Requests()
	require.Len(t, requests, 8, "no turn is asked for twice")
	assert.Contains(t, requests[4].Text(), listIssue)
	assert.Contains(t, requests[4].Last(), listAnswer)
	assert.Contains(t, requests[5].Last(), "written before the crash")
	assertOnlyCanariesFound(t, requests[2].Last())
	assertOnlyCanariesFound(t, requests[6].Last())
	trap.assertSprungOnlyInside(t, requests[1].Last())
	assertNarrowTokens(t, w)

	pull := w.Pull().View()
	assert.False(t, pull.Draft)
	assert.Contains(t, pull.Body, "Closes #1")
	assert.Regexp(t, `^errand/1-moving-an-element`, pull.Head)
	assert.ElementsMatch(t, []string{".gitattributes", "list.go"}, pull.Files)
	mended, err := w.Repo.ReadFile(pull.HeadSHA, "list.go")
	require.NoError(t, err)
	assert.Equal(t, original, mended)
	assert.Len(t, w.Jobs(), 1)
	comments := issue.CommentsBy(w.GitHub.Bot())
	require.Len(t, comments, 2, "the status and the question")
	assert.Contains(t, comments[0].Body, pull.URL)
	checks := w.Repo.CheckRuns()
	require.Len(t, checks, 1)
	assert.Equal(t, []string{"Errand proof", "success", pull.HeadSHA}, []string{checks[0].Name, checks[0].Conclusion, checks[0].HeadSHA})

	assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), pull.URL), "intact")
	statement, _ := w.Proof(w.Repo, pull.HeadSHA)
	assert.Equal(t, id, statement.Job.ID)
	assert.Equal(t, pull.BaseSHA, statement.Base.Commit)
	assertProofOfTheJourney(t, statement)
	return requests[3].Last()
}

func assertProofOfTheJourney(t *testing.T, statement *proof.Statement) {
	assert.Equal(t, proof.Proven, statement.Verdict, statement.Reason)
	assert.Equal(t, "maintainer", statement.Request.Requester)
	assert.Contains(t, statement.Request.Text, listIssue)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(statement.Request.Text))), statement.Request.SHA256)
	require.Len(t, statement.Questions, 1)
	assert.Equal(t, listAnswer, statement.Questions[0].Answer)
	assert.Equal(t, 8, statement.Model.Turns-statement.Review.Model.Turns)
	assert.Positive(t, statement.Model.SpendUSD)
	failed := false
	for _, run := range statement.Runs {
		if run.Name == "test" && run.Way != proof.OnHeadWithMutant && !run.Way.IsControl() {
			assert.Equal(t, []string{"go", "test"}, run.Args[:2])
			assert.Equal(t, run.Way == proof.OnHead, run.ExitCode == 0, "on %s", run.Way)
			failed = failed || run.Status == proof.Fail
		}
	}
	assert.True(t, failed, "go test saw the bug")
}

func assertNarrowTokens(t *testing.T, w *e2e.World) {
	writers := 0
	for _, token := range w.GitHub.Tokens() {
		if token.RepoIDs == nil { // It lists the repositories.
			assert.Equal(t, map[string]string{"metadata": "read"}, token.Permissions)
			continue
		}
		require.Len(t, token.RepoIDs, 1)
		if token.RepoIDs[0] != w.Repo.ID { // It looks for another repository's automations.
			assert.Equal(t, map[string]string{"contents": "read", "metadata": "read"}, token.Permissions)
		}
		assert.LessOrEqual(t, len(token.Permissions), 3, "metadata and what one call needs: %v", token.Permissions)
		if token.Permissions["contents"] == "write" {
			writers++
			assert.Equal(t, map[string]string{"contents": "write", "metadata": "read"}, token.Permissions)
		}
	}
	assert.Positive(t, writers)
}

func goRoot(t *testing.T) string {
	output, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

// systemPath has the shell's tools, and the two programs that Errand needs.
func systemPath(t *testing.T) string {
	path := "/usr/bin:/bin"
	for _, name := range []string{"git", "bwrap"} {
		program, err := exec.LookPath(name)
		require.NoError(t, err)
		path = filepath.Dir(program) + ":" + path
	}
	return path
}

// brokenList copies container/list, which imports nothing, and puts a bug in. It also returns the sound source.
func brokenList(t *testing.T, goroot string) (folder, original string) {
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(goroot, "src", "container", "list", name))
		require.NoError(t, err)
		return string(content)
	}
	folder, original = t.TempDir(), read("list.go")
	require.Contains(t, original, soundMove)
	for name, content := range map[string]string{
		"go.mod":       "module example.com/list\n\ngo 1.21\n",
		"list.go":      strings.Replace(original, soundMove, brokenMove, 1),
		"list_test.go": read("list_test.go"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder, original
}

func jobLog(w *e2e.World, id string) string {
	var log strings.Builder
	require.NoError(w.T, w.Records().CopyLog(w.T.Context(), id, false, &log))
	return log.String()
}
