package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// atPush returns a job on an issue that has come to the push, and the stage for it.
func atPush(t *testing.T) (*threadtest.World, *githubtest.Issue, *stagetest.Job, Stage) {
	w := threadtest.New(t)
	issue, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(greeting).ToPush()
	return w, issue, j, Stage{GitHub: w.App, Bases: upstream.Bases{Sandboxes: j.Sandboxes}}
}

func TestNothingIsPushedBeforeAnApprovalThatIsAskedFor(t *testing.T) {
	w, _, j, publish := atPush(t)
	j.Settings.AlwaysApprove = true
	branch := j.Thread.Targets[0].Branch
	require.NoError(t, j.Step(publish))
	require.True(t, j.Job.WaitingFor(job.ForApproval))
	assert.Empty(t, w.Hosted.Resolve(branch))

	j.Change(func(record *job.Record) { require.NoError(t, record.Proceed(w.Maintainer.Login)) })
	require.NoError(t, j.Step(publish))
	assert.Equal(t, j.Job.Work[0].Head, w.Hosted.Resolve(branch))
}

func TestWhereCommitsMustBeSignedGitHubSignsTheCheckedTree(t *testing.T) {
	w, _, j, publish := atPush(t)
	w.Hosted.SetRules(githubtest.RequireSignatures("**"))
	require.NoError(t, j.Step(publish))
	pushed := j.Job.Work[0].Pushed
	assert.Equal(t, pushed, w.Hosted.Resolve(j.Thread.Targets[0].Branch))
	assert.True(t, w.Hosted.Verified(pushed))
	content, err := w.Hosted.ReadFile(pushed, "README.md")
	require.NoError(t, err)
	assert.Equal(t, greeting["README.md"], content)
}

func TestWhatHappenedMeanwhileStopsThePush(t *testing.T) {
	for want, happen := range map[job.Reason]func(*threadtest.World, *githubtest.Issue){
		job.NoAuthority: func(w *threadtest.World, _ *githubtest.Issue) { w.Hosted.SetRole(w.Maintainer, githubtest.RoleRead) },
		job.IssueClosed: func(w *threadtest.World, issue *githubtest.Issue) { issue.Delete(w.Maintainer) },
	} {
		t.Run(string(want), func(t *testing.T) {
			w, issue, j, publish := atPush(t)
			happen(w, issue)
			assert.Equal(t, want, stagetest.Reason(t, j.Step(publish)))
			assert.Empty(t, w.Hosted.Resolve(j.Thread.Targets[0].Branch))
		})
	}
}

func TestAnOutsidersChangeWaitsUntilItsDiffIsApproved(t *testing.T) {
	w, _, j, publish := atPush(t)
	const workflow = "on: [push]\njobs: {test: {steps: [{run: make, env: {KEY: '${{ secrets.KEY }}'}}]}}\n"
	_, err := w.Hosted.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{".github/workflows/test.yml": workflow}})
	require.NoError(t, err)
	j.Change(func(record *job.Record) { record.Thread.NoteOutsiders(w.Stranger.Login) })
	require.NoError(t, j.Step(publish))
	require.True(t, j.Job.WaitingFor(job.ForApproval))
	assert.Empty(t, w.Hosted.Resolve(j.Thread.Targets[0].Branch))
	held := j.Job.Wait.Hold
	assert.Equal(t, []string{w.Stranger.Login}, held.Outsiders)
	var parts []job.DiffPart
	require.NoError(t, blob.ReadJSON(t.Context(), j.Blobs, held.Diff, &parts))
	assert.Contains(t, parts[0].Text, "+hello, world")

	j.Change(func(record *job.Record) { require.NoError(t, record.Proceed(w.Maintainer.Login)) })
	require.NoError(t, j.Step(publish))
	assert.Equal(t, j.Job.Work[0].Head, w.Hosted.Resolve(j.Thread.Targets[0].Branch))
}

func TestNothingIsPushedForAPullRequestThatWasClosed(t *testing.T) {
	w, _, j, publish := atPush(t)
	pull, _ := w.OpenPull(w.Maintainer, "errand/earlier", "")
	pull.Close(w.Maintainer)
	j.Change(func(record *job.Record) { record.Thread.Targets[0].PullRequest = &job.PullRequest{Number: pull.Number} })
	assert.Equal(t, job.PullClosed, stagetest.Reason(t, j.Step(publish)))
	assert.False(t, j.Job.PushBegun)
}

func TestAWorkflowThatTheAppMayNotPushIsRefusedBeforehand(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	j.Repos[0].Policy.ProtectedPaths = nil
	j.Collect(stagetest.Files{".github/workflows/test.yml": "on: [push]\n"}).ToPush()
	assert.Equal(t, job.WorkflowFiles, stagetest.Reason(t, j.Step(Stage{GitHub: w.App, Bases: upstream.Bases{Sandboxes: j.Sandboxes}})))
	assert.Empty(t, w.Hosted.Resolve(j.Thread.Targets[0].Branch))
}

func TestAFailureInOneRepositoryWaitsForTheProofOfAnother(t *testing.T) {
	_, _, j, _ := atPush(t)
	j.Change(func(record *job.Record) {
		record.Job.PushBegun = true
		record.Job.Work[0].Pushed = record.Job.Work[0].Head
	})
	_, err := pushFailed(t.Context(), j.Run, 1, worktree.ErrTemporary)
	require.ErrorIs(t, err, worktree.ErrTemporary, "what may pass is tried again first")

	result, err := pushFailed(t.Context(), j.Run, 1, &worktree.MovedError{})
	require.NoError(t, err)
	require.NoError(t, j.Finish(t.Context(), result))
	assert.Equal(t, job.CleanUp, j.Job.Step)
	assert.Equal(t, job.PushRejected, j.Job.Partial.Reason)
}
