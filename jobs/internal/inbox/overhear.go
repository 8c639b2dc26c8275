package inbox

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// overhear keeps a maintainer's comment that asks Errand for nothing, since it may correct an answer or explain a later
// instruction. With no reaction and no reply, people can talk among themselves.
func (c *call) overhear(ctx context.Context, reply intake.Reply) error {
	// What the agent reads steers what it pushes to each of the thread's repositories.
	err := c.authoriseElsewhere(ctx)
	if _, refused := errors.AsType[job.Notice](err); refused {
		return nil
	} else if err != nil {
		return err
	}
	return c.commit(ctx, func(r *job.Record) error {
		asksSomeoneElse := reply.Addressee != "" && strings.HasSuffix(reply.Text, "?")
		if !reply.NoAnswer && !asksSomeoneElse {
			c.noteImages(r, reply.Text)
			r.Overhear(c.Sender.Login, c.Place, c.ID, reply.Text)
			if r.Live() {
				r.LeaveOut(c.leftOut)
			}
		}
		if r.Job.WaitingFor(job.ForAnswer) && r.Job.Wait.Follows(c.ID, c.At) && reply.Addressee != "" {
			return r.Hear(c.Sender.Login, reply.Text)
		}
		return nil
	})
}
