package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/policy"
)

func configCommand() *cobra.Command {
	return group("config", "Work with settings files", configInitCommand(), configSchemaCommand(), &cobra.Command{
		Use:   "check FILE",
		Short: "Check the operator's or a repository's file, and print the settings that result",
		Args:  needs(1),
		RunE: bare(func(c *call) error {
			settings, err := c.checkFile(c.args[0])
			if err != nil {
				return err
			}
			_, err = c.out.Write(settings)
			return err
		}),
	})
}

func (c *call) checkFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Far more than either kind may hold, so that each refuses a large file in its own words.
	data, err := io.ReadAll(io.LimitReader(file, 64<<20))
	if err != nil {
		return nil, fmt.Errorf("%w: name a file", err)
	}
	if config.IsOperatorFile(path, data) {
		cfg, err := config.Parse(path, data, jobs.Presets()...)
		if err != nil {
			return nil, err
		}
		_, err = app.Ceiling(cfg)
		if err := errors.Join(err, app.CheckWorkspaceSpecs(cfg)); err != nil {
			return nil, err
		}
		return cfg.YAML()
	}

	cfg, err := c.readConfig()
	if err != nil {
		return nil, err
	}
	ceiling, err := app.Ceiling(cfg)
	if err != nil {
		return nil, err
	}
	allowed := ceiling("")
	if cfg.File != "" {
		allowed.Profiles = slices.Sorted(maps.Keys(cfg.AllProfiles()))
	}
	rules, err := policy.Check(path, data, allowed, jobs.Ecosystems())
	if err != nil {
		return nil, err
	}
	return rules.YAML(), nil
}
