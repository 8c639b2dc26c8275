//go:build slow

package workspaces

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// workflow tests with one command, after another that sets up.
func workflow(setup, test string) string {
	return "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v4\n" +
		"      - run: " + setup + "\n      - run: " + test + "\n"
}

// failingRecipe is the sample with a workflow whose first step fails, and tests that need a file which set-up makes.
func failingRecipe(needs string) githubtest.RepoOptions {
	return githubtest.RepoOptions{Files: map[string]string{
		".github/errand.yml": "", ".github/workflows/ci.yml": workflow("make deps", "make test"), ".gitignore": "made\n",
		"Makefile": "deps:\n\t@echo the mirror is gone; exit 1\ntest:\n\t@" + needs + " && sh run-tests.sh\n",
	}}
}

func propose(recipe string) modeltest.Reply {
	return modeltest.Call("propose_setup", modeltest.Args{"recipe": recipe})
}

// repairing answers the conversation that repairs a set-up with some replies, and the author's with a fix.
func repairing(replies ...modeltest.Reply) modeltest.Script {
	return func(c modeltest.Conversation) modeltest.Reply {
		if c.Offers("propose_setup") {
			return modeltest.Steps(replies...)(c)
		}
		return modeltest.Steps(e2e.Fix()...)(c)
	}
}

func repairs(w *e2e.World) []modeltest.Request {
	return slices.DeleteFunc(w.Model.Requests(), func(r modeltest.Request) bool { return !r.Offers("propose_setup") })
}

func TestAWorkflowsRecipeThatFailsGivesWayToTheManifests(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Repo: failingRecipe("true"), Script: repairing()})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.Regexp(t, `(?s)Proven.*CI workflow fails on the base`, w.Pull().View().Body)
	assert.Empty(t, repairs(w))
}

func TestAModelRepairsASetUpUnawareOfTheIssueAndTheRepairIsKept(t *testing.T) {
	t.Parallel()
	const setup = "setup: {run: [touch, made]}\n"
	w := e2e.New(t, e2e.Options{Repo: failingRecipe("test -f made"), Script: repairing(
		modeltest.Bash("touch made"), propose("setup: []"),
		propose(setup+`commands: {test: {run: [printf, "ok 1 - all\n1..1\n"], report: tap}}`), propose(setup),
	)})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.Regexp(t, `(?s)Proven.*a model that had not seen the request repaired it.*run: \[touch, made\]`, w.Pull().View().Body)
	asked := repairs(w)
	require.Len(t, asked, 4)
	assert.Contains(t, asked[0].Text(), "the mirror is gone")
	assert.Contains(t, asked[2].Last(), "no test passed")
	assert.Contains(t, asked[3].Last(), "does not test them")
	assert.NotContains(t, string(asked[3].Body), e2e.IssueTitle)
	assert.False(t, asked[0].Offers("finish"))

	w.Label()
	w.AwaitJob(2, job.Succeeded)
	assert.Len(t, repairs(w), 4)
	assert.Regexp(t, `(?s)Proven.*repaired it`, w.Repo.Pulls()[1].View().Body)
}

func TestASetUpThatNothingRepairsEndsInADraftThatSaysWhy(t *testing.T) {
	t.Parallel()
	repo := failingRecipe("true")
	repo.Files["Makefile"] = "deps:\n\t@exit 1\n"
	repo.Files[".github/workflows/ci.yml"] = workflow("make deps", "sh run-tests.sh")
	w := e2e.New(t, e2e.Options{
		Repo: repo, Script: repairing(slices.Repeat([]modeltest.Reply{modeltest.Bash("ls")}, 10)...), Settings: "limits: {agent_turns: 10}",
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	pull := w.Pull().View()
	assert.True(t, pull.Draft)
	assert.Regexp(t, `(?s)Unverified.*make deps.*used up the budget`, pull.Body)
	assert.Len(t, repairs(w), 2)
}
