package prepare_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
)

func TestPreparePinsThePolicyAndStartsAtTheBase(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	tip, work, target := j.Git("rev-parse", "main"), j.Job.Work[0], j.Thread.Targets[0]
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, settings.DefaultProfile, j.Job.Profile)
	assert.Equal(t, []string{tip, tip, tip}, []string{work.PolicyCommit, work.BaseTip, work.Start})
	assert.Equal(t, "main", target.Base)
	assert.Equal(t, stagetest.Branch, target.Branch)
	assert.False(t, blob.Missing(t.Context(), j.Blobs, work.Policy))
}

func TestPrepareLeavesABranchThatIsTaken(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Git("branch", stagetest.Branch)
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, stagetest.Branch+"-2", j.Thread.Targets[0].Branch)
}

func TestThePolicyIsTheDefaultBranchsWhateverTheBase(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Git("branch", "release")
	main := j.Commit(stagetest.Files{".github/errand.yml": "base: release\n"})
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, main, j.Job.Work[0].PolicyCommit)
	assert.Equal(t, j.Git("rev-parse", "release"), j.Job.Work[0].Start)
}

func TestPrepareStops(t *testing.T) {
	for name, c := range map[string]struct {
		policy, branch string
		want           job.Reason
	}{
		"at a broken policy":          {policy: "no_such_key: 1\n", want: job.BadPolicy},
		"at a base that is not there": {policy: "base: gone\n", want: job.NoBranch},
		"at an unknown profile":       {policy: "profile: other\n", want: job.NoProfile},
		"at a branch called errand":   {branch: "errand", want: job.BranchBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": c.policy})
			if c.branch != "" {
				j.Git("branch", c.branch)
			}
			assert.Equal(t, c.want, stagetest.Reason(t, j.Step(j.Prepare())))
			assert.Equal(t, job.Prepare, j.Job.Step)
		})
	}
}

func TestAJobThatOnlyReadsStartsAtThePullRequestsHead(t *testing.T) {
	for kind, next := range map[job.Kind]job.Step{job.Review: job.Agent, job.CheckOnly: job.Check} {
		w := threadtest.New(t)
		_, place := w.OpenPull(w.Maintainer, "theirs", "")
		j := stagetest.OnGitHub(w, kind, place)
		require.NoError(t, j.Step(j.Prepare()))
		assert.Equal(t, next, j.Job.Step)
		assert.Equal(t, w.Hosted.Resolve("theirs"), j.Job.Work[0].Head)
		assert.Equal(t, w.Hosted.Resolve("main"), j.Job.Work[0].PolicyCommit)
		hasDiff := slices.ContainsFunc(j.Job.Inputs, func(in job.Input) bool { return strings.Contains(in.Text, "+// theirs") })
		assert.Equal(t, next == job.Agent, hasDiff)
	}
}

func TestAChangeToAPersonsPullRequestIsProposedToTheirBranch(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenPull(w.Maintainer, "theirs", "")
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, "theirs", j.Thread.Targets[0].Base)
	assert.True(t, strings.HasPrefix(j.Thread.Targets[0].Branch, "errand/"))
}

func TestARequesterWhoCannotWriteGetsNothingPrepared(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	w.Hosted.SetRole(w.Maintainer, githubtest.RoleRead)
	assert.Equal(t, job.NoAuthority, stagetest.Reason(t, j.Step(j.Prepare())))
}

func TestAJobStartsFromAnothersSnapshot(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Write(stagetest.Files{"README.md": "hello, world\n"})
	tree := j.Job.Work[0].Checkpoint.Tree
	j.Change(func(record *job.Record) {
		snapshot := record.AddSnapshot(job.OnRequest, job.Archive{})
		require.NoError(t, record.End(job.Stop{Reason: job.CancelAsked}))
		require.NoError(t, record.Start(job.Order{Kind: job.Fix, Cause: job.ByPerson, Requester: job.Operator, Place: record.Job.Place}))
		record.Job.From = snapshot.ID
	})
	require.NoError(t, j.Step(j.Prepare()))
	own := j.Job.Work[0].Checkpoint
	assert.Equal(t, tree, own.Tree)
	assert.Contains(t, own.Pack, j.Job.ID, "it has a copy of its own")
}

