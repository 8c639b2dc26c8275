package prepare_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAFixStartsFromTheTestThatReproducedItsBug(t *testing.T) {
	const patch = "diff --git a/test.sh b/test.sh\n--- a/test.sh\n+++ b/test.sh\n@@ -1 +1,2 @@\n old\n+new\n"
	for present, want := range map[string]job.InputKind{"old\n": job.NoteReproduced, "rewritten\n": job.NoteReproducedEarlier} {
		j := stagetest.New(t, job.Fix, stagetest.Files{"test.sh": present})
		require.NoError(t, blob.Write(t.Context(), j.Blobs, "kept.patch", []byte(patch)))
		j.Change(func(r *job.Record) { r.Thread.Reproduction = &job.Reproduction{Patch: "kept.patch"} })
		require.NoError(t, j.Step(j.Prepare()))
		assert.Equal(t, want == job.NoteReproduced, j.Job.Work[0].Checkpoint != nil)
		require.Len(t, j.Thread.PendingNotes, 1)
		assert.Equal(t, want, j.Thread.PendingNotes[0].Kind)
	}
}

func TestAJobWhoseAutomationHasGoneIsCancelled(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Change(func(r *job.Record) {
		r.Job.Cause = job.ByAutomation
		r.Job.Automation = &job.Automated{Name: "tidy"}
	})
	assert.Equal(t, job.AutomationGone, stagetest.Reason(t, j.Step(j.Prepare())))
}
