package outbox

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	branch    = "errand/1-sum"
	policyKey = "policy.json"
)

var (
	proven = proof.Evidence{Verdict: proof.Proven, Reason: "TestSum fails on the base", Ready: true}
	failed = proof.Evidence{Verdict: proof.Failed, Reason: "TestSum fails on the head", Findings: []proof.Finding{
		{Rule: "unused", Level: "error", Message: "x is unused", File: "sum.go", StartLine: 2}, {Rule: "general"},
	}}
)

// sign stores a proof of a commit, and returns the work that it belongs to.
func (s *scene) sign(commit string, evidence proof.Evidence) job.Work {
	work := job.Work{Head: commit, Proof: "proofs/" + job.NewID()}
	statement := proof.Statement{Evidence: evidence, Repository: s.Repo.String(), Head: proof.Revision{Commit: commit, Tree: commit}}
	require.NoError(s.T, proof.Build(statement, nil, s.key, func(name string, content io.Reader) error {
		return s.outbox.Blobs.Put(s.T.Context(), work.Proof+"/"+name, content)
	}))
	return work
}

// deliver has the thread's job hand its work to the outbox.
func (s *scene) deliver(outcome job.Outcome, work job.Work) {
	s.Change(s.place, threadtest.Runs, func(r *job.Record) error {
		r.Job.Outcome = outcome
		r.Job.Work = []job.Work{work}
		return r.Advance(job.Delivering)
	})
}

// deliverChange has the thread's job push a line with a proof, and hand that to the outbox.
func (s *scene) deliverChange(line string, evidence proof.Evidence) job.Work {
	work := s.sign(s.Push(s.Maintainer, branch, line), evidence)
	work.Pushed = work.Head
	work.RemoteHead = s.At(s.place).Thread.Targets[0].Head
	work.Policy = policyKey
	s.Change(s.place, func(r *job.Record) error {
		target := &r.Thread.Targets[0]
		target.Base = "main"
		target.Branch = branch
		target.Head = work.Head
		r.Thread.Changes = append(r.Thread.Changes, job.Claims{Title: "Mend the sum", Summary: "It adds " + line})
		return nil
	})
	s.deliver(job.Changed, work)
	return work
}

// publish runs a whole job that opens a pull request, or adds to the thread's.
func (s *scene) publish(line string, evidence proof.Evidence) *githubtest.Pull {
	if len(s.Hosted.Pulls()) == 0 {
		s.Start(s.place, job.Fix)
	} else {
		s.Change(s.place, threadtest.Starts(job.Fix, s.place))
	}
	s.deliverChange(line, evidence)
	s.drain()
	require.Equal(s.T, job.Succeeded, s.job().State)
	require.Len(s.T, s.Hosted.Pulls(), 1)
	return s.Hosted.Pulls()[0]
}

func TestThePullRequestAndItsCheckFollowTheVerdict(t *testing.T) {
	s := newScene(t)
	pull := s.publish("// first", failed)
	assert.Equal(t, "Mend the sum", pull.View().Title)
	assert.True(t, pull.View().Draft)
	assert.Equal(t, []string{"maintainer"}, pull.View().RequestedReviewers)
	check := pull.CheckRuns()[0]
	assert.Equal(t, "failure", check.Conclusion)
	require.Len(t, check.Annotations, 1)
	assert.Equal(t, "failure", check.Annotations[0].Level)
	assert.Equal(t, pull.Number, s.At(s.place).Thread.Targets[0].PullRequest.Number)

	pull.Edit(s.Maintainer, "Mend the sum", "A person's remark.\n\n"+pull.View().Body)
	s.publish("// second", proven)
	assert.False(t, pull.View().Draft)
	assert.Equal(t, "success", pull.CheckRuns()[0].Conclusion)
	assert.Contains(t, pull.View().Body, "A person's remark.")
	assert.NotContains(t, pull.View().Body, failed.Reason)
}

