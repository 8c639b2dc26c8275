package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

func shellCommand() *cobra.Command {
	return &cobra.Command{
		Use: "shell ID [-- COMMAND...]", Short: "Open a terminal in a waiting or failed job's sandbox", Args: needsAtLeast(1),
		Long: `Open a terminal, or run a command, in the sandbox of a job that is waiting, failed or cancelled. It has the agent's
files and network. What you change becomes part of the job's work, and the proof records that a person was in it.

The job does not go on while you are inside. An answer that comes meanwhile is taken up when you leave.`,
		ValidArgsFunction: completeJobs(job.Waiting, job.Failed, job.Cancelled),
		RunE: withJobs(app.Needs{GitHub: true, Sandboxes: true}, func(c *call) error {
			// A connection that drops must not lose what the person did.
			ctx, stop := signal.NotifyContext(c.ctx, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			restore := func() {}
			command := sandbox.Command{Args: c.args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Terminal: ownTerminal(ctx)}
			if command.Terminal != nil {
				command.Env = []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}
			}
			result, err := c.client.Shell(ctx, c.args[0], command, c.notes, func() {
				if command.Terminal == nil {
					return
				}
				fmt.Fprintf(c.notes, "You are in the sandbox of job %s. What you change is kept, and the proof will say that you were here.\n", c.args[0])
				keyboard := int(os.Stdin.Fd())
				if before, err := term.MakeRaw(keyboard); err == nil {
					restore = func() { _ = term.Restore(keyboard, before) }
				}
			})
			restore()
			if err != nil {
				return err
			}
			reportShell(c.notes, result)
			if result.ExitCode != 0 {
				return exitStatus(result.ExitCode)
			}
			return nil
		}),
	}
}

// ownTerminal follows the size of this process's terminal until ctx ends. It returns nil if there is none.
func ownTerminal(ctx context.Context) *sandbox.Terminal {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	size := func() sandbox.Window {
		columns, rows, _ := term.GetSize(int(os.Stdout.Fd()))
		return sandbox.Window{Rows: uint16(rows), Columns: uint16(columns)}
	}
	changes, resized := make(chan os.Signal, 1), make(chan sandbox.Window)
	signal.Notify(changes, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(changes)
		for ctx.Err() == nil {
			select {
			case <-changes:
				select {
				case resized <- size():
				case <-ctx.Done():
				}
			case <-ctx.Done():
			}
		}
	}()
	return &sandbox.Terminal{Window: size(), Resized: resized}
}

func reportShell(notes io.Writer, result jobs.ShellResult) {
	switch one := result.Job; {
	case !result.Changed:
	case !one.Kind.Changes() || one.Publishing() || one.Kind.Reverts():
		fmt.Fprintf(notes, "Your changes are saved, but job %s will not publish them. `errand jobs patch %[1]s` prints them.\n", one.ID)
	case one.State.Live():
		fmt.Fprintf(notes, "Your changes are saved. Job %s is %s, and goes on from them.\n", one.ID, one.State)
	default:
		fmt.Fprintf(notes, "Your changes are saved. `errand jobs retry %s` goes on from them.\n", one.ID)
	}
}
