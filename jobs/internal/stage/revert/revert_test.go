package revert_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage/publish"
	"github.com/errand-bot/errand/jobs/internal/stage/revert"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
)

// undoing returns an undo job that has come to its own step, on a thread that has published two files.
func undoing(t *testing.T, asked job.Undo) *stagetest.Job {
	j := stagetest.Checked(t, stagetest.Files{"a.txt": "a\n", "b.txt": "b\n"})
	require.NoError(t, j.Step(publish.Stage{Bases: upstream.Bases{Sandboxes: j.Sandboxes}}))
	for j.Live() {
		j.Done(nil)
	}
	history, err := j.Store.History(t.Context(), j.Thread.ID)
	require.NoError(t, err)
	plan, err := history.Plan(asked)
	require.NoError(t, err)
	j.Change(func(record *job.Record) { require.NoError(t, record.StartUndo(plan, job.Operator, job.Place{})) })
	require.NoError(t, j.Step(j.Prepare()))
	require.Equal(t, job.Revert, j.Job.Step)
	return j
}

func TestAnUndoTakesBackWhatItNames(t *testing.T) {
	for path, left := range map[string][]string{"": {"README.md"}, "a.txt": {"README.md", "b.txt"}} {
		j := undoing(t, job.Undo{Path: path})
		require.NoError(t, j.Step(revert.Stage{}))
		assert.Equal(t, job.Collect, j.Job.Step)
		paths, err := j.Repos[0].Paths(t.Context(), j.Job.Work[0].Checkpoint.Commit)
		require.NoError(t, err)
		assert.ElementsMatch(t, left, paths)
	}
}

func TestAnUndoOfNothingStops(t *testing.T) {
	j := undoing(t, job.Undo{Path: "README.md"})
	assert.Equal(t, job.CannotUndo, stagetest.Reason(t, j.Step(revert.Stage{})))
}

func TestALostBlobIsNoRefusal(t *testing.T) {
	j := undoing(t, job.Undo{})
	require.NoError(t, j.Blobs.Delete(t.Context(), j.Job.Work[0].Policy))
	clear(j.Repos)
	assert.True(t, failure.IsLost(j.Step(revert.Stage{})), "the runner can make it again")
}
