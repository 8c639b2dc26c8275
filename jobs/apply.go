package jobs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
)

// ThreadPatch returns all that a job's thread has changed in one of its targets, published or not, as a series of
// patches that git apply takes.
func (d *Door) ThreadPatch(ctx context.Context, id string, target int) (series []byte, err error) {
	record, err := d.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	history, err := d.service.store.History(ctx, record.Thread.ID)
	if err != nil {
		return nil, err
	}
	for _, one := range history.Standing() {
		for _, work := range one.Work {
			if work.Target != target || work.Checkpoint == nil || work.Checkpoint.Patch == "" {
				continue
			}
			patch, err := blob.Read(ctx, d.service.blobs, work.Checkpoint.Patch)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, refuse(NotFound, "the patch of job %s has been lost: see its pull request, if it has one", one.ID)
			} else if err != nil {
				return nil, err
			}
			series = append(series, patch...)
		}
	}
	if series == nil {
		return nil, refuse(NotFound, "job %s has no change to apply: it made none, or its work is no longer kept", id)
	}
	return series, nil
}

// Discard deletes the checkpoints, snapshots and conversation of a job's thread, and cancels a job that waits. Its
// records, logs and proofs stay, and its workspace goes at the next sweep.
func (d *Door) Discard(ctx context.Context, id string) error {
	record, err := d.reach(ctx, Discard, id)
	if err != nil {
		return err
	}
	err = d.updateNewest(ctx, id, func(newest *job.Record) error {
		if slices.ContainsFunc(newest.Thread.Targets, func(t job.Target) bool { return t.PullRequest != nil && !t.PullRequest.Closed }) {
			return refuse(Conflict, "job %s has an open pull request: close that first, or take changes back with `errand jobs undo`", id)
		}
		err := newest.Discard(d.actor.login)
		if errors.Is(err, job.ErrLive) {
			return refuse(Conflict, "job %s is running: cancel it first", newest.Job.ID)
		}
		return conflict(withoutFiles(err, id), Discard, newest.Job)
	})
	if err != nil {
		return err
	}
	history, err := d.service.store.History(ctx, record.Thread.ID)
	for _, one := range history.Jobs {
		_, removeErr := d.service.removeWork(ctx, one.ID, time.Now().Add(time.Second))
		err = errors.Join(err, removeErr)
	}
	return err
}
