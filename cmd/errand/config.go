package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/policy"
)

func configCommand() *cobra.Command {
	var shared string
	check := &cobra.Command{
		Use:   "check FILE",
		Short: "Check the operator's or a repository's file, and print the settings that result",
		Long: "Check the operator's or a repository's file, and print the settings that result.\n\n" +
			"With --organisation, each value is shown with the file and the line that it came from, and FILE may be left out.",
		Args: func(cmd *cobra.Command, args []string) error {
			if shared != "" && len(args) == 0 {
				return nil
			}
			return needs(1)(cmd, args)
		},
		RunE: bare(func(c *call) error {
			own, ownErr := readSettings(strings.Join(c.args, ""))
			beneath, err := readSettings(shared)
			if err := errors.Join(ownErr, err); err != nil {
				return err
			}
			settings, err := c.checkFile(own, beneath)
			if err != nil {
				return err
			}
			_, err = c.out.Write(settings)
			return err
		}),
	}
	check.Flags().StringVar(&shared, "organisation", "", "the errand.yml of the organisation's .github repository, which gives defaults")
	return group("config", "Work with settings files", configInitCommand(), configSchemaCommand(), check)
}

// readSettings returns the zero value for no path.
func readSettings(path string) (policy.File, error) {
	if path == "" {
		return policy.File{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return policy.File{}, err
	}
	defer file.Close()
	// Far more than either kind may hold, so that each refuses a large file in its own words.
	data, err := io.ReadAll(io.LimitReader(file, 64<<20))
	if err != nil {
		return policy.File{}, fmt.Errorf("%w: name a file", err)
	}
	return policy.File{Name: path, Content: data}, nil
}

func (c *call) checkFile(own, shared policy.File) ([]byte, error) {
	if shared.Name == "" && config.IsOperatorFile(own.Name, own.Content) {
		cfg, err := config.Parse(own.Name, own.Content, jobs.Presets()...)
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
	rules, err := policy.Check(own, shared, allowed, jobs.Ecosystems())
	if err != nil {
		return nil, err
	}
	return rules.YAML(), nil
}
