package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
)

func backupCommand() *cobra.Command {
	backup := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Copy the database, the jobs' work and proofs, and the signing keys to one file",
		Long: `Copy the database, the jobs' work and proofs, and the signing keys to a new file. The server may be running.

FILE is errand-backup-TIME.tar.gz by default. It holds the private signing key, the named credentials and your code,
unencrypted. It does not hold errand.yml, the App's key and secrets, or credentials_key_file: keep a copy of those too.`,
		Args: cobra.MaximumNArgs(1),
		RunE: withConfig(func(c *call) error {
			file := time.Now().UTC().Format("errand-backup-20060102T150405Z.tar.gz")
			if len(c.args) > 0 {
				file = c.args[0]
			}
			cluster, err := app.Cluster(c.cfg)
			if err != nil {
				return err
			}
			written, err := jobs.BackUp(c.ctx, c.cfg.DataDir, cluster, file, app.Version())
			if err != nil {
				return err
			}
			fmt.Fprintf(c.out, "Wrote %s: %s. It holds the private signing key, so keep it secret.\n", file, contents(written))
			return nil
		}),
	}
	backup.AddCommand(&cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty data folder from a backup",
		Args:  needs(1),
		RunE: withConfig(func(c *call) error {
			restored, err := jobs.Restore(c.ctx, c.args[0], c.cfg.DataDir)
			if err != nil {
				return err
			}
			next := "`errand serve` goes on from there."
			if c.cfg.Database != "" {
				next = "Now run `errand migrate` to move it to the database, which must be empty."
			}
			fmt.Fprintf(c.out, "Restored the backup of %s to %s: %s. %s\n",
				restored.Created.Format(time.RFC3339), c.cfg.DataDir, contents(restored), next)
			if restored.Revoked > 0 {
				fmt.Fprintf(c.out, "Its tokens (%d) are revoked, since any may have been revoked after it was made: "+
					"`errand token list` shows them, and `errand token create` makes new ones.\n", restored.Revoked)
			}
			fmt.Fprintln(c.out, "If you have rotated the signing key or changed a named credential since then, do so again.")
			return nil
		}),
	})
	return backup
}

func contents(backup jobs.Backup) string {
	return fmt.Sprintf("%d files, %.1f MB", backup.Files, float64(backup.Bytes)/1e6)
}
