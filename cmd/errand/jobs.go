package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// withRecords gives a command the jobs in the data folder, whether or not a server is running.
func (o *options) withRecords(run func(*cobra.Command, *jobs.Service, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := o.config()
		if err != nil {
			return err
		}
		service, err := app.OpenRecords(cmd.Context(), cfg, logger(slog.LevelWarn))
		if err != nil {
			return err
		}
		defer service.Close()
		return run(cmd, service, args)
	}
}

func jobsCommand(o *options) *cobra.Command {
	return group("jobs", "Look at jobs", listCommand(o), showCommand(o), logsCommand(o), patchCommand(o), pauseCommand(o), resumeCommand(o))
}

func listCommand(o *options) *cobra.Command {
	var (
		asJSON bool
		limit  int
	)
	list := &cobra.Command{
		Use:   "list",
		Short: "List jobs, newest first",
		Args:  cobra.NoArgs,
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, _ []string) error {
			page, err := service.As(jobs.Operator()).List(cmd.Context(), jobs.Filter{Limit: limit})
			if err != nil {
				return err
			}
			summaries := make([]jobs.Summary, len(page.Records))
			for i, record := range page.Records {
				summaries[i] = service.Summarise(record)
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), summaries)
			}
			if len(summaries) == 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "No jobs yet. Label an issue `errand`, or try `errand run \"TASK\"`.")
				return nil
			}
			table := tabwriter.NewWriter(screen{cmd.OutOrStdout()}, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tSTATE\tKIND\tWHERE\tCREATED\tTITLE")
			for _, s := range summaries {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
					s.ID, s.State, s.Kind, s.Where, s.Created.Local().Format(time.DateTime), markdown.Clip(60, s.Title))
			}
			return table.Flush()
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	list.Flags().IntVar(&limit, "limit", 0, "list at most this many (default: all)")
	return list
}

func showCommand(o *options) *cobra.Command {
	var asJSON bool
	show := &cobra.Command{
		Use:   "show ID",
		Short: "Show a job with its audit trail",
		Args:  needs(1),
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, args []string) error {
			record, err := service.As(jobs.Operator()).Job(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			events, err := service.As(jobs.Operator()).Events(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			summary := service.Summarise(record)
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), struct {
					jobs.Summary
					Events []job.Event `json:"events"`
				}{summary, events})
			}
			explanation, err := service.Explain(record)
			if err != nil {
				return err
			}
			return printJob(screen{cmd.OutOrStdout()}, summary, explanation, events)
		}),
	}
	show.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return show
}

func printJob(out io.Writer, s jobs.Summary, explanation string, events []job.Event) error {
	fmt.Fprintf(out, "%s\n%s job %s on %s, for %s: %s\n", s.Title, s.Kind, s.ID, s.Where, s.Requester, s.State)
	for _, result := range s.Results {
		printResult(out, result)
	}
	if explanation != "" {
		fmt.Fprintf(out, "\n%s\n", markdown.Display(explanation))
	}
	fmt.Fprintln(out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, event := range events {
		fmt.Fprintf(table, "%s\t%s\t%s\t%q\n", event.At.Local().Format(time.DateTime), event.Actor, event.Action, markdown.Clip(200, event.Detail))
	}
	return table.Flush()
}

func printResult(out io.Writer, result jobs.Result) {
	fmt.Fprintf(out, "\nVerdict:       %s (%s)\n", result.Verdict, result.Reason)
	for _, line := range [][2]string{{"Branch", result.Branch}, {"Pull request", result.PullRequest}, {"Proof", result.Proof}} {
		if line[1] != "" {
			fmt.Fprintf(out, "%-14s %s\n", line[0]+":", line[1])
		}
	}
}

func logsCommand(o *options) *cobra.Command {
	var follow bool
	logs := &cobra.Command{
		Use:   "logs ID",
		Short: "Print a job's log",
		Args:  needs(1),
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, args []string) error {
			return service.As(jobs.Operator()).CopyLog(cmd.Context(), args[0], follow, screen{cmd.OutOrStdout()})
		}),
	}
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the job waits or ends")
	return logs
}

func patchCommand(o *options) *cobra.Command {
	var repository string
	patch := &cobra.Command{
		Use:   "patch ID",
		Short: "Print a job's changes, for git apply",
		Args:  needs(1),
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, args []string) error {
			patch, err := service.As(jobs.Operator()).Patch(cmd.Context(), args[0], repository)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(patch)
			return err
		}),
	}
	patch.Flags().StringVar(&repository, "repo", "", "which `owner/name`, for a job that changed several")
	return patch
}

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
