package outbox

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAnAnswerIsOneCommentWithNoVerdict(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Asking, func(r *job.Record) error {
		r.Job.Claims.Summary = "It rounds down."
		return nil
	})
	s.deliver(job.Answered, job.Work{Head: "1111111"})
	s.drain()
	assert.Equal(t, job.Succeeded, s.job().State)
	require.Len(t, s.comments(), 2)
	assert.Contains(t, s.comments()[1].Body, "It rounds down.")
	assert.Empty(t, s.Hosted.CheckRuns())
}

func TestAQuestionOnTheDiffIsAnsweredInItsThreadWhileThatIsThere(t *testing.T) {
	s := newScene(t)
	var pull *githubtest.Pull
	pull, s.place = s.OpenPull(s.Maintainer, "mine", "")
	review, err := pull.Review(s.Maintainer, githubtest.CommentOnly, "", githubtest.InlineComment{Path: "sum.go", Line: 2, Body: "/errand ask Why?"})
	require.NoError(t, err)
	s.Start(s.place, job.Asking, threadtest.Succeeds)
	const gone = 999_999
	for _, thread := range []int64{review.Comments[0].ID, gone} {
		s.Change(s.place, threadtest.Starts(job.Asking, s.place), func(r *job.Record) error {
			r.Job.Claims.Summary = "For speed."
			return r.Instruct(job.Input{Kind: job.InputQuestion, By: "maintainer", Threads: []job.ReviewThread{{ID: thread}}})
		})
		s.deliver(job.Answered, job.Work{})
		s.drain()
		require.Len(t, pull.ReviewComments(), 2)
		assert.Contains(t, pull.ReviewComments()[1].Body, "For speed.")
		assert.Equal(t, thread == gone, slices.ContainsFunc(pull.Comments(), func(c githubtest.Comment) bool { return strings.Contains(c.Body, "For speed.") }))
	}
}

func TestSuggestionsAreOneReviewAndNoCheckRun(t *testing.T) {
	s := newScene(t)
	var pull *githubtest.Pull
	pull, s.place = s.OpenPull(s.Maintainer, "mine", "")
	s.Start(s.place, job.Fix)
	work := s.sign("2222222222222222222222222222222222222222", proven)
	work.Start = pull.View().HeadSHA
	work.Suggestions = []job.Suggestion{{Path: "sum.go", First: 1, Last: 2, Lines: "package add\n"}}
	s.deliver(job.Suggested, work)
	s.drain()
	require.Len(t, pull.Reviews(), 1)
	review := pull.Reviews()[0]
	assert.Contains(t, review.Body, proven.Reason)
	require.Len(t, review.Comments, 1)
	assert.Equal(t, "```suggestion\npackage add\n```", review.Comments[0].Body)
	assert.Equal(t, 1, review.Comments[0].StartLine)
	assert.Empty(t, pull.CheckRuns(), "the head is not what was checked")
}

func TestEachSubIssueIsOpenedOnceThoughAReplyIsLost(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix, func(r *job.Record) error {
		r.Job.Proposal = &job.Proposal{SplitAt: r.Now, Parts: []job.Part{{Title: "Store it"}, {Title: "Show it"}}}
		return nil
	})
	s.deliver(job.Divided, job.Work{})
	publish := s.take(job.PublishWork)
	s.GitHub.FailAfterWrite(githubtest.Match{Method: http.MethodPost, Path: "*/issues"}, http.StatusBadGateway)
	require.Error(t, s.handle(publish, 0))
	require.NoError(t, s.handle(publish, 1))

	assert.Equal(t, job.Succeeded, s.job().State)
	assert.Len(t, s.Hosted.Issues(), 3)
	require.Len(t, s.issue.SubIssues(), 2)
	assert.Equal(t, "Show it", s.issue.SubIssues()[1].View().Title)
	assert.Contains(t, s.comments()[0].Body, "1. #2\n2. #3")
}
