package inbox

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// noteEnding records whether a pull request of Errand's that was closed was merged. It does not go by the thread,
// which may already have replaced that pull request.
func (h *handler) noteEnding(ctx context.Context) error {
	if unmerged, err := h.Store.Unmerged(ctx, h.Place); err != nil || !unmerged {
		return err
	}
	pull, err := h.repo.Pull(ctx, h.Place.Number)
	if (err != nil && !github.IsSurelyGone(err)) || pull.Open {
		return err
	}
	by := cmp.Or(h.Sender.Login, "(unknown)")
	notes, err := h.acceptedNotes(ctx, pull, by)
	if err != nil {
		return err
	}
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		for _, note := range notes {
			if _, err := tx.Remember(note); err != nil && !errors.Is(err, store.ErrNotesFull) {
				return err
			}
		}
		return tx.EndPull(h.Place, pull.Merged, by)
	})
}
