package github_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

var draft = github.PullSpec{
	Key: "job/1", Head: branch, Base: "main", Title: "Fix\nthe sum", Body: saying("Failed"), Draft: true,
}

// saying is a description that starts with some words, and keeps all but the first line of the present one.
func saying(words string) func(string, bool) string {
	return func(present string, noDraft bool) string {
		_, rest, _ := strings.Cut(present, "\n")
		if noDraft {
			return "Not ready. " + words + "\n" + rest
		}
		return words + "\n" + rest
	}
}

func TestAPullRequestIsOpenedOnceAndKeptInLine(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{}, func(c *githubtest.Config) { c.Enterprise = true })
	ctx, head, spec := t.Context(), w.push(), draft
	pull := loseReply(w, "POST", "*/pulls", func() (github.Pull, error) { return w.repo.EnsurePull(ctx, spec) })
	require.Len(t, w.remote.Pulls(), 1)
	remote := w.remote.Pulls()[0]
	assert.True(t, remote.View().Draft)
	assert.Equal(t, "Fix the sum", pull.Title)
	assert.Equal(t, github.Branch{Name: branch, SHA: head}, pull.Head)

	spec.Body = saying("Proven")
	spec.Draft = false
	assert.False(t, must(w.repo.UpdatePull(ctx, pull.Number, spec))(t).Draft)
	assert.False(t, remote.View().Draft)
	assert.Contains(t, remote.View().Body, "Proven")
	require.NoError(t, w.repo.SetDraft(ctx, pull.Number, true))
	assert.True(t, remote.View().Draft)
	require.NoError(t, w.repo.RequestReviewer(ctx, pull.Number, "maintainer"))
	assert.Equal(t, []string{"maintainer"}, remote.View().RequestedReviewers)

	remote.Edit(w.maintainer, "Mine", remote.View().Body+"\nBelow the marker.")
	assert.Equal(t, "Mine", must(w.repo.EnsurePull(ctx, spec))(t).Title)
	remote.Close(w.maintainer)
	assert.False(t, must(w.repo.EnsurePull(ctx, spec))(t).Open, "a repeat must not undo a person's closing")
	spec.Key = "job/2"
	assert.True(t, must(w.repo.EnsurePull(ctx, spec))(t).Open)
	assert.Len(t, w.remote.Pulls(), 2)
}

func TestWithoutDraftsAPullRequestSaysSo(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{NoDrafts: true})
	w.push()
	for range 2 {
		pull := must(w.repo.EnsurePull(t.Context(), draft))(t)
		assert.False(t, pull.Draft)
		assert.True(t, strings.HasPrefix(pull.Body, "Not ready. Failed"), pull.Body)
	}
}

func TestAPullRequestsState(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	ctx := t.Context()
	fork := must(w.server.CreateRepo("stranger/widgets", githubtest.RepoOptions{ForkOf: w.remote}))(t)
	must(fork.Push(w.maintainer, githubtest.Commit{Branch: branch, Files: map[string]string{"sum.txt": "x\n"}}))(t)
	theirs := must(w.remote.OpenPull(w.maintainer, githubtest.PullOptions{Title: "Theirs", Head: branch, From: fork}))(t)
	_, found, err := w.repo.FindPull(ctx, branch)
	require.NoError(t, err)
	assert.False(t, found, "a fork's branch of the same name is not ours")

	theirs.DelayMergeable(1)
	assert.Equal(t, github.MergeUnknown, must(w.repo.Pull(ctx, theirs.Number))(t).Mergeable)
	assert.Equal(t, github.MergeClean, must(w.repo.Pull(ctx, theirs.Number))(t).Mergeable)
	require.NoError(t, w.openPull().Merge(w.maintainer))
	pull := must(w.repo.Pull(ctx, theirs.Number))(t)
	assert.True(t, pull.Fork)
	assert.Equal(t, github.MergeConflict, pull.Mergeable)
	pull, _, err = w.repo.FindPull(ctx, branch)
	require.NoError(t, err)
	assert.True(t, pull.Merged && !pull.Open && !pull.Fork)
}

