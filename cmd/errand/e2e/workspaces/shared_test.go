//go:build slow

package workspaces

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func label(w *e2e.World, repo *githubtest.Repo, title string) *githubtest.Issue {
	return repo.OpenIssue(w.Maintainer, title, e2e.IssueBody, "errand")
}

func TestJobsTakeTurnsInASharedWorkspace(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	visit := `echo "visitors: $(cat ~/visitors 2>/dev/null | wc -l) on $(git branch --show-current)"; echo me >>~/visitors`
	w := e2e.New(t, e2e.Options{
		Settings: "workers: 2\nprofiles: {default: {workspace: {lifetime: shared, shared_with: [acme/widgets, acme/open]}}}",
		Script: func(c modeltest.Conversation) modeltest.Reply {
			if c.Contains("Dawdle") {
				return modeltest.Bash(visit + "; " + sleeper.String())
			}
			return modeltest.Steps(e2e.Fix(modeltest.Bash(visit))...)(c)
		},
	})
	open := w.CreateRepo("acme/open", githubtest.RepoOptions{Files: map[string]string{"test/clean.sh": "test ! -e ~/visitors\n"}})
	unlisted := w.CreateRepo("acme/unlisted", githubtest.RepoOptions{})
	logOf := func(n int) string { return w.Must("jobs", "logs", w.AwaitJob(n, job.Succeeded).ID) }

	label(w, w.Repo, "Dawdle")
	w.Await("the first job to work", sleeper.Running)
	holder := w.Jobs()[0].ID
	assert.Contains(t, w.AwaitComment(label(w, w.Repo, "Second"), "held by job").Body, "`"+holder+"` on `acme/widgets#")
	public := w.AwaitComment(label(w, open, "Third"), "held by job").Body
	assert.Contains(t, public, "`"+holder+"` in another repository")
	assert.NotContains(t, public, "widgets")
	label(w, unlisted, "Fourth")
	assert.Contains(t, logOf(4), "visitors: 0", "an unlisted repository has its own workspace, and the queue holds no worker")

	writer := w.Records().As(command.User(w.Maintainer.ID, w.Maintainer.Login))
	shared := listing(w).Workspaces[0]
	assert.Equal(t, []any{true, true, holder, 2}, []any{shared.Shared, shared.Running, shared.Job.ID, len(shared.Queue)})
	_, err := writer.StopWorkspace(t.Context(), shared.Name, false)
	assert.True(t, command.Refused(err, command.Forbidden), err)
	assert.Contains(t, w.Must("workspaces", "stop", shared.Name), "Job "+holder+" is cancelled")
	assert.True(t, sleeper.Gone())
	assert.Contains(t, logOf(2), "visitors: 1 on errand/2-second")
	assert.Contains(t, logOf(3), "visitors: 2 on errand/1-third")
	result := w.Jobs()[1].Results[0]
	assert.Equal(t, proof.Proven, result.Verdict)
	statement, _ := w.Proof(open, result.Head)
	assert.Contains(t, statement.Cleanup.Note, "shared workspace")
	for _, run := range statement.Runs {
		assert.True(t, run.Way != proof.OnHead || run.Status == proof.Pass, "the checks ran in a fresh one")
	}

	assert.Contains(t, w.Errand("workspaces", "reset", "nonsense").Stderr, "there is no shared workspace")
	visitPage := signIn(w)
	assert.Contains(t, visitPage("/workspaces", nil), "Jobs in acme share it under the profile default, until it is reset.")
	assert.Contains(t, visitPage("/workspaces/"+shared.Name+"/reset", url.Values{}), "Tick the box")
	assert.Contains(t, visitPage("/workspaces/"+shared.Name+"/reset", url.Values{"sure": {"on"}}), "It has no files here yet.")
	assert.Zero(t, listing(w).Workspaces[0].Bytes)
	label(w, w.Repo, "Fifth")
	assert.Contains(t, logOf(5), "visitors: 0")
}

func TestLocalRunsShareAWorkspaceUntilItIsReset(t *testing.T) {
	t.Parallel()
	visit := modeltest.Bash(`echo "visitors: $(cat ~/visitors 2>/dev/null | wc -l)"; echo me >>~/visitors`)
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(visit, e2e.Finish())})
	folder := filepath.Join(w.Dir, "widgets")
	require.NoError(t, exec.Command("git", "clone", "-q", "--no-hardlinks", w.Repo.Dir(), folder).Run())
	w.Configure("profiles: {default: {workspace: {lifetime: shared, shared_with: [" + folder + "]}}}")
	w.Adjust = func(cmd *exec.Cmd) { cmd.Dir = folder }

	assert.Contains(t, w.Must("run", "Look"), "visitors: 0")
	assert.Contains(t, w.Must("run", "Look again"), "visitors: 1")
	assert.Contains(t, w.Must("workspaces", "reset", "shared-default-local"), "is reset")
	assert.Contains(t, w.Must("run", "Look once more"), "visitors: 0")
}

func TestAProfileDeclaresItsWorkspace(t *testing.T) {
	t.Parallel()
	fixtures, data := t.TempDir(), t.TempDir()
	require.NoError(t, os.Chmod(data, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(fixtures, "a.csv"), []byte("copied"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(data, "rows"), []byte("granted"), 0o644))
	settings := `
profiles:
  default:
    workspace:
      root: /srv/app
      run_as: builder
      groups: {staff: [builder]}
      env: {STAGE: dev}
      grants: [{path: /mnt/data, host_path: ` + data + `, description: Last night's rows.}]
      entries:
        .env: {content: inline}
        fixtures: {local: ` + fixtures + `}
        ~/out: {folder: true, ephemeral: true}
        ref/docs: {repository: acme/docs, ref: main}
`
	look := `echo "$PWD $(id -un):$(id -gn) $STAGE $(cat .env) $(cat fixtures/a.csv) $(cat /mnt/data/rows) $(cat ref/docs/GUIDE) $(ls -d ~/out)"`
	const seen = "/srv/app builder:staff dev inline copied granted mounted /home/errand/out"
	w := e2e.New(t, e2e.Options{
		Settings: settings, Repo: githubtest.RepoOptions{Files: map[string]string{"test/look.sh": `[ "$(` + look + `)" = "` + seen + `" ]`}},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			assert.True(t, c.Contains("Commands can read /mnt/data. Last night's rows."))
			return modeltest.Steps(e2e.Fix(modeltest.Bash(look + "; rm ref/docs/GUIDE"))...)(c)
		},
	})
	w.CreateRepo("acme/docs", githubtest.RepoOptions{Private: true, Files: map[string]string{"GUIDE": "mounted"}})
	w.Label()
	done := w.AwaitJob(1, job.Succeeded)
	log := w.Must("jobs", "logs", done.ID)
	assert.Contains(t, log, seen)
	assert.Contains(t, log, "Read-only file system")
	assert.Contains(t, log, "\nok 1 - test/look.sh", "the checks have the same")
	assert.NotContains(t, log, "not ok 1")
	assert.Equal(t, proof.Proven, done.Results[0].Verdict)

	issue := label(w, w.CreateRepo("acme/open", githubtest.RepoOptions{}), "Public")
	assert.NotContains(t, w.AwaitComment(issue, "its repository is private and this one is public").Body, "acme/docs")

	w.Stop()
	w.Configure(settings + "sandbox: {mounts: false}")
	assert.Contains(t, w.Errand("serve").Stderr, "unsupported: the bwrap backend cannot put the workspace at another root")
}
