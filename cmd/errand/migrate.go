package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
)

func migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Move this installation from SQLite to PostgreSQL, and its blobs to S3",
		Long: `Move the jobs, the signing keys and the blobs in data_dir to the database and the storage that the settings name.

Stop the server, add database (and storage) to errand.yml, and run this. The database must exist and have no jobs.
Queued and waiting jobs go on when a server starts. The originals are kept in data_dir/migrated.`,
		Args: cobra.NoArgs,
		RunE: withConfig(func(c *call) error {
			cluster, err := app.Cluster(c.cfg)
			if err != nil {
				return err
			}
			moved, err := jobs.Migrate(c.ctx, c.cfg.DataDir, cluster)
			if err != nil {
				return err
			}
			if moved.Database {
				fmt.Fprintf(c.out, "Moved %s and the signing keys to %s.\n", english.Plural(moved.Jobs, "job", ""), c.cfg.Database)
			}
			if c.cfg.Storage.URL != "" {
				fmt.Fprintf(c.out, "Moved %s, %.1f MB, to %s.\n", english.Plural(moved.Blobs, "blob", ""), float64(moved.Bytes)/1e6, c.cfg.Storage.URL)
			} else {
				fmt.Fprintln(c.out, "The blobs stay in the data folder. Before you add a second server, set storage.url and run this again.")
			}
			if moved.CredentialsKey != "" {
				fmt.Fprintf(c.out, "Give every other server a copy of %s, and name it in credentials_key_file.\n", moved.CredentialsKey)
			}
			fmt.Fprintf(c.out, "`errand serve` goes on from there. Once it works, delete the originals in %s.\n", moved.Originals)
			return nil
		}),
	}
}
