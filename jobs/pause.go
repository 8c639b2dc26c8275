package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Pause is the switch that holds back new work, with who last moved it and when.
type Pause = store.Pause

// Pause returns the switch. Anyone who can see jobs may know why they do not start.
func (s *Service) Pause(ctx context.Context) (Pause, error) { return s.store.Pause(ctx) }

// SetPaused pauses or resumes all new work, for the operator. While paused, requests are accepted and queued, and
// running jobs finish.
func (s *Service) SetPaused(ctx context.Context, paused bool) error {
	return s.store.Do(ctx, func(tx *store.Tx) error { return tx.SetPaused(paused, job.Operator) })
}
