package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

func jobsCommand() *cobra.Command {
	return group("jobs", "Submit, follow and steer jobs",
		listCommand(), showCommand(), logsCommand(), patchCommand(), proofCommand(), submitCommand(),
		historyCommand(), undoCommand(), applyCommand(), discardCommand(), snapshotCommand(), shellCommand(),
		askCommand(), answerCommand(), continueCommand(), splitCommand(), cancelCommand(), retryCommand(),
		pauseCommand(true, "pause", "Start no new work until `errand jobs resume`",
			"Paused. Requests are still accepted and queued, and running jobs finish. `errand jobs resume` starts the queue."),
		pauseCommand(false, "resume", "Start the jobs that were queued during a pause", "Resumed. Queued jobs start now."))
}

// complete offers the first argument's values from the data folder, and never makes one to do so.
func complete(offer func(context.Context, *jobs.Client, string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		// A shell has nowhere to show an error, and the command itself will report it.
		_ = withConfig(func(c *call) error {
			if _, err := os.Stat(c.cfg.DataDir); err != nil || len(args) > 0 {
				return err
			}
			err := c.open(app.Needs{})
			if err == nil {
				choices, err = offer(c.ctx, c.client, typed)
			}
			return err
		})(cmd, args)
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeJobs offers the ids of the newest jobs in any of the states.
func completeJobs(states ...job.State) cobra.CompletionFunc {
	return complete(func(ctx context.Context, client *jobs.Client, typed string) (choices []string, err error) {
		page, err := client.List(ctx, jobs.Filter{States: states, Text: typed, Limit: 200})
		for _, record := range page.Records {
			if one := record.Job; strings.HasPrefix(one.ID, typed) {
				choices = append(choices, cobra.CompletionWithDesc(one.ID, string(one.State)+": "+cell(record.Thread.Request.Title)))
			}
		}
		return choices, err
	})
}

func completeFlag[T ~string](cmd *cobra.Command, flag string, values ...T) {
	choices := make([]string, len(values))
	for i, value := range values {
		choices[i] = string(value)
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func pauseCommand(paused bool, use, short, done string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: withRecords(func(c *call) error {
			if err := c.client.SetPaused(c.ctx, paused); err != nil {
				return err
			}
			fmt.Fprintln(c.out, done)
			return nil
		}),
	}
}
