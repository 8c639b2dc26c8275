package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// logPoll is how often a log that another process writes is looked at.
const logPoll = 250 * time.Millisecond

// Jobs returns up to limit jobs with their threads, newest first. A limit of zero is none.
func (s *Service) Jobs(ctx context.Context, limit int) ([]*job.Record, error) {
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return s.store.Jobs(ctx, limit)
}

// Job returns a job with its thread.
func (s *Service) Job(ctx context.Context, id string) (*job.Record, error) {
	record, err := s.store.Job(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("there is no job %q in %s: `errand jobs list` shows the jobs, and --config chooses the installation",
			id, s.config.DataDir)
	}
	return record, err
}

// Events returns a job's audit trail, oldest first.
func (s *Service) Events(ctx context.Context, id string) ([]job.Event, error) {
	return s.store.Events(ctx, id)
}

// Backlog counts the activities and effects that are due and have yet to be dealt with.
func (s *Service) Backlog(ctx context.Context) (int, error) { return s.store.Backlog(ctx) }

// CopyLog writes a job's log to w. With follow, it goes on for as long as the job is queued or running.
func (s *Service) CopyLog(ctx context.Context, id string, follow bool, w io.Writer) error {
	for chunks := 0; ; {
		record, err := s.Job(ctx, id)
		if err != nil {
			return err
		}
		if chunks, err = blob.CopyLog(ctx, s.blobs, record.Job.Log(), chunks, w); err != nil {
			return err
		}
		if state := record.Job.State; !follow || (state != job.Queued && state != job.Running) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(logPoll):
		}
	}
}

// Patch returns a job's changes to one of its repositories, as text that git apply takes. With no name it is the
// only one that was changed.
func (s *Service) Patch(ctx context.Context, id, repository string) ([]byte, error) {
	record, err := s.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	var keys, names []string
	for _, work := range record.Job.Work {
		name := record.Thread.Targets[work.Target].Repo.String()
		if work.Checkpoint != nil && work.Checkpoint.Patch != "" && (repository == "" || repository == name) {
			keys, names = append(keys, work.Checkpoint.Patch), append(names, name)
		}
	}
	switch len(keys) {
	case 0:
		return nil, fmt.Errorf("job %s has changed no file there", id)
	case 1:
		return blob.Read(ctx, s.blobs, keys[0])
	}
	return nil, fmt.Errorf("job %s changed several repositories: choose one of %v with --repo", id, names)
}
