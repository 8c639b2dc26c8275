package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
)

const waitHelp = `With --wait, the job's log goes to standard error until it waits or ends. The exit status is then 0 when it is done, 2
when its pull request is a draft, 3 when it is waiting, and 1 when it failed or was cancelled.`

// queuedNotice is how long --wait sees a job queued before it says what that may mean.
const queuedNotice = 10 * time.Second

// offerReport gives a command that changes a job the flags of [call.report].
func offerReport(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print the job as JSON")
	cmd.Flags().Bool("wait", false, "show progress until the job waits or ends")
	return cmd
}

func (c *call) wantsToWait() bool { return c.Flag("wait").Value.String() == "true" }

// report prints a job that a command has changed. With wait it first follows the job until that waits or ends.
func (c *call) report(id string, wait bool) error {
	record, err := c.client.Job(c.ctx, id)
	if err != nil {
		return err
	}
	if record.Job.Place.Repo.Local() && record.Job.State == job.Queued {
		fmt.Fprintf(c.notes, "No server runs a local job. To run it: errand run --resume %s\n", id)
		wait = false
	}
	if wait {
		fmt.Fprintf(c.notes, "Following job %s on %s. Ctrl-C stops following, not the job.\n", id, record.Job.Place)
		if err := c.follow(id); c.ctx.Err() != nil {
			return fmt.Errorf("job %s goes on: `errand jobs logs -f %[1]s` follows it again", id)
		} else if err != nil {
			return err
		}
	}
	detail, err := c.client.Describe(c.ctx, id)
	if err != nil {
		return err
	}
	if !c.wantsJSON() {
		printDetail(c.out, detail)
	} else if err := c.printJSON(detail); err != nil {
		return err
	}
	if wait {
		return statusOf(detail)
	}
	return nil
}

func (c *call) follow(id string) error {
	defer time.AfterFunc(queuedNotice, func() {
		if record, err := c.client.Job(c.ctx, id); err == nil && record.Job.State == job.Queued {
			fmt.Fprintln(c.notes, "Still queued. It starts when `errand serve` is running, is not paused, and has a free worker.")
		}
	}).Stop()
	return c.client.CopyLog(c.ctx, id, true, c.notes)
}

func statusOf(detail jobs.Detail) error {
	if detail.State.Live() {
		return exitWaiting
	} else if detail.State != job.Succeeded {
		return exitStatus(1)
	}
	for _, result := range detail.Results {
		if !result.Ready {
			return exitNotReady
		}
	}
	return nil
}

// steer completes a command that acts on the job named by its first argument, with the others as its text.
func steer(cmd *cobra.Command, with func(action) runE, read func(id, text string) (command.Command, error)) *cobra.Command {
	cmd.RunE = with(func(c *call) error {
		what, err := read(c.args[0], strings.Join(c.args[1:], " "))
		if err != nil {
			return err
		}
		id, err := c.client.Do(c.ctx, c.args[0], what)
		if err != nil {
			return err
		}
		err = c.report(id, c.wantsToWait())
		if c.Name() == "cancel" && errors.Is(err, exitStatus(1)) {
			return nil // it ended as it was asked to
		}
		return err
	})
	return offerReport(cmd)
}

func needsAtLeast(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error { return needs(max(count, len(args)))(cmd, args) }
}

func answerCommand() *cobra.Command {
	return steer(&cobra.Command{
		Use: "answer ID TEXT", Short: "Answer a job's question, or have its plan revised", Args: needsAtLeast(2), ValidArgsFunction: completeJobs(job.Waiting),
		Long: "Answer a job's question. An option's number is enough. The answer is shown on the issue.\n" +
			"To a job that waits with a plan, say what to change.\n\n" + waitHelp,
	}, withRecords, func(id, text string) (command.Command, error) {
		if strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf("the answer is empty: write one, or take the assumption with `errand jobs continue %s`", id)
		}
		return command.Answer{Text: text}, nil
	})
}

func continueCommand() *cobra.Command {
	var (
		host string
		usd  float64
	)
	cmd := &cobra.Command{
		Use: "continue ID", Short: "Let a waiting job go on", Args: needs(1), ValidArgsFunction: completeJobs(job.Waiting),
		Long: `Let a waiting job go on: with its plan or its assumption, to publish what waits for approval, or without the host
that it asked for. --allow or --budget grants it something instead, and no ceiling binds the operator.` + "\n\n" + waitHelp,
	}
	cmd.Flags().StringVar(&host, "allow", "", "allow the job this `host`")
	cmd.Flags().Float64Var(&usd, "budget", 0, "set the job's spending limit to this many `dollars`")
	cmd.MarkFlagsMutuallyExclusive("allow", "budget")
	return steer(cmd, withRecords, func(_, _ string) (command.Command, error) {
		switch {
		case cmd.Flags().Changed("allow"):
			return command.Allow{Host: host}, nil
		case cmd.Flags().Changed("budget"):
			return command.Budget{USD: usd}, nil
		}
		return command.Continue{}, nil
	})
}

func askCommand() *cobra.Command {
	return steer(&cobra.Command{
		Use: "ask ID QUESTION", Short: "Ask a job's agent a question, and change nothing", Args: needsAtLeast(2), ValidArgsFunction: completeJobs(),
		Long: "Ask a question in the conversation of a job that has ended. The answer is posted on its issue or pull request,\n" +
			"and --wait prints it.\n\n" + waitHelp,
	}, withApp, func(_, text string) (command.Command, error) {
		return command.Ask{Text: text}, nil
	})
}

func splitCommand() *cobra.Command {
	return steer(&cobra.Command{
		Use: "split ID", Short: "Make sub-issues of a job's plan", Args: needs(1), ValidArgsFunction: completeJobs(job.Waiting),
		Long: "Open a sub-issue for each part of the plan that a job waits with, and build none of it.\n\n" + waitHelp,
	}, withRecords, func(_, _ string) (command.Command, error) {
		return command.Split{}, nil
	})
}

func cancelCommand() *cobra.Command {
	return steer(&cobra.Command{
		Use: "cancel ID", Short: "Stop a job, and keep its work", Args: needs(1),
		Long:              "Stop a job, and keep its work. A running job saves its work first, which --wait waits for.",
		ValidArgsFunction: completeJobs(job.Queued, job.Running, job.Waiting),
	}, withRecords, func(_, _ string) (command.Command, error) {
		return command.Cancel{}, nil
	})
}

func retryCommand() *cobra.Command {
	var profile string
	retry := steer(&cobra.Command{
		Use: "retry ID [INSTRUCTION]", Short: "Go on from a failed or cancelled job", Args: needsAtLeast(1),
		Long:              "Queue a new job that goes on from a failed or cancelled one's work.\n\n" + waitHelp,
		ValidArgsFunction: completeJobs(job.Failed, job.Cancelled),
	}, withApp, func(_, text string) (command.Command, error) {
		return command.Retry{Instruction: text, Profile: profile}, nil
	})
	retry.Flags().StringVar(&profile, "profile", "", "go on under the profile of this `name`")
	return retry
}
