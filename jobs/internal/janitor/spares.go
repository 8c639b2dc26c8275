package janitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/sandbox"
)

// spareLife is how long a spare worktree is kept after its last use.
const spareLife = 7 * 24 * time.Hour

func isSpent(spare sandbox.Spare) bool {
	return spare.Stock == "" || time.Since(spare.LastUsed) > spareLife
}

// discardSpares discards the unwanted spare worktrees, the least recently used first. Those over a backend's number go in any
// case: a crash or a lower setting leaves them.
func (j *Janitor) discardSpares(ctx context.Context, unwanted func(sandbox.Spare) bool) error {
	var failures []error
	for _, backend := range j.Router.Backends() {
		lender := sandbox.LenderOf(backend)
		if lender == nil {
			continue
		}
		spares, err := lender.Spares(ctx)
		failures = append(failures, err)
		stocks := map[string]int{}
		for _, spare := range spares {
			stocks[spare.Stock]++
		}
		for _, spare := range slices.Backward(spares) {
			if unwanted(spare) || stocks[spare.Stock] > lender.MaxSpares() {
				stocks[spare.Stock]--
				failures = append(failures, lender.Discard(ctx, spare.ID))
			}
		}
	}
	return errors.Join(failures...)
}

func everySpare(sandbox.Spare) bool { return true }

// ShedSpares discards every spare worktree when the disk is short of space for the jobs.
func (j *Janitor) ShedSpares(ctx context.Context) {
	if (diskguard.Disk{Dir: j.DataDir}).HasSpaceForSpares() {
		return
	}
	if err := j.discardSpares(ctx, everySpare); err != nil {
		j.Log.Warn("could not discard the spare worktrees", "error", err)
	}
}
