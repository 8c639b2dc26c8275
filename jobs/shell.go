package jobs

import (
	"context"
	"errors"
	"io"

	"github.com/errand-bot/errand/jobs/internal/runner"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// Visited is how a shell in a job's sandbox ended.
type Visited = runner.Visited

// Shell runs a command, or with no arguments a shell, in the sandbox of a job that waits or has stopped, and keeps
// what it changes. The sandbox is started in this process. Set-up's output goes to progress, and then ready is called.
func (d *Door) Shell(ctx context.Context, id string, command sandbox.Command, progress io.Writer, ready func()) (Visited, error) {
	record, err := d.reach(ctx, OpenShell, id)
	if err != nil {
		return Visited{}, err
	}
	if latest, err := d.service.store.Latest(ctx, record); err != nil {
		return Visited{}, err
	} else if !latest {
		return Visited{}, refuse(Conflict, "a later job has taken over from %s: `errand jobs history %[1]s` names it", id)
	}
	local := *d.service.runner
	local.Progress = progress
	visited, err := local.Visit(ctx, id, d.actor.login, command, ready)
	if errors.Is(err, job.ErrNotWaiting) {
		return visited, refuse(Conflict, "job %s %s: only a waiting, failed or cancelled job has a sandbox to enter", id, record.Job.State.Phrase())
	}
	return visited, withoutFiles(err, id)
}
