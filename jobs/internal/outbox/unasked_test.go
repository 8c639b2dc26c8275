package outbox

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

// automated starts an automation's job at the scene's place, and returns a function that changes it.
func (s *scene) automated(kind job.Kind, commit string) func(func(*job.Record) error) *job.Record {
	record := job.NewThread(s.place, time.Now().UTC())
	record.Thread.Detached = kind == job.CheckOnly
	record.Thread.Request = job.Request{Title: "Tidy up", Automation: "tidy"}
	by := &job.Automated{Name: "tidy", Occasion: "now", Commit: commit}
	require.NoError(s.T, record.Start(job.Order{Kind: kind, Cause: job.ByAutomation, Requester: "(automation tidy)", Automation: by, Place: s.place}))
	require.NoError(s.T, s.Store.Do(s.T.Context(), func(tx *store.Tx) error { return tx.Save(record) }))
	return func(change func(*job.Record) error) *job.Record {
		changed, err := s.Store.Update(s.T.Context(), record.Job.ID, change)
		require.NoError(s.T, err)
		return changed
	}
}

func TestACheckThatNobodyAskedForSpeaksOnlyInItsCheckRun(t *testing.T) {
	s := newScene(t)
	pull, place := s.OpenPull(s.Maintainer, "theirs", "")
	s.place = place
	change := s.automated(job.CheckOnly, pull.View().HeadSHA)
	s.drain()
	assert.Equal(t, "in_progress", pull.CheckRuns()[0].Status)
	change(threadtest.Fails)
	s.drain()
	require.Len(t, pull.CheckRuns(), 1)
	assert.Equal(t, "action_required", pull.CheckRuns()[0].Conclusion, "a required check must not pass for want of a run")
	assert.Empty(t, pull.Comments())
	assert.Empty(t, pull.Labels())
}

func TestAJobWithNoIssueOpensOneForItsQuestionOnce(t *testing.T) {
	s := newScene(t)
	s.place.Number = 0
	change := s.automated(job.Fix, "")
	change(threadtest.Asks)
	question := s.take(job.PostNotice)
	s.GitHub.FailAfterWrite(githubtest.Match{Method: http.MethodPost, Path: "*/issues"}, http.StatusBadGateway)
	require.ErrorAs(t, s.handle(question, 0), new(*store.Later))
	require.NoError(t, s.handle(question, 1))
	require.Len(t, s.Hosted.Issues(), 2)
	s.issue = s.Hosted.Issues()[1]
	s.place.Number = s.issue.Number
	assert.Equal(t, s.comments()[0].ID, s.job().Wait.Comment)
}

func TestANoticeWithAnIssueOfItsOwnIsOpenedOnce(t *testing.T) {
	s := newScene(t)
	notice := job.Notice{Topic: job.AboutMistakes, Lines: []string{"errand.yml:3: @everyone"}}
	effect := job.Effect{Key: "mistakes", Kind: job.OpenIssue, Place: job.Place{Repo: s.Repo}, Notice: &notice, Asked: time.Now()}
	require.NoError(t, s.handle(effect, 0))
	require.NoError(t, s.handle(effect, 1))
	require.Len(t, s.Hosted.Issues(), 2)
	assert.Contains(t, s.Hosted.Issues()[1].View().Body, "errand.yml:3: ")
	assert.NotContains(t, s.Hosted.Issues()[1].View().Body, "@everyone")
}