// withPull returns a queued job on an issue whose thread has a pull request.
func withPull(t *testing.T) (*threadtest.World, *githubtest.Pull, *stagetest.Job) {
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	const branch = "errand/1-greet-the-world"
	pull, _ := w.OpenPull(w.Maintainer, branch, "")
	j := stagetest.OnGitHub(w, job.Fix, place)
	j.Change(func(record *job.Record) {
		record.Thread.Changes = []job.Claims{{Title: "The first round"}}
		record.Thread.Targets[0] = job.Target{
			Repo: w.Repo, Branch: branch, Head: w.Hosted.Resolve(branch), PullRequest: &job.PullRequest{Number: pull.Number},
		}
	})
	return w, pull, j
}

func TestARoundBuildsOnItsOpenPullRequest(t *testing.T) {
	_, pull, j := withPull(t)
	require.NoError(t, j.Step(j.Prepare()))
	work, head := j.Job.Work[0], pull.View().HeadSHA
	assert.Equal(t, []string{head, head}, []string{work.Start, work.RemoteHead})
	assert.Len(t, j.Thread.Changes, 1)
}

func TestAPullRequestThatAYoungTokenCannotFindIsNotTakenForClosed(t *testing.T) {
	w, pull, j := withPull(t)
	lag := w.GitHub.Fail(githubtest.Match{Path: "*/pulls/2", Times: githubtest.Always}, http.StatusNotFound)
	require.True(t, github.MayLag(j.Step(j.Prepare())))
	lag.Clear()
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, pull.View().HeadSHA, j.Job.Work[0].Start)
}

func TestAClosedPullRequestsBranchIsNotUsedAgain(t *testing.T) {
	w, pull, j := withPull(t)
	pull.Close(w.Maintainer)
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, "errand/1-greet-the-world-2", j.Thread.Targets[0].Branch)
	assert.Equal(t, w.Hosted.Resolve("main"), j.Job.Work[0].Start)
	assert.Empty(t, j.Thread.Changes)
}

func TestAJobCannotSpanPublicAndPrivate(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	_, public := w.AddRepo("site", false)
	j := stagetest.OnGitHub(w, job.Fix, place)
	j.Change(func(record *job.Record) { record.Thread.AddTarget(public) })
	assert.Equal(t, job.MixedVisibility, stagetest.Reason(t, j.Step(j.Prepare())))
}

func TestARetryKeepsItsWorkAndPinsThePolicyAfresh(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Write(stagetest.Files{"README.md": "hello, world\n"})
	before, mended := j.Job.Work[0], j.Commit(stagetest.Files{".github/errand.yml": "question_timeout: 1h\n"})
	j.Change(func(record *job.Record) {
		require.NoError(t, record.End(job.Stop{Reason: job.SetupFailed}))
		require.NoError(t, record.Retry(job.Operator, ""))
	})
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, before.Checkpoint, j.Job.Work[0].Checkpoint)
	assert.Equal(t, before.Start, j.Job.Work[0].Start)
	assert.Equal(t, mended, j.Job.Work[0].PolicyCommit)
}

func TestAJobWhoseSnapshotIsGoneStops(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Change(func(record *job.Record) { record.Job.From = record.Job.ID + "-1" })
	assert.Equal(t, job.NoSnapshot, stagetest.Reason(t, j.Step(j.Prepare())))
}

func TestABacktestChecksItsCommitAgainstTheDefaultBranch(t *testing.T) {
	j := stagetest.New(t, job.CheckOnly, nil)
	parent := j.Git("rev-parse", "main")
	commit := j.Commit(stagetest.Files{"README.md": "later\n"})
	j.Git("reset", "--hard", parent)
	j.Change(func(record *job.Record) { record.Job.Backtest = &job.Backtest{Commit: commit} })
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, []string{parent, commit}, []string{j.Job.Work[0].Base, j.Job.Work[0].Head})
	assert.True(t, j.Repos[0].Git.Has(commit))
}
