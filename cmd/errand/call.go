package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

// call is one run of a command. A command's RunE is made by [bare], [withConfig] or [withJobs], each of which fills in
// more of it.
type call struct {
	*cobra.Command
	ctx  context.Context
	args []string
	// out and notes are standard output and standard error, for what a person reads. Data goes to OutOrStdout.
	out, notes screen

	cfg     *config.Config
	service *jobs.Service
	// client is the operator's, since whoever can open the data folder is the operator.
	client *jobs.Client
}

type (
	runE   = func(*cobra.Command, []string) error
	action = func(*call) error
)

func bare(do action) runE {
	return func(cmd *cobra.Command, args []string) error {
		c := &call{Command: cmd, ctx: cmd.Context(), args: args, out: screen{cmd.OutOrStdout()}, notes: screen{cmd.ErrOrStderr()}}
		defer c.close()
		return do(c)
	}
}

func withConfig(do action) runE {
	return bare(func(c *call) (err error) {
		if c.cfg, err = c.readConfig(); err != nil {
			return err
		}
		return do(c)
	})
}

// withJobs gives a command the installation's jobs, whether or not a server is running.
func withJobs(needs app.Needs, do action) runE {
	return bare(func(c *call) error {
		if err := c.open(needs); err != nil {
			return err
		}
		return do(c)
	})
}

// withRecords is for a command that needs only what is stored, and withApp for one that also calls GitHub.
func withRecords(do action) runE { return withJobs(app.Needs{}, do) }
func withApp(do action) runE     { return withJobs(app.Needs{GitHub: true}, do) }

// open opens the installation for the rest of the call, in place of any that is open.
func (c *call) open(needs app.Needs) (err error) {
	c.close()
	if c.cfg == nil {
		if c.cfg, err = c.readConfig(); err != nil {
			return err
		}
	}
	level := slog.LevelWarn
	if needs.Agent {
		level = slog.LevelError + 1 // the job's own log says it all
	}
	if c.service, err = app.Open(c.ctx, c.cfg, logger(level), needs); err == nil {
		c.client = c.service.As(command.Operator())
	}
	return err
}

func (c *call) close() {
	if c.service != nil {
		_ = c.service.Close()
	}
}

// configFile returns what --config names.
func (c *call) configFile() string { return c.Flag("config").Value.String() }

// readConfig reads the operator's file. With none, the data goes in the user's state folder rather than in whichever
// repository the command was run from.
func (c *call) readConfig() (*config.Config, error) {
	if named := c.configFile(); named != "" {
		return config.Load(named, jobs.Presets()...)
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
