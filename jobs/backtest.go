package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/backtest"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
)

// Backtest puts commits of a local repository through the checks, or has an agent try them. It works in this process.
// If it is cut short, it returns what it has found so far together with the error.
func (c *Client) Backtest(ctx context.Context, options backtest.Options) (*backtest.Report, error) {
	if err := c.May(ctx, command.ToRunLocally); err != nil {
		return nil, err
	}
	if err := c.caller.CheckProfile([]job.Repo{{Name: options.Name, Folder: options.GitDir}}, options.Profile); err != nil {
		return nil, err
	}
	s := c.service
	runner := backtest.Runner{Env: s.env, Sandboxes: s.runner.Sandboxes, Dir: s.path("backtests"), Work: c.Run, Explain: s.Explain}
	return runner.Run(ctx, options)
}
