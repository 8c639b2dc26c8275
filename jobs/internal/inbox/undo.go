package inbox

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// Undoer works out an undo, and hands commit the change to the thread's latest job.
type Undoer interface {
	Undo(ctx context.Context, thread string, undo job.Undo, by string, place job.Place,
		commit func(latest string, change func(*job.Record) error) error) error
}

func (c *call) undo(ctx context.Context, record *job.Record, named intake.Undone) error {
	c.Place.Pull = c.Place.Pull || record.Thread.TargetAt(c.Place) >= 0
	undo := job.Undo{Job: named.Job, Since: named.Since, SinceComment: named.SinceComment, Path: named.Path}
	err := c.Undoer.Undo(ctx, record.Thread.ID, undo, c.Sender.Login, c.Place, func(_ string, change func(*job.Record) error) error {
		return c.accept(ctx, func(r *job.Record) error {
			if err := change(r); err != nil || len(r.Entries) == 0 {
				return err // an undo job reports for itself
			}
			done := job.Notice{Topic: job.AboutUndone, To: c.Sender.Login, Subject: r.Entries[0].Text}.Effect("reply "+c.Key, c.Place)
			done.JobID = r.Job.ID
			r.Effects = append(r.Effects, done)
			return nil
		})
	})
	if refusal, ok := errors.AsType[job.UndoError](err); ok {
		return job.Notice{Topic: job.AboutCannotUndo, Subject: string(refusal)}
	}
	return err
}
