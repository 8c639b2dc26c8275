package outbox

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

func TestPublishingOutlastsAPushThatTheAPIHasNotSeen(t *testing.T) {
	s := newScene(t)
	s.Start(s.place, job.Fix)
	s.deliverChange("// first", proven)
	s.Change(s.place, func(r *job.Record) error { r.Job.BranchesRechecked = true; return nil })
	publish := s.take(job.PublishWork)
	s.GitHub.LagPushes(3)
	for attempts := range 6 {
		require.ErrorAs(t, s.handle(publish, attempts), new(*store.Later))
	}
	require.NoError(t, s.handle(publish, 6))
	assert.Equal(t, job.Succeeded, s.job().State)
	assert.Len(t, s.Hosted.Pulls()[0].CheckRuns(), 1)
}

func TestANoticeThatGitHubRefusesGivesWayToPlainWords(t *testing.T) {
	s := newScene(t)
	s.GitHub.Fail(githubtest.Match{Method: http.MethodPost, Path: "*/comments"}, http.StatusUnprocessableEntity)
	require.NoError(t, s.handle(job.Notice{Topic: job.AboutHelp, To: "maintainer"}.Effect("reply", s.place), 0))
	s.drain()
	comments := s.issue.Comments()
	require.Len(t, comments, 1)
	assert.Contains(t, comments[0].Body, "could not post it")
}
