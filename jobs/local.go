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

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// LocalRequest asks for a job on the git repository in a folder. All but the folder and the task may be left empty.
type LocalRequest struct {
	Folder, Task      string
	Kind              job.Kind
	Plan              bool
	Profile, Snapshot string
}

// SubmitLocal queues a job that [Client.Run] then works on.
func (c *Client) SubmitLocal(ctx context.Context, request LocalRequest) (string, error) {
	if err := c.May(ctx, command.ToRunLocally); err != nil {
		return "", err
	}
	title, body, _ := strings.Cut(strings.TrimSpace(request.Task), "\n")
	if title == "" {
		return "", command.Refuse(command.Invalid, "the task is empty: say what you want done")
	}
	kind := cmp.Or(request.Kind, intake.InferChange(title))
	if err := checkKind(kind, request.Plan, request.Snapshot); err != nil {
		return "", err
	}
	place := job.Place{Repo: job.Repo{Name: filepath.Base(request.Folder), Folder: request.Folder}}
	if err := c.caller.CheckProfile([]job.Repo{place.Repo}, request.Profile); err != nil {
		return "", err
	}
	if err := c.checkSnapshot(ctx, request.Snapshot, kind, []job.Repo{place.Repo}); err != nil {
		return "", err
	}
	record := job.NewThread(place, time.Now().UTC())
	record.Thread.Profile = request.Profile
	record.Thread.Request = job.Request{
		Title: title, Requester: job.Operator, Issue: job.Remark{Author: job.Operator, Trusted: true, Text: strings.TrimSpace(body)},
	}
	order := job.Order{
		Kind: kind, Cause: job.ByPerson, Requester: job.Operator, Place: place,
		Inputs: []job.Input{{Kind: job.InputRequest}}, PlanFirst: request.Plan,
	}
	if err := record.Start(order); err != nil {
		return "", err
	}
	record.Job.From = request.Snapshot
	return record.Job.ID, c.service.store.Do(ctx, func(tx *store.Tx) error { return tx.Save(record) })
}

// Run works on a local job in this process until it waits or ends, and copies its log to progress. If ctx ends
// first, the job is cancelled with its work kept.
func (c *Client) Run(ctx context.Context, id string, progress io.Writer) (*job.Record, error) {
	if _, err := c.caller.Job(ctx, command.ToRunLocally, id); err != nil {
		return nil, err
	}
	s := c.service
	held, err := lock.Take(s.path("locks", id))
	if errors.Is(err, lock.ErrHeld) {
		return nil, fmt.Errorf("job %s is already running in another terminal", id)
	} else if err != nil {
		return nil, err
	}
	defer held.Close()
	defer os.Remove(held.Name())

	work := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() { _, _ = c.Do(work, id, command.Cancel{}) })()
	s.sweep(work, s.janitor.Sweep)
	s.sweep(work, s.expire)
	defer s.capDisk(work, false)
	for {
		again, err := s.runner.Run(work, id, progress)
		if err != nil {
			return nil, err
		}
		if again.IsZero() {
			return c.Job(work, id)
		}
		select {
		case <-time.After(time.Until(again)):
		case <-s.store.Changed():
		}
	}
}

// cancel is [job.Record.Cancel], but ends a local job whose terminal has gone: it has no worker to hear of the stop.
func (s *Service) cancel(record *job.Record, stop job.Stop) error {
	if err := record.Cancel(stop); err != nil || !record.Live() || !record.Job.Place.Repo.Local() {
		return err
	}
	path := s.path("locks", record.Job.ID)
	// A killed run leaves its lock's file. Without one, the job may be running on another machine.
	if _, err := os.Stat(path); err != nil && s.store.InCluster() {
		return nil
	}
	held, err := lock.Take(path)
	if errors.Is(err, lock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Close()
	return record.End(stop)
}

// clearKilledRun stores the last lines of a local job's log, if it has ended and its run was killed.
func (s *Service) clearKilledRun(ctx context.Context, id string) error {
	if record, err := s.store.Job(ctx, id); err != nil || record.Live() || !record.Job.Place.Repo.Local() {
		return err
	}
	held, err := lock.Take(s.path("locks", id))
	if errors.Is(err, lock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Close()
	defer os.Remove(held.Name())
	_, err = s.runner.Run(ctx, id, nil) // which only tidies up after a job that has ended
	return err
}
