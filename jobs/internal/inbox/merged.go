package inbox

import (
	"cmp"
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// noteEnding records whether a pull request of Errand's that was closed was merged. It does not go by the thread,
// which may already have replaced that pull request.
func (c *call) noteEnding(ctx context.Context) error {
	if unmerged, err := c.Store.Unmerged(ctx, c.Place); err != nil || !unmerged {
		return err
	}
	pull, err := c.repo.Pull(ctx, c.Place.Number)
	if (err != nil && !github.IsGone(err)) || pull.Open {
		return err
	}
	by := cmp.Or(c.Sender.Login, "(unknown)")
	notes, err := c.acceptedNotes(ctx, pull, by)
	if err != nil {
		return err
	}
	return c.Store.Do(ctx, func(tx *store.Tx) error {
		if err := keepNotes(tx, notes); err != nil {
			return err
		}
		return tx.EndPull(c.Place, pull.Merged, by)
	})
}
