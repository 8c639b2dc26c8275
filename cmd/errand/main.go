// Errand is a self-hosted GitHub App that works on labelled issues in a sandbox, and opens pull requests with a
// signed proof of what was run.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	_ "github.com/errand-bot/errand/cmd/errand/internal/asguest" // `errand guest` never reaches main
	"github.com/errand-bot/errand/jobs/indexer"
	"github.com/errand-bot/errand/jobs/textsearch"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == indexer.Command {
		os.Exit(indexer.Main(os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Args[1] == textsearch.Command {
		os.Exit(textsearch.Main(os.Args[2:]))
	}
	if len(os.Args) == 2 && os.Args[1] == app.SSHHostCommand {
		os.Exit(app.ServeSSHHost())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop, and the second gets the default: an immediate one.
	context.AfterFunc(ctx, stop)

	err := rootCommand().ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "errand:", forTerminal(err.Error()))
		os.Exit(1)
	}
}

// exitStatus ends a command that has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "errand",
		Short:         "Turn labelled issues into pull requests with a signed proof",
		Long:          introduction,
		Version:       app.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().String("config", "", "the operator's `file` (default: errand.yml here, if there is one)")
	cobra.EnableCommandSorting = false // each group is in the order in which people need its commands
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Try it", demoCommand(), backtestCommand(), runCommand())
	section("Set it up", setupCommand(), doctorCommand(), configCommand(), serveCommand())
	section("Work with jobs", jobsCommand(), dashboardCommand(), verifyCommand(), automationsCommand(), workspacesCommand(), memoryCommand(), mcpCommand())
	section("Look after the server", tokenCommand(), credentialsCommand(), keyCommand(), backupCommand(), migrateCommand(), wakeCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print Errand's version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "errand %s\ncode graph: %s\n", app.Version(), indexer.Languages())
		},
	})
	return root
}

const introduction = `Errand turns labelled issues into pull requests with a signed proof.

Start with "errand demo", which needs no account and no key. In a clone,
"errand backtest" shows what Errand can prove there. To put it on GitHub,
run "errand setup", "errand doctor" and "errand serve".`

func logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// needs is cobra.ExactArgs with an error that shows what is wanted.
func needs(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// group is a command that only holds others, and refuses a name that is none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(commands...)
	return parent
}
