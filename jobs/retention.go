package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// logRemoved stands in for a log that is gone.
const logRemoved = "This log was removed when limits.keep_logs ran out. The job's audit trail is kept.\n"

// expire removes what ended jobs have left for longer than the operator keeps it. Their records, proofs, spend and
// audit trail stay. A job is marked before its blobs go, so nothing sets out to use what is half gone.
func (s *Service) expire(ctx context.Context) error {
	limits := s.config.Settings.Limits
	failures := []error{
		s.expirePart(ctx, "work", limits.KeepWork, s.removeWork),
		s.expirePart(ctx, "log", limits.KeepLogs, s.removeLogs),
	}
	if limits.KeepEventKeys > 0 {
		failures = append(failures, s.store.Do(ctx, func(tx *store.Tx) error { return tx.ForgetMail(limits.KeepEventKeys) }))
	}
	return errors.Join(failures...)
}

// A remover deletes one part of a job if it was last needed before cutoff, and reports whether all of it is gone.
type remover func(ctx context.Context, id string, cutoff time.Time) (bool, error)

func (s *Service) expirePart(ctx context.Context, part string, keep time.Duration, remove remover) error {
	if keep <= 0 {
		return nil
	}
	cutoff := time.Now().Add(-keep)
	ids, err := s.store.Unremoved(ctx, part, cutoff)
	failures := []error{err}
	for _, id := range ids {
		gone, err := remove(ctx, id, cutoff)
		if gone && err == nil {
			err = s.store.Do(ctx, func(tx *store.Tx) error { return tx.NoteRemoved(id, part) })
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failures = append(failures, fmt.Errorf("remove the %s of job %s: %w", part, id, err))
		}
	}
	return errors.Join(failures...)
}

// removeWork goes by the thread's newest job, because a retry uses the packs of the jobs before it.
func (s *Service) removeWork(ctx context.Context, id string, cutoff time.Time) (bool, error) {
	record, err := s.store.Job(ctx, id)
	if err != nil {
		return false, err
	}
	// Listed first, so that the conversation of a job that starts after the marking is not among them.
	keys, err := s.blobs.List(ctx, "threads/"+record.Thread.ID)
	if err != nil {
		return false, err
	}
	var idle bool
	err = s.store.Do(ctx, func(tx *store.Tx) error {
		if record, err = tx.Job(id); err != nil {
			return err
		}
		newest, err := tx.Newest(record.Thread.ID)
		if err != nil {
			return err
		}
		idle = newest.IdleSince(cutoff)
		if !idle {
			return nil
		}
		// The newest is marked with the first, since it is the one that could be retried.
		for _, one := range slices.CompactFunc([]*job.Record{record, newest}, sameJob) {
			one.RemoveWork()
			if err := tx.Save(one); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || !idle {
		return false, err
	}
	own, err := s.blobs.List(ctx, "jobs/"+id)
	if err != nil {
		return false, err
	}
	for _, key := range own {
		if slices.ContainsFunc([]string{"packs/", "snapshots/", "screenshots/", "changes"}, func(part string) bool {
			return strings.HasPrefix(key, record.Job.Blob("%s", part))
		}) {
			keys = append(keys, key)
		}
	}
	return true, blob.DeleteAll(ctx, s.blobs, keys)
}

func sameJob(a, b *job.Record) bool { return a.Job.ID == b.Job.ID }

// removeLogs leaves the logs of the checks until the work has gone too, because a retry signs them.
func (s *Service) removeLogs(ctx context.Context, id string, cutoff time.Time) (bool, error) {
	record, err := s.store.Job(ctx, id)
	if err != nil || record.Job.Since.After(cutoff) {
		return false, err
	}
	if !record.Job.LogRemoved {
		if record, err = s.store.Update(ctx, id, func(r *job.Record) error { r.RemoveLog(); return nil }); err != nil {
			return false, err
		}
	}
	if err := blob.DeleteFolder(ctx, s.blobs, record.Job.Log()); err != nil || !record.Job.WorkRemoved {
		return false, err
	}
	keys, err := s.blobs.List(ctx, record.Job.Blob("checks"))
	if err != nil {
		return false, err
	}
	return true, blob.DeleteAll(ctx, s.blobs, slices.DeleteFunc(keys, func(key string) bool { return !strings.Contains(key, "/logs/") }))
}
