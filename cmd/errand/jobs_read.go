package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

func listCommand(o *options) *cobra.Command {
	var (
		asJSON bool
		filter jobs.Filter
		states []string
	)
	list := &cobra.Command{
		Use: "list", Short: "List jobs, newest first", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, _ []string) error {
			for _, state := range states {
				filter.States = append(filter.States, job.State(state))
			}
			summaries, _, err := client.Summaries(cmd.Context(), filter)
			if err != nil {
				return err
			}
			switch out := cmd.OutOrStdout(); {
			case asJSON:
				return writeJSON(out, summaries)
			case len(summaries) > 0:
				return printList(screen{out}, summaries)
			case len(states) > 0 || filter.Repository+filter.Requester+filter.Text+string(filter.Kind) != "":
				fmt.Fprintln(out, "No job matches.")
			default:
				fmt.Fprintln(out, "No jobs yet. Label an issue `errand`, or try `errand run \"TASK\"`.")
			}
			return nil
		})),
	}
	flags := list.Flags()
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.IntVar(&filter.Limit, "limit", 0, "list at most this many (default: all)")
	flags.StringSliceVar(&states, "state", nil, "only jobs in these `states`")
	flags.StringVar((*string)(&filter.Kind), "kind", "", "only jobs of this `kind`")
	flags.StringVar(&filter.Repository, "repo", "", "only jobs that concern this `owner/name`")
	flags.StringVar(&filter.Requester, "requester", "", "only jobs that this `login` asked for")
	flags.StringVar(&filter.Text, "search", "", "only jobs with these `words` in their title, id or place")
	completeFlag(list, "state", jobs.States()...)
	completeFlag(list, "kind", job.Kinds()...)
	return list
}

func printList(out io.Writer, summaries []jobs.Summary) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tKIND\tWHERE\tCREATED\tTITLE")
	for _, s := range summaries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", s.ID, s.State, s.Kind, s.Where, s.Created.Local().Format(time.DateTime), cell(s.Title))
	}
	return table.Flush()
}

func showCommand(o *options) *cobra.Command {
	var asJSON bool
	show := &cobra.Command{
		Use: "show ID", Short: "Show a job with its audit trail", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			detail, err := client.Describe(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			events, err := client.Events(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), struct {
					jobs.Detail
					Events []job.Event `json:"events"`
				}{detail, events})
			}
			out := screen{cmd.OutOrStdout()}
			printDetail(out, detail)
			fmt.Fprintln(out)
			table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
			for _, event := range events {
				fmt.Fprintf(table, "%s\t%s\t%s\t%q\n",
					event.At.Local().Format(time.DateTime), event.Actor, event.Action, markdown.Clip(200, event.Detail))
			}
			return table.Flush()
		})),
	}
	show.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return show
}

func printDetail(out io.Writer, d jobs.Detail) {
	fmt.Fprintf(out, "%s\n%s job %s on %s, for %s: %s\n", d.Title, d.Kind, d.ID, d.Where, d.Requester, d.State)
	if d.Profile != "" {
		fmt.Fprintln(out, "Profile:", d.Profile)
	}
	if d.URL != "" {
		fmt.Fprintln(out, d.URL)
	}
	for _, result := range d.Results {
		printResult(out, result)
	}
	if d.Explanation != "" {
		fmt.Fprintf(out, "\n%s\n", d.Explanation)
	}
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
	var follow, asJSON bool
	logs := &cobra.Command{
		Use: "logs ID", Short: "Print a job's log", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			if asJSON {
				return client.CopyLog(cmd.Context(), args[0], follow, jsonLines{cmd.OutOrStdout()})
			}
			return client.CopyLog(cmd.Context(), args[0], follow, screen{cmd.OutOrStdout()})
		})),
	}
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the job waits or ends")
	logs.Flags().BoolVar(&asJSON, "json", false, `print a line of JSON, {"text": …}, for each piece`)
	return logs
}

// jsonLines writes each piece of text as an object on a line of its own.
type jsonLines struct{ out io.Writer }

func (j jsonLines) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), json.NewEncoder(j.out).Encode(struct {
		Text string `json:"text"`
	}{string(p)})
}

func patchCommand(o *options) *cobra.Command {
	var repository string
	patch := &cobra.Command{
		Use: "patch ID", Short: "Print a job's changes, for git apply", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			patch, err := client.Patch(cmd.Context(), args[0], repository)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(patch)
			return err
		})),
	}
	patch.Flags().StringVar(&repository, "repo", "", "which `owner/name`, for a job that changed several")
	return patch
}
