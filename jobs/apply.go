package jobs

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/blob"
)

// ThreadPatch returns all that a job's thread has changed in one of its targets, published or not, as a series of
// patches that git apply takes.
func (c *Client) ThreadPatch(ctx context.Context, id string, target int) (series []byte, err error) {
	history, err := c.history(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, one := range history.Standing() {
		for _, work := range one.Work {
			if work.Target != target || work.Checkpoint == nil || work.Checkpoint.Patch == "" {
				continue
			}
			patch, err := blob.Read(ctx, c.service.blobs, work.Checkpoint.Patch)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, command.Refuse(command.NotFound, "the patch of job %s has been lost: see its pull request, if it has one", one.ID)
			} else if err != nil {
				return nil, err
			}
			series = append(series, patch...)
		}
	}
	if series == nil {
		return nil, command.Refuse(command.NotFound, "job %s has no change to apply: it made none, or its work is no longer kept", id)
	}
	return series, nil
}

// Discard deletes the checkpoints, snapshots and conversation of a job's thread, and cancels a job that waits. Its
// records, logs and proofs stay, and its workspace goes at the next sweep.
func (c *Client) Discard(ctx context.Context, id string) error {
	record, err := c.caller.Job(ctx, command.ToDiscard, id)
	if err != nil {
		return err
	}
	if _, err := c.Do(ctx, id, command.Discard{}); err != nil {
		return err
	}
	history, err := c.service.store.History(ctx, record.Thread.ID)
	for _, one := range history.Jobs {
		_, removeErr := c.service.removeWork(ctx, one.ID, time.Now().Add(time.Second))
		err = errors.Join(err, removeErr)
	}
	return err
}