func TestANewPullRequestGetsTheRepositorysReviewersAndLabels(t *testing.T) {
	s := newScene(t)
	s.GitHub.CreateUser("colleague", githubtest.RoleWrite)
	rules := policy.Policy{Reviewers: []string{"departed", "colleague", "acme/core"}, Labels: []string{"automated", "needs review"}}
	require.NoError(t, blob.WriteJSON(t.Context(), s.outbox.Blobs, policyKey, rules))
	pull := s.publish("// first", proven)
	assert.Equal(t, []string{"colleague", "maintainer"}, pull.View().RequestedReviewers, "one wrong name costs no other")
	assert.Equal(t, []string{"core"}, pull.View().RequestedTeams)
	assert.Equal(t, rules.Labels, pull.Labels())

	pull.Unlabel(s.Maintainer, "needs review")
	s.publish("// second", proven)
	assert.Equal(t, []string{"automated"}, pull.Labels())
}

func TestADraftThatAPersonMadeStaysOne(t *testing.T) {
	s := newScene(t)
	pull := s.publish("// first", proven)
	pull.SetDraft(s.Maintainer, true)
	s.publish("// second", failed)
	s.publish("// third", proven)
	assert.True(t, pull.View().Draft)
}

func TestAPullRequestWhoseReplyIsLostIsOpenedOnce(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix)
	s.deliverChange("// first", proven)
	publish := s.take(job.PublishWork)
	s.GitHub.FailAfterWrite(githubtest.Match{Method: http.MethodPost, Path: "*/pulls"}, http.StatusBadGateway)
	require.ErrorAs(t, s.handle(publish, 0), new(*store.Later))
	require.Equal(t, job.Running, s.job().State)

	for attempts := range 2 {
		require.NoError(t, s.handle(publish, 1+attempts))
	}
	assert.Equal(t, job.Succeeded, s.job().State)
	assert.Len(t, s.Hosted.Pulls(), 1)
	assert.Len(t, s.Hosted.CheckRuns(), 1)
}

func TestARefusedCheckRunFailsTheJobButNotItsPullRequest(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix)
	s.deliverChange("// first", proven)
	s.GitHub.Fail(githubtest.Match{Method: http.MethodPost, Path: "*/check-runs", Times: githubtest.Always}, http.StatusForbidden)
	s.drain()
	assert.Len(t, s.Hosted.Pulls(), 1)
	assert.Equal(t, job.GitHubFailed, s.job().Stop.Reason)
}

func TestAProofThatDoesNotVerifyIsSignedAgainAndNeverShown(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix)
	work := s.deliverChange("// first", proven)
	require.NoError(t, blob.Write(t.Context(), s.outbox.Blobs, work.Proof+"/"+proof.MarkdownFile, []byte("Damaged.")))
	s.drain()
	assert.Empty(t, s.Hosted.Pulls())
	assert.Empty(t, s.Hosted.CheckRuns())
	assert.Equal(t, job.Queued, s.job().State)
	assert.Equal(t, job.Sign, s.job().Step)
	assert.Empty(t, s.job().Work[0].Proof)
}

func TestAMissingBranchSendsTheJobBackOnce(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix)
	work := s.deliverChange("// first", proven)
	require.NoError(t, s.Hosted.DeleteBranch(s.Maintainer, branch))
	require.NoError(t, s.handle(s.take(job.PublishWork), 0))
	require.Equal(t, job.Queued, s.job().State)

	s.deliver(job.Changed, work)
	require.NoError(t, s.handle(s.take(job.PublishWork), 10))
	assert.Equal(t, job.GitHubFailed, s.job().Stop.Reason)
}

