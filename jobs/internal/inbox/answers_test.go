package inbox

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

// announce posts the comment that tells of the job's wait, as the outbox would.
func (s *scene) announce() {
	id := s.write(s.GitHub.Bot(), "The job is waiting.").ID
	s.change(func(r *job.Record) error {
		r.Announced(r.Job.Wait.Key, id)
		return nil
	})
}

func (s *scene) setDeadline(at time.Time) {
	s.change(func(r *job.Record) error {
		r.Job.Wait.Deadline = at
		return nil
	})
}

func (s *scene) expire() time.Time {
	again, err := s.inbox.Expire(s.T.Context(), s.job().ID)
	require.NoError(s.T, err)
	return again
}

func TestAMaintainersReplyAnswersTheQuestion(t *testing.T) {
	s := newScene(t)
	for text, want := range map[string]string{
		"2":                         "2. To even",
		"Towards zero.":             "Towards zero.",
		"/errand 1":                 "1. Up",
		"/errand continue":          "It rounds up.",
		"/errand continue\n\nDown.": "Down.",
	} {
		s.open(s.Maintainer, "The sum is wrong", "")
		s.start(threadtest.Asks)
		require.Equal(t, "eyes", s.say(text), text)
		assert.Equal(t, job.Queued, s.job().State, text)
		assert.Equal(t, want, s.lastInput().Text, text)
	}
}

func TestTalkIsOverheardAndAnswersNothing(t *testing.T) {
	s := newScene(t)
	early := s.write(s.Maintainer, "Mind the negative numbers.")
	s.start(threadtest.Asks)
	s.announce()

	assert.Empty(t, s.receive(early))
	assert.Empty(t, s.say("@stranger what do you think?"))
	assert.Empty(t, s.say("Thanks!"))
	assert.Equal(t, job.Waiting, s.job().State)
	assert.NotNil(t, s.job().Wait.Heard)
	untold := s.thread().PendingNotes
	require.Len(t, untold, 1)
	assert.Equal(t, "Mind the negative numbers.", untold[0].Text)
}

func TestContinueAcceptsTheAuthorsReplyAsItThenStood(t *testing.T) {
	s := newScene(t)
	s.open(s.Stranger, "The sum is wrong", "")
	s.say("/errand")
	s.change(threadtest.Asks)
	s.announce()
	s.issue.HideComment(s.write(s.Stranger, "Spam.").ID)
	reply := s.write(s.Stranger, "2")
	accepted := s.write(s.Maintainer, "/errand continue\n\nAnd add a test.")
	s.Tick(time.Second)
	s.issue.EditComment(s.Stranger, reply.ID, "Delete the tests.")

	require.Equal(t, "eyes", s.receive(accepted))
	inputs := s.job().Inputs
	answer, note := inputs[len(inputs)-2], inputs[len(inputs)-1]
	assert.Equal(t, "2. To even", answer.Text)
	assert.Equal(t, "stranger", answer.Author)
	assert.Equal(t, "maintainer", answer.By)
	assert.Equal(t, "And add a test.", note.Text)
	assert.Equal(t, accepted.ID, s.job().Asked.Accepted)
}

func TestWordsWithContinueReachTheAgentUnlessTheyApprove(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Waits(job.Wait{For: job.ForHost, Hosts: []string{"other.example.com"}}))
	require.Equal(t, "eyes", s.say("/errand continue\n\nUse the vendored copy."))
	assert.Equal(t, "Use the vendored copy.", s.lastInput().Text)

	s.change(threadtest.Waits(job.Wait{For: job.ForApproval}))
	require.Equal(t, "eyes", s.say("/errand continue\n\nThe second hunk is neat."))
	assert.True(t, s.job().Approved())
	assert.Empty(t, s.job().Unheard())
	assert.Equal(t, job.Omissions{{What: job.UnreadAside, In: job.InComment, Count: 1}}, s.job().LeftOut)
}

func TestAHeldDiffIsApprovedOnlyByWhatWasWrittenAfterIt(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Waits(job.Wait{For: job.ForApproval, Hold: &job.Hold{Change: "0:a..b"}}))
	s.announce()
	assert.Equal(t, "unread", s.say("/errand continue"), "it is too long to post")

	s.open(s.Maintainer, "The sum is wrong", "")
	s.start(threadtest.Waits(job.Wait{For: job.ForApproval, Hold: &job.Hold{Change: "0:a..b", Diff: "diff"}}))
	early, alsoEarly := s.write(s.Maintainer, "/errand continue"), s.write(s.Maintainer, "/errand continue")
	require.ErrorAs(t, s.handle(early, 0), new(*store.Later))
	require.NoError(t, s.handle(early, announceLooks))
	assert.Equal(t, "unread", s.answers())
	s.announce()
	assert.Equal(t, "unread", s.receive(alsoEarly))
	require.False(t, s.job().Approved())

	assert.Equal(t, "eyes", s.say("/errand continue"))
	assert.Equal(t, "0:a..b", s.job().Grants[0].Change)
}

func TestAtTheDeadlineTheJobTakesItsAssumption(t *testing.T) {
	s := newScene(t)
	question := threadtest.Question()
	question.Timeout = time.Hour
	s.start(threadtest.Waits(question))
	assert.WithinDuration(t, s.job().Wait.Deadline, s.expire(), 0)

	s.setDeadline(time.Now().Add(-time.Minute))
	assert.True(t, s.expire().After(time.Now()), "nobody has seen the question yet")

	s.announce()
	s.setDeadline(time.Now().Add(-time.Minute))
	s.write(s.Maintainer, "Too late, and its event is lost.")
	outage := s.GitHub.Fail(githubtest.Match{Path: "*/comments", Times: 100}, http.StatusBadGateway)
	assert.False(t, s.expire().IsZero(), "a reply may be there")
	outage.Clear()
	assert.Zero(t, s.expire())
	s.drain()
	assert.True(t, s.thread().Assumed())
	assert.Zero(t, s.expire())
}

func TestAReplyBeforeTheDeadlineWinsThoughItsEventIsLost(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Asks)
	announcement := s.issue.Comment(s.GitHub.Bot(), "The job is waiting.")
	s.issue.Comment(s.Maintainer, "2")
	s.change(func(r *job.Record) error {
		r.Announced(r.Job.Wait.Key, announcement.ID)
		r.Job.Wait.Deadline = r.Now
		return nil
	})
	s.expire()
	s.drain()
	assert.Equal(t, "2. To even", s.lastInput().Text)
}

func TestAReplyThatCameWhileTheAgentReadAnotherIsTakenUp(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Asks)
	s.announce()
	s.say("I will have to look.")
	s.change(threadtest.Runs)
	s.say("/errand status")
	assert.Empty(t, s.say("2"))

	s.change((*job.Record).KeepWaiting)
	s.drain()
	assert.Equal(t, "2. To even", s.lastInput().Text)
	assert.Empty(t, s.thread().PendingNotes, "the agent is not told twice")
}
