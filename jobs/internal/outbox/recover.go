package outbox

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
)

// unreadableProof is a stored proof that does not verify.
type unreadableProof struct {
	error
	target int
}

func (e *unreadableProof) Unwrap() error { return e.error }

// returnToWorker hands a job back to its worker if it could not be published for want of a proof or a branch. The worker has
// git and the signing key, and can make either again.
func (d *delivery) returnToWorker(ctx context.Context, cause error) error {
	unreadable, lostProof := errors.AsType[*unreadableProof](cause)
	var goBack func(*job.Record) error
	switch {
	case lostProof && !errors.Is(cause, blob.ErrUnavailable):
		goBack = func(record *job.Record) error {
			for i := range record.Job.Work {
				if work := &record.Job.Work[i]; work.Target == unreadable.target {
					work.Proof = ""
					work.ProofCommit = ""
				}
			}
			return record.Recover(job.Sign, "lost or damaged: the proof")
		}
	case github.LacksBranch(cause) && !d.Job.BranchesRechecked:
		goBack = func(record *job.Record) error {
			record.Job.BranchesRechecked = true
			return record.Recover(job.Deliver, "GitHub did not find a branch of the pull request")
		}
	default:
		return cause
	}
	d.Log.Warn("a job goes back to its worker", "job", d.Job.ID, "error", cause)
	err := d.finish(ctx, d.Job.ID, goBack)
	if errors.Is(err, job.ErrPastRecovery) {
		return cause
	}
	return err
}
