package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/inbox"
	"github.com/errand-bot/errand/jobs/internal/installation"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/outbox"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// mailWorkers is few, because GitHub asks that an App not send many requests at once.
	mailWorkers   = 8
	sweepInterval = time.Hour
)

// Server is a process that works on the jobs from GitHub. Each has a data folder of its own.
type Server struct {
	service   *Service
	id        string
	lock      *os.File
	meter     Meter
	duties    map[string]func(context.Context)
	dashboard outbox.Dashboard
}

// Claim makes this process the data folder's server. It fails if there is one already, or if it could not sign.
func (s *Service) Claim(ctx context.Context) (*Server, error) {
	if err := s.keys.Ready(ctx); err != nil {
		return nil, err
	}
	file, err := lock.Take(s.path(installation.ServerFile))
	if errors.Is(err, lock.ErrHeld) {
		return nil, fmt.Errorf("another Errand is serving from %s: stop it, or give this one a data_dir of its own", s.config.DataDir)
	} else if err != nil {
		return nil, err
	}
	// The id outlives the process, so that after a crash the server knows its own leases.
	id, err := io.ReadAll(file)
	if err == nil && len(id) == 0 {
		id = []byte(job.NewID())
		_, err = file.Write(id)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("keep the server's id: %w", err), file.Close())
	}
	return &Server{service: s, id: string(id), lock: file, duties: map[string]func(context.Context){}}, nil
}

// Close gives the data folder up.
func (s *Server) Close() error { return s.lock.Close() }

// LinkTo has status comments link to their jobs' logs in the dashboard. Public repositories are not told an internal address.
func (s *Server) LinkTo(dashboardURL string, internal bool) {
	s.dashboard = outbox.Dashboard{URL: dashboardURL, Internal: internal}
}

// Work runs up to the given number of jobs at a time, until ctx ends. It then requeues them, to go on at the next start.
func (s *Server) Work(ctx context.Context, workers int) error {
	service, log := s.service, s.service.config.Log
	in := &inbox.Inbox{
		Store: service.store, GitHub: service.github, Commands: service.commands,
		AutomaticRounds: service.config.Settings.Limits.AutomaticRounds, Pushed: service.Pushed, Log: log,
		OutsiderAutomations: service.config.Settings.OutsiderAutomations,
	}
	out := &outbox.Outbox{Store: service.store, Blobs: service.blobs, GitHub: service.github, Keys: service.PublicKeys, Log: log, Dashboard: s.dashboard}

	ctx, cancel := context.WithCancel(ctx)
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	defer cancel()
	sweeper.Go(func() { service.keepUnderCap(ctx) })
	sweeper.Go(func() { out.ShowProgress(ctx) })
	sweeper.Go(func() { service.tidy(ctx, service.janitor.Sweep) })
	s.Lead("retention", func(ctx context.Context) { service.tidy(ctx, service.expire) })
	duties, err := s.offerDuties(ctx)
	if err != nil {
		return err
	}
	return s.workThenRequeue(ctx, workers, queue.Workers{Server: s.id, Lease: service.config.TakeoverAfter, Log: log, Pools: map[queue.Kind]queue.Pool{
		store.DutyLane:     duties,
		store.BurstLane:    {Workers: 1, Handle: service.store.DrainBurst},
		store.InboxLane:    {Workers: mailWorkers, Handle: in.Drain},
		store.DeadlineLane: {Workers: mailWorkers, Handle: in.Expire},
		store.OutboxLane:   {Workers: mailWorkers, Handle: out.Drain},
	}})
}

// tidy sweeps now and at every interval, until ctx ends.
func (s *Service) tidy(ctx context.Context, remove func(context.Context) error) {
	for ctx.Err() == nil {
		s.sweep(ctx, remove)
		sleep(ctx, sweepInterval)
	}
}

func (s *Service) sweep(ctx context.Context, remove func(context.Context) error) {
	if err := remove(ctx); err != nil && ctx.Err() == nil {
		s.config.Log.Warn("could not remove all that no job needs", "error", err)
	}
}

// Receive stores activities in the inbox. Once it returns they will be acted on, once each.
func (s *Service) Receive(ctx context.Context, activities ...job.Activity) error {
	if len(activities) == 0 {
		return nil
	}
	return s.store.Receive(ctx, activities...)
}

// Pushed hints that a branch has moved, so that the code graph can follow it. It returns at once.
func (s *Service) Pushed(repo job.Repo, branch string) { s.graphs.Pushed(repo, branch) }

// Cursor returns how far one of GitHub's feeds has been read, or the zero time.
func (s *Service) Cursor(ctx context.Context, feed string) (time.Time, error) {
	return s.store.Cursor(ctx, feed)
}

// SetCursor notes how far a feed has been read.
func (s *Service) SetCursor(ctx context.Context, feed string, at time.Time) error {
	return s.store.Do(ctx, func(tx *store.Tx) error { return tx.SetCursor(feed, at) })
}

// OpenPulls returns the numbers of Errand's open pull requests in a repository.
func (s *Service) OpenPulls(ctx context.Context, repo int64) ([]int, error) {
	records, err := s.store.WithOpenPulls(ctx, repo)
	var numbers []int
	for _, record := range records {
		for _, target := range record.Thread.Targets {
			if pull := target.PullRequest; target.Repo.ID == repo && pull != nil && !pull.Closed {
				numbers = append(numbers, pull.Number)
			}
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// LiveIssues returns, in order, the numbers of some issues in a repository that have a live job: the first few above
// a number.
func (s *Service) LiveIssues(ctx context.Context, repo int64, above, limit int) ([]int, error) {
	return s.store.LiveIssues(ctx, repo, above, limit)
}
