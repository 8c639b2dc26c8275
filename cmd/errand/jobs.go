package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates/markdown"
)

func jobsCommand(o *options) *cobra.Command {
	return group("jobs", "Submit, follow and steer jobs",
		listCommand(o), showCommand(o), logsCommand(o), patchCommand(o), proofCommand(o), submitCommand(o),
		historyCommand(o), undoCommand(o), applyCommand(o), discardCommand(o), snapshotCommand(o), shellCommand(o),
		answerCommand(o), continueCommand(o), cancelCommand(o), retryCommand(o), pauseCommand(o), resumeCommand(o))
}

type (
	runner         = func(*cobra.Command, []string) error
	serviceCommand = func(*cobra.Command, *jobs.Service, []string) error
)

// withRecords gives a command the jobs in the data folder, whether or not a server is running.
func (o *options) withRecords(run serviceCommand) runner { return o.withService(app.Needs{}, run) }

// withApp is withRecords for a command that calls GitHub.
func (o *options) withApp(run serviceCommand) runner {
	return o.withService(app.Needs{GitHub: true}, run)
}

func (o *options) withService(needs app.Needs, run serviceCommand) runner {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := o.config()
		if err != nil {
			return err
		}
		service, err := app.Open(cmd.Context(), cfg, logger(slog.LevelWarn), needs)
		if err != nil {
			return err
		}
		defer service.Close()
		return run(cmd, service, args)
	}
}

// asOperator gives a command the operator's client: whoever can open the data folder is the operator.
func asOperator(run func(*cobra.Command, *jobs.Client, []string) error) serviceCommand {
	return func(cmd *cobra.Command, service *jobs.Service, args []string) error {
		return run(cmd, service.As(command.Operator()), args)
	}
}

// complete offers the first argument's values from the data folder, and never makes one to do so.
func (o *options) complete(offer func(context.Context, *jobs.Client, string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		cfg, err := o.config()
		if err == nil {
			_, err = os.Stat(cfg.DataDir)
		}
		if err == nil && len(args) == 0 {
			// A shell has nowhere to show an error, and the command itself will report it.
			_ = o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, _ []string) (err error) {
				choices, err = offer(cmd.Context(), client, typed)
				return err
			}))(cmd, args)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeJobs offers the ids of the newest jobs in any of the states.
func (o *options) completeJobs(states ...job.State) cobra.CompletionFunc {
	return o.complete(func(ctx context.Context, client *jobs.Client, typed string) (choices []string, err error) {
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

// cell fits someone's text into one short column.
func cell(text string) string {
	return markdown.Clip(60, plaintext.OneLine(forTerminal(text)))
}

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
