package jobs

import (
	"context"
	"errors"
	"io"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/shell"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// ShellResult is how a shell in a job's sandbox ended.
type ShellResult = shell.Result

// Shell runs a command, or with no arguments a shell, in the sandbox of a job that waits or has stopped, and keeps
// what it changes. The sandbox is started in this process. Set-up's output goes to progress, and then ready is called.
func (c *Client) Shell(ctx context.Context, id string, run sandbox.Command, progress io.Writer, ready func()) (ShellResult, error) {
	record, err := c.caller.Job(ctx, command.ToOpenShell, id)
	if err != nil {
		return ShellResult{}, err
	}
	if latest, err := c.service.store.Latest(ctx, record); err != nil {
		return ShellResult{}, err
	} else if !latest {
		return ShellResult{}, command.Refuse(command.Conflict, "a later job has taken over from %s: `errand jobs history %[1]s` names it", id)
	}
	result, err := c.service.shell.Run(ctx, id, c.caller.Login(), run, progress, ready)
	if errors.Is(err, job.ErrNotWaiting) {
		return result, command.Refuse(command.Conflict, "job %s %s: only a waiting, failed or cancelled job has a sandbox to enter", id, record.Job.State.Phrase())
	}
	return result, command.ExplainFiles(err, id)
}
