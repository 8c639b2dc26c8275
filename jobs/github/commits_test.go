package github_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestACheckRunGetsEachAnnotationOnce(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	spec := github.CheckRunSpec{Name: "Errand proof", HeadSHA: w.push(), ExternalID: "job-1", Summary: "Running"}
	must(w.remote.ReportCheck(branch, githubtest.Check{Name: spec.Name, Conclusion: "success"}))(t)
	ensure := func() (github.CheckRun, error) { return w.repo.EnsureCheckRun(t.Context(), spec) }
	started := loseReply(w, "POST", "*/check-runs", ensure)

	spec.Conclusion = github.ActionRequired
	spec.Summary = strings.Repeat("日", 30000)
	for line := range 120 {
		spec.Annotations = append(spec.Annotations, github.Annotation{Path: "sum.txt", StartLine: line + 1, Message: "Odd"})
	}
	assert.Equal(t, started, loseReply(w, "PATCH", "*/check-runs/*", ensure))
	runs := w.remote.CheckRuns()
	require.Len(t, runs, 2)
	assert.Equal(t, "action_required", runs[1].Conclusion)
	assert.Len(t, runs[1].Annotations, 120)
}

func TestCIResultsAndTheFailingLog(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	ctx, head := t.Context(), w.push()
	const stamp = "2026-01-05T10:00:00.1234567Z "
	log := strings.Repeat(stamp+"noise\n", 1000) + stamp + "\x1b[31mFAIL\x1b[0m\r\n" + stamp + "##[error]exit 1\ncleanup\n"
	must(w.remote.ReportCheck(head, githubtest.Check{Name: "test", Conclusion: "failure", Log: log}))(t)
	must(w.remote.ReportCheck(head, githubtest.Check{Name: "lint", Conclusion: "cancelled"}))(t)
	require.NoError(t, w.remote.ReportStatus(w.maintainer, head, githubtest.Status{Context: "deploy", State: "error"}))
	must(w.repo.EnsureCheckRun(ctx, github.CheckRunSpec{Name: "Errand proof", HeadSHA: head, Conclusion: github.Failure}))(t)

	failed := map[string]bool{}
	var job int64
	for _, result := range must(w.repo.CIResults(ctx, head))(t) {
		failed[result.Name] = result.Failed()
		if result.Failed() && result.HasLog {
			job = result.ID
		}
	}
	assert.Equal(t, map[string]bool{"test": true, "lint": false, "deploy": true}, failed)
	assert.Equal(t, "noise\nFAIL\n##[error]exit 1\n", must(w.repo.JobLog(ctx, job, 30))(t))
	require.NoError(t, w.remote.Rename(w.maintainer, "gadgets"))
	assert.Equal(t, "##[error]exit 1\n", must(w.repo.JobLog(ctx, job, 18))(t))
}

func TestBranchRules(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	rules := func(branch string) github.Rules { return must(w.repo.BranchRules(t.Context(), branch))(t) }
	assert.Zero(t, rules("main"))
	unfamiliar := githubtest.UnfamiliarRule("main")
	w.remote.SetRules(githubtest.RequireSignatures("**"), githubtest.RequireReviews("main", 1), unfamiliar)
	assert.Equal(t,
		github.Rules{SignaturesRequired: true, ReviewRequired: true, Other: []string{unfamiliar.Type}}, rules("main"))
	assert.Equal(t, github.Rules{SignaturesRequired: true}, rules(branch))
	w.remote.SetRules(githubtest.RequireReviews("main", 0))
	w.remote.Protect("main")
	assert.Equal(t, github.Rules{ClassicHidden: true}, rules("main"))
}

func TestAFreePlanHasNoRules(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{Private: true, FreePlan: true})
	assert.Zero(t, must(w.repo.BranchRules(t.Context(), "main"))(t))
}

func TestAVerifiedCommitHasTheTreeThatGitMakes(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{Private: true})
	ctx, dir := t.Context(), t.TempDir()
	git := func(arguments ...string) string {
		command := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, arguments...)...)
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return strings.TrimSpace(string(out))
	}
	token := must(w.repo.GitToken(ctx, github.Write))(t)
	git("clone", strings.Replace(w.repo.GitURL(), "://", "://"+github.GitUser+":"+token+"@", 1), ".")
	base, binary := git("rev-parse", "HEAD"), []byte("\x00\xff")
	git("rm", "-r", "old")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run"), binary, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o644))
	require.NoError(t, os.Symlink("sum.txt", filepath.Join(dir, "old")))
	git("add", ".")
	git("update-index", "--add", "--cacheinfo", "160000,"+base+",vendor/lib")
	spec := github.CommitSpec{
		Message: "Fix", Parents: []string{base}, BaseTree: git("rev-parse", "HEAD^{tree}"), Tree: git("write-tree"),
		Changes: []github.TreeChange{
			{Path: "run", Mode: github.ModeExecutable, Content: binary},
			{Path: "empty", Mode: github.ModeFile},
			{Path: "old", Mode: github.ModeSymlink, Content: []byte("sum.txt")},
			{Path: "old/notes.txt", Deleted: true},
			{Path: "vendor/lib", Mode: github.ModeSubmodule, SHA: base},
		},
	}
	w.remote.SetRules(githubtest.RequireSignatures("**"))
	commit := must(w.repo.CreateVerifiedCommit(ctx, spec))(t)
	assert.True(t, w.remote.Verified(commit))

	require.NoError(t, w.repo.MoveBranch(ctx, branch, "", base))
	require.NoError(t, w.repo.MoveBranch(ctx, branch, base, commit))
	require.NoError(t, w.repo.MoveBranch(ctx, branch, base, commit))
	assert.Equal(t, commit, w.remote.Resolve(branch))
	theirs := w.push()
	require.ErrorIs(t, w.repo.MoveBranch(ctx, branch, base, commit), github.ErrBranchMoved)
	require.ErrorIs(t, w.repo.MoveBranch(ctx, branch, theirs, commit), github.ErrBranchMoved)
	require.ErrorContains(t, w.repo.MoveBranch(ctx, "main", base, commit), "own branches")

	spec.Changes = spec.Changes[1:]
	_, err := w.repo.CreateVerifiedCommit(ctx, spec)
	assert.ErrorContains(t, err, "the tree came out as")
}
