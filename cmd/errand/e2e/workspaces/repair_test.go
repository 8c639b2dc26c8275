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

// detected is the sample as a project with no policy, whose set-up is its configure script.
func detected(configure, workflow string) githubtest.RepoOptions {
	return githubtest.RepoOptions{Files: map[string]string{
		".github/errand.yml": "", ".github/workflows/ci.yml": workflow, ".gitignore": "made\n", "main.c": "int main(void) { return 0; }\n",
		"test/sum_test.sh": "sh sum.sh 1 1\n",
		"configure":        configure, "Makefile": ".PHONY: test\nall:\ntest:\n\t@test -f made && test -z \"$$REMOTE\" && sh run-tests.sh\n",
	}}
}

const failingConfigure = "echo the mirror is gone; exit 1\n"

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
	const workflow = "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    env: {REMOTE: lab}\n" +
		"    steps:\n      - uses: actions/checkout@v4\n      - run: make test\n"
	w := e2e.New(t, e2e.Options{Repo: detected("touch made\n", workflow), Script: repairing()})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.Regexp(t, `(?s)Proven.*CI workflow fails on the base`, w.Pull().View().Body)
	assert.Empty(t, repairs(w))
}

func TestAnInstallScriptThatFailsIsDoneWithout(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: repairing(), Repo: githubtest.RepoOptions{Files: map[string]string{
		".github/errand.yml": "", ".npmrc": "offline=true\nupdate-notifier=false\n",
		"package.json":      `{"scripts": {"test": "sh run-tests.sh"}, "devDependencies": {"tool": "file:tool"}}`,
		"tool/package.json": `{"name": "tool", "version": "1.0.0", "scripts": {"postinstall": "exit 1"}}`,
	}}})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.Regexp(t, `(?s)Proven.*installed without their scripts`, w.Pull().View().Body)
	assert.Empty(t, repairs(w))
}

func TestAModelRepairsASetUpUnawareOfTheIssueAndTheRepairIsKept(t *testing.T) {
	t.Parallel()
	const setup = "setup: {run: [touch, made]}\n"
	w := e2e.New(t, e2e.Options{Repo: detected(failingConfigure, ""), Script: repairing(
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
	w := e2e.New(t, e2e.Options{
		Repo: detected(failingConfigure, ""), Settings: "limits: {agent_turns: 10}",
		Script: repairing(slices.Repeat([]modeltest.Reply{modeltest.Bash("ls")}, 10)...),
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	pull := w.Pull().View()
	assert.True(t, pull.Draft)
	assert.Regexp(t, `(?s)Unverified.*set-up failed.*used up the budget`, pull.Body)
	assert.Len(t, repairs(w), 2)
}
