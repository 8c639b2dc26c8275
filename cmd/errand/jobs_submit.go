package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/textfile"
)

const (
	profileHelp = "the `name` of a profile (default: the repository's, or the operator's default)"
	kindHelp    = "fix, enhance, coverage or security; ask for an answer, or reproduce for a test, and no change (default: inferred)"
	planHelp    = "show a plan, and wait for its approval before changing anything"
)

// requestFlags says how each field that a request may lack is given here.
var requestFlags = map[string]string{
	"title": `"TITLE"`, "repositories": "--repo", "acceptance_criteria": "--accept", "reproduction": "--reproduce",
}

func submitCommand() *cobra.Command {
	var (
		request jobs.Request
		file    string
	)
	submit := &cobra.Command{
		Use: `submit "TITLE" --repo OWNER/NAME --accept CRITERION`, Short: "Open an issue, and queue a job for it",
		Long: "Open an issue as the App, and queue a job for it. A fix needs --reproduce too. Repeating the command " +
			"within a day\nshows the same job, unless --key differs.\n\n" + waitHelp,
		Example: `  errand jobs submit "Sum is off by one" --repo acme/widgets \
    --reproduce "sh sum.sh 2 2 prints 5" --accept "It prints 4" --wait`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withApp(func(c *call) (err error) {
			request.Title = strings.Join(c.args, " ")
			if file != "" {
				if request.Description, err = readDescription(file, c.InOrStdin()); err != nil {
					return err
				}
			}
			record, created, err := c.client.Submit(c.ctx, request)
			if err != nil {
				return withFlags(err)
			}
			if !created {
				fmt.Fprintln(c.notes, "This was submitted before, so nothing new was queued. A new --key submits it again.")
			}
			return c.report(record.Job.ID, c.wantsToWait())
		}),
	}
	flags := submit.Flags()
	flags.StringSliceVar(&request.Repositories, "repo", nil, "an `owner/name` to change; the issue is opened in the first")
	flags.StringArrayVar(&request.AcceptanceCriteria, "accept", nil, "a `criterion` that must hold when it is done; repeat for more")
	flags.StringVar(&request.Reproduction, "reproduce", "", "the `steps` that show the fault")
	flags.StringVar(&request.Environment, "environment", "", "the `versions` or platform that matter")
	flags.StringVar(&request.Description, "description", "", "background, as `Markdown`")
	flags.StringVar(&file, "description-file", "", "read the description from a `file`, or with - from standard input")
	flags.StringVar((*string)(&request.Kind), "kind", "", kindHelp)
	flags.BoolVar(&request.Plan, "plan", false, planHelp)
	flags.StringVar(&request.Profile, "profile", "", profileHelp)
	flags.StringVar(&request.Snapshot, "snapshot", "", snapshotHelp)
	flags.StringVar(&request.Key, "key", "", "any `text` that marks a repeat of this request")
	submit.MarkFlagsMutuallyExclusive("description", "description-file")
	completeFlag(submit, "kind", job.Fix, job.Enhance, job.Coverage, job.Security, job.Asking, job.Reproduce)
	return offerReport(submit)
}

func readDescription(path string, stdin io.Reader) (string, error) {
	// This is far more than an issue holds, so what it cuts short is then refused as too long.
	const most = 1 << 20
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("--description-file: %w", err)
		}
		defer file.Close()
		stdin = file
	}
	data, err := io.ReadAll(io.LimitReader(stdin, most))
	if err != nil {
		return "", fmt.Errorf("--description-file: %w", err)
	}
	text, err := textfile.Read(data)
	if err != nil && len(data) < most {
		return "", fmt.Errorf("--description-file: %w", err)
	}
	return text, nil
}

func withFlags(err error) error {
	refusal, ok := errors.AsType[*command.Refusal](err)
	if !ok || refusal.Missing == nil {
		return err
	}
	flags := make([]string, len(refusal.Missing))
	for i, field := range refusal.Missing {
		flags[i] = requestFlags[field]
	}
	return fmt.Errorf("%w\nAdd %s", err, strings.Join(flags, ", "))
}
