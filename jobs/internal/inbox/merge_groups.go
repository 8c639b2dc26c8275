package inbox

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// mergeQueue is the account with which GitHub pushes a merge group.
const mergeQueue = "github-merge-queue[bot]"

// groupQueued lets a merge queue go on that waits for Errand's check. GitHub queues a pull request only once its own
// head has passed the required checks, so the gate has done its work by now.
func (h *handler) groupQueued(ctx context.Context) error {
	base := job.QueueBase(h.Branch)
	// A person who gives a branch such a name must not get a passing check for its commit.
	if base == "" || h.Sender.Login != "" && h.Sender.Login != mergeQueue {
		return nil
	}
	rules, err := h.repo.BranchRules(ctx, base)
	if !slices.Contains(rules.RequiredChecks, job.ProofCheck) {
		return err
	}
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		if err := tx.Send(h.Place, job.Effect{Key: h.Key, Kind: job.PassGroup, Place: h.Place, Commit: h.Commit}); err != nil {
			return err
		}
		return h.mail.Done(tx)
	})
}
