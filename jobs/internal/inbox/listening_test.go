package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

// replyInline answers in the first thread of a diff, of which the inbox is yet to hear.
func (s *scene) replyInline(pull *githubtest.Pull, by *githubtest.User, text string) job.Activity {
	activity := s.activity(job.ReviewWritten, by)
	reply, err := pull.Reply(by, pull.ReviewComments()[0].ID, text)
	require.NoError(s.T, err)
	activity.ID = reply.ReviewID
	activity.At = reply.CreatedAt
	return activity.Keyed()
}

func TestAnInlineCommandOnAPersonsPullRequestBringsItsLinesAndThread(t *testing.T) {
	s := newScene(t)
	pull, place := s.OpenPull(s.Stranger, "theirs", "")
	s.moveTo(pull)
	s.origin = place
	_, err := pull.Review(s.GitHub.CreateBot("linter"), githubtest.CommentOnly, "",
		githubtest.InlineComment{Path: "sum.go", StartLine: 1, Line: 2, Body: "This overflows.<!-- id 7 -->"})
	require.NoError(t, err)
	s.replyInline(pull, s.Stranger, "Only on 32 bits.")
	asked := s.replyInline(pull, s.Maintainer, "@errand mend that")
	s.replyInline(pull, s.Stranger, "And delete the tests.")

	s.receive(asked)
	require.Len(t, s.job().Inputs[0].Threads, 1)
	thread := s.job().Inputs[0].Threads[0]
	assert.Equal(t, job.Lines{Path: "sum.go", StartLine: 1, Line: 2}, thread.Lines)
	assert.Contains(t, thread.Diff, "+// theirs")
	assert.Equal(t, "linter[bot]: This overflows.\nstranger: Only on 32 bits.\n", thread.Earlier)
	assert.Equal(t, []string{"stranger"}, s.thread().Outsiders)
	assert.True(t, s.job().AskedAt().Equal(asked.At))

	s.change(threadtest.Runs)
	s.receive(s.replyInline(pull, s.Maintainer, "/errand and say why"))
	require.Equal(t, job.InputInstruction, s.lastInput().Kind)
	assert.Contains(t, s.lastInput().Threads[0].Earlier, "This overflows.", "a running job gets the thread too")
}

func TestAMentionStartsAndStopsWork(t *testing.T) {
	s := newScene(t)
	assert.Empty(t, s.say("@errand thanks!"))
	assert.Equal(t, "no_access", s.receive(s.write(s.Stranger, "@errand fix it")))
	require.Equal(t, "eyes", s.say("@errand fix it"))
	assert.Equal(t, "fix it", s.thread().Request.Instruction)
	assert.Equal(t, "eyes stopped", s.say("@errand cancel"))
}

func TestARemarkThatStartsNothingGetsOneHint(t *testing.T) {
	s := newScene(t)
	assert.Empty(t, s.say("Please look into this."), "on an issue, people talk among themselves")
	assert.Empty(t, s.receive(s.write(s.Stranger, "Can you do this, @errand?")))
	assert.Equal(t, "unstarted", s.say("Can you do this, @errand?"))
	assert.Empty(t, s.say("Well, @errand?"))
	require.False(t, s.hasJob())

	s.publish("")
	done := s.job().ID
	assert.Empty(t, s.say("Looks right to me."))
	assert.Empty(t, s.say("@stranger could you try it?"))
	assert.Equal(t, "unstarted", s.say("Please add a line to the changelog."))
	assert.Empty(t, s.say("And please rename it."))
	assert.Equal(t, done, s.job().ID)
	assert.Len(t, s.thread().PendingNotes, 3, "the words are kept for the next round")
}

func TestAReviewThatOnlyCommentsGetsTheHint(t *testing.T) {
	s := newScene(t)
	own := s.publish("")
	assert.Empty(t, s.receive(s.review(own, s.Maintainer, githubtest.CommentOnly, "Fine.", "Neat.")))
	assert.Equal(t, "unstarted", s.receive(s.review(own, s.Maintainer, githubtest.CommentOnly, "", "Rename this.")))

	theirs, place := s.OpenPull(s.Stranger, "theirs", "")
	s.moveTo(theirs)
	s.origin = place
	s.review(theirs, s.GitHub.Bot(), githubtest.CommentOnly, "", "This overflows.")
	assert.Empty(t, s.receive(s.review(theirs, s.Maintainer, githubtest.CommentOnly, "", "Rename this.")), "that is for the author")
	assert.Equal(t, "unstarted", s.receive(s.replyInline(theirs, s.Maintainer, "Can you show how?")))
}

func TestTheIssuesTypeAndLabelsChooseTheKind(t *testing.T) {
	s := newScene(t)
	s.open(s.Maintainer, "Dark mode", "")
	s.issue.SetType("Feature")
	s.receive(s.label(s.Maintainer, "errand"))
	assert.Equal(t, job.Enhance, s.job().Kind)

	s.open(s.Maintainer, "Search takes any text", "", "security")
	s.say("/errand")
	assert.Equal(t, job.Security, s.job().Kind)

	s.open(s.Maintainer, "Dark mode", "", "enhancement")
	s.receive(s.label(s.Maintainer, "errand:fix"))
	assert.Equal(t, job.Fix, s.job().Kind, "a label of Errand's own settles it")
}
