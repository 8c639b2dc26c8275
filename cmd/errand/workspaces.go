package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
)

func workspacesCommand() *cobra.Command {
	return group("workspaces", "List workspaces, and stop or reset a shared one", listWorkspacesCommand(),
		stopWorkspaceCommand(false, "stop NAME", "End all that runs in a shared workspace, and keep its files"),
		stopWorkspaceCommand(true, "reset NAME", "Stop a shared workspace, and discard its files"))
}

func listWorkspacesCommand() *cobra.Command {
	return offerJSON(&cobra.Command{
		Use: "list", Short: "List every workspace, with the reason that it still exists", Args: cobra.NoArgs,
		RunE: withJobs(app.Needs{Workspaces: true}, func(c *call) error {
			listing, err := c.client.Workspaces(c.ctx)
			if err != nil {
				return err
			} else if c.wantsJSON() {
				return c.printJSON(listing)
			}
			return printWorkspaces(c.table(), listing)
		}),
	})
}

func printWorkspaces(table *tabwriter.Writer, listing jobs.Workspaces) error {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	if len(listing.Workspaces) == 0 {
		fmt.Fprintln(table, "There is no workspace.")
	} else {
		fmt.Fprintln(table, "NAME\tSANDBOX\tSIZE\tJOB\tWHY IT EXISTS")
	}
	for _, w := range listing.Workspaces {
		state, bytes, owner, reason := "stopped", "", "", w.Reason
		if w.Running {
			state = "running"
		}
		if w.Bytes > 0 {
			bytes = size(w.Bytes)
		}
		if w.Job != nil {
			owner = w.Job.ID + " " + cell(w.Job.Where)
		}
		if !w.Until.IsZero() {
			reason += " Kept until " + dayOrNever(w.Until) + "."
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", w.Name, state, cmp.Or(bytes, "-"), cmp.Or(owner, "-"), reason)
	}
	disk := listing.Disk
	fmt.Fprintf(table, "\nThe data folder takes %s of %s: %s in workspaces and %s in caches.\n",
		size(disk.Total), size(disk.Cap), size(disk.Workspaces), size(disk.Caches))
	return table.Flush()
}

func stopWorkspaceCommand(reset bool, use, short string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: needs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Long: short + ". The job that is working in it is cancelled, with its work saved, and the next in the queue takes its place.",
		RunE: withJobs(app.Needs{Workspaces: true}, func(c *call) error {
			stopped, err := c.client.StopWorkspace(c.ctx, c.args[0], reset)
			if err != nil {
				return err
			}
			switch {
			case stopped.Pending:
				fmt.Fprintf(c.out, "Job %s has been asked to stop, and will once its server has saved its work.\n", stopped.Job)
			case stopped.Job != "":
				fmt.Fprintf(c.out, "Job %s is cancelled. `errand jobs retry %[1]s` goes on from its work.\n", stopped.Job)
			default:
				fmt.Fprintln(c.out, "No job was working in it.")
			}
			if reset {
				fmt.Fprintf(c.out, "%s is reset: the next job starts in an empty one.\n", c.args[0])
			}
			return nil
		}),
	}
}

func wakeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "wake", Short: "Start a server that exited when idle, if it has work that is due", Args: cobra.NoArgs,
		Long: `Connect to the server's address if a deadline has passed or a job is queued, so that systemd starts the server.
errand-wake.timer runs this every minute. It prints nothing when there is nothing to do.`,
		RunE: withConfig(func(c *call) error {
			woke, err := app.Wake(c.ctx, c.cfg, logger(slog.LevelWarn))
			if woke && err == nil {
				fmt.Fprintf(c.out, "The server has work, and has been called at %s.\n", c.cfg.Listen)
			}
			return err
		}),
	}
}
