package runner_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/settings"
)

// failing is a stage that opens the job's repository, as most do, and then fails.
func failing(cause error) stageFunc {
	return func(ctx context.Context, r *stage.Run) (job.Result, error) {
		for _, work := range r.Job.Work {
			if _, err := r.RepoOf(ctx, work); err != nil {
				return job.Result{}, err
			}
		}
		return job.Result{}, cause
	}
}

func notReached(t *testing.T) stageFunc {
	return func(_ context.Context, r *stage.Run) (job.Result, error) {
		t.Errorf("the step %s was run", r.Job.Step)
		return job.Result{}, nil
	}
}

func TestWaitingOutARateLimitUsesNoAttempt(t *testing.T) {
	reset := time.Now().Add(time.Hour)
	now, again := run(t, job.Fix, failing(&github.Error{Kind: github.ErrRateLimited, RetryAt: reset}))
	assert.Equal(t, reset, again)
	assert.Equal(t, job.Running, now.State)
	assert.Zero(t, now.Attempts)
}

func TestAnUnknownErrorEndsTheJobAfterAFewAttemptsAndIsNotQuoted(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	for attempt := 1; attempt <= failure.FewAttempts; attempt++ {
		_, again := resume(t, j, failing(errors.New("a private path")))
		require.Equal(t, attempt == failure.FewAttempts, again.IsZero())
	}
	ended, again := resume(t, j, notReached(t))
	assert.Zero(t, again)
	assert.Equal(t, &job.Stop{Reason: job.Internal, Detail: `The step "agent" failed.`}, ended.Stop)
}

func TestAWorkerThatHasLostItsLeaseLeavesTheJobAlone(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	_, err := loop(t, j, failing(queue.ErrLeaseLost)).Run(t.Context(), j.Job.ID, nil)
	require.ErrorIs(t, err, queue.ErrLeaseLost)
	assert.Equal(t, job.Running, stored(t, j).State)
}

func TestAServerThatStopsDoesNotFailTheJob(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	ctx, stop := context.WithCancel(t.Context())
	_, err := loop(t, j, func(context.Context, *stage.Run) (job.Result, error) {
		stop()
		return job.Result{}, &job.Stop{Reason: job.SandboxFailed}
	}).Run(ctx, j.Job.ID, nil)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, job.Running, stored(t, j).State)
}

func TestALostBlobIsMadeAgain(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	require.NoError(t, j.Blobs.Delete(t.Context(), j.Job.Work[0].Policy))
	now, again := resume(t, j, notReached(t))
	assert.NotZero(t, again)
	assert.Equal(t, 1, now.Recoveries)
	ended, _ := resume(t, j, failing(&job.Stop{Reason: job.SetupFailed}))
	assert.Equal(t, job.SetupFailed, ended.Stop.Reason, "the stage could read the policy")
}

func TestABaseThatWasRenamedIsFollowed(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Git("branch", "--move", "trunk")
	now, again := resume(t, j, failing(&job.Stop{Reason: job.NoBranch}))
	assert.NotZero(t, again)
	assert.Equal(t, job.Running, now.State)
	record, err := j.Store.Job(t.Context(), j.Job.ID)
	require.NoError(t, err)
	assert.Equal(t, "trunk", record.Thread.Targets[0].Base)
}

func TestAFailureOverADamagedMirrorIsTriedAgain(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Change(func(record *job.Record) { record.Job.Attempts = failure.FewAttempts })
	now, again := resume(t, j, func(ctx context.Context, r *stage.Run) (job.Result, error) {
		require.NoError(t, os.RemoveAll(j.Env.Mirrors))
		return failing(errors.New("bad object"))(ctx, r)
	})
	assert.NotZero(t, again)
	assert.Equal(t, job.Running, now.State)
}

func TestNoStepStartsUnderAProfileThatNoLongerHolds(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(*threadtest.World, *stagetest.Job)
		want   job.Reason
	}{
		"it was removed": {func(_ *threadtest.World, j *stagetest.Job) {
			j.Change(func(record *job.Record) { record.Job.Profile = "gone" })
		}, job.NoProfile},
		"the repository became public": {func(w *threadtest.World, j *stagetest.Job) {
			j.Env.Settings.PublicProfile = "public"
			w.Hosted.SetPrivate(false)
		}, job.NoProfile},
		"its model's key was removed": {func(_ *threadtest.World, j *stagetest.Job) {
			j.Profile().Gateway = new(model.Gateway)
			j.Profile().ModelKey = settings.Credential{Name: "gone"}
		}, job.NoCredential},
	} {
		t.Run(name, func(t *testing.T) {
			w := threadtest.New(t)
			_, place := w.OpenIssue()
			j := stagetest.OnGitHub(w, job.Fix, place)
			require.NoError(t, j.Step(j.Prepare()))
			c.happen(w, j)
			ended, _ := resume(t, j, notReached(t))
			require.Equal(t, job.Failed, ended.State)
			assert.Equal(t, c.want, ended.Stop.Reason)
		})
	}
}
