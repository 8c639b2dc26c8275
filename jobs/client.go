package jobs

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// accessLookups is how many questions about write access a listing puts to GitHub at a time.
const accessLookups = 8

// Client is the service as one actor may use it. Each of its methods asks the permission table first.
type Client struct {
	service *Service
	caller  *command.Caller
}

// As returns the service as the actor may use it.
func (s *Service) As(actor command.Actor) *Client {
	return &Client{service: s, caller: s.commands.As(actor)}
}

// Actor returns who the client is for.
func (c *Client) Actor() command.Actor { return c.caller.Actor }

// May is [command.Caller.May].
func (c *Client) May(ctx context.Context, action command.Action, repos ...job.Repo) error {
	return c.caller.May(ctx, action, repos...)
}

// Do carries out a command on a job, and returns the id of the job that has the result.
func (c *Client) Do(ctx context.Context, id string, what command.Command) (string, error) {
	result, err := c.caller.Do(ctx, id, what)
	if err == nil && what.Action() == command.ToCancel {
		c.service.sweep(ctx, func(ctx context.Context) error { return c.service.clearKilledRun(ctx, id) })
	}
	return result, err
}

// Repositories returns, by name, the repositories on GitHub that have had a job and that the actor may see.
func (c *Client) Repositories(ctx context.Context) ([]job.Repo, error) {
	repos, err := c.service.store.Repos(ctx)
	if err != nil {
		return nil, err
	}
	var lookups errgroup.Group
	lookups.SetLimit(accessLookups)
	for i, repo := range repos {
		lookups.Go(func() error {
			err := c.May(ctx, command.ToSee, repo)
			if command.Refused(err, command.Forbidden) {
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
func (c *Client) scope(ctx context.Context) (store.Scope, error) {
	if c.caller.IsOperator() {
		return store.Scope{All: true}, nil
	}
	repos, err := c.Repositories(ctx)
	var scope store.Scope
	for _, repo := range repos {
		scope.Repos = append(scope.Repos, repo.ID)
	}
	return scope, err
}
