package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

func pauseCommand(o *options) *cobra.Command {
	return switchCommand(o, true, "pause", "Start no new work until `errand jobs resume`",
		"Paused. Requests are still accepted and queued, and running jobs finish. `errand jobs resume` starts the queue.")
}

func resumeCommand(o *options) *cobra.Command {
	return switchCommand(o, false, "resume", "Start the jobs that were queued during a pause", "Resumed. Queued jobs start now.")
}

func switchCommand(o *options, paused bool, use, short, done string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, _ []string) error {
			if err := service.As(command.Operator()).SetPaused(cmd.Context(), paused); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), done)
			return nil
		}),
	}
}
