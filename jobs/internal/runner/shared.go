package runner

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
// enters it.
func (r *run) sharedWorkspace() (job.SharedWorkspace, bool) {
	profile := r.profile()
	if len(r.Job.Work) == 0 || r.Job.Attached {
		return job.SharedWorkspace{}, false
	}
	first := r.Thread.Targets[r.Job.Work[0].Target].Repo
	barred := slices.ContainsFunc(r.Job.Work, func(work job.Work) bool {
		repo := r.Thread.Targets[work.Target].Repo
		return work.Fork || repo.Installation != first.Installation || !profile.Workspace.Shares(repo)
	})
	return job.SharedWorkspaceOf(profile.Name, first), !barred
}

// awaitShared takes the shared workspace for a job whose agent is about to work. If another job has it, this one is
// queued, and awaitShared returns when it is to ask again. Until then it holds no worker.
func (r *run) awaitShared(ctx context.Context) (again time.Time, err error) {
	r.holdsShared = false
	if r.Job.Step != job.Agent || r.Job.Stop != nil || r.Job.Paused {
		return again, nil //nolint:nilerr // the step itself reports a stop
	}
	workspace, offered := r.sharedWorkspace()
	if !offered {
		return again, r.forgoShared(ctx)
	}
	var (
		record *job.Record
		place  int
	)
	err = r.Store.Do(ctx, func(tx *store.Tx) (err error) {
		if record, err = tx.Job(r.Job.ID); err == nil && runnable(record.Job) && record.Job.Stop == nil {
			place, err = tx.TakeShared(record, workspace)
		}
		return err
	})
	if err != nil {
		return again, err
	}
	if behind := record.Job.Behind; place > 0 && (r.Job.Behind == nil || *r.Job.Behind != *behind) {
		r.logf("queued for the shared workspace, behind job %s", behind.Job)
	}
	// What was saved with the job must not be saved again.
	r.Record, r.holdsShared = &job.Record{Thread: record.Thread, Job: record.Job, Now: record.Now}, place == 0
	if place > 0 {
		again = time.Now().Add(min(time.Duration(place)*time.Second, longestAsk))
	}
	return again, nil
}

// forgoShared lets a job work in a workspace of its own. The operator may have changed the profile while it was queued.
func (r *run) forgoShared(ctx context.Context) error {
	if len(r.profile().Workspace.SharedWith) > 0 && !r.Job.Attached {
		r.logf("the profile's shared workspace is not offered to this job, which gets a fresh one")
	}
	if r.Job.Behind == nil {
		return nil
	}
	return r.update(ctx, func(record *job.Record) error { record.Job.Behind = nil; return nil })
}
