package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// Thread returns every job of a job's thread, oldest first.
func (c *Client) Thread(ctx context.Context, id string) ([]*job.Record, error) {
	history, err := c.history(ctx, id)
	var records []*job.Record
	for _, one := range history.Jobs {
		records = append(records, &job.Record{Thread: history.Thread, Job: one})
	}
	return records, err
}

func (c *Client) history(ctx context.Context, id string) (job.History, error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return job.History{}, err
	}
	return c.service.store.History(ctx, record.Thread.ID)
}

// NetPatch returns what all the jobs of a job's thread come to in one of its targets, as one patch against the base.
// What a later job took back is not in it, and nor is work that was given up.
func (c *Client) NetPatch(ctx context.Context, id string, target int) ([]byte, error) {
	history, err := c.history(ctx, id)
	if err != nil {
		return nil, err
	}
	standing := history.Standing()
	for _, one := range slices.Backward(history.Jobs) {
		for _, work := range one.Work {
			if work.Target == target && (work.Pushed != "" || work.Checkpoint != nil && slices.Contains(standing, one)) {
				return c.service.patchFromBase(ctx, &job.Record{Thread: history.Thread, Job: one}, work)
			}
		}
	}
	return nil, nil
}

func (s *Service) patchFromBase(ctx context.Context, record *job.Record, work job.Work) ([]byte, error) {
	aside, err := s.env.OpenAside(record)
	if err != nil {
		return nil, fmt.Errorf("work out the net change: %w", err)
	}
	defer aside.Close()
	repo, err := aside.RepoOf(ctx, work)
	if failure.IsLost(err) || errors.Is(err, stage.ErrHistoryGone) {
		return nil, command.Refuse(command.NotFound, "the server no longer keeps the work of job %s: see its pull request, if it has one", record.Job.ID)
	} else if err != nil {
		return nil, fmt.Errorf("work out the net change: %w", err)
	}
	base, head := work.Base, work.Head
	if work.Pushed == "" {
		head = work.Checkpoint.Commit
		base, err = repo.Git.MergeBase(ctx, work.BaseTip, head)
		if err != nil {
			return nil, fmt.Errorf("work out the net change: %w", err)
		}
	}
	patch, err := repo.Git.Patch(ctx, base, head)
	return []byte(patch), err
}
