package jobs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// accessLifetime is how long someone who has lost write access can go on reading.
	accessLifetime = time.Minute
	accessLookups  = 8
)

// accessCache holds GitHub's recent answers about write access. Its zero value is ready.
type accessCache struct {
	mu      sync.Mutex
	answers map[accessKey]accessAnswer
	swept   time.Time
}

type accessKey struct {
	actor Actor
	repo  int64
}

type accessAnswer struct {
	can   bool
	asked time.Time
}

func (a accessAnswer) stale(now time.Time) bool { return now.Sub(a.asked) > accessLifetime }

func (c *accessCache) get(key accessKey, now time.Time) (can, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, known := c.answers[key]
	return answer.can, known && !answer.stale(now)
}

func (c *accessCache) put(key accessKey, answer accessAnswer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[accessKey]accessAnswer{}
	}
	if now := answer.asked; now.Sub(c.swept) > accessLifetime {
		maps.DeleteFunc(c.answers, func(_ accessKey, old accessAnswer) bool { return old.stale(now) })
		c.swept = now
	}
	// A slow reply must not undo what a later question found.
	if !answer.asked.Before(c.answers[key].asked) {
		c.answers[key] = answer
	}
}

func (s *Service) canWrite(ctx context.Context, user Actor, repo job.Repo, needed need) (bool, error) {
	if user.id == 0 || s.github == nil {
		return false, nil
	}
	key, now := accessKey{user, repo.ID}, time.Now()
	if can, known := s.access.get(key, now); known && needed == recentWrite {
		return can, nil
	}
	can, err := s.github.For(repo).UserCanWrite(ctx, user.id, user.login)
	if err != nil && !outOfReach(err) {
		// GitHub's own words may name a repository that the user is not to know of.
		s.config.Log.Warn("could not check write access", "user", user.login, "repository", repo.String(), "error", err)
		return false, refuse(Unavailable, "GitHub did not say whether %s has write access, so nothing was done: "+
			"try again in a moment, or have the operator read the server's log", user.login)
	}
	s.access.put(key, accessAnswer{can: can, asked: now})
	return can, nil
}

// outOfReach reports whether the App has lost a repository, as opposed to GitHub failing for now.
func outOfReach(err error) bool {
	return github.IsGone(err) || errors.Is(err, github.ErrUninstalled) || errors.Is(err, github.ErrSuspended)
}

// Repositories returns, by name, the repositories on GitHub that have had a job and that the actor may see.
func (d *Door) Repositories(ctx context.Context) ([]job.Repo, error) {
	repos, err := d.service.store.Repos(ctx)
	if err != nil {
		return nil, err
	}
	var lookups errgroup.Group
	lookups.SetLimit(accessLookups)
	for i, repo := range repos {
		lookups.Go(func() error {
			err := d.May(ctx, See, repo)
			if Refused(err, Forbidden) {
				repos[i], err = job.Repo{}, nil
			}
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	repos = slices.DeleteFunc(repos, func(repo job.Repo) bool { return repo.ID == 0 })
	slices.SortFunc(repos, func(a, b job.Repo) int { return strings.Compare(a.String(), b.String()) })
	return repos, nil
}

// scope returns the threads that the actor may see. Every query over many jobs takes one.
func (d *Door) scope(ctx context.Context) (store.Scope, error) {
	if d.actor.isOperator() {
		return store.Scope{All: true}, nil
	}
	repos, err := d.Repositories(ctx)
	var scope store.Scope
	for _, repo := range repos {
		scope.Repos = append(scope.Repos, repo.ID)
	}
	return scope, err
}

// reach returns a job if the actor may do something to it. One that they may not see does not exist for them.
func (d *Door) reach(ctx context.Context, action Action, id string) (*job.Record, error) {
	record, err := d.service.store.Job(ctx, id)
	if err == nil {
		err = d.May(ctx, action, record.Thread.Repos()...)
	}
	if errors.Is(err, store.ErrNotFound) || Refused(err, Forbidden) {
		if d.actor.isOperator() {
			return nil, refuse(NotFound, "there is no job %q in %s: `errand jobs list` shows the jobs, "+
				"and --config chooses the installation", id, d.service.config.DataDir)
		}
		return nil, refuse(NotFound, "there is no job %q among those that %s may see: check the id, "+
			"and that you have write access to each of the job's repositories", id, d.actor.login)
	} else if err != nil {
		return nil, err
	}
	return record, nil
}
