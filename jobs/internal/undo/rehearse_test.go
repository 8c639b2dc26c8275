package undo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stage/publish"
	"github.com/errand-bot/errand/jobs/internal/stage/revert"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/undo"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func publishAndEnd(t *testing.T, j *stagetest.Job) {
	require.NoError(t, j.Step(publish.Stage{Bases: upstream.Bases{Sandboxes: j.Sandboxes}}))
	for j.Live() {
		j.Done(nil)
	}
}

func ask(t *testing.T, j *stagetest.Job, asked job.Undo) error {
	return undo.Planner{Env: j.Env}.Undo(t.Context(), j.Thread.ID, asked, job.Operator, job.Place{},
		func(_ string, change func(*job.Record) error) error { return j.Update(t.Context(), change) })
}

func history(t *testing.T, j *stagetest.Job) job.History {
	all, err := j.Store.History(t.Context(), j.Thread.ID)
	require.NoError(t, err)
	return all
}

func TestAnUndoThatWouldChangeNothingStartsNoJob(t *testing.T) {
	j := stagetest.Checked(t, stagetest.Files{"docs/a.txt": "a\n", "b.txt": "b\n"})
	publishAndEnd(t, j)
	first := j.Job.ID
	for _, mistyped := range []string{"b.txtt", "doc", "a.txt", "README.md", "other:b.txt"} {
		assert.ErrorContains(t, ask(t, j, job.Undo{Path: mistyped}), "nothing to undo in that file", mistyped)
	}
	require.Len(t, history(t, j).Jobs, 1)

	require.NoError(t, ask(t, j, job.Undo{Path: "./docs/"}))
	require.NoError(t, j.Step(j.Prepare()))
	require.NoError(t, j.Step(revert.Stage{}))
	assert.True(t, history(t, j).UndoPending(j.Job.ID), "were it cancelled now, the branch would still have the folder")
	require.NoError(t, j.Step(collect.Stage{}))
	j.Done(func(record *job.Record) { record.Job.Work[0].Checked = &job.Checked{Verdict: proof.Unverified} })
	publishAndEnd(t, j)
	assert.False(t, history(t, j).UndoPending(j.Job.ID))
	assert.False(t, history(t, j).UndoPending(first))

	assert.ErrorContains(t, ask(t, j, job.Undo{Path: "docs"}), "nothing to undo", "it has been undone already")
	assert.ErrorContains(t, ask(t, j, job.Undo{Job: first, Path: "docs"}), "nothing to undo")
	assert.NoError(t, ask(t, j, job.Undo{Job: j.Job.ID}), "an undo can be undone")
}