func TestAPushTakesTheVerdictAwayUntilItIsChecked(t *testing.T) {
	s := newScene(t)
	pull := s.publish("// first", proven)
	head := s.Push(s.Maintainer, branch, "// by hand")
	place := job.Place{Repo: s.Repo, Number: pull.Number, Pull: true}
	require.NoError(t, s.handle(job.Effect{Kind: job.MarkStale, Place: place, JobID: s.job().ID, Commit: head}, 0))
	assert.Equal(t, "action_required", pull.CheckRuns()[0].Conclusion)
	assert.Contains(t, pull.View().Body, "no proof covers")
	assert.NotContains(t, pull.View().Body, proven.Reason)

	s.Change(s.place, func(r *job.Record) error {
		return r.Start(job.Order{Kind: job.CheckOnly, Cause: job.ByPush, Requester: "maintainer", Place: place})
	})
	s.deliver(job.Reported, s.sign(head, proven))
	s.drain()
	require.Len(t, pull.CheckRuns(), 1)
	assert.Equal(t, "success", pull.CheckRuns()[0].Conclusion)
	assert.Contains(t, pull.View().Body, proven.Reason)
	assert.Empty(t, pull.Comments(), "nobody asked for it")
}

func TestACheckOfAPersonsPullRequestIsReportedInAComment(t *testing.T) {
	s := newScene(t)
	var pull *githubtest.Pull
	pull, s.place = s.OpenPull(s.Maintainer, "mine", "My words.")
	s.Start(s.place, job.CheckOnly)
	s.deliver(job.Reported, s.sign(pull.View().HeadSHA, failed))
	s.drain()
	assert.Equal(t, job.Succeeded, s.job().State)
	assert.Equal(t, "failure", pull.CheckRuns()[0].Conclusion)
	assert.Contains(t, pull.Comments()[1].Body, failed.Reason)
	assert.Equal(t, "My words.", pull.View().Body)
}

func TestAReviewOnlyComments(t *testing.T) {
	s := newScene(t)
	var pull *githubtest.Pull
	pull, s.place = s.OpenPull(s.Maintainer, "mine", "")
	s.Start(s.place, job.Review, func(r *job.Record) error {
		r.Job.Claims = job.Claims{Summary: "One doubt.", Comments: []job.ReviewComment{{Path: "sum.go", StartLine: 1, Line: 2, Body: "This overflows."}}}
		return nil
	})
	s.deliver(job.Reviewed, job.Work{Head: pull.View().HeadSHA})
	s.drain()
	reviews := pull.Reviews()
	require.Len(t, reviews, 1)
	assert.Equal(t, "COMMENTED", reviews[0].State)
	assert.Contains(t, reviews[0].Body, "One doubt.")
	assert.Contains(t, reviews[0].Comments[0].Body, "This overflows.")
	assert.Equal(t, 1, reviews[0].Comments[0].StartLine)
}

func TestEachReviewThreadOfARoundGetsItsReply(t *testing.T) {
	s := newScene(t)
	pull := s.publish("// first", proven)
	review, err := pull.Review(s.Maintainer, githubtest.RequestChanges, "Nearly.", githubtest.InlineComment{Path: "sum.go", Line: 2, Body: "Rename this."})
	require.NoError(t, err)
	thread, place := review.Comments[0].ID, job.Place{Repo: s.Repo, Number: pull.Number, Pull: true}
	s.Change(s.place, threadtest.Starts(job.Fix, place), func(r *job.Record) error {
		r.Job.Claims.Replies = []job.Reply{{Thread: thread, Body: "Renamed."}}
		return r.Instruct(job.Input{Kind: job.InputReview, By: "maintainer", Place: &place, Threads: []job.ReviewThread{{ID: thread}}})
	})
	work := s.deliverChange("// second", proven)
	s.drain()

	comments := pull.ReviewComments()
	require.Len(t, comments, 2)
	assert.Equal(t, thread, comments[1].InReplyTo)
	assert.Contains(t, comments[1].Body, "Renamed.")
	assert.Contains(t, comments[1].Body, work.Pushed[:7])
}
