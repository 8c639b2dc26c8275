// Errand is a self-hosted GitHub App that works on labelled issues in a sandbox, and opens pull requests with a
// signed proof of what was run.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	_ "github.com/errand-bot/errand/cmd/errand/internal/asguest" // `errand guest` never reaches main
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/indexer"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == indexer.Command {
		os.Exit(indexer.Main(os.Args[2:]))
	}
	if len(os.Args) == 2 && os.Args[1] == app.SSHHostCommand {
		os.Exit(app.ServeSSHHost())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop, and the second gets the default: an immediate one.
	context.AfterFunc(ctx, stop)

	err := rootCommand().ExecuteContext(ctx)
	var status exitStatus
	if errors.As(err, &status) {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "errand:", forTerminal(err.Error()))
		os.Exit(1)
	}
}

// exitStatus ends a command that has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// options are the flags that every command has.
type options struct{ configFile string }

func rootCommand() *cobra.Command {
	var o options
	root := &cobra.Command{
		Use:           "errand",
		Short:         "Turn labelled issues into pull requests with a signed proof",
		Version:       app.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&o.configFile, "config", "", "the operator's `file` (default: errand.yml here, if there is one)")
	root.AddCommand(
		demoCommand(&o), runCommand(&o), serveCommand(&o), verifyCommand(&o), keyCommand(&o), jobsCommand(&o), configCommand(&o),
		setupCommand(&o), doctorCommand(&o),
		backupCommand(&o), migrateCommand(&o),
		workspacesCommand(&o), wakeCommand(&o),
		mcpCommand(&o), tokenCommand(&o), memoryCommand(&o),
		dashboardCommand(&o),
		credentialsCommand(&o),
		&cobra.Command{
			Use: "version", Short: "Print Errand's version", Args: cobra.NoArgs,
			Run: func(cmd *cobra.Command, _ []string) {
				fmt.Fprintf(cmd.OutOrStdout(), "errand %s\ncode graph: %s\n", app.Version(), indexer.Languages())
			},
		},
	)
	return root
}

// config reads the operator's file. With none, the data goes in the user's state folder rather than in whichever
// repository the command was run from.
func (o *options) config() (*config.Config, error) {
	if o.configFile != "" {
		return config.Load(o.configFile, jobs.Presets()...)
	}
	file, err := config.Find(".")
	if err != nil {
		return nil, err
	}
	// Settings say where the model's key is sent, and what a sandbox is shown. A checkout may be anyone's.
	if exec.Command("git", "ls-files", "--error-unmatch", "--", file).Run() == nil {
		return nil, fmt.Errorf("%s is part of this git repository, so it is not read unasked: if you trust it, add --config %[1]s; "+
			"otherwise name your own file", file)
	}
	if cfg, err := config.Load(file, jobs.Presets()...); !errors.Is(err, fs.ErrNotExist) {
		return cfg, err
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("%w: set it, or name a settings file with --config", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	return config.Default(filepath.Join(state, "errand"), jobs.Presets()...)
}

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
