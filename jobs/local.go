package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Submit queues a job for the operator on the git repository in a folder. With no kind, one is inferred.
func (s *Service) Submit(ctx context.Context, folder, task string, kind job.Kind) (string, error) {
	title, body, _ := strings.Cut(strings.TrimSpace(task), "\n")
	if title == "" {
		return "", errors.New("the task is empty: say what you want done")
	}
	if kind = cmp.Or(kind, job.Kind(intake.InferKind(title))); !kind.Changes() {
		kind = job.Fix // there is no pull request to read
	}
	place := job.Place{Repo: job.Repo{Name: filepath.Base(folder), Folder: folder}}
	record := job.NewThread(place, time.Now().UTC())
	record.Thread.Request = job.Request{
		Title: title, Requester: job.Operator, Issue: job.Remark{Author: job.Operator, Trusted: true, Text: strings.TrimSpace(body)},
	}
	order := job.Order{Kind: kind, Cause: job.ByPerson, Requester: job.Operator, Place: place, Inputs: []job.Input{{Kind: job.InputRequest}}}
	if err := record.Start(order); err != nil {
		return "", err
	}
	return record.Job.ID, s.store.Do(ctx, func(tx *store.Tx) error { return tx.Save(record) })
}

// Run works on a local job in this process until it waits or ends, and copies its log to progress. If ctx ends
// first, the job is cancelled with its work kept.
func (s *Service) Run(ctx context.Context, id string, progress io.Writer) (*job.Record, error) {
	held, err := lock.Take(s.path("locks", id))
	if errors.Is(err, lock.ErrHeld) {
		return nil, fmt.Errorf("job %s is already running in another terminal", id)
	} else if err != nil {
		return nil, err
	}
	defer held.Close()
	defer os.Remove(held.Name())

	work := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() { _ = s.Cancel(work, id) })()
	s.sweep(work)
	local := *s.runner
	local.Progress = progress
	for {
		again, err := local.Run(work, id)
		if err != nil {
			return nil, err
		}
		if again.IsZero() {
			return s.Job(work, id)
		}
		select {
		case <-time.After(time.Until(again)):
		case <-s.store.Changed():
		}
	}
}

// Explain says what a job waits for, or why it stopped, in the words that it would post.
func (s *Service) Explain(record *job.Record) (string, error) {
	switch one := record.Job; {
	case one.Wait != nil:
		return message.Notice(job.Notice{Topic: job.AboutWait, Wait: one.Wait}, record)
	case one.Stop != nil:
		return message.Notice(job.Notice{Topic: job.AboutStop, Stop: one.Stop}, record)
	}
	return "", nil
}

// Answer gives a waiting job the operator's reply. With no text, the job goes on with its assumption.
func (s *Service) Answer(ctx context.Context, id, text string) error {
	return s.change(ctx, id, func(record *job.Record) error {
		if !record.Job.WaitingFor(job.ForAnswer) {
			return job.ErrNotWaiting
		}
		if text = strings.TrimSpace(text); text == "" {
			return record.Assume(job.Operator)
		}
		question := record.Job.Wait.Question
		return record.Answer(job.Operator, "", question.Resolve(intake.ParseReply(text, question.Options).Option, text))
	})
}

// Instruct passes the operator's words to a live job.
func (s *Service) Instruct(ctx context.Context, id, text string) error {
	return s.change(ctx, id, func(record *job.Record) error {
		return record.Instruct(job.Input{Kind: job.InputInstruction, By: job.Operator, Text: text})
	})
}

// Grant allows a job a host or a budget. No ceiling binds the operator.
func (s *Service) Grant(ctx context.Context, id string, grant job.Grant) error {
	grant.By = job.Operator
	return s.change(ctx, id, func(record *job.Record) error { return record.Grant(grant) })
}

// Proceed ends a job's wait without granting what it waits for.
func (s *Service) Proceed(ctx context.Context, id string) error {
	return s.change(ctx, id, func(record *job.Record) error { return record.Proceed(job.Operator) })
}

// Cancel stops a job, and keeps its work.
func (s *Service) Cancel(ctx context.Context, id string) error {
	return s.change(ctx, id, func(record *job.Record) error {
		return record.Cancel(job.Stop{Reason: job.CancelAsked, By: job.Operator})
	})
}

// Retry queues a job that goes on from a stopped one's work, and returns its id.
func (s *Service) Retry(ctx context.Context, id, instruction string) (string, error) {
	record, err := s.Job(ctx, id)
	if err != nil {
		return "", err
	}
	if latest, err := s.store.Latest(ctx, record); err != nil {
		return "", err
	} else if !latest {
		return "", fmt.Errorf("a later job has taken over from %s: `errand jobs list` shows it", id)
	}
	if record, err = s.store.Update(ctx, id, func(r *job.Record) error { return r.Retry(job.Operator, instruction) }); err != nil {
		return "", fmt.Errorf("job %s: %w", id, err)
	}
	return record.Job.ID, nil
}

func (s *Service) change(ctx context.Context, id string, change func(*job.Record) error) error {
	if _, err := s.store.Update(ctx, id, change); err != nil {
		return fmt.Errorf("job %s: %w", id, err)
	}
	return nil
}
