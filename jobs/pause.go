package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// Paused reports whether new work is held back. Anyone who can see jobs may know why they do not start.
func (s *Service) Paused(ctx context.Context) (bool, error) { return s.store.Paused(ctx) }

// SetPaused pauses or resumes all new work, for the operator. While paused, requests are accepted and queued, and
// running jobs finish.
func (c *Client) SetPaused(ctx context.Context, paused bool) error {
	if err := c.May(ctx, command.ToPauseWork); err != nil {
		return err
	}
	return c.service.store.Do(ctx, func(tx *store.Tx) error { return tx.SetPaused(paused, c.caller.Login()) })
}
