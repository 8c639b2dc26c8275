package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/policy"
)

func configInitCommand() *cobra.Command {
	var replace, onlyPrint bool
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a repository's .github/errand.yml from what is detected in it",
		Args:  cobra.MaximumNArgs(1),
		RunE: bare(func(c *call) error {
			root, err := repositoryRoot(filepath.Join(c.args...))
			if err != nil {
				return err
			}
			cfg, err := c.readConfig()
			if err != nil {
				return err
			}
			ceiling, err := app.Ceiling(cfg)
			if err != nil {
				return err
			}
			content, commands, err := policy.Starter(os.DirFS(root), ceiling(""), jobs.Ecosystems())
			if err != nil {
				return err
			}
			if onlyPrint {
				_, err = c.out.Write(content)
				return err
			}
			path, err := writeRepositoryFile(root, content, replace)
			if err == nil && commands == 0 {
				fmt.Fprintf(c.out, "Wrote %s. No tests were detected: name them there, or no change can be proven.\n", path)
			} else if err == nil {
				fmt.Fprintf(c.out, "Wrote %s. Read it, and commit it to the default branch.\n", path)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "write over the file that the repository has")
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "print the file instead of writing it")
	return cmd
}

// repositoryRoot returns the folder that is named or, with none, the top of the clone that the command runs in.
func repositoryRoot(named string) (string, error) {
	if named != "" {
		if info, err := os.Stat(named); err != nil || !info.IsDir() {
			return "", fmt.Errorf("%s is not a folder; name the top of a repository", named)
		}
		return named, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		} else if dir == filepath.Dir(dir) {
			return "", errors.New("this folder is in no git repository; run this in a clone, or name its folder")
		}
	}
}

func writeRepositoryFile(root string, content []byte, replace bool) (string, error) {
	path, err := config.Find(filepath.Join(root, ".github"))
	if err != nil {
		return "", err
	}
	// A link in someone else's clone must not lead the write out of it.
	clone, err := os.OpenRoot(root)
	if err != nil {
		return "", err
	}
	defer clone.Close()
	if err := clone.MkdirAll(".github", 0o755); err != nil {
		return "", err
	}
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	file, err := clone.OpenFile(filepath.Join(".github", filepath.Base(path)), os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s exists already; see what would be written with --print, or pass --replace", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return path, errors.Join(err, file.Close())
}

func configSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema operator|repository",
		Short:     "Print the JSON Schema of the operator's or a repository's file, for an editor",
		ValidArgs: []string{"operator", "repository"},
		Args:      cobra.MatchAll(needs(1), cobra.OnlyValidArgs),
		RunE: bare(func(c *call) error {
			schema, err := config.Schema(jobs.Presets()...)
			if c.args[0] == "repository" {
				schema, err = policy.Schema(jobs.Ecosystems())
			}
			if err == nil {
				_, err = c.OutOrStdout().Write(schema)
			}
			return err
		}),
	}
}
