package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	snapshotHelp = "start from the files of the snapshot with this `id`"
	snapshotPoll = 250 * time.Millisecond
)

func historyCommand(o *options) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "history ID", Short: "List a job's messages, checkpoints and snapshots", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			history, err := client.History(cmd.Context(), args[0])
			if err != nil {
				return err
			} else if asJSON {
				return writeJSON(cmd.OutOrStdout(), history)
			}
			return printHistory(screen{cmd.OutOrStdout()}, history)
		})),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}

func printHistory(out io.Writer, history jobs.History) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ENTRY\tJOB\tWHEN\tKIND\tWHAT")
	for _, entry := range history.Entries {
		what := cmp.Or(entry.Text, strings.Join(entry.Files, ", "), "only git's HEAD")
		if entry.By != "" {
			what = entry.By + ": " + what
		}
		what = cell(what)
		if entry.Changed > 1 {
			what += fmt.Sprintf(" (%d files)", entry.Changed)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", entry.Number, entry.Job, entry.At.Local().Format(time.DateTime), entry.Kind, what)
	}
	if len(history.Snapshots) > 0 {
		fmt.Fprintln(table, "\nSNAPSHOT\tWHEN\tREASON\tENTRIES\tBYTES")
	}
	for _, s := range history.Snapshots {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", s.ID, s.At.Local().Format(time.DateTime), s.Reason, s.Entries, s.Bytes)
	}
	if r := history.Restored; r != nil {
		fmt.Fprintf(table, "\n%s\nSurvived: %s.\nDid not survive: %s.\n", r.Summary(), strings.Join(r.Survived, "; "), strings.Join(r.Lost, "; "))
	}
	return table.Flush()
}

func undoCommand(o *options) *cobra.Command {
	var (
		since int
		file  string
		out   outcome
	)
	cmd := &cobra.Command{
		Use: "undo ID", Short: "Take back a job's changes, one file, or all since a message", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		Long: `Take back all that a job changed. --since takes back all that its thread did after an entry of ` + "`errand jobs history`" + `
instead, and --file keeps to one file or folder.

Unpublished work is wound back at once. On a branch, the undo is a new commit with a new proof, and calls no model.` + "\n\n" + waitHelp,
	}
	cmd.Flags().IntVar(&since, "since", 0, "undo all after the message or checkpoint of this `number`")
	cmd.Flags().StringVar(&file, "file", "", "undo only this `path`, from the top of the repository")
	out.flags(cmd)
	cmd.RunE = o.withApp(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
		if (cmd.Flags().Changed("since") && since < 1) || (cmd.Flags().Changed("file") && file == "") {
			return fmt.Errorf("--since takes an entry's number and --file a path: `errand jobs history %s` lists both", args[0])
		}
		id, err := client.Do(cmd.Context(), args[0], command.Undo{Since: since, Path: file})
		if err != nil {
			return err
		}
		record, err := client.Job(cmd.Context(), id)
		if err != nil {
			return err
		}
		if !record.Job.Kind.Reverts() {
			fmt.Fprintf(cmd.ErrOrStderr(), "Undone in the unpublished work of job %s. The agent is told when it goes on.\n", id)
		} else if record.Job.Place.Repo.Local() {
			return o.runUndo(cmd, id, out.asJSON)
		}
		return out.report(cmd, client, id)
	}))
	return cmd
}

// runUndo runs a local undo job here, as no server does.
func (o *options) runUndo(cmd *cobra.Command, id string, asJSON bool) error {
	cfg, err := o.config()
	if err != nil {
		return err
	}
	service, err := app.Open(cmd.Context(), cfg, logger(slog.LevelError+1), app.Needs{Agent: true})
	if err != nil {
		return fmt.Errorf("%w\nThe undo is queued. To run it: errand run --resume %s", err, id)
	}
	defer service.Close()
	client := service.As(command.Operator())
	record, err := client.Run(cmd.Context(), id, screen{cmd.ErrOrStderr()})
	if err == nil {
		err = outcome{asJSON: asJSON}.report(cmd, client, id)
	}
	if err == nil && record.Job.State != job.Succeeded {
		return exitStatus(1)
	}
	return err
}

func snapshotCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use: "snapshot ID", Short: "Take a snapshot of a job's workspace, and print its id", Args: needs(1), ValidArgsFunction: o.completeJobs(),
		Long: "Take a snapshot that is kept as long as the job's work, and print its id. While the agent is at work, it is taken\n" +
			"at the end of the turn. --snapshot of `errand run` or `errand jobs submit` starts a new job from it.",
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			id, err := takeSnapshot(cmd.Context(), client, args[0], cmd.ErrOrStderr())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), id)
			}
			return err
		})),
	}
}

func takeSnapshot(ctx context.Context, client *jobs.Client, id string, notes io.Writer) (string, error) {
	info, err := client.Snapshot(ctx, id)
	if err == nil && info == nil {
		fmt.Fprintln(notes, "Waiting for the end of the agent's turn.")
	}
	for err == nil && info == nil {
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("the snapshot will still be taken: `errand jobs history %s` will list it", id)
		case <-time.After(snapshotPoll):
		}
		var record *job.Record
		if record, err = client.Job(ctx, id); err != nil {
			break
		}
		one := record.Job
		for _, snapshot := range slices.Backward(one.Snapshots) {
			if one.SnapshotFor == "" && snapshot.By != "" {
				return snapshot.ID, nil
			}
		}
		if one.State != job.Running || one.Step != job.Agent {
			info, err = client.Snapshot(ctx, id)
		}
	}
	if err != nil {
		return "", err
	}
	return info.ID, nil
}
