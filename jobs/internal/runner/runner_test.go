package runner_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/runner"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

type stageFunc func(context.Context, *stage.Run) (job.Result, error)

func (f stageFunc) Run(ctx context.Context, r *stage.Run) (job.Result, error) { return f(ctx, r) }

// loop returns a runner for a job, whose every stage is each.
func loop(t *testing.T, j *stagetest.Job, each stageFunc) *runner.Runner {
	stages := map[job.Step]stage.Stage{}
	for _, step := range j.Job.Kind.Spec().Steps {
		stages[step] = each
	}
	env := j.Env
	env.Scratch = t.TempDir()
	return &runner.Runner{
		Env: env, Sandboxes: j.Provider, ShedSpares: func(context.Context) {},
		Stages: func(*provision.Sandboxes) map[job.Step]stage.Stage { return stages },
	}
}

func stored(t *testing.T, j *stagetest.Job) *job.Job {
	record, err := j.Store.Job(t.Context(), j.Job.ID)
	require.NoError(t, err)
	return record.Job
}

// resume gives a job to such a runner. It returns the job as that leaves it, and when to run it again.
func resume(t *testing.T, j *stagetest.Job, each stageFunc) (*job.Job, time.Time) {
	again, err := loop(t, j, each).Run(t.Context(), j.Job.ID, nil)
	require.NoError(t, err)
	return stored(t, j), again
}

// run is resume for a new job.
func run(t *testing.T, kind job.Kind, each stageFunc) (*job.Job, time.Time) {
	return resume(t, stagetest.New(t, kind, nil), each)
}

func TestEachKindPassesItsSteps(t *testing.T) {
	const change = "prepare agent collect check review push clean-up sign deliver"
	want := map[job.Kind]string{
		job.Fix: change, job.Enhance: change, job.Coverage: change, job.Security: change,
		job.Review:    "prepare agent push clean-up deliver",
		job.Asking:    "prepare agent push clean-up deliver",
		job.Reproduce: "prepare agent collect check push clean-up sign deliver",
		job.CheckOnly: "prepare check push clean-up sign deliver",
		job.Undoing:   "prepare undo collect check push clean-up sign deliver",
	}
	for _, kind := range job.Kinds() {
		var passed []string
		ended, again := run(t, kind, func(_ context.Context, r *stage.Run) (job.Result, error) {
			passed = append(passed, string(r.Job.Step))
			return job.Done(nil), nil
		})
		assert.Equal(t, want[kind], strings.Join(passed, " "), kind)
		assert.Equal(t, job.Succeeded, ended.State)
		assert.Zero(t, again)
	}
}

func TestWhatBecomesOfAStagesEnd(t *testing.T) {
	for name, c := range map[string]struct {
		result  job.Result
		err     error
		state   job.State
		retried bool
	}{
		"a wait frees the worker":          {result: job.Await(job.Wait{For: job.ForApproval}), state: job.Waiting},
		"a stop ends the job":              {err: &job.Stop{Reason: job.BadPolicy}, state: job.Failed},
		"a refusal by git ends the job":    {err: worktree.ErrRefused, state: job.Failed},
		"a transient error is tried again": {err: worktree.ErrTemporary, state: job.Running, retried: true},
		"an unknown error is tried again":  {err: errors.New("odd"), state: job.Running, retried: true},
		"no stage skips ahead":             {result: job.Back(job.Push, nil), state: job.Running, retried: true},
	} {
		t.Run(name, func(t *testing.T) {
			ended, again := run(t, job.Fix, func(context.Context, *stage.Run) (job.Result, error) { return c.result, c.err })
			assert.Equal(t, c.state, ended.State)
			assert.Equal(t, job.Prepare, ended.Step)
			assert.Equal(t, c.retried, !again.IsZero())
		})
	}
}

func TestAStageThatNeverMovesTheJobDoesNotRunForEver(t *testing.T) {
	ended, _ := run(t, job.Fix, func(context.Context, *stage.Run) (job.Result, error) { return job.Result{}, nil })
	require.Equal(t, job.Failed, ended.State)
	assert.Contains(t, ended.Stop.Detail, "never ended")
}

func TestACancelInterruptsTheStage(t *testing.T) {
	ended, _ := run(t, job.Fix, func(ctx context.Context, r *stage.Run) (job.Result, error) {
		_, err := r.Store.Update(ctx, r.Job.ID, func(record *job.Record) error { return record.Cancel(job.Stop{Reason: job.CancelAsked}) })
		require.NoError(t, err)
		<-ctx.Done()
		assert.ErrorIs(t, context.Cause(ctx), stage.ErrStopAsked)
		return job.Result{}, context.Cause(ctx)
	})
	assert.Equal(t, job.Cancelled, ended.State)
}
