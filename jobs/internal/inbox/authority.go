package inbox

import (
	"context"

	"github.com/errand-bot/errand/jobs/command"
)

// as returns the commands as a person may use them. It is kept, so that GitHub is asked about each person once.
func (h *handler) as(login string) *command.Caller {
	if h.callers[login] == nil {
		h.callers[login] = h.Commands.AsSender(login, h.Place.Repo)
	}
	return h.callers[login]
}

func (h *handler) sender() *command.Caller { return h.as(h.Sender.Login) }

// canWrite reports whether a person's words at the activity's place may direct the agent.
func (h *handler) canWrite(ctx context.Context, login string) (bool, error) {
	err := h.as(login).May(ctx, command.ToInstruct, h.Place.Repo)
	if command.Refused(err, command.Forbidden) {
		return false, nil
	}
	return err == nil, err
}

// authorise fails unless the sender may do something in the activity's repository. From here on they are owed a reply.
func (h *handler) authorise(ctx context.Context, action command.Action) error {
	h.addressed = true
	return h.sender().May(ctx, action, h.Place.Repo)
}

// authoriseOnThread fails unless the sender may do something in each repository of the thread at the activity's place.
func (h *handler) authoriseOnThread(ctx context.Context, action command.Action) error {
	record, err := h.thread(ctx)
	if record == nil {
		return err
	}
	return h.sender().May(ctx, action, record.Thread.Repos()...)
}
