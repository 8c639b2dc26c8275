package provision

import (
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// A job that is queued for a shared workspace asks again after a second for each place in the queue, up to longestAsk.
const longestAsk = 10 * time.Second

// sharedWorkspace returns the shared workspace that the job is offered, if there is one. The code of a fork never
// enters it, and nor does an automation, behind which people would have to wait.
func (s *Sandboxes) sharedWorkspace() (job.SharedWorkspace, bool) {
	profile := s.run.Profile()
	if len(s.run.Job.Work) == 0 || s.run.Job.Attached || s.run.Job.Automation != nil {
		return job.SharedWorkspace{}, false
	}
	first := s.run.Thread.Targets[s.run.Job.Work[0].Target].Repo
	barred := slices.ContainsFunc(s.run.Job.Work, func(work job.Work) bool {
		repo := s.run.Thread.Targets[work.Target].Repo
		return work.Fork || repo.Installation != first.Installation || !profile.Workspace.Shares(repo)
	})
	return job.SharedWorkspaceOf(profile.Name, first), !barred
}

// AwaitShared takes the shared workspace for a job whose agent is about to work. If another job has it, this one is
// queued, and AwaitShared returns when it is to ask again. Until then it holds no worker.
func (s *Sandboxes) AwaitShared(ctx context.Context) (again time.Time, err error) {
	s.holdsShared = false
	if !s.run.Job.Step.Spec().UsesModel || s.run.Job.Stop != nil || s.run.Job.Paused {
		return again, nil //nolint:nilerr // the step itself reports a stop
	}
	workspace, offered := s.sharedWorkspace()
	if !offered {
		return again, s.leaveSharedQueue(ctx)
	}
	var (
		record *job.Record
		place  int
	)
	err = s.run.Store.Do(ctx, func(tx *store.Tx) (err error) {
		if record, err = tx.Job(s.run.Job.ID); err == nil && record.Job.Runnable() && record.Job.Stop == nil {
			place, err = tx.TakeShared(record, workspace)
		}
		return err
	})
	if err != nil {
		return again, err
	}
	if behind := record.Job.Behind; place > 0 && (s.run.Job.Behind == nil || *s.run.Job.Behind != *behind) {
		s.run.Logf("queued for the shared workspace, behind job %s", behind.Job)
	}
	// What was saved with the job must not be saved again.
	s.run.Record = &job.Record{Thread: record.Thread, Job: record.Job, Now: record.Now}
	s.holdsShared = place == 0
	if place > 0 {
		again = time.Now().Add(min(time.Duration(place)*time.Second, longestAsk))
	}
	return again, nil
}

// leaveSharedQueue lets a job work in a workspace of its own. The operator may have changed the profile while it was queued.
func (s *Sandboxes) leaveSharedQueue(ctx context.Context) error {
	if len(s.run.Profile().Workspace.SharedWith) > 0 && !s.run.Job.Attached {
		s.run.Logf("the profile's shared workspace is not offered to this job, which gets a fresh one")
	}
	if s.run.Job.Behind == nil {
		return nil
	}
	return s.run.Save(ctx, func(record *job.Record) { record.Job.Behind = nil })
}
