package inbox

import (
	"context"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// rerunAsked takes "Re-run" on Errand's check for "/errand check" on its pull request.
func (h *handler) rerunAsked(ctx context.Context) error {
	if h.Place.Number == 0 {
		return h.passToPull(ctx)
	}
	if err := h.authorise(ctx, command.ToSubmit); err != nil {
		return err
	}
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	return h.dispatch(ctx, record, intake.Command{Verb: intake.Check})
}

// passToPull hands the activity to the pull request that has its commit, which GitHub does not name for a fork.
func (h *handler) passToPull(ctx context.Context) error {
	number, err := h.repo.PullAt(ctx, h.Commit)
	if number == 0 {
		return err
	}
	placed := h.Activity
	placed.Place.Number = number
	placed.Place.Pull = true
	placed.Key += " " + placed.Place.Key()
	return h.Store.Do(ctx, func(tx *store.Tx) error { return tx.Receive(placed) })
}
