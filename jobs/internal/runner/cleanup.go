package runner

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/redact"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// cleanUp removes the job's workspaces, and records what a fresh listing of the backend still shows.
func (r *run) cleanUp(ctx context.Context) error {
	s, err := r.site(ctx, r.Job.Work[0])
	if err != nil {
		return err
	}
	var cleanup proof.Cleanup
	remove := []string{r.Job.Workspace + checkWorkspace, r.Job.Workspace + setupWorkspace}
	switch {
	case r.Job.Attached:
		cleanup.Note = "The workspace was attached to, not created, and is kept."
	case r.Job.Shared != "":
		cleanup.Note = "The agent worked in a shared workspace, which earlier jobs have used and which is kept. The checks did not."
		remove = append(remove, r.Job.Workspace)
	case !s.policy.Gates.DeleteAfterRun && r.Backend.Traits().Has(sandbox.KeepsWorkspaces):
		cleanup.Note = "The workspace is kept, because delete_after_run is off."
	default:
		remove = append(remove, r.Job.Workspace)
	}
	// Trouble here is reported in the proof, and does not hold back the work.
	for _, id := range remove {
		if err := r.Backend.Remove(ctx, id); err != nil {
			r.logf("could not remove a workspace: %v", err)
			cleanup.Note = "A workspace could not be removed."
		}
	}
	held, err := r.Backend.List(ctx)
	if err != nil {
		r.logf("could not list the workspaces: %v", err)
		cleanup.Note = "The backend could not be listed, so these counts are not known."
	}
	for _, workspace := range held {
		if strings.HasPrefix(workspace.ID, r.Job.Workspace) || (r.Job.Attached && workspace.ID == r.Attach) {
			if cleanup.Workspaces++; workspace.Running {
				cleanup.Sandboxes++
			}
		} else if workspace.ID == r.Job.Shared {
			cleanup.Workspaces++ // a sandbox in it is the next job's
		}
	}
	next := job.Sign
	if r.Job.Outcome == job.Reviewed {
		next = job.Deliver
	}
	return r.advance(ctx, next, func(record *job.Record) { record.Job.Observed.Cleanup = cleanup })
}

// sandboxIDs are the names by which the backend knows a job's workspaces. A command can read its own in /proc.
func (r *Runner) sandboxIDs(j *job.Job) []redact.Replacement {
	ids := []redact.Replacement{{Literal: j.Workspace, With: "[sandbox]"}}
	if r.Attach != "" {
		// The operator's name for it may be an ordinary word.
		ids = append(ids, redact.Replacement{Literal: "workspaces/" + r.Attach, With: "workspaces/[sandbox]"})
	}
	return ids
}
