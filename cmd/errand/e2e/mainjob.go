package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// OnBackend says how to run the main job on one backend.
type OnBackend struct {
	// Backend and Isolation are what the proof must name.
	Backend, Isolation string
	// Settings and Env are as in Options, and Policy is added to the repository's file.
	Settings, Policy string
	Env              []string
	// Check is a script for the agent, which must succeed.
	Check string
	// BringsTools tries what Errand brings into a sandbox that lacks it: a fetched toolchain, which the agent and the
	// checks must run, and the agent's search. The server then needs micromamba, and the sandbox getconf.
	BringsTools bool
	// WhileWaiting, if set, is called before the question is answered, with the id of the job's workspace.
	WhileWaiting func(w *World, workspace string)
}

// MainJob takes the sample from a label to a verified pull request. On the way the server is killed while a command
// uses the proxy, and the job waits for an answer. The sandbox needs sh, git, tar and perl.
func MainJob(t *testing.T, on OnBackend) (*World, *proof.Statement) {
	var visits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1) == 1 {
			<-r.Context().Done()
		}
		fmt.Fprint(w, "fetched")
	}))
	t.Cleanup(site.Close)
	host := site.Listener.Addr().String()

	files := map[string]string{".github/errand.yml": Policy + fmt.Sprintf("agent: {egress: [%q]}\n", host) + on.Policy}
	early := modeltest.Bash("echo early >early.txt")
	if on.BringsTools {
		files[".github/errand.yml"] += PinnedRuby
		files["test/ruby.sh"] = HasPinnedRuby
		on.Check += "\n" + HasPinnedRuby
		early = early.And(modeltest.Call("search_files", modeltest.Args{"pattern": "^EAR.Y$", "ignore_case": true}))
	}

	w := New(t, Options{
		Stopped: true, Env: on.Env, Settings: on.Settings, Repo: githubtest.RepoOptions{Files: files},
		Script: modeltest.Steps(Fix(
			early,
			modeltest.Bash(sandboxtest.Fetch(site.URL)+" | tail -n 1 >fetched.txt"),
			modeltest.Bash("touch ~/noted"), // no checkpoint has this
			Ask(),
			modeltest.Bash("(set -e; test -e ~/noted\n"+on.Check+"\necho passed) >checked.txt 2>&1"),
		)...),
	})
	w.Amend(fmt.Sprintf("egress: {private_addresses: [%q]}", host))
	if on.Isolation != string(sandbox.IsolationNone) { // which has no allowlist
		w.Amend(fmt.Sprintf("egress: {hosts: [%q]}", host))
	}
	channel := RubyChannel(t)
	if on.BringsTools {
		w.Amend(fmt.Sprintf("sandbox: {fetch_toolchains: true, toolchain_channel: %q}", channel.URL))
	}
	w.Start()

	issue := w.Label()
	w.Await("a command to use the proxy", func() bool {
		jobs := w.Jobs()
		return visits.Load() > 0 || len(jobs) > 0 && !jobs[0].State.Live()
	})
	w.Kill()
	w.Start()
	waiting := w.AwaitJob(1, job.Waiting)
	w.AwaitComment(issue, Question)
	if on.WhileWaiting != nil {
		record, err := w.Records().Job(t.Context(), waiting.ID)
		require.NoError(t, err)
		on.WhileWaiting(w, record.Job.Workspace)
	}
	issue.Comment(w.Maintainer, "Whole numbers only.")
	w.AwaitJob(1, job.Succeeded)

	pull := w.Pull().View()
	for name, want := range map[string]string{"sum.sh": FixedSum, "early.txt": "early\n", "fetched.txt": "fetched", "checked.txt": "passed\n"} {
		content, err := w.Repo.ReadFile(pull.HeadSHA, name)
		require.NoError(t, err)
		assert.Equal(t, want, content)
	}
	statement, dir := w.Proof(w.Repo, pull.HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, []string{on.Backend, on.Isolation}, []string{statement.Sandbox.Backend, statement.Sandbox.Isolation})
	assert.Equal(t, proof.Cleanup{}, statement.Cleanup, "a fresh listing of the backend shows nothing of the job's")
	if on.BringsTools {
		assert.Empty(t, statement.BaseFailures)
		AssertRanPinnedRuby(t, statement, channel)
		found := func(request modeltest.Request) bool { return request.Contains("early.txt:1: early") }
		assert.True(t, slices.ContainsFunc(w.Model.Requests(), found), "the search's answer reaches the model")
	}
	w.Must("verify", "--key", w.KeyFile(), dir)
	return w, statement
}
