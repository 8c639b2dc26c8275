package inbox

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// overhear keeps a maintainer's comment that asks Errand for nothing, since it may correct an answer or explain a later
// instruction. People can talk among themselves, so it gets no reaction, and a hint only if it seems meant for Errand.
func (h *handler) overhear(ctx context.Context, reply intake.Reply) error {
	// What the agent reads steers what it pushes to each of the thread's repositories.
	err := h.authoriseOnThread(ctx, command.ToInstruct)
	if command.Refused(err, command.Forbidden) {
		return nil
	} else if err != nil {
		return err
	}
	return h.commit(ctx, func(r *job.Record) error {
		asksSomeoneElse := reply.Addressee != "" && strings.HasSuffix(reply.Text, "?")
		if !reply.NoAnswer && !asksSomeoneElse {
			h.noteImages(r, reply.Text)
			r.Overhear(h.Sender.Login, h.Place, h.ID, reply.Text)
			if r.Live() {
				r.LeaveOut(h.leftOut)
			}
		}
		// An agent that is at work reads it anyway.
		if !r.Live() && h.seemsMeant(h.Text, r.Thread.TargetAt(h.Place) >= 0) {
			r.Effects = append(r.Effects, h.unstarted())
		}
		if r.Job.WaitingFor(job.ForAnswer) && r.Job.Wait.Follows(h.ID, h.At) && reply.Addressee != "" {
			return r.Hear(h.Sender.Login, reply.Text)
		}
		return nil
	})
}
