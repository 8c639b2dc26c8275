package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

func listCommand() *cobra.Command {
	var (
		filter jobs.Filter
		states []string
	)
	list := &cobra.Command{
		Use: "list", Short: "List jobs, newest first", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRecords(func(c *call) error {
			for _, state := range states {
				filter.States = append(filter.States, job.State(state))
			}
			summaries, _, err := c.client.Summaries(c.ctx, filter)
			if err != nil {
				return err
			}
			none := "No jobs yet. Label an issue `errand`, or try `errand run \"TASK\"`."
			if len(states) > 0 || filter.Repository+filter.Requester+filter.Text+string(filter.Kind) != "" {
				none = "No job matches."
			}
			return printList(c, summaries, none, "ID\tSTATE\tKIND\tWHERE\tCREATED\tTITLE", func(s jobs.Summary) []string {
				return []string{s.ID, string(s.State), string(s.Kind), s.Where, localTime(s.Created), cell(s.Title)}
			})
		}),
	}
	flags := list.Flags()
	flags.IntVar(&filter.Limit, "limit", 0, "list at most this many (default: all)")
	flags.StringSliceVar(&states, "state", nil, "only jobs in these `states`")
	flags.StringVar((*string)(&filter.Kind), "kind", "", "only jobs of this `kind`")
	flags.StringVar(&filter.Repository, "repo", "", "only jobs that concern this `owner/name`")
	flags.StringVar(&filter.Requester, "requester", "", "only jobs that this `login` asked for")
	flags.StringVar(&filter.Text, "search", "", "only jobs with these `words` in their title, id, place, requester or pull request's number")
	completeFlag(list, "state", jobs.States()...)
	completeFlag(list, "kind", job.Kinds()...)
	return offerJSON(list)
}

func showCommand() *cobra.Command {
	return offerJSON(&cobra.Command{
		Use: "show ID", Short: "Show a job with its audit trail", Args: needs(1), ValidArgsFunction: completeJobs(),
		RunE: withRecords(func(c *call) error {
			detail, err := c.client.Describe(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			events, err := c.client.Events(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			if c.wantsJSON() {
				return c.printJSON(struct {
					jobs.Detail
					Events []job.Event `json:"events"`
				}{detail, events})
			}
			printDetail(c.out, detail)
			fmt.Fprintln(c.out)
			table := c.table()
			for _, event := range events {
				fmt.Fprintf(table, "%s\t%s\t%s\t%q\n",
					localTime(event.At), event.Actor, event.Action, markdown.Clip(200, event.Detail))
			}
			return table.Flush()
		}),
	})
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
	if d.Outcome == job.Answered {
		fmt.Fprintf(out, "\nThe agent says: %s\n", d.Claim)
	}
	for _, number := range d.SubIssues {
		fmt.Fprintf(out, "Sub-issue:     #%d\n", number)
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

func logsCommand() *cobra.Command {
	var follow, asJSON bool
	logs := &cobra.Command{
		Use: "logs ID", Short: "Print a job's log", Args: needs(1), ValidArgsFunction: completeJobs(),
		RunE: withRecords(func(c *call) error {
			if c.wantsJSON() {
				return c.client.CopyLog(c.ctx, c.args[0], follow, jsonLines{c.OutOrStdout()})
			}
			return c.client.CopyLog(c.ctx, c.args[0], follow, c.out)
		}),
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

func patchCommand() *cobra.Command {
	var repository string
	patch := &cobra.Command{
		Use: "patch ID", Short: "Print a job's changes, for git apply", Args: needs(1), ValidArgsFunction: completeJobs(),
		RunE: withRecords(func(c *call) error {
			patch, err := c.client.Patch(c.ctx, c.args[0], repository)
			if err != nil {
				return err
			}
			_, err = c.OutOrStdout().Write(patch)
			return err
		}),
	}
	patch.Flags().StringVar(&repository, "repo", "", "which `owner/name`, for a job that changed several")
	return patch
}
