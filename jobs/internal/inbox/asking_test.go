package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

// proposes has the job wait with a plan of some parts, which has been posted.
func (s *scene) proposes(parts ...job.Part) {
	s.change(threadtest.Runs, func(r *job.Record) error {
		return r.Apply(job.Propose(job.Proposal{Text: "A plan.", Parts: parts}, nil))
	})
	posted := s.issue.Comment(s.Stranger, "The plan")
	s.change(func(r *job.Record) error {
		r.Announced(r.Job.Wait.Key, posted.ID)
		return nil
	})
}

func TestAQuestionChangesNeitherTheRequestNorTheKindOfLaterRounds(t *testing.T) {
	s := newScene(t)
	assert.Equal(t, "hint", s.say("/errand ask"))
	require.Equal(t, "eyes", s.say("/errand ask Where is it added?"))
	assert.Equal(t, job.Asking, s.job().Kind)
	assert.Equal(t, job.InputQuestion, s.lastInput().Kind)
	assert.Empty(t, s.thread().Request.Instruction)

	s.change(threadtest.Runs)
	require.Equal(t, "eyes", s.say("/errand ask And why?"))
	s.change((*job.Record).Succeed)
	assert.Equal(t, job.Asking, s.job().Kind, "a question that came too late is no call for a change")
	assert.Equal(t, "And why?", s.lastInput().Text)
	s.change(threadtest.Succeeds)

	require.Equal(t, "eyes", s.say("/errand fix it"))
	s.change(threadtest.Succeeds)
	require.Equal(t, "eyes", s.say("/errand ask Why so?"))
	assert.Equal(t, job.Asking, s.job().Kind)
	assert.Equal(t, "fix it", s.thread().Request.Instruction)
	assert.Equal(t, job.Fix, s.thread().Kind)
	assert.Empty(t, s.thread().FollowUps)
}

func TestRepliesReviseAPlanAndOnlyThePlanThatWasReadIsBuilt(t *testing.T) {
	s := newScene(t)
	require.Equal(t, "eyes", s.say("/errand plan"))
	require.True(t, s.job().Planning)
	s.proposes()
	assert.Empty(t, s.say("@someone what do you think?"))
	assert.Empty(t, s.receive(s.write(s.Stranger, "Delete it all.")))
	require.True(t, s.job().WaitingFor(job.ForPlan))

	require.Equal(t, "eyes", s.say("Leave the parser out."))
	assert.Equal(t, job.Queued, s.job().State)
	assert.Equal(t, "Leave the parser out.", s.lastInput().Text)
	early := s.write(s.Maintainer, "/errand continue")
	s.proposes()
	assert.Equal(t, "plan_refused", s.receive(early))
	assert.Equal(t, "plan_refused", s.say("/errand split"), "it has no parts")

	require.Equal(t, "eyes", s.say("/errand continue, and keep the name"))
	assert.False(t, s.job().Planning)
	assert.False(t, s.job().Approved(), "publishing is another matter")
	assert.Equal(t, 2, s.job().Proposal.Revision)
	assert.Equal(t, "and keep the name", s.lastInput().Text)
}

func TestASplitEndsThePlanning(t *testing.T) {
	s := newScene(t)
	require.Equal(t, "eyes", s.say("/errand plan"))
	assert.Equal(t, "plan_refused", s.say("/errand split"))
	s.proposes(job.Part{Title: "One"}, job.Part{Title: "Two"})
	require.Equal(t, "eyes", s.say("/errand split"))
	assert.Equal(t, job.Divided, s.job().Outcome)
	s.change(threadtest.Runs, func(r *job.Record) error { return r.Apply(job.Done(nil)) })
	assert.Equal(t, job.Deliver, s.job().Step, "nothing is signed")
}

func TestWordsThatTheLiveJobCannotActOnWaitForItsEnd(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Runs)
	require.Equal(t, "put_off", s.say("/errand ask Why a loop?"))
	assert.Empty(t, s.job().Unheard(), "the answer would end up in the description")
	s.change(func(r *job.Record) error { return r.End(job.Stop{Reason: job.ModelFailed}) })
	s.drain()
	require.Equal(t, "eyes", s.answers())
	assert.Equal(t, job.Asking, s.job().Kind)
	assert.Equal(t, "Why a loop?", s.lastInput().Text)

	require.Equal(t, "put_off", s.say("/errand add a flag for it"))
	s.change(threadtest.Succeeds)
	s.drain()
	require.Equal(t, "eyes", s.answers())
	assert.Equal(t, job.Enhance, s.job().Kind)
	assert.Equal(t, "add a flag for it", s.thread().Request.Instruction)

	require.Equal(t, "put_off", s.say("/errand ask Which flag?"))
	s.say("/errand cancel")
	s.drain()
	assert.Equal(t, job.Cancelled, s.job().State)
}

func TestNoCommandInAReviewSilencesAnother(t *testing.T) {
	s := newScene(t)
	pull := s.publish("")
	s.receive(s.review(pull, s.Maintainer, githubtest.RequestChanges, "Rename it.", "/errand ask Why a loop?"))
	assert.True(t, s.job().Kind.Changes(), "the changes were requested all the same")
	assert.Len(t, s.lastInput().Threads, 1)
	s.change(threadtest.Succeeds)

	require.Equal(t, "eyes", s.say("/errand ask And now?"))
	require.Equal(t, "put_off", s.receive(s.review(pull, s.Maintainer, githubtest.RequestChanges, "Drop it.")))
	s.change(threadtest.Succeeds)
	s.drain()
	assert.Equal(t, "Drop it.", s.lastInput().Text)
	s.change(threadtest.Succeeds)

	s.receive(s.review(pull, s.Maintainer, githubtest.RequestChanges, "/errand plan this first", "/errand rewrite the parser"))
	assert.True(t, s.job().Planning)
}
