package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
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

func historyCommand() *cobra.Command {
	return offerJSON(&cobra.Command{
		Use: "history ID", Short: "List a job's messages, checkpoints and snapshots", Args: needs(1), ValidArgsFunction: completeJobs(),
		RunE: withRecords(func(c *call) error {
			history, err := c.client.History(c.ctx, c.args[0])
			if err != nil {
				return err
			} else if c.wantsJSON() {
				return c.printJSON(history)
			}
			return printHistory(c.table(), history)
		}),
	})
}

func printHistory(table *tabwriter.Writer, history jobs.History) error {
	fmt.Fprintln(table, "ENTRY\tJOB\tWHEN\tKIND\tWHAT")
	for _, entry := range history.Entries {
		what := cmp.Or(entry.Text, strings.Join(entry.Files, ", "), "only git's HEAD")
		if entry.NotDone {
			what = "(not done) " + what
		}
		if entry.By != "" {
			what = entry.By + ": " + what
		}
		what = cell(what)
		if entry.Changed > 1 {
			what += fmt.Sprintf(" (%d files)", entry.Changed)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", entry.Number, entry.Job, localTime(entry.At), entry.Kind, what)
	}
	if len(history.Snapshots) > 0 {
		fmt.Fprintln(table, "\nSNAPSHOT\tWHEN\tREASON\tENTRIES\tBYTES")
	}
	for _, s := range history.Snapshots {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", s.ID, localTime(s.At), s.Reason, s.Entries, s.Bytes)
	}
	if r := history.Restored; r != nil {
		fmt.Fprintf(table, "\n%s\nSurvived: %s.\nDid not survive: %s.\n", r.Summary(), strings.Join(r.Survived, "; "), strings.Join(r.Lost, "; "))
	}
	return table.Flush()
}

func undoCommand() *cobra.Command {
	var undo command.Undo
	cmd := &cobra.Command{
		Use: "undo ID", Short: "Take back a job's changes, one file, or all since a message", Args: needs(1), ValidArgsFunction: completeJobs(),
		Long: `Take back all that a job changed. --since takes back all that its thread did after an entry of ` + "`errand jobs history`" + `
instead, and --file keeps to one file or folder.

Unpublished work is wound back at once. On a branch, the undo is a new commit with a new proof, and calls no model.` + "\n\n" + waitHelp,
	}
	cmd.Flags().IntVar(&undo.Since, "since", 0, "undo all after the message or checkpoint of this `number`")
	cmd.Flags().StringVar(&undo.Path, "file", "", "undo only this `path`, from the top of the repository")
	cmd.RunE = withApp(func(c *call) error {
		if (c.Flags().Changed("since") && undo.Since < 1) || (c.Flags().Changed("file") && undo.Path == "") {
			return fmt.Errorf("--since takes an entry's number and --file a path: `errand jobs history %s` lists both", c.args[0])
		}
		id, err := c.client.Do(c.ctx, c.args[0], undo)
		if err != nil {
			return err
		}
		record, err := c.client.Job(c.ctx, id)
		if err != nil {
			return err
		}
		if !record.Job.Kind.Reverts() {
			fmt.Fprintf(c.notes, "Undone in the unpublished work of job %s. The agent is told when it goes on.\n", id)
		} else if record.Job.Place.Repo.Local() {
			return c.runUndo(id)
		}
		return c.report(id, c.wantsToWait())
	})
	return offerReport(cmd)
}

// runUndo runs a local undo job here, as no server does.
func (c *call) runUndo(id string) error {
	if err := c.open(app.Needs{Agent: true}); err != nil {
		return fmt.Errorf("%w\nThe undo is queued. To run it: errand run --resume %s", err, id)
	}
	record, err := c.client.Run(c.ctx, id, c.notes)
	if err == nil {
		err = c.report(id, false)
	}
	if err == nil && record.Job.State != job.Succeeded {
		return exitStatus(1)
	}
	return err
}

func snapshotCommand() *cobra.Command {
	return &cobra.Command{
		Use: "snapshot ID", Short: "Take a snapshot of a job's workspace, and print its id", Args: needs(1), ValidArgsFunction: completeJobs(),
		Long: "Take a snapshot that is kept as long as the job's work, and print its id. While the agent is at work, it is taken\n" +
			"at the end of the turn. --snapshot of `errand run` or `errand jobs submit` starts a new job from it.",
		RunE: withRecords(func(c *call) error {
			id, err := takeSnapshot(c.ctx, c.client, c.args[0], c.notes)
			if err == nil {
				fmt.Fprintln(c.out, id)
			}
			return err
		}),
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
