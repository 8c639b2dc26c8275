//go:build slow

package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// gitHubWords make no sense to a person at a terminal.
const gitHubWords = `GitHub|pull request|/errand |write access|[Oo]perator|the server|restart Errand|<untrusted`

func TestRunAsksAndLeavesABranchAndAProof(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(e2e.Fix(modeltest.Bash("echo $((6 * 7)) once"), e2e.Ask())...)})
	c := clone(w, `-it's a "répo" $HOME #1: 100%`)
	c.write("README.md", "not committed\n")
	c.write("untracked.txt", "mine\n")
	state := func() string {
		return c.git("status", "--porcelain", "--branch") + c.git("diff") + c.git("rev-parse", "HEAD")
	}
	before := state()

	output := c.run("2\n", "Fix the sum")
	require.Zero(t, output.Code, output)
	assert.Regexp(t, `(?s)does not see what is uncommitted.*`+e2e.Question+`.*2\. Decimals too.*Verdict: +proven`, output.Stdout)
	assert.NotRegexp(t, gitHubWords, output.String())
	assert.Equal(t, 1, bytes.Count([]byte(output.Stdout), []byte("42 once")))
	assert.Contains(t, w.Model.Requests()[2].Last(), "Decimals too")
	assert.Equal(t, e2e.FixedSum, c.git("show", "errand/fix-the-sum:sum.sh"))
	assert.Contains(t, c.paste(between(output.Stdout, "See the change:", "\n")), "+"+e2e.FixedSum)
	assert.Contains(t, c.paste(between(output.Stdout, "Verify the proof:", "\n")), "intact")

	// With nobody to answer, a second job waits, and the command that it suggests goes on.
	output = c.run("", "Fix the sum")
	require.Equal(t, 3, output.Code, output)
	assert.Equal(t, job.Waiting, c.latest().State)
	assert.Contains(t, c.paste(between(output.Stdout, "To go on:", "\n")+" 'Fractions as well'"), "errand/fix-the-sum-2")
	require.Len(t, w.Model.Requests(), 8)
	assert.Contains(t, w.Model.Requests()[6].Last(), "Fractions as well")

	assert.Equal(t, before, state())
	assert.Empty(t, w.GitHub.Requests())
	id := c.latest().ID
	assert.Contains(t, w.Must("jobs", "show", id), "succeeded")
	assert.Contains(t, w.Must("jobs", "logs", id), "42 once")
	assert.Equal(t, 1, c.run("", "--resume", id).Code)
}

func TestRunKeepsItsWorkHoweverItIsInterrupted(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(e2e.Mend(), modeltest.Bash(sleeper.String()), e2e.Finish())})
	c := clone(w, "widgets")
	interrupt := func(signal syscall.Signal, args ...string) (string, int) {
		var output bytes.Buffer
		cmd := w.Command(append([]string{"run", "-C", c.dir}, args...)...)
		// A terminal signals the whole group.
		cmd.Stdout = &output
		cmd.Stderr = &output
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(t, cmd.Start())
		defer func() { _ = cmd.Process.Kill() }()
		w.Await("the command to start", sleeper.Running)
		assert.Contains(t, c.run("", "--resume", c.latest().ID).Stderr, "already running")
		require.NoError(t, syscall.Kill(-cmd.Process.Pid, signal))
		_ = cmd.Wait()
		w.Await("the command to end", sleeper.Gone)
		return output.String(), cmd.ProcessState.ExitCode()
	}

	interrupt(syscall.SIGKILL, "Fix the sum")
	output, code := interrupt(syscall.SIGINT, "--resume", c.latest().ID)
	require.Equal(t, 1, code, output)
	assert.NotRegexp(t, gitHubWords, output)
	assert.Equal(t, job.Cancelled, c.latest().State)
	c.paste(between(output, "are kept: `", "`") + " | git apply --check")
	assert.Contains(t, c.paste("errand"+between(output, "`errand", "`")), "proven")
	assert.Len(t, w.Model.Requests(), 3)
	id := c.latest().ID
	assert.Contains(t, w.Errand("jobs", "retry", id).Stderr, "job "+id+" has succeeded: only a")

	// A killed run has no worker to hear of a cancel.
	interrupt(syscall.SIGKILL, "Fix the sum")
	id = c.latest().ID
	assert.Regexp(t, `(?s): cancelled\n.*Cancelled\.`, w.Must("jobs", "cancel", id))
	assert.Contains(t, w.Must("jobs", "logs", id), sleeper.String())
	assert.Contains(t, w.Must("jobs", "patch", id), "+"+e2e.FixedSum)
}

