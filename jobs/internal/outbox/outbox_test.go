package outbox

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// scene is an outbox with a thread, whose origin is at place.
type scene struct {
	*threadtest.World
	outbox *Outbox
	key    *proof.Key
	issue  *githubtest.Issue
	place  job.Place
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{World: threadtest.New(t)}
	s.issue, s.place = s.OpenIssue()
	blobs, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	s.key, err = proof.LoadOrCreateKey(filepath.Join(t.TempDir(), "key.pem"))
	require.NoError(t, err)
	s.outbox = &Outbox{
		Store: s.Store, Blobs: blobs, GitHub: s.App, Log: slog.New(slog.DiscardHandler),
		Keys: func() ([]proof.PublicKey, error) { return []proof.PublicKey{s.key.Public()}, nil },
	}
	return s
}

func (s *scene) job() *job.Job { return s.At(s.place).Job }

// drain makes all of the thread's effects, none of which may have to wait.
func (s *scene) drain() {
	s.T.Helper()
	again, err := s.outbox.Drain(s.T.Context(), s.place.Key())
	require.NoError(s.T, err)
	require.Zero(s.T, again)
}

// take empties the outbox, and returns its last effect of a kind.
func (s *scene) take(kind job.EffectKind) (last job.Effect) {
	for _, effect := range s.TakeEffects(s.place) {
		if effect.Kind == kind {
			last = effect
		}
	}
	require.Equal(s.T, kind, last.Kind)
	return last
}

// handle makes an effect that has been tried before, without the pauses.
func (s *scene) handle(effect job.Effect, attempts int) error {
	return s.outbox.handle(s.T.Context(), store.Mail[job.Effect]{Content: effect, Attempts: attempts})
}

func (s *scene) comments() []githubtest.Comment { return s.issue.CommentsBy(s.GitHub.Bot()) }

func TestOneCommentAndOneLabelShowTheJobAsItIsNow(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix, threadtest.Runs)
	s.drain()
	require.Len(t, s.comments(), 1)
	assert.Empty(t, s.comments()[0].Earlier, "a backlog costs one write")
	assert.Equal(t, []string{"errand:working"}, s.issue.Labels())

	s.Change(s.place, threadtest.Fails)
	s.drain()
	comments := s.comments()
	require.Len(t, comments, 2)
	assert.Len(t, comments[0].Earlier, 1)
	assert.Contains(t, comments[1].Body, "@maintainer")
	assert.Equal(t, []string{"errand:failed"}, s.issue.Labels())
}

func TestAReactionGoesOnTheCommentOrTheIssue(t *testing.T) {
	s := newScene(t)
	comment := s.issue.Comment(s.Maintainer, "/errand")
	require.NoError(t, s.handle(job.Effect{Kind: job.React, Place: s.place, Comment: comment.ID}, 0))
	assert.Len(t, s.issue.Comments()[0].Reactions, 1)
	assert.Empty(t, s.issue.View().Reactions)
	require.NoError(t, s.handle(job.Effect{Kind: job.React, Place: s.place}, 0))
	assert.Len(t, s.issue.View().Reactions, 1)
}

func TestAnOutageDelaysANoticeForLongerThanAReaction(t *testing.T) {
	s := newScene(t)
	s.GitHub.Fail(githubtest.Match{Method: http.MethodPost, Path: "*/issues/*", Times: 100}, http.StatusBadGateway)
	reaction, notice := job.Effect{Kind: job.React, Place: s.place}, job.Notice{Topic: job.AboutHelp}.Effect("help", s.place)

	assert.ErrorAs(t, s.handle(reaction, 0), new(*store.Later))
	assert.NoError(t, s.handle(reaction, bestEffortAttempts))
	assert.ErrorAs(t, s.handle(notice, bestEffortAttempts), new(*store.Later))
}

func TestANoticeWhoseReplyIsLostIsPostedOnce(t *testing.T) {
	s := newScene(t)
	notice := job.Notice{Topic: job.AboutHelp}.Effect("help", s.place)
	lost := s.GitHub.FailAfterWrite(githubtest.Match{Method: http.MethodPost, Path: "*/comments"}, http.StatusBadGateway)
	require.ErrorAs(t, s.handle(notice, 0), new(*store.Later))
	require.Equal(t, 1, lost.Hits())
	require.NoError(t, s.handle(notice, 1))
	assert.Len(t, s.comments(), 1)
}

func TestAQuestionIsOfferedUntilALockIsLifted(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix, threadtest.Asks)
	question := s.take(job.PostNotice)
	s.issue.Lock(s.Maintainer)
	require.NoError(t, s.handle(job.Effect{Kind: job.ShowStatus, Place: s.place, JobID: s.job().ID}, 0))
	assert.Equal(t, []string{"errand:waiting"}, s.issue.Labels())
	require.ErrorAs(t, s.handle(question, bestEffortAttempts), new(*store.Later))
	require.Zero(t, s.job().Wait.Comment)

	s.issue.Unlock(s.Maintainer)
	require.NoError(t, s.handle(question, bestEffortAttempts+1))
	asked := s.comments()[0]
	assert.Contains(t, asked.Body, "Which way should it round?")
	assert.Equal(t, asked.ID, s.job().Wait.Comment)
}

func TestAHeldDiffComesBeforeTheRequestToApproveIt(t *testing.T) {
	s := newScene(t)
	hold := &job.Hold{Diff: "diff", Outsiders: []string{"stranger"}}
	s.Start(s.place, job.Fix, threadtest.Waits(job.Wait{For: job.ForApproval, Hold: hold}))
	request := s.take(job.PostNotice)
	require.ErrorContains(t, s.handle(request, 0), "read the held diff")
	require.Empty(t, s.comments())

	require.NoError(t, blob.WriteJSON(t.Context(), s.outbox.Blobs, hold.Diff, []job.DiffPart{{Text: "+first\n"}, {Text: "+second\n"}}))
	require.NoError(t, s.handle(request, 1))
	comments := s.comments()
	require.Len(t, comments, 3)
	assert.Contains(t, comments[0].Body, "+first")
	assert.Contains(t, comments[1].Body, "+second")
	assert.Equal(t, comments[2].ID, s.job().Wait.Comment)

	request.Key, request.Withdraws = "withdrawal", request.Key
	require.NoError(t, s.handle(request, 0))
	require.Len(t, s.comments(), 3)
	assert.Contains(t, s.comments()[2].Body, "Out of date")
}
