package runner

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

func (r *run) mayRepair() bool { return r.Job.MayRepair(r.Limits.RepairRounds) }

// sendBack has the agent mend faults, in a repair round. With no round left, the first of them ends the job.
// Told, if it is not nil, is a change to save together with the agent's hearing of them.
func (r *run) sendBack(ctx context.Context, told func(*job.Record), faults ...job.Stop) error {
	if !r.mayRepair() {
		return &faults[0]
	}
	refusal := job.Refusal(faults...)
	refusal.Text = r.publishable(refusal.Text)
	r.logf("back to the agent: %s", refusal.Text)
	return r.update(ctx, func(record *job.Record) error {
		if told != nil {
			told(record)
		}
		return record.SendBack(refusal)
	})
}

// asFault returns the fault in the agent's work that an error is, if it is one.
func (r *run) asFault(err error) (fault job.Stop, ok bool) {
	if err == nil {
		return job.Stop{}, false
	}
	fault, _ = r.explain(err)
	if fault.Reason == job.ChangeRefused {
		fault.Detail = r.publishable(err.Error()) // in full, it also says where the fault lies
	}
	return fault, fault.AgentCanMend()
}

// cannotBeSaved reports whether a capture failed for what the files are: too large, or unsafe for git.
func cannotBeSaved(err error) bool {
	_, tooLarge := errors.AsType[*worktree.LimitError](err)
	return tooLarge || errors.Is(err, worktree.ErrBadPack)
}

// work runs the engine. Files that cannot be saved go back to the agent within the shift, since the next one would
// start without them.
func (s *shift) work(ctx context.Context, session agent.Session) (agent.Outcome, error) {
	for {
		outcome, err := s.runEngine(ctx, session)
		fault, refused := s.asFault(s.unsavable)
		if err != nil || !refused || !s.mayRepair() {
			return outcome, err
		}
		if err := s.sendBack(ctx, nil, fault); err != nil {
			return nil, err
		}
		session.State, err = blob.Read(ctx, s.Blobs, s.Thread.Conversation)
		if err != nil {
			return nil, err
		}
	}
}

// filledDisk reports whether an error is that of a sandbox whose disk filled up once the agent had it.
func filledDisk(err error) bool {
	_, inSetup := errors.AsType[*bench.StartError](err)
	failure, ok := errors.AsType[*sandbox.Error](err)
	return ok && !inSetup && failure.Code == sandbox.CodeLimit && failure.Limit == sandbox.Disk
}

// sendBackFullDisk ends a shift in which the disk filled up. That has killed every process, so the services too need
// a new shift.
func (r *run) sendBackFullDisk(ctx context.Context) error {
	return r.sendBack(ctx, nil, job.Stop{Reason: job.LimitReached, Detail: "the sandbox's disk", Items: []string{job.SandboxDiskLimit}})
}