func TestRunsExitStatusSaysHowItEnded(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Stopped: true, Settings: "limits: {repair_rounds: 0}", Env: []string{"OTHER_KEY=revoked-some-time-ago"},
		Script: func(conversation modeltest.Conversation) modeltest.Reply {
			first := modeltest.Bash("echo seen >look.log")
			if conversation.Contains("Break it") {
				first = modeltest.WriteFile("sum.sh", "exit 1\n")
			}
			return modeltest.Steps(first, e2e.Finish())(conversation)
		},
	})
	c := clone(w, "widgets")
	expect := func(code int, says string, args ...string) {
		t.Helper()
		output := c.run("", args...)
		assert.Equal(t, code, output.Code, output)
		assert.Contains(t, output.String(), says)
		assert.NotRegexp(t, gitHubWords, output.String())
	}
	expect(2, "failed", "Break it")
	expect(0, "[\"look.log\"], as litter\n\nNothing was changed", "Look around")
	expect(1, "say what you want done", " ")
	expect(1, "use fix, enhance", "--kind", "review", "Look around")
	expect(1, "errand run --help", "--no-such-flag")
	expect(1, "there is no job", "--resume", "../nothing")
	expect(1, "not in a git repository", "-C", t.TempDir(), "Look around")
	expect(1, "no such file", "-C", filepath.Join(w.Dir, "absent"), "Look around")

	w.Configure("model: {api_key_env: OTHER_KEY}")
	expect(1, "did not accept the API key", "Look around")
	w.Configure("limits: {agent_turns: 1}")
	expect(1, "limits.agent_turns", "Look around")
	c.write(".github/errand.yml", "commands:\n  test: {run: [no-such-tool]}\n")
	c.git("commit", "-qam", "Use another tool")
	expect(1, "no-such-tool", "Look around")
	c.git("checkout", "-q", "--detach")
	expect(1, "not on a branch", "Look around")
}

func TestRunTakesAnyShapeOfCheckout(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	c := clone(w, "widgets")
	c.git("commit", "-q", "--allow-empty", "-m", "Give it some history")
	linked, shallow := filepath.Join(w.Dir, "linked"), filepath.Join(w.Dir, "shallow")
	c.git("worktree", "add", "-q", "-b", "feature/sum", linked)
	c.git("clone", "-q", "--depth=1", "file://"+c.dir, shallow)
	for _, dir := range []string{filepath.Join(linked, "test"), shallow} {
		other := checkout{w, dir}
		output := other.run("", "Fix the sum")
		if assert.Zero(t, output.Code, "%s: %s", dir, output) {
			assert.Equal(t, e2e.FixedSum, other.git("show", "errand/fix-the-sum:sum.sh"))
		}
	}
}

// With no file the model is the real one, so this test has no job that could call it.
func TestRunWithNoSettingsKeepsItsDataOutOfTheRepository(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	c := clone(w, "widgets")
	assert.Contains(t, c.paste("! errand run --resume absent"), "ANTHROPIC_API_KEY is not set")
	assert.Contains(t, c.paste("! ANTHROPIC_API_KEY=never-sent-anywhere errand run --resume absent"), "there is no job")
	assert.Empty(t, c.git("status", "--porcelain"))
	info, err := os.Stat(filepath.Join(w.Dir, ".local", "state", "errand", "data"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestRunShowsAPlanFirstOrOnlyAnswers(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(e2e.Fix(
		modeltest.Finish("Mend", "- [ ] Drop the one"), modeltest.Finish("Mend", "- [ ] Drop the one\n- [ ] Test it"),
	)...)})
	c := clone(w, "repo")
	output := c.run("", "--kind", "ask", "What is wrong?")
	require.Zero(t, output.Code, output)
	assert.Contains(t, output.Stdout, "The agent says: Mend")
	assert.NotContains(t, output.Stdout, "Verdict")

	output = c.run("\nAdd a test\ny\n", "--plan", "Fix the sum")
	require.Zero(t, output.Code, output)
	assert.Regexp(t, `(?s)revised plan.*Test it.*Verdict: +proven`, output.Stdout)
	assert.NotRegexp(t, gitHubWords, output.String())
}
