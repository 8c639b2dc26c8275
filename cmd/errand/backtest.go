package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs/backtest"
)

const maxLast = 10_000

func backtestCommand() *cobra.Command {
	var (
		folder  string
		options backtest.Options
	)
	cmd := &cobra.Command{
		Use:   "backtest [COMMIT...]",
		Short: "Show whether Errand can prove work on a repository, from its own history",
		Long: `Put commits of a local repository through the real checks, each against its parent, with no GitHub App and no model.
With no COMMIT, it takes the most recent ones that change both code and tests. It prints the recipe, each verdict and
its time, and what to change where it fell short. Your clone is only read.

With --agent, a profile's agent is given each commit's description at its parent, and the commit's own tests judge
its work. That calls the model, and costs what so many jobs would.

Progress goes to standard error. It exits 0 once every commit has been tried, whatever the verdicts.`,
		RunE: bare(func(c *call) (err error) {
			switch {
			case options.Last < 1 || options.Last > maxLast:
				return fmt.Errorf("--last is %d: give a number of commits from 1 to %d", options.Last, maxLast)
			case len(c.args) > 0 && c.Flag("last").Changed:
				return errors.New("--last chooses the commits, and so does naming them: leave one of the two out")
			case options.Agent && options.AlsoInFull:
				return errors.New("--also-in-full compares the checks of your own commits, and --agent scores an agent's: leave one of the two out")
			}
			if options.Name, options.GitDir, err = cloneAt(c.ctx, folder); err != nil {
				return err
			}
			if err := c.open(app.Needs{Sandboxes: true, Agent: options.Agent}); err != nil {
				return err
			}
			if options.Agent && !c.cfg.Gates.AllowAgent {
				return errors.New("--agent needs the gate allow_agent, which the operator's file turns off")
			}
			if uncommitted, _ := gitIn(c.ctx, folder, "status", "--porcelain", "--", ":/.github/errand.y*ml"); uncommitted != "" {
				fmt.Fprintln(c.notes, "Note: your uncommitted .github/errand.yml is not used. Commit it, on any branch, to try it.")
			}
			options.Commits = c.args
			options.Progress = c.notes
			report, err := c.client.Backtest(c.ctx, options)
			switch {
			case report == nil:
			case c.wantsJSON():
				err = errors.Join(err, c.printJSON(report))
			case len(report.Commits) > 0:
				err = errors.Join(err, printBacktest(c, report))
			}
			return err
		}),
	}
	cmd.Flags().StringVarP(&folder, "repo", "C", ".", "the repository's `folder`")
	cmd.Flags().IntVar(&options.Last, "last", 5, "take the last `N` commits that change code and tests")
	cmd.Flags().BoolVar(&options.Agent, "agent", false, "have the agent try each commit, and score it")
	cmd.Flags().BoolVar(&options.AlsoInFull, "also-in-full", false, "check each commit again with every test in every run, and compare")
	cmd.Flags().StringVar(&options.Profile, "profile", "", profileHelp)
	cmd.Flags().BoolVarP(&options.Verbose, "verbose", "v", false, "show all that the commands print")
	return offerJSON(cmd)
}

// gitIn asks the user's own git about a folder, and writes nothing there.
func gitIn(ctx context.Context, folder string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", folder}, args...)...).Output()
	return strings.TrimSuffix(string(output), "\n"), err
}

// findRepository asks git rev-parse about the repository that holds a folder, and explains why there is none.
func findRepository(ctx context.Context, folder, question string) (string, error) {
	answer, err := gitIn(ctx, folder, "rev-parse", question)
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not on the PATH: install it")
	} else if _, absent := os.Stat(folder); absent != nil {
		return "", fmt.Errorf("--repo: %w; name a repository's folder", absent)
	} else if err != nil {
		return "", fmt.Errorf("%s is not in a git repository of yours: run this in one, or name one with --repo", folder)
	}
	return answer, nil
}

// cloneAt returns the name and the git folder of the repository that holds a folder. It may be a bare one.
func cloneAt(ctx context.Context, folder string) (name, gitDir string, err error) {
	if gitDir, err = findRepository(ctx, folder, "--absolute-git-dir"); err != nil {
		return "", "", err
	}
	if top, err := gitIn(ctx, folder, "rev-parse", "--show-toplevel"); err == nil {
		return filepath.Base(top), gitDir, nil
	}
	return filepath.Base(strings.TrimSuffix(gitDir, ".git")), gitDir, nil
}