func TestAReviewIsPostedOnceWithStrayCommentsInItsBody(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	pull := w.openPull()
	spec := github.ReviewSpec{Key: "r", CommitSHA: pull.View().HeadSHA, Body: "Summary", Comments: []job.ReviewComment{
		{Path: "sum.txt", Line: 1, Body: "Inside"}, {Path: "sum.txt", Line: 30, Body: "Outside"},
		{Path: "gone.txt", Body: "Whole file"},
	}}
	first := must(w.repo.EnsureReview(t.Context(), pull.Number, spec))(t)
	assert.Equal(t, first, must(w.repo.EnsureReview(t.Context(), pull.Number, spec))(t))
	require.Len(t, pull.Reviews(), 1)
	assert.Equal(t, github.ReviewCommented, first.State)
	assert.Contains(t, first.Body, "`sum.txt:30`\n\nOutside\n\n`gone.txt`\n\nWhole file")
	require.Len(t, pull.ReviewComments(), 1)
	assert.Equal(t, "Inside", pull.ReviewComments()[0].Body)
}

func TestAReviewCommentKeepsItsRange(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	pull := w.openPull()
	bothEnds := map[string]string{"sum.txt": "fixed\n" + strings.Repeat("line\n", 38) + "fixed\n"}
	must(w.remote.Push(w.maintainer, githubtest.Commit{Branch: branch, Files: bothEnds}))(t)
	must(w.repo.EnsureReview(t.Context(), pull.Number, github.ReviewSpec{Key: "r", Body: "Summary", Comments: []job.ReviewComment{
		{Path: "sum.txt", StartLine: 1, Line: 3, Body: "In one hunk"},
		{Path: "sum.txt", StartLine: 2, Line: 40, Body: "Across two"},
	}}))(t)
	posted := pull.ReviewComments()
	require.Len(t, posted, 1)
	assert.Equal(t, []int{1, 3}, []int{posted[0].StartLine, posted[0].Line})
	assert.Contains(t, pull.Reviews()[0].Body, "`sum.txt:2-40`\n\nAcross two")
}

func TestAReplyGoesOnceToTheTopOfItsThread(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	ctx, pull := t.Context(), w.openPull()
	inline := githubtest.InlineComment{Path: "sum.txt", Line: 1, Body: "Why?"}
	reviewer := w.server.CreateUser("reviewer", githubtest.RoleWrite)
	top := must(pull.Review(reviewer, githubtest.RequestChanges, "No", inline))(t).Comments[0]
	second := must(pull.Reply(w.maintainer, top.ID, "And this"))(t)
	reply := loseReply(w, "POST", "*/replies", func() (github.ReviewComment, error) {
		return w.repo.EnsureReply(ctx, pull.Number, second.ID, "round/1", "Done")
	})
	assert.Equal(t, top.ID, reply.ThreadID)
	assert.Len(t, pull.ReviewComments(), 3)
	assert.Equal(t, github.ReviewChangesRequested, must(w.repo.Reviews(ctx, pull.Number))(t)[0].State)
}

func TestParsePullURL(t *testing.T) {
	for _, tail := range []string{"", "/", "/files", "#issuecomment-1", "?w=1"} {
		got := must(github.ParsePullURL("https://git.example:8443/acme/a.b/pull/12" + tail))(t)
		assert.Equal(t, github.PullURL{WebURL: "https://git.example:8443", Owner: "acme", Name: "a.b", Number: 12}, got)
		assert.Equal(t, "https://git.example:8443/acme/a.b.git", got.GitURL())
	}
	for _, address := range []string{
		"proofs/a/pull/1", "file:///a/b/pull/1", "https://git.example/a/b/issues/1", "https://git.example/a/../pull/1",
		"https://git.example/a/b/pull/0", "https://user:secret@git.example/a/b/pull/1",
	} {
		_, err := github.ParsePullURL(address)
		assert.ErrorContains(t, err, "OWNER/REPO/pull/NUMBER", address)
	}
}
