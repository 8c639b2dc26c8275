package cleanup_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/stage/cleanup"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestWhatIsLeftIsOnRecord(t *testing.T) {
	for name, c := range map[string]struct {
		attached bool
		broken   error
		left     int
		note     string
	}{
		"all is removed":                 {},
		"the operator's workspace stays": {attached: true, left: 1, note: "The workspace was attached to, not created, and is kept."},
		"a failure holds nothing back":   {broken: errors.New("busy"), left: 2, note: "A workspace could not be removed."},
	} {
		t.Run(name, func(t *testing.T) {
			j := stagetest.Checked(t, stagetest.Files{"README.md": "hello, world\n"})
			j.Done(func(record *job.Record) { record.Job.Attached = c.attached })
			j.Backend.Workspaces = []string{j.Job.Workspace, j.Job.Workspace + job.CheckSuffix, "job-other"}
			j.Backend.Broken = c.broken
			require.NoError(t, j.Step(cleanup.Stage{Sandboxes: j.Sandboxes}))
			assert.Equal(t, job.Sign, j.Job.Step)
			assert.Equal(t, proof.Cleanup{Workspaces: c.left, Note: c.note}, j.Job.Observed.Cleanup)
			assert.Contains(t, j.Backend.Workspaces, "job-other")
		})
	}
}

func TestASharedWorkspaceStaysAndIsCounted(t *testing.T) {
	j := stagetest.Checked(t, stagetest.Files{"README.md": "hello, world\n"})
	j.Done(func(record *job.Record) { record.Job.Shared = "shared.0" })
	j.Backend.Workspaces = []string{"shared.0", j.Job.Workspace + job.CheckSuffix}
	require.NoError(t, j.Step(cleanup.Stage{Sandboxes: j.Sandboxes}))
	assert.Equal(t, []string{"shared.0"}, j.Backend.Workspaces)
	assert.Equal(t, 1, j.Job.Observed.Cleanup.Workspaces)
	assert.Contains(t, j.Job.Observed.Cleanup.Note, "shared workspace")
}
